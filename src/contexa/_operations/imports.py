"""Taking in other tools' transcripts."""

import contextlib
import functools
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from contexa._capture import readings
from contexa._capture.importer import Importer, ImportResult
from contexa._capture.readings import Reading, Transcript
from contexa._forgetting import traces
from contexa._git import git
from contexa._history import validation
from contexa._home import repositories
from contexa._learning.lessons.conclusions import SESSIONS_CONSIDERED
from contexa._operations import recalls
from contexa._operations.import_workers import Follower, ReadAhead
from contexa._operations.memory import Memory
from contexa._store.retries import retried
from contexa.errors import ContexaError

Progress = Callable[[int, int], None]
_BYTES_FOR_WORKERS = 2 << 20  # less is imported before they would have started
_BYTES_A_ROUND = 2 << 20  # each round of indexing rewrites the rows of the common words


def import_transcript(
    memory: Memory,
    path: Path,
    *,
    branch: str | None = None,
    format: str | None = None,
    progress: Progress | None = None,
) -> ImportResult:
    """Add what is new in a transcript."""
    with Import(memory, [Transcript(path, format)], branch=branch) as one:
        result = one.add_next(progress)
        one.learn()
    return result


class Import:
    """Adds transcripts in their order. Call `add_next` once for each, then `learn` and, if wanted, `index`.

    `is_users` says that they were found among the user's own, where their client keeps them.
    """

    def __init__(
        self, memory: Memory, transcripts: list[Transcript], *, branch: str | None = None, is_users: bool = False
    ) -> None:
        self._memory, self._branch, self._is_users = memory, branch, is_users
        self._waiting = [(transcript, _size(transcript.path)) for transcript in reversed(transcripts)]
        self._workers = contextlib.ExitStack()
        self._reader: ReadAhead | None = None
        self._indexer: Follower | None = None
        self._learner: Follower | None = None
        self._bytes_left, self._bytes_of_round = sum(size for _, size in self._waiting), 0

    def __enter__(self) -> Self:
        memory, files = self._memory, {transcript: size for transcript, size in self._waiting if size}
        if len(files) > 1 and sum(files.values()) >= _BYTES_FOR_WORKERS and (os.cpu_count() or 1) > 1:
            ahead = [transcript for transcript, size in reversed(self._waiting) if size]
            with contextlib.suppress(OSError):  # where no process can be started, this one does it all
                self._reader = ReadAhead(ahead, memory.gcc_dir, str(memory.worktree))
                self._workers.callback(self._reader.close)
                if not memory.is_remote:
                    self._indexer = Follower("index", memory.gcc_dir, str(memory.worktree))
                    self._workers.callback(self._indexer.close)
                    self._learner = Follower("learn", memory.gcc_dir, str(memory.worktree))
                    self._workers.callback(self._learner.close)
        return self

    def __exit__(self, *error: object) -> None:
        self._workers.close()

    def add_next(self, progress: Progress | None = None) -> ImportResult:
        """Add what is new in the next transcript. If that raises an error, the others can still be added."""
        transcript, size = self._waiting.pop()
        ahead = [self._reader.next_transcript()] if self._reader and size else []

        def attempt() -> ImportResult:
            here = readings.read(transcript, self._memory.gcc_dir, str(self._memory.worktree))
            return self._add(ahead.pop() if ahead else here, progress)

        try:
            return retried(attempt)()
        finally:
            self._wake_followers(size)

    def _wake_followers(self, size: int) -> None:
        """Start a round if one is due. Rounds shrink towards the end, so that little is left to wait for."""
        self._bytes_left, self._bytes_of_round = self._bytes_left - size, self._bytes_of_round + size
        if self._bytes_of_round >= min(_BYTES_A_ROUND, self._bytes_left):
            self._bytes_of_round = 0
            if self._indexer:
                self._indexer.wake()
            if self._learner and len(self._waiting) < SESSIONS_CONSIDERED:  # what older ones teach would be dropped
                self._learner.wake()

    def _add(self, found: Iterator[Reading], progress: Progress | None) -> ImportResult:
        memory = self._memory
        target = memory.branch_or_current(self._branch)
        with memory.transaction() as tx:
            if not tx.has_branch(target):
                validation.new_name(target, tx.branches())
        result = Importer(memory.store, progress).add(found, self._branch, memory.branch, self._author_in)
        # The same record may have been cleaned on another branch.
        traces.clean_returned_copies(memory.store, memory.gcc_dir)
        return result

    @functools.cached_property
    def _user(self) -> str:
        return git.user_name(self._memory.worktree)

    def _author_in(self, folder: str) -> str:
        return self._user if self._is_users or _is_this_clone(self._memory, folder) else ""

    def learn(self) -> None:
        """Let recall find the imported sessions, and learn their lessons, however long that takes."""
        if self._learner:
            self._learner.finish()
        recalls.refresh(self._memory, math.inf)

    def index(self) -> None:
        """Bring the search index up to date. If that fails, the first search does it."""
        from contexa._search import index_updates, stores

        if self._indexer:
            self._indexer.finish()
        store = self._memory.store
        with contextlib.suppress(ContexaError, OSError):
            stores.with_index(store, self._memory.gcc_dir, lambda index: index_updates.catch_up(store, index))


def _size(path: Path) -> int:
    """The size of a file that another process can read too. That is 0 for a pipe, or a name such as /dev/stdin."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file() and not os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/")):
            return path.stat().st_size
    return 0


def _is_this_clone(memory: Memory, start: str) -> bool:
    """Whether a session started in this clone of the project. Any other transcript may be someone else's."""
    repository = repositories.repository_of(str(memory.worktree))
    folders = [memory.worktree, *map(Path, repository.in_every_worktree() if repository else ())]
    if not os.path.isabs(start) or "\0" in start:
        return False
    return any(Path(start).resolve().is_relative_to(folder.resolve()) for folder in folders)
