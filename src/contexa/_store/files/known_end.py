"""A short way to add a step to a log that nobody has touched since this process added the last one.

It writes the same bytes as a transaction, in half the time. On finding anything else, it leaves the step to one.
"""

import os
from collections.abc import Callable
from zlib import crc32

from contexa._format.record_text import STEPS, encode, is_bookmarked
from contexa._format.records import Step
from contexa._home.folder import APPEND, LOCAL
from contexa._home.lock import release, take_if_free
from contexa._store.entries import to_entry
from contexa._store.files.stream import StreamFile, append_or_undo, explain, table_path
from contexa._store.files.table import Row, Stamp

Build = Callable[[int, str], Step]  # from the step's number, and the id of the one before it


class KnownEnd:
    """Where a log ended, and what its table said. It keeps no file open, and changes only under the lock."""

    def __init__(self, opened: StreamFile) -> None:
        root = self._root = opened.folder.root
        self._log, self._table = f"{root}/{opened.path}", f"{root}/{table_path(opened.stream)}"
        self._journal = f"{root}/{LOCAL}/journal"
        self._end = opened.table.end()

    def append(self, build: Build, flush: bool) -> Step | None:
        """The step, once it is stored. None if nothing was written."""
        if (lock := take_if_free(self._root)) is None:
            return None
        opened = []
        try:
            try:
                opened.append(log := os.open(self._log, APPEND | os.O_NOFOLLOW))
                opened.append(table := os.open(self._table, os.O_RDWR | os.O_NOFOLLOW))
                is_as_left = self._end.stamp.describes(os.fstat(log)) and self._end.is_in(table)
            except OSError:
                return None
            if not is_as_left or os.access(self._journal, os.F_OK):
                return None
            return self._add(log, table, build, flush)
        finally:
            for descriptor in opened:
                os.close(descriptor)
            release(lock)

    def _add(self, log: int, table: int, build: Build, flush: bool) -> Step | None:
        end = self._end
        old, last, number = end.stamp, end.last, end.length + 1
        step = build(number, last.id.hex())
        entry = to_entry(step)
        data = encode(STEPS, entry)
        try:
            append_or_undo(log, old.size, (data,), flush=flush)
        except OSError as error:
            explain(error, self._root)
            raise
        # The step is safe. If the table cannot follow, the next call catches it up.
        try:
            status = os.fstat(log)
            if (size := status.st_size) == old.size + len(data):
                bookmarks = last.bookmarks + is_bookmarked(entry.attrs)
                row = Row(old.size, len(data), bytes.fromhex(step.id), number, bookmarks, last.breaks, 0)
                checksum = crc32(data, old.file_checksum)
                stamp = Stamp(old.epoch, size, status.st_mtime_ns, status.st_ctime_ns, old.inode, checksum, size, True)
                self._end = end.add(table, row, stamp)
        except OSError:
            pass
        return step
