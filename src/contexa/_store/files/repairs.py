"""Checks every file of a workspace, and repairs what has only one right repair."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from glob import escape, glob
from itertools import chain

from contexa._format.damage import WrongEncoding, WrongLineEndings
from contexa._format.document_text import dump_metadata, encode_document, load_metadata
from contexa._format.scan import Torn, Unreadable, scan
from contexa._home.folder import LOCAL, SCOPES, SET_ASIDE, Folder
from contexa._store import METADATA, SHARED, Finding, Stream, finding_of, layout_of
from contexa._store.files import vanished
from contexa._store.files.journal import Journal
from contexa._store.files.paths import document_path, stream_path, table_path
from contexa._store.files.reader import FileReader
from contexa._store.files.stream import chunks, line_of
from contexa._text.encoding import decode
from contexa.errors import BrokenFile

_RUN_FIX = "Run `contexa doctor --fix`."


def examine(root: str, transaction: Callable[[], AbstractContextManager[FileReader]], fix: bool) -> list[Finding]:
    """Check the workspace and then each branch. With `fix`, make the repairs too."""
    findings = list(_links(root))
    if findings:
        return findings  # nothing else can be read safely
    with transaction() as tx:
        branches = tx.branches()
        findings += _Doctor(tx, fix).workspace()
    for branch in branches:
        with transaction() as tx:  # writers get a turn between branches
            findings += _Doctor(tx, fix).branch(branch)
    with transaction() as tx:
        findings += _Doctor(tx, fix).vanished_records()
    if kept := [name for name in Folder(root).names(SET_ASIDE) if name != ".gitignore"]:
        what = f"holds {len(kept)} file(s) kept out of memory: unfinished records, bad events, or originals of repairs"
        findings.append(Finding("note", f"{root}/{SET_ASIDE}", what, "Read them, and delete those you do not need."))
    return findings


def _links(root: str) -> Iterator[Finding]:
    for folder, directories, files in os.walk(root):
        if folder == os.path.join(root, SCOPES):  # each is a workspace of its own
            directories.clear()
        for path in (os.path.join(folder, name) for name in sorted(directories + files)):
            if os.path.islink(path):
                advice = "Contexa follows none. Remove it, or put the real file or folder in its place."
                yield Finding("problem", path, "is a symbolic link", advice)


class _Doctor:
    def __init__(self, tx: FileReader, fix: bool) -> None:
        self.tx, self.folder, self.fix = tx, tx.folder, fix

    def workspace(self) -> Iterator[Finding]:
        yield from self._stream(Stream(SHARED, "roadmaps"))
        if not os.path.lexists(self.folder.full("main.md")):
            yield self._repair("main.md", "is missing", [b"# Project Roadmap\n\n"])
        for draft in glob(f"{escape(self.folder.root)}-{'[0-9a-f]' * 8}.draft"):
            if self.fix:
                shutil.rmtree(draft)
            yield self._tidied(draft, "was left by an interrupted init")
        if self.folder.is_directory(LOCAL) and not self.folder.read(f"{LOCAL}/.gitignore"):
            if self.fix:
                self.folder.make_private_directory(LOCAL)
            yield self._tidied(self.folder.full(LOCAL), "is not hidden from git")

    def _tidied(self, where: str, what: str) -> Finding:
        return Finding("fixed", where, what, "") if self.fix else Finding("problem", where, what, _RUN_FIX)

    def branch(self, name: str) -> Iterator[Finding]:
        yield from self._metadata(name)
        yield from self._stream(Stream(name, "steps"))
        yield from self._stream(Stream(name, "commits"))

    def vanished_records(self) -> Iterator[Finding]:
        streams = [Stream(branch, kind) for branch in self.tx.branches() for kind in ("steps", "commits")]
        streams.append(Stream(SHARED, "roadmaps"))
        in_use = {table_path(stream) for stream in streams if os.path.exists(self.folder.full(stream_path(stream)))}
        present = chain.from_iterable(map(self.tx.ids, streams))
        with contextlib.suppress(BrokenFile, OSError):  # that file is reported, and may hold the records still
            yield from vanished.findings(self.folder, in_use, present, self.fix)

    def _metadata(self, branch: str) -> Iterator[Finding]:
        path = document_path(branch, METADATA)
        try:
            text = self.tx.get(branch, METADATA)
        except BrokenFile as error:
            yield finding_of(error)
            return
        except OSError as error:
            yield self._unreadable(path, error)
            return
        try:
            load_metadata(text or "", path)
        except BrokenFile as error:
            line, what = (f", line {error.line}", error.problem) if text else ("", "is missing or empty")
            yield self._repair(path, what, [_salvaged(branch, text or "")], line)

    def _stream(self, stream: Stream) -> Iterator[Finding]:
        path = stream_path(stream)
        if not os.path.exists(self.folder.full(path)):
            return
        try:
            yield from self._records(stream, path)
        except (PermissionError, IsADirectoryError) as error:
            yield self._unreadable(path, error)

    def _unreadable(self, path: str, error: OSError) -> Finding:
        what = f"cannot be read ({error.strerror})"
        return Finding("problem", self.folder.full(path), what, "Make it a file that you may read.")

    def _records(self, stream: Stream, path: str) -> Iterator[Finding]:
        with self.folder.open(path) as file:
            try:
                torn = [item for item in scan(layout_of(stream), file) if isinstance(item, Torn)]
            except Unreadable as error:
                line = line_of(file, error.offset)
                file.close()  # Windows replaces no file that is open
                if error.kind is WrongEncoding:
                    text = decode(self.folder.read(path) or b"")
                    yield self._repair(path, "is saved as UTF-16", [text.encode()])
                elif error.kind is WrongLineEndings:
                    data = (self.folder.read(path) or b"").replace(b"\r", b"\n")
                    yield self._repair(path, "has lines that end in CR alone", [data])
                else:
                    yield finding_of(error.kind(self.folder.full(path), line, error.problem))
                return
            if torn:
                starts, stops = [0, *(sum(item) for item in torn)], [*(item.offset for item in torn), file.seek(0, 2)]
                line = line_of(file, torn[0].offset)
                file.close()
                yield self._repair(
                    path,
                    f"has {len(torn)} unfinished record(s), which no call returns",
                    self._parts(path, zip(starts, stops, strict=True)),
                    f", line {line}",
                    keep=self._parts(path, ((item.offset, sum(item)) for item in torn)),
                )
        self.tx.ids(stream)  # a whole pass over the side table, which rebuilds it if it is wrong

    def _parts(self, path: str, spans: Iterable[tuple[int, int]]) -> Iterator[bytes]:
        with self.folder.open(path) as file:
            for start, stop in spans:
                yield from chunks(file, start, stop)

    def _repair(
        self, path: str, what: str, mended: Iterable[bytes], line: str = "", keep: Iterator[bytes] | None = None
    ) -> Finding:
        where = self.folder.full(path) + line
        if not self.fix:
            return Finding("problem", where, what, _RUN_FIX)
        original = None if keep else self.folder.read(path)
        kept = self.folder.set_aside(path, keep or [original or b""]) if keep or original else ""
        Journal(self.tx).write(lambda journal: journal.put(path, mended))
        self.tx.close_streams()
        return Finding("fixed", where, what, kept and f"What it replaced is in {kept}.")


def _salvaged(branch: str, text: str) -> bytes:
    """What can be read of broken metadata a line at a time."""
    found = {key: value.strip().strip("'\"") for key, value in re.findall(r"(?m)^(\w+):(.*)", text)}
    found = {key: value for key, value in found.items() if value not in ("", "null")}
    blank = {"purpose": "", "created_from": "", "status": "active", "merged_into": None, "merged_at": None}
    metadata = {**blank, "created_at": datetime.now(UTC).isoformat(), **found, "name": branch}
    return encode_document(dump_metadata(metadata))
