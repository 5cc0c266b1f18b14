"""The reading half of a transaction on files."""

import fnmatch
import json
import os
import time
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from io import BytesIO
from itertools import groupby
from typing import Literal, TypeVar

from contexa._format.document_text import METADATA_KEYS, decode_document, load_metadata
from contexa._format.record_text import MERGE_HEADING, Entry
from contexa._format.records import Record
from contexa._home.folder import CACHE, Folder, stamp_of
from contexa._store import METADATA, SHARED, Head, Stream
from contexa._store.files.paths import NOT_DOCUMENTS, document_path, stream_path
from contexa._store.files.stream import StreamFile, chunks
from contexa._store.files.table import ID_COLUMN, NUMBER_COLUMN, Stale
from contexa._store.record_entries import to_record
from contexa.models import BranchMetadata

T = TypeVar("T")
_OPEN_STREAMS = 32
_CLOCK_TICK_NS = 20_000_000
_METADATA_CACHE = "branches.json"
_EMPTY = Head(0, 0, 0, 0, None)


class FileReader:
    """Reads streams and documents, and keeps the streams that it used last open."""

    def __init__(self, folder: Folder, in_memory: dict[Stream, BytesIO]) -> None:
        self.folder, self._in_memory = folder, in_memory
        self._streams: dict[Stream, StreamFile] = {}

    def stream_file(self, stream: Stream) -> StreamFile:
        file = self._streams.pop(stream, None) or StreamFile(self.folder, stream, self._in_memory)
        self._streams[stream] = file
        if len(self._streams) > _OPEN_STREAMS:
            self._streams.pop(next(iter(self._streams))).close()
        return file

    def close_streams(self) -> None:
        while self._streams:
            self._streams.popitem()[1].close()

    def _using(self, stream: Stream, use: Callable[[StreamFile], T], if_absent: T) -> T:
        """Call a function with a stream's file.

        A clone may have a branch's commits without its log, so an absent file is an empty stream.
        """
        try:
            file = self.stream_file(stream)
        except FileNotFoundError:
            return if_absent
        try:
            return use(file)
        except Stale:
            file.refresh(only_grew=False)
            return use(file)

    def lock(self, *branches: str) -> None:
        """Do nothing, since the whole workspace is locked already."""

    def branches(self) -> list[str]:
        if not self.folder.is_directory("branches"):
            return []
        with os.scandir(self.folder.full("branches")) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))

    def has_branch(self, name: str) -> bool:
        return self.folder.is_directory(f"branches/{name}")

    def all_metadata(self) -> dict[str, BranchMetadata]:
        """Every branch's metadata.

        Parsed metadata is kept beside a stamp of its file, so that an unchanged branch costs one `stat`.
        """
        try:
            known = dict(json.loads(self.folder.read(f"{CACHE}/{_METADATA_CACHE}") or b"{}"))
        except (ValueError, TypeError):
            known = {}
        rows = {}
        for name, status in self._on_each_branch(METADATA):
            stamp, row = stamp_of(status), known.get(name)
            if not row or row[-1] != stamp:
                values = load_metadata(self.get(name, METADATA) or "", self.folder.full(document_path(name, METADATA)))
                row = [*(values[key] for key in METADATA_KEYS), stamp]
            rows[name] = row
        if rows != known:
            self.folder.write_cache(_METADATA_CACHE, json.dumps(rows).encode())
        return {name: BranchMetadata(**dict(zip(METADATA_KEYS, row, strict=False))) for name, row in rows.items()}

    def _on_each_branch(self, name: str) -> Iterator[tuple[str, os.stat_result]]:
        """The branches that have a file or folder of this name, with its status."""
        return self.folder.statuses("branches", self.folder.names("branches"), f"/{name}")

    def stream_stamps(self) -> dict[Stream, int]:
        stamps: dict[Stream, int] = {}
        for stream in Stream("*", "steps"), Stream("*", "commits"), Stream(SHARED, "roadmaps"):
            found = self.document_stamps(os.path.basename(stream_path(stream)), on_branch=bool(stream.branch))
            stamps |= {Stream(branch, stream.kind): stamp for (branch, _), stamp in found.items()}
        return stamps

    def document_stamps(self, pattern: str, *, on_branch: bool) -> dict[tuple[str, str], int]:
        folder, _, glob = pattern.rpartition("/")
        if on_branch and not folder and "*" not in glob:
            return {(branch, glob): stamp_of(status) for branch, status in self._on_each_branch(glob)}
        branches = [SHARED]
        if on_branch:
            branches = [branch for branch, _ in self._on_each_branch(folder)]
            branches = branches and sorted(set(branches).intersection(self.branches()))
        stamps: dict[tuple[str, str], int] = {}
        prefix = f"{folder}/" if folder else ""
        for branch in branches:
            path = document_path(branch, folder)
            names = fnmatch.filter(self.folder.files_under(path) if folder else self.folder.names(path), glob)
            stamps |= {(branch, prefix + name): stamp_of(status) for name, status in self.folder.statuses(path, names)}
        return stamps

    def folder_stamp(self, folder: str) -> int:
        """A number that changes when a folder's documents do.

        Documents are moved into place, which sets their folder's time. A time just past may be set again.
        """
        if not self.folder.is_directory(folder):
            return 0
        changed, now = os.lstat(self.folder.full(folder)).st_mtime_ns, time.time_ns()
        return now if abs(now - changed) < _CLOCK_TICK_NS else changed

    def head(self, stream: Stream) -> Head:
        return self._using(stream, StreamFile.head, _EMPTY)

    def total(self, kind: Literal["steps", "commits"]) -> tuple[int, int]:
        heads = [self.head(Stream(branch, kind)) for branch in self.branches()]
        return sum(head.length for head in heads), sum(head.size for head in heads)

    def read(self, stream: Stream, start: int, stop: int) -> Iterator[Record]:
        return (to_record(stream, entry) for entry in self._read(stream, start, stop, ()))

    def _read(self, stream: Stream, start: int, stop: int, visiting: tuple[str, ...]) -> Iterator[Entry]:
        def next_batch(file: StreamFile) -> list[tuple[Entry, int]]:
            end = min(stop, file.table.length)
            return file.read(start, end) if start < end else []

        nothing: list[tuple[Entry, int]] = []
        while start < stop and (batch := self._using(stream, next_batch, nothing)):
            start += len(batch)
            for heading, group in groupby(batch, key=lambda pair: pair[1]):
                entries = [entry for entry, _ in group]
                yield from self._restored(stream, heading, entries, visiting) if heading else entries

    def _restored(
        self, stream: Stream, heading: int, copies: list[Entry], visiting: tuple[str, ...]
    ) -> Iterator[Entry]:
        """The merged copies, each as its original reads.

        Another port's copies are often damaged, so read their originals where those still exist.
        """
        line = MERGE_HEADING.match(b"".join(chunks(self.stream_file(stream).file, heading, heading + 1024)))
        branch, time = (part.decode(errors="replace") for part in line.groups()) if line else ("", "")
        source, visiting = Stream(branch, "steps"), (*visiting, stream.branch)
        is_there = branch not in visiting and branch in self.folder.names("branches")
        positions = self.locate(source, [copy.id for copy in copies]) if is_there else {}
        for copy in copies:
            entry, position = copy, positions.get(copy.id)
            entry.attrs["on"] = branch
            if position is not None:
                entry = next(self._read(source, position, position + 1, visiting))
            entry.attrs["merged"] = time
            yield entry

    def ids(self, stream: Stream) -> list[str]:
        return self._using(stream, lambda file: [id.hex() for id in file.table.ids()], [])

    def locate(self, stream: Stream, ids: Collection[str]) -> dict[str, int]:
        if len(ids) < 4:
            return {id: found[0] for id in ids if (found := self.find(stream, id))}
        return self._using(stream, lambda file: file.table.locate(ids), {})

    def find(self, stream: Stream, key: int | str) -> list[int]:
        def search(file: StreamFile) -> list[int]:
            if isinstance(key, int):
                return file.table.find(NUMBER_COLUMN, key.to_bytes(8, "little"))
            near = file.table.find(ID_COLUMN, bytes.fromhex(key[: len(key) // 2 * 2]))
            return [at for at in near if file.table.rows(at, at + 1)[0].id.hex().startswith(key)]

        return self._using(stream, search, [])

    def bookmark(self, stream: Stream, index: int) -> int:
        table = self.stream_file(stream).table
        return bisect_right(range(table.length), index, key=lambda at: table.rows(at, at + 1)[0].bookmarks)

    def breaks(self, stream: Stream) -> list[int]:
        def search(file: StreamFile) -> list[int]:
            table, places = file.table, range(file.table.length)
            return [
                bisect_right(places, n, key=lambda at: table.rows(at, at + 1)[0].breaks)
                for n in range(table.last.breaks)
            ]

        return self._using(stream, search, [])

    def get(self, branch: str, name: str) -> str | None:
        path = document_path(branch, name)
        data = self.folder.read(path)
        return None if data is None else decode_document(data, self.folder.full(path))

    def get_many(self, branch: str, names: Collection[str]) -> dict[str, str]:
        return {name: text for name in names if (text := self.get(branch, name)) is not None}

    def documents(self, branch: str, folder: str) -> list[str]:
        return self.folder.files_under(document_path(branch, folder))

    def all_documents(self, branch: str) -> list[str]:
        def names_under(folder: str, prefix: str) -> Iterator[str]:
            for name in self.folder.names(folder):
                path = f"{folder}/{name}".lstrip("/")
                if not prefix and (name.startswith(".") or name in NOT_DOCUMENTS):
                    continue
                if self.folder.is_directory(path):
                    yield from names_under(path, f"{prefix}{name}/")
                else:
                    yield prefix + name

        return list(names_under(f"branches/{branch}" if branch else "", ""))
