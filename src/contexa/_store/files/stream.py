"""One log or commit file, with its side table kept in step with whoever else writes the file."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any, BinaryIO
from zlib import crc32

from contexa._format.record_text import STEPS, Entry, decode, encode, is_bookmarked
from contexa._home.folder import APPEND, Folder, write_all
from contexa._home.lock import CANNOT_WRITE
from contexa._store import Head, Stream, layout_of
from contexa._store.files.paths import stream_path, table_path
from contexa._store.files.table import Row, Stale, Stamp, Table, inode_of
from contexa.errors import warn

_CHUNK = 1 << 20
Appended = tuple[Entry, int]  # a record, and its length in bytes


def chunks(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    for offset in range(start, stop, _CHUNK):
        file.seek(offset)
        yield file.read(min(_CHUNK, stop - offset))


def checksum_of(file: BinaryIO, start: int, stop: int, checksum: int = 0) -> int:
    for chunk in chunks(file, start, stop):
        checksum = crc32(chunk, checksum)
    return checksum


def line_of(file: BinaryIO, offset: int) -> int:
    return 1 + sum(chunk.count(b"\n") for chunk in chunks(file, 0, offset))


def append_or_undo(descriptor: int, size: int, pieces: Iterable[bytes], *, flush: bool) -> None:
    """Append to a file of `size` bytes. On failure, take back what was written, and only that."""
    attempted = 0
    try:
        for piece in pieces:
            attempted += len(piece)
            write_all(descriptor, piece)
        if flush:
            os.fsync(descriptor)
    except BaseException:
        cut_back(descriptor, size, size + attempted)
        raise


def cut_back(descriptor: int, size: int, our_end: int) -> None:
    # Three ports do not share our lock. If one has appended meanwhile, its record must stay.
    if os.fstat(descriptor).st_size <= our_end:
        os.ftruncate(descriptor, size)


def explain(failure: OSError, root: str) -> None:
    if failure.errno in CANNOT_WRITE:
        failure.add_note(f"Nothing was saved. Make sure {root} can be written, and retry.")


class StreamFile:
    """Valid while the workspace is locked. Raises FileNotFoundError if there is no such file."""

    def __init__(self, folder: Folder, stream: Stream, in_memory: dict[Stream, BytesIO]) -> None:
        self.folder, self.stream, self._in_memory = folder, stream, in_memory
        self.path, self.layout = stream_path(stream), layout_of(stream)
        self._refusal: OSError | None = None
        try:
            self.file = folder.open(self.path, APPEND)
        except OSError as error:
            if error.errno not in CANNOT_WRITE:
                raise
            self.file, self._refusal = folder.open(self.path), error
        table: BinaryIO | None = in_memory.get(stream)
        try:
            table = table or folder.open(table_path(stream), os.O_RDWR | os.O_CREAT)
        except OSError:
            table = BytesIO()
        except BaseException:
            self.file.close()
            raise
        self.table = Table(table)
        try:
            if not (self.table.stamp and self.table.stamp.describes(os.fstat(self.file.fileno()))):
                self.refresh()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.file.close()
        if isinstance(self.table.file, BytesIO):
            self._in_memory[self.stream] = self.table.file
        else:
            self.table.file.close()

    @property
    def stamp(self) -> Stamp:
        assert self.table.stamp
        return self.table.stamp

    def head(self) -> Head:
        stamp, length, last = self.stamp, self.table.length, self.table.last
        return Head(stamp.epoch, length, last.bookmarks, stamp.size, last.id.hex() if length else None)

    def refresh(self, *, only_grew: bool | None = None) -> None:
        """Take in what was appended or, if earlier bytes changed, start a new epoch."""
        from contexa._format.scan import Unreadable  # most processes find every table fresh

        try:
            self._index(only_grew)
        except Unreadable as error:
            raise error.kind(self.folder.full(self.path), line_of(self.file, error.offset), error.problem) from None
        except OSError as error:
            if error.errno not in CANNOT_WRITE or isinstance(self.table.file, BytesIO):
                raise
            self.table.file.close()
            self.table = Table(BytesIO())  # a full disk must not stop a reader
            self.refresh()

    def _index(self, only_grew: bool | None) -> None:
        from contexa._store.files import vanished

        table, old, status = self.table, self.table.stamp, os.fstat(self.file.fileno())
        if old and only_grew is None:
            only_grew = old.size <= status.st_size and checksum_of(self.file, 0, old.size) == old.file_checksum
        if old and only_grew:
            self._add_rows(status, old.epoch, checksum_of(self.file, old.size, status.st_size, old.file_checksum))
            return
        former = vanished.ids_in(table)
        table.clear()
        try:
            self._add_rows(status, int.from_bytes(os.urandom(7)), checksum_of(self.file, 0, status.st_size))
        finally:
            present = vanished.ids_in(table) if former else set()
            if len(present) != len(former):  # an edit gives another port's record a new id, and loses nothing
                vanished.note(self.folder, table_path(self.stream), former - present)

    def _add_rows(self, status: os.stat_result, epoch: int, checksum: int) -> None:
        from contexa._format.scan import Torn, scan
        from contexa._store.files.copies import with_headings

        table = self.table
        rows: list[Row] = []
        last, torn_at = table.last, status.st_size
        found = scan(self.layout, self.file, last.offset + last.length)
        for item, heading in with_headings(self.folder, found, table.length, (self.stream.branch,)):
            if isinstance(item, Torn):
                torn_at = item.offset if item.offset + item.length >= status.st_size else torn_at
                continue
            attrs = {**item.attrs, "merged": True} if heading else item.attrs
            last = self._row(last, item.offset, item.length, item.id, item.label, attrs, heading)
            rows.append(last)
            if len(rows) == 4096:
                table.add(rows, None)
                rows = []
        ends_in_newline = b"".join(chunks(self.file, max(0, torn_at - 1), torn_at)) in (b"\n", b"")
        table.add(rows, _stamp(epoch, status, checksum, torn_at, ends_in_newline))

    def _row(
        self, last: Row, offset: int, length: int, id: str, label: str, attrs: dict[str, Any], heading: int
    ) -> Row:
        number = int(label) if self.layout is STEPS and "merged" not in attrs else 0
        breaks = last.breaks + (last.length > 0 and "prev" in attrs and attrs["prev"] != last.id.hex())
        return Row(offset, length, bytes.fromhex(id), number, last.bookmarks + is_bookmarked(attrs), breaks, heading)

    def read(self, start: int, stop: int) -> list[tuple[Entry, int]]:
        """Records from `start`, each with its row's heading: at least one, and about a megabyte at most."""
        rows = self.table.rows(start, min(stop, start + 512))
        base = rows[0].offset
        rows = rows[:1] + [row for row in rows[1:] if row.offset + row.length - base <= _CHUNK]
        if not base <= rows[-1].offset + rows[-1].length <= self.stamp.size:
            raise Stale
        data = b"".join(chunks(self.file, base, rows[-1].offset + rows[-1].length))
        entries = []
        for row in rows:
            try:
                entry = decode(self.layout, data[row.offset - base : row.offset - base + row.length])
            except ValueError:
                raise Stale from None
            if entry.attrs.setdefault("id", row.id.hex()) != row.id.hex():
                raise Stale
            if "merged" not in entry.attrs:
                entry.attrs["on"] = self.stream.branch
            entries.append((entry, row.heading))
        return entries

    def prepare_to_append(self) -> bytes:
        """Set a torn tail aside. Returns what must come first for a record to start on a new line."""
        if self._refusal:
            raise self._refusal
        stamp = self.stamp
        if stamp.torn_at < stamp.size:
            kept = self.folder.set_aside(self.path, chunks(self.file, stamp.torn_at, stamp.size))
            cut_back(self.file.fileno(), stamp.torn_at, stamp.size)
            self.refresh()
            warn(f"{self.folder.full(self.path)} ended in an unfinished record, now kept in {kept}.")
            return self.prepare_to_append()
        return b"" if stamp.ends_in_newline else b"\n"

    def append_one(self, entry: Entry, *, flush: bool) -> None:
        """Append one record. That needs no journal: cut short, it is a torn tail."""
        gap, record = self.prepare_to_append(), encode(self.layout, entry)
        append_or_undo(self.file.fileno(), self.stamp.size, [gap + record], flush=flush)
        # The record is safe. If the table cannot follow, the next call catches it up.
        self.add_known_rows([(entry, len(record))], len(gap))

    def add_known_rows(self, appended: list[Appended], gap: int = 0) -> bool:
        """Add the rows of records that were just appended, which spares a scan. False if the table still lacks them."""
        old, last, rows = self.stamp, self.table.last, []
        offset = old.size + gap
        for entry, length in appended:
            rows.append(last := self._row(last, offset, length, entry.id, entry.label, entry.attrs, 0))
            offset += length
        with contextlib.suppress(OSError):
            status = os.fstat(self.file.fileno())
            if rows and status.st_size == offset:  # or else more was appended, perhaps by another port
                checksum = checksum_of(self.file, old.size, offset, old.file_checksum)
                self.table.add(rows, _stamp(old.epoch, status, checksum, offset, True))
                return True
        return False


def _stamp(epoch: int, status: os.stat_result, checksum: int, torn_at: int, ends_in_newline: bool) -> Stamp:
    times = status.st_mtime_ns, status.st_ctime_ns
    return Stamp(epoch, status.st_size, *times, inode_of(status), checksum, torn_at, ends_in_newline)
