"""Work that a page needs, and that may take too long to wait for."""

import threading
from collections.abc import Callable
from dataclasses import replace

from contexa._operations.memory import Memory
from contexa._search.index_updates import Progress
from contexa._store.retries import retried
from contexa.errors import ContexaError

SECONDS_WAITED = 0.7


class Chore:
    """Brings something up to date in a thread, so that a page can say how far it has come and ask again."""

    def __init__(self, work: Callable[[Memory, Progress], None], *, once: bool = False) -> None:
        self._work, self._lock = retried(work), threading.Lock()
        self._once, self._has_run = once, False
        self._thread: threading.Thread | None = None
        self._progress: tuple[int, int] | None = (0, 0)  # the first run is likely to be long
        self._error: Exception | None = None

    def unfinished(self, memory: Memory) -> tuple[int, int] | None:
        """Do the work. If it is long, return how much is done and of how much, or two zeros until that is known."""
        if self._once and self._has_run:
            return None
        with self._lock:
            if not self._thread:
                self._thread = threading.Thread(target=self._run, args=[replace(memory)], daemon=True)
                self._thread.start()
            thread = self._thread
        while True:
            thread.join(SECONDS_WAITED)
            if not thread.is_alive():
                break
            if progress := self._progress:
                return progress
        with self._lock:
            self._thread, self._progress = None, None
            self._has_run = not self._error
            error, self._error = self._error, None
        if error:
            raise error
        return None

    def _run(self, memory: Memory) -> None:
        try:
            self._work(memory, self._report)
        except (ContexaError, OSError) as error:
            self._error = error

    def _report(self, done: int, total: int) -> None:
        if done < total:
            self._progress = done, total
