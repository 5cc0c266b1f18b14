"""Makes a change to several files all-or-nothing.

Every byte is staged in `.local/journal/` first. Writing the plan there is the point of no return: if the
process dies after it, the next transaction finishes the change. Other ports may have written in between,
so that replay goes by record id and never cuts a file back to a saved length.
"""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from io import FileIO
from itertools import chain
from typing import Any

from contexa._home.folder import APPEND, LOCAL, move_over, sync_directory
from contexa._store import Stream
from contexa._store.files.paths import JOURNAL, stream_path
from contexa._store.files.reader import FileReader
from contexa._store.files.stream import Appended, StreamFile, append_or_undo, checksum_of, chunks, cut_back
from contexa.errors import Damaged, warn

_PLAN = f"{JOURNAL}/plan"
PlannedWrite = dict[str, Any]


class Journal:
    """Stages the writes of one transaction, and then makes all of them or none."""

    def __init__(self, reader: FileReader) -> None:
        self._folder, self._reader = reader.folder, reader
        self._plan: list[PlannedWrite] = []
        self._known: dict[int, list[Appended]] = {}  # by the place in the plan

    def append_records(self, stream: Stream, pieces: Iterable[bytes], known: list[Appended]) -> None:
        """Once the pieces are read, `known` says what they were, or is empty."""
        self._known[len(self._plan)] = known
        self._stage({"do": "append", "path": stream_path(stream), "stream": stream}, {"": pieces})

    def append_text(self, path: str, data: bytes) -> None:
        with self._folder.open(path, APPEND) as file:
            size = file.seek(0, os.SEEK_END)
        self._stage({"do": "append", "path": path, "size": size}, {"": [data]})

    def put(self, path: str, pieces: Iterable[bytes]) -> None:
        self._stage({"do": "move", "path": path, "was": self._checksum(path)}, {"": pieces})

    def put_directory(self, path: str, files: dict[str, bytes]) -> None:
        contents: dict[str, Iterable[bytes]] = {f"/{name}": [data] for name, data in files.items()}
        sync_directory(self._stage({"do": "move", "path": path, "was": None}, contents))

    def _stage(self, write: PlannedWrite, files: dict[str, Iterable[bytes]]) -> str:
        staged = _staged(len(self._plan))
        for suffix, pieces in files.items():
            self._folder.write_new(staged + suffix, _gathered(pieces))
        self._plan.append(write)
        return self._folder.full(staged)

    def write(self, *changes: "Callable[[Journal], None]") -> None:
        """Let each change stage its writes, and then make all of them or none."""
        try:
            for change in changes:
                change(self)
            self._commit()
        except BaseException:
            self._abort()
            raise

    def _commit(self) -> None:
        """Write the plan, and carry it out.

        Appends come first: they need space and may fail, and they alone can be taken back for free.
        """
        plan = json.dumps(self._plan).encode()
        self._folder.write_new(_PLAN, [plan])
        sync_directory(self._folder.full(JOURNAL))
        sync_directory(self._folder.full(LOCAL))
        with contextlib.ExitStack() as files:
            appended: list[tuple[FileIO, int, int]] = []
            try:
                for staged, write in self._writes("append"):
                    gap = self._stream_of(write).prepare_to_append() if "stream" in write else b""
                    target = files.enter_context(self._folder.open(write["path"], APPEND))
                    source = files.enter_context(self._folder.open(staged))
                    size, length = target.seek(0, os.SEEK_END), source.seek(0, os.SEEK_END)
                    appended.append((target, size, size + len(gap) + length))
                    append_or_undo(
                        target.fileno(), size, _gathered(chain([gap], chunks(source, 0, length))), flush=True
                    )
                for _, write in self._writes("move"):
                    self._folder.make_directory(write["path"].rpartition("/")[0])
            except BaseException:
                self._plan = []  # should the undoing fail, the journal stays and the change is finished later
                for target, size, end in appended:
                    cut_back(target.fileno(), size, end)
                os.unlink(self._folder.full(_PLAN))
                raise
        committed, self._plan = self._plan, []
        try:
            self._finish(committed, after_crash=False)
        except OSError as error:
            warn(f"The change is saved, and the next call will finish putting it in place: {error}")

    def _abort(self) -> None:
        """Drop what was staged, unless the change has passed the point of no return."""
        if self._plan or not os.path.lexists(self._folder.full(_PLAN)):
            self._folder.remove_file(_PLAN)
            with contextlib.suppress(OSError):
                self._folder.remove_directory(JOURNAL)

    def recover(self) -> None:
        try:
            self._plan = json.loads(self._folder.read(_PLAN) or b"")
        except ValueError:
            self._plan = []  # the plan was never finished, so no file was touched
        for write in self._plan:
            paths = [write["path"], stream_path(Stream(*write["stream"])) if "stream" in write else ""]
            if any(part == ".." or "\\" in part for path in paths for part in path.split("/")):
                raise Damaged(f"{self._folder.full(JOURNAL)} leads outside the workspace. Delete it.")
        for staged, write in self._writes("append"):
            with contextlib.suppress(FileNotFoundError), self._folder.open(staged) as source:
                if "stream" in write:
                    self._replay_records(source, self._stream_of(write))
                else:
                    self._replay_text(source.readall(), write)
        self._finish(self._plan, after_crash=True)

    def _replay_records(self, source: FileIO, target: StreamFile) -> None:
        from contexa._format.scan import ScannedRecord, scan  # only a crash calls for it

        gap = target.prepare_to_append()
        present = set(target.table.ids())

        def missing() -> Iterator[bytes]:
            start = 0
            for record in scan(target.layout, source):
                if isinstance(record, ScannedRecord):
                    end = record.offset + record.length
                    if bytes.fromhex(record.id) not in present:
                        yield from chunks(source, start, end)
                    start = end

        append_or_undo(target.file.fileno(), target.stamp.size, _gathered(chain([gap], missing())), flush=True)

    def _replay_text(self, data: bytes, write: PlannedWrite) -> None:
        with self._folder.open(write["path"], APPEND) as target:
            whole = target.readall()
            since = whole[write["size"] :]
            if data not in since:
                rest = data[len(since) :] if data.startswith(since) else data
                append_or_undo(target.fileno(), len(whole), [rest], flush=True)

    def _finish(self, plan: list[PlannedWrite], *, after_crash: bool) -> None:
        for index, write in enumerate(plan):
            source, path = self._folder.full(_staged(index)), write["path"]
            if "stream" in write:
                with contextlib.suppress(FileNotFoundError):
                    if not self._stream_of(write).add_known_rows(self._known.get(index, [])):
                        self._stream_of(write).refresh(only_grew=True)
            elif write["do"] == "move" and os.path.lexists(source):
                if after_crash and self._folder.is_directory(path):
                    continue  # another port has made that branch since
                if after_crash and self._checksum(path) not in (write["was"], None):
                    kept = self._folder.set_aside(path, [self._folder.read(path) or b""])
                    warn(f"{path} was edited during an interrupted change. The edit is kept in {kept}.")
                self._folder.make_directory(path.rpartition("/")[0])
                self._reader.close_streams()  # Windows replaces no file that is open
                move_over(source, self._folder.full(path))
                sync_directory(os.path.dirname(self._folder.full(path)))
        self._folder.remove_file(_PLAN)
        self._folder.remove_directory(JOURNAL)

    def _writes(self, action: str) -> list[tuple[str, PlannedWrite]]:
        return [(_staged(index), write) for index, write in enumerate(self._plan) if write["do"] == action]

    def _stream_of(self, write: PlannedWrite) -> StreamFile:
        return self._reader.stream_file(Stream(*write["stream"]))

    def _checksum(self, path: str) -> int | None:
        try:
            with self._folder.open(path) as file:
                return checksum_of(file, 0, file.seek(0, os.SEEK_END))
        except FileNotFoundError:
            return None


def _staged(index: int) -> str:
    return f"{JOURNAL}/{index}"


def _gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Small pieces joined, so that a long merge is a few large writes."""
    buffer = bytearray()
    for piece in pieces:
        buffer += piece
        if len(buffer) >= 1 << 18:
            yield bytes(buffer)
            buffer.clear()
    if buffer:
        yield bytes(buffer)
