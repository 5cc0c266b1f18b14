"""The file store: creating a workspace, and transactions that write to it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import BytesIO
from itertools import chain
from types import TracebackType
from typing import TYPE_CHECKING, Self

from contexa._format.damage import UTF_16_MARKS
from contexa._format.document_text import encode_document
from contexa._format.record_text import encode, merge_heading
from contexa._format.records import Record
from contexa._home.folder import LOCAL, Folder, sync_directory
from contexa._home.lock import Lock
from contexa._store import MAIN, Finding, Stream, layout_of
from contexa._store.files.known_end import KnownEnd
from contexa._store.files.paths import JOURNAL, document_path, stream_path, title_of
from contexa._store.files.reader import FileReader
from contexa._store.files.stream import Appended, chunks, explain
from contexa._store.record_entries import to_entry
from contexa.errors import AlreadyExists, Damaged, NotFound, warn

if TYPE_CHECKING:
    from contexa._store.files.journal import Journal


class FileStore:
    server = None

    def __init__(self, root: str) -> None:
        self.root = self.name = root
        self._tables_in_memory: dict[Stream, BytesIO] = {}  # of streams whose table cannot be written
        self.known_ends: dict[str, KnownEnd] = {}  # of each branch's log that was given a step

    def exists(self) -> bool:
        return os.path.lexists(self.root)

    def create(self, documents: Mapping[tuple[str, str], str]) -> None:
        import shutil

        taken = AlreadyExists(f"There is a workspace at {self.root} already. Use it, or choose another folder.")
        if self.exists():
            raise taken
        parent = os.path.dirname(self.root)
        os.makedirs(parent, exist_ok=True)
        draft = Folder(f"{self.root}-{os.urandom(4).hex()}.draft")
        files = {document_path(*key): encode_document(text) for key, text in documents.items()}
        files |= {document_path(MAIN, name): title for name, title in _empty_streams(MAIN).items()}
        try:
            os.mkdir(draft.root)
            for path, data in files.items():
                draft.write_new(path, [data])
            for directory in f"branches/{MAIN}", "branches", "":
                sync_directory(draft.full(directory))
            os.rename(draft.root, self.root)
        except OSError:
            if self.exists():
                raise taken from None
            raise
        finally:
            shutil.rmtree(draft.root, ignore_errors=True)
        try:
            sync_directory(parent)
        except OSError as error:
            warn(f"The workspace is made, but may not survive a power cut yet: {error}")

    def check(self, *, fix: bool) -> list[Finding]:
        from contexa._store.files.repairs import examine

        return examine(self.root, lambda: self.transaction(durable=True), fix)

    def transaction(self, *, durable: bool = False) -> "FileTransaction":
        return FileTransaction(Folder(self.root), self._tables_in_memory, self.known_ends, durable)


def _empty_streams(branch: str) -> dict[str, bytes]:
    streams = Stream(branch, "steps"), Stream(branch, "commits")
    return {os.path.basename(stream_path(stream)): title_of(stream) for stream in streams}


class FileTransaction(FileReader):
    """Holds the workspace's lock, queues changes, and writes them when its block ends."""

    def __init__(
        self, folder: Folder, in_memory: dict[Stream, BytesIO], known_ends: dict[str, KnownEnd], durable: bool
    ) -> None:
        super().__init__(folder, in_memory)
        self._known_ends, self._durable = known_ends, durable
        self._changes: list[Callable[[Journal], None]] = []
        self._lone_record: tuple[Stream, Record] | None = None

    def __enter__(self) -> Self:
        if not self.has_branch(MAIN):
            raise self._no_workspace()
        self._lock = Lock(self.folder)
        try:
            if os.access(f"{self.folder.root}/{JOURNAL}", os.W_OK):
                self._journal().recover()
                self.close_streams()
                self.folder = Folder(self.folder.root)
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if error is None and self._changes:
                self._write()
        except OSError as failure:
            explain(failure, self.folder.root)
            raise
        finally:
            self._close()

    def _close(self) -> None:
        self._changes.clear()  # they refer to this transaction, and may hold large records
        try:
            self.close_streams()
        finally:
            self._lock.release()

    def _no_workspace(self) -> Exception:
        root = self.folder.root
        if not os.path.isdir(root):
            return NotFound(f"There is no workspace at {root}. Create one with `contexa init` or init().")
        if os.listdir(root) == [LOCAL]:
            return NotFound(f"{root} holds only machine state. If the workspace is in a database, set CONTEXA_STORE.")
        if {"index.yaml", "commit.md"} & set(os.listdir(root)):
            return Damaged(f"{root} belongs to another tool that uses the same name. Work in another folder.")
        return NotFound(f"{root} has no branches/main. Restore it, or move the folder away and init again.")

    def _journal(self) -> "Journal":
        from contexa._store.files.journal import Journal  # most processes never need it

        return Journal(self)

    def _write(self) -> None:
        lone = self._lone_record if len(self._changes) == 1 else None
        if self._durable:
            for stream, file in self._streams.items():
                if not lone or stream != lone[0]:
                    os.fsync(file.file.fileno())
        if lone and (opened := self._streams.get(lone[0])) and opened.stamp.size:
            opened.append_one(to_entry(lone[1]), flush=self._durable)
            if opened.stream.kind == "steps" and os.name == "posix":
                self._known_ends[opened.stream.branch] = KnownEnd(opened)
        else:
            self._journal().write(*self._changes)

    def add_branch(self, name: str, documents: Mapping[str, str]) -> None:
        files = _empty_streams(name) | {path: encode_document(text) for path, text in documents.items()}
        self._changes.append(lambda journal: journal.put_directory(f"branches/{name}", files))

    def append(self, stream: Stream, records: Iterable[Record], merge: tuple[str, str] | None = None) -> None:
        if isinstance(records, list) and len(records) == 1 and not merge:
            self._lone_record = stream, records[0]

        known: list[Appended] = []

        def pieces() -> Iterator[bytes]:
            if merge:
                yield merge_heading(*merge)
            for entry in map(to_entry, records):
                yield (data := encode(layout_of(stream), entry))
                if isinstance(records, list) and not merge:  # others may be too many to hold
                    known.append((entry, len(data)))

        def change(journal: "Journal") -> None:
            if self.head(stream).size:
                journal.append_records(stream, pieces(), known)
            else:
                journal.put(stream_path(stream), chain([title_of(stream)], pieces()))

        self._changes.append(change)

    def replace(self, stream: Stream, records: Iterable[Record]) -> None:
        def rewritten() -> Iterator[bytes]:
            file, done = self.stream_file(stream), 0
            by_id = {record.id: record for record in records}
            places = {position: by_id[id] for position, id in enumerate(self.ids(stream)) if id in by_id}
            for position in sorted(places):
                row = file.table.rows(position, position + 1)[0]
                yield from chunks(file.file, done, row.offset)
                yield encode(file.layout, to_entry(places[position]))
                done = row.offset + row.length
            yield from chunks(file.file, done, file.stamp.size)

        self._changes.append(lambda journal: journal.put(stream_path(stream), rewritten()))

    def insert(self, stream: Stream, records: Mapping[int, list[Record]]) -> None:
        """Put records before those at these positions, or at the end. Free text stays with the record after it."""
        length = self.head(stream).length
        if set(records) == {length}:
            self.append(stream, records[length])
            return

        def rewritten() -> Iterator[bytes]:
            file, done = self.stream_file(stream), 0
            for position in sorted(records):
                row = file.table.rows(max(0, position - 1), max(1, position))[0]
                end = row.offset + row.length if position else min(row.offset, row.heading or row.offset)
                yield from chunks(file.file, done, end)
                if position == length and not file.stamp.ends_in_newline:
                    yield b"\n"
                yield from (encode(file.layout, to_entry(record)) for record in records[position])
                done = end
            yield from chunks(file.file, done, file.stamp.size)

        self._changes.append(lambda journal: journal.put(stream_path(stream), rewritten()))

    def put(self, branch: str, name: str, text: str) -> None:
        self._changes.append(lambda journal: journal.put(document_path(branch, name), [encode_document(text)]))

    def extend(self, branch: str, name: str, text: str) -> None:
        path = document_path(branch, name)
        if not os.path.lexists(self.folder.full(path)):
            self.put(branch, name, text)
            return
        with self.folder.open(path) as file:
            is_utf_16 = file.read(2) in UTF_16_MARKS
        if is_utf_16:
            self.put(branch, name, (self.get(branch, name) or "") + text)
        else:
            self._changes.append(lambda journal: journal.append_text(path, encode_document(text)))
