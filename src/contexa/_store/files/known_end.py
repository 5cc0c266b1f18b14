"""A short way to add a step to a log that nobody has touched since this handle added the last one.

It writes the same bytes as a transaction, and costs 7 bare appends where that costs 16. Its system calls alone cost 4.
"""

import os

from contexa._format.record_text import STEPS, encode, encode_plain
from contexa._format.records import Step
from contexa._home.folder import APPEND, LOCAL
from contexa._home.lock import release, take_if_free
from contexa._store.files.paths import JOURNAL, table_path
from contexa._store.files.stream import StreamFile, append_or_undo, explain
from contexa._store.files.table import TableEnd
from contexa._store.record_entries import to_entry


class KnownEnd(TableEnd):
    """A log that was just given a step. It keeps no file open, and changes only under the lock."""

    def __init__(self, file: StreamFile) -> None:
        super().__init__(file.table, file.stamp)
        root = self._root = file.folder.root
        self._log, self._table = os.fsencode(f"{root}/{file.path}"), os.fsencode(f"{root}/{table_path(file.stream)}")
        self._journal = os.fsencode(f"{root}/{JOURNAL}")
        # This way through the three folders comes back to the root, unless one of them is now a link out of it.
        self._round_trip = os.fsencode(f"{root}/{LOCAL}/../branches/{file.stream.branch}/../..")
        self._root_inode = 0  # until it is needed

    def append(self, step: Step, flush: bool) -> bool:
        """Store a step that has only its texts and the next place. False means that it needs a transaction."""
        if (lock := take_if_free(self._root)) is None:
            return False
        opened = []
        try:
            try:
                opened.append(log := os.open(self._log, APPEND | os.O_NOFOLLOW))
                opened.append(table := os.open(self._table, os.O_RDWR | os.O_NOFOLLOW))
                self._root_inode = self._root_inode or os.stat(self._root).st_ino
                is_as_left = (
                    (step.number, step.previous) == (self.length + 1, self.last_id)  # or a thread has come between
                    and self.is_current(table, os.fstat(log))
                    and os.stat(self._round_trip).st_ino == self._root_inode
                    and not os.access(self._journal, os.F_OK)
                )
            except OSError:
                return False
            if is_as_left:
                self._write(log, table, step, flush)
            return is_as_left
        finally:
            for descriptor in opened:
                os.close(descriptor)
            release(lock)

    def _write(self, log: int, table: int, step: Step, flush: bool) -> None:
        record = encode_plain(step) or encode(STEPS, to_entry(step))
        try:
            append_or_undo(log, self.size, (record,), flush=flush)
        except OSError as error:
            explain(error, self._root)
            raise
        try:
            self.add(table, os.fstat(log), step.id, record)
        except OSError:
            pass  # the step is safe, and the next call catches the table up
