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


def _sealed(last: bytes, stamp: Stamp, checksum: int) -> bytes:
    """What follows a table's last row."""
    packed = _STAMP.pack(*stamp, checksum)
    return packed + crc32(last + packed, _VERSION).to_bytes(4)


class TableEnd(NamedTuple):
    """All that it takes to add a row to a table, and to tell whether the table is still the same."""

    length: int
    last: Row
    stamp: Stamp
    checksum: int
    seal: bytes

    def is_in(self, descriptor: int) -> bool:
        return os.pread(descriptor, _END, (self.length + 1) * _ROW.size) == self.seal

    def add(self, descriptor: int, row: Row, stamp: Stamp) -> "TableEnd":
        data = _ROW.pack(*row)
        checksum = crc32(data, self.checksum)
        seal = _sealed(data, stamp, checksum)
        os.pwrite(descriptor, data + seal, (self.length + 1) * _ROW.size)
        return TableEnd(self.length + 1, row, stamp, checksum, seal)


class Table:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.stamp: Stamp | None = None
        self.length, self.last, self._checksum = 0, _NO_ROW, 0
        size = file.seek(0, os.SEEK_END)
        if size >= _END and (size - _END) % _ROW.size == 0:
            file.seek(size - _END)
            end = file.read(_END)
            if crc32(end[:-4], _VERSION).to_bytes(4) == end[-4:]:
                self.length, self.last = (size - _END) // _ROW.size, Row._make(_ROW.unpack_from(end))
                fields = _STAMP.unpack_from(end, _ROW.size)
                self.stamp, self._checksum = Stamp._make(fields[:-1]), fields[-1]

    def end(self) -> TableEnd:
        assert self.stamp
        seal = _sealed(_ROW.pack(*self.last), self.stamp, self._checksum)
        return TableEnd(self.length, self.last, self.stamp, self._checksum, seal)

    def clear(self) -> None:
        self.stamp, self.length, self.last, self._checksum = None, 0, _NO_ROW, 0
        self.file.truncate(0)
        self._write(0, _ROW.pack(*_NO_ROW))

    def add(self, rows: list[Row], stamp: Stamp | None) -> None:
        """Rows and stamp go in one write. Without a stamp, the table is invalid until more is added."""
        data = b"".join([_ROW.pack(*row) for row in rows])
        last, checksum = rows[-1] if rows else self.last, crc32(data, self._checksum)
        if stamp:
            data += _sealed(_ROW.pack(*last), stamp, checksum)
        self._write((self.length + 1) * _ROW.size, data)
        self.length, self.last, self.stamp, self._checksum = self.length + len(rows), last, stamp, checksum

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
        if checksum != self._checksum:
            raise Stale
