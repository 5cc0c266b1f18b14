"""The side table of a stream: a fixed-size row for each record, then a stamp of the file it describes."""

import os
import struct
import sys
from collections.abc import Collection, Iterator
from typing import BinaryIO, NamedTuple
from zlib import crc32

_ROW = struct.Struct("<QQ8sQIIQ")
_STAMP = struct.Struct("<QQqqQIQ?I")  # a stamp, and the checksum of all rows
_VERSION = 2  # seeds the checksum, so that a table of another version is rebuilt
_END = _ROW.size + _STAMP.size + 4
_ROWS_A_CHUNK = 1 << 14
ID_COLUMN, NUMBER_COLUMN = 16, 24


class Row(NamedTuple):
    """Where one record lies in its file, with what is needed to find it unread."""

    offset: int
    length: int
    id: bytes
    number: int  # 0 unless it is a step that was written on this branch
    bookmarks: int  # how many there are up to and including this record
    breaks: int  # counted in the same way
    heading: int  # for a copy made by another port, the offset of its merge heading


class Stamp(NamedTuple):
    """The state of a stream's file when its table was last written."""

    epoch: int
    size: int
    modified: int
    changed: int
    inode: int
    file_checksum: int
    torn_at: int  # equal to `size` unless the file ends in an unfinished record
    ends_in_newline: bool

    def describes(self, status: os.stat_result) -> bool:
        return self[1:5] == (status.st_size, status.st_mtime_ns, status.st_ctime_ns, inode_of(status))


def inode_of(status: os.stat_result) -> int:
    return status.st_ino % 2**64  # ReFS, on Windows, has twice the bits that a stamp holds


class Stale(Exception):
    """The table does not match its file, whatever its stamp says."""


_NO_ROW = Row(0, 0, bytes(8), 0, 0, 0, 0)  # leads every table, so that there is always a last row


def _sealed(last_row: bytes, stamp: bytes) -> bytes:
    """What follows a table's last row."""
    return stamp + crc32(last_row + stamp, _VERSION).to_bytes(4)


class Table:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.stamp: Stamp | None = None
        self.length, self.last, self.checksum = 0, _NO_ROW, 0
        size = file.seek(0, os.SEEK_END)
        if size >= _END and (size - _END) % _ROW.size == 0:
            file.seek(size - _END)
            end = file.read(_END)
            if crc32(end[:-4], _VERSION).to_bytes(4) == end[-4:]:
                self.length, self.last = (size - _END) // _ROW.size, Row._make(_ROW.unpack_from(end))
                fields = _STAMP.unpack_from(end, _ROW.size)
                self.stamp, self.checksum = Stamp._make(fields[:-1]), fields[-1]

    def clear(self) -> None:
        self.stamp, self.length, self.last, self.checksum = None, 0, _NO_ROW, 0
        self.file.truncate(0)
        self._write(0, _ROW.pack(*_NO_ROW))

    def add(self, rows: list[Row], stamp: Stamp | None) -> None:
        """Rows and stamp go in one write. Without a stamp, the table is invalid until more is added."""
        data = b"".join([_ROW.pack(*row) for row in rows])
        last, checksum = rows[-1] if rows else self.last, crc32(data, self.checksum)
        if stamp:
            data += _sealed(_ROW.pack(*last), _STAMP.pack(*stamp, checksum))
        self._write((self.length + 1) * _ROW.size, data)
        self.length, self.last, self.stamp, self.checksum = self.length + len(rows), last, stamp, checksum

    def _write(self, offset: int, data: bytes) -> None:
        self.file.seek(offset)
        while data:
            data = data[self.file.write(data) :]

    def rows(self, start: int, stop: int) -> list[Row]:
        self.file.seek((start + 1) * _ROW.size)
        return [Row._make(row) for row in _ROW.iter_unpack(self.file.read((stop - start) * _ROW.size))]

    def ids(self) -> Iterator[bytes]:
        for _, chunk in self._chunks():
            yield from (chunk[at : at + 8] for at in range(ID_COLUMN, len(chunk), _ROW.size))

    def locate(self, ids: Collection[str]) -> dict[str, int]:
        """The first position of each of these ids. Rows are compared as numbers, a whole chunk in one call."""
        wanted = {int.from_bytes(bytes.fromhex(id), sys.byteorder): id for id in ids}
        found: dict[str, int] = {}
        for first, chunk in self._chunks():
            column = memoryview(chunk).cast("Q")[ID_COLUMN // 8 :: _ROW.size // 8].tolist()
            if not wanted.keys().isdisjoint(column):
                for position, number in enumerate(column, first):
                    if number in wanted:
                        found.setdefault(wanted[number], position)
        return found

    def find(self, column: int, prefix: bytes) -> list[int]:
        positions = []
        for first, chunk in self._chunks():
            at = -1
            while (at := chunk.find(prefix, at + 1)) >= 0:
                if at % _ROW.size == column:
                    positions.append(first + at // _ROW.size)
        return positions

    def _chunks(self) -> Iterator[tuple[int, bytes]]:
        """Every row. Tables are never flushed, so a whole pass also checks that a power cut spared them."""
        checksum = 0
        for first in range(0, self.length, _ROWS_A_CHUNK):
            self.file.seek((first + 1) * _ROW.size)
            chunk = self.file.read(min(_ROWS_A_CHUNK, self.length - first) * _ROW.size)
            checksum = crc32(chunk, checksum)
            yield first, chunk
        if checksum != self.checksum:
            raise Stale


class TableEnd:
    """The end of a log's table, in plain values: named tuples would be a tenth of logging a step."""

    def __init__(self, table: Table, stamp: Stamp) -> None:
        self.length, self.size, self.last_id = table.length, stamp.size, table.last.id.hex()
        self._epoch, self._status, self._file_checksum = stamp.epoch, stamp[1:5], stamp.file_checksum
        self._bookmarks, self._breaks, self._checksum = table.last.bookmarks, table.last.breaks, table.checksum
        self._seal = _sealed(_ROW.pack(*table.last), _STAMP.pack(*stamp, table.checksum))

    def is_current(self, table: int, log: os.stat_result) -> bool:
        """Whether the table, at this descriptor, and its log are as they were left."""
        return (
            self._status == (log.st_size, log.st_mtime_ns, log.st_ctime_ns, log.st_ino)
            and os.pread(table, _END, (self.length + 1) * _ROW.size) == self._seal
        )

    def add(self, table: int, log: os.stat_result, id: str, record: bytes) -> None:
        """Add the row of a step that was just appended, unless another port has appended too."""
        size, modified, changed, inode = status = log.st_size, log.st_mtime_ns, log.st_ctime_ns, log.st_ino
        if size == self.size + len(record):
            number = self.length + 1
            row = _ROW.pack(self.size, len(record), bytes.fromhex(id), number, self._bookmarks, self._breaks, 0)
            of_file, of_rows = crc32(record, self._file_checksum), crc32(row, self._checksum)
            seal = _sealed(row, _STAMP.pack(self._epoch, size, modified, changed, inode, of_file, size, True, of_rows))
            os.pwrite(table, row + seal, number * _ROW.size)
            self._file_checksum, self._checksum, self._seal = of_file, of_rows, seal
            self.length, self.size, self.last_id, self._status = number, size, id, status
