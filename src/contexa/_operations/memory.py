"""What every operation works on: a store, and where the caller stands in it."""

import os
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from contexa._capture import spool
from contexa._history import validation
from contexa._home import locations, settings
from contexa._home.locations import Location
from contexa._store import MAIN, Store, Transaction
from contexa._store.files.store import FileStore
from contexa.errors import BadInput

if TYPE_CHECKING:
    from contexa._notes.arrivals import Arrivals
    from contexa._secrets.scrubber import Scrubber


@dataclass
class Memory:
    """One caller's handle. `dataclasses.replace` makes another on the same store."""

    store: Store
    gcc_dir: str  # with a database, it holds only settings and machine state
    worktree: Path  # the project's folder in the git worktree that the caller is in
    is_remote: bool = False
    is_private: bool = False  # so `gcc_dir` lies outside the project
    branch: str = MAIN
    session: str = ""  # the agent's session that the caller works for
    author_session: str = ""  # the id that its records carry, which for a subagent is its parent's
    client: str = ""  # the client that runs that session
    durable: bool = False
    summarizer: Callable[[str], str | Awaitable[str]] | None = None
    count_tokens: Callable[[str], int] | None = None
    embeddings: str | None = None  # a model for search by meaning; None leaves it to the setting
    parent: "Memory | None" = None  # of a scope
    looks_often: bool = False  # as an open page does, which cannot wait for the stamp of every session's document
    backlog_reason: str = ""  # why captured steps were left in the spool, when it last caught up

    @property
    def root(self) -> Path:
        """The folder that holds `.GCC/`."""
        return Path(self.gcc_dir).parent

    def transaction(self, *, durable: bool = False) -> AbstractContextManager[Transaction]:
        return self.store.transaction(durable=durable)

    def take_in(self, until: float | None = None, *, reads: bool = True) -> None:
        """Store what hooks have captured and, for a caller that reads, clean what git has brought back."""
        self.backlog_reason = ""
        if os.access(spool.folder(self.gcc_dir), os.F_OK):
            from contexa._capture.drain import drain

            self.backlog_reason = drain(self.store, self.gcc_dir, until)
        if reads and os.access(f"{self.gcc_dir}/cleaned", os.W_OK):
            from contexa._forgetting.traces import clean_returned_copies

            clean_returned_copies(self.store, self.gcc_dir)
        if reads and os.access(f"{self.gcc_dir}/.local/cleaned.json", os.W_OK):
            from contexa._forgetting.checkouts import clean_again

            clean_again(self.store, self.gcc_dir)

    def capture_warning(self) -> str:
        """What a reader should know if memory may lack some of the work."""
        if self.backlog_reason:
            return f"the latest steps are captured but not stored yet, so they are missing here: {self.backlog_reason}"
        return spool.failure_notice(self.gcc_dir)

    def branch_or_current(self, branch: str | None) -> str:
        if not branch:
            return self.branch
        validation.name(branch)
        return branch

    def arrivals(self) -> "Arrivals":
        """What tells teammates' notes and sessions from the user's."""
        from contexa._notes.arrivals import Arrivals

        return Arrivals(self.store, self.gcc_dir, self.worktree)

    def scrubber(self, *, even_if_off: bool = False) -> "Scrubber":
        """A scrubber that follows the memory's settings, and knows the secrets that the caller's session has shown."""
        from contexa._secrets.scrubber import Scrubber

        chosen = settings.load(self.gcc_dir)
        chosen.scrub |= even_if_off
        return Scrubber(chosen, str(self.worktree), self.gcc_dir, self.author_session or self.session)

    def token_counter(self) -> Callable[[str], int]:
        from contexa._text.tokens import estimate_tokens

        return self.count_tokens or estimate_tokens


def open_memory(location: Location, store_url: str | None = None) -> Memory:
    """The memory at a location, or in the database at a URL. Nothing is read yet."""
    store = _database(store_url) if store_url else FileStore(location.gcc_dir)
    is_private = location.kind in (locations.PRIVATE, locations.OLD, locations.MISSING)
    return Memory(store, location.gcc_dir, Path(location.worktree), is_remote=bool(store_url), is_private=is_private)


def _database(url: str) -> Store:
    if not str(url).startswith(("postgresql://", "postgres://")):
        raise BadInput("A store is a URL such as postgresql://HOST/DATABASE?workspace=NAME. Leave it out to use files.")
    from contexa._store.postgres.connections import Server
    from contexa._store.postgres.store import PostgresStore

    return PostgresStore(Server.at(url))


class Handle:
    """The base of a public class that forwards to a memory."""

    _memory: Memory


def memory_of(handle: Handle) -> Memory:
    """The memory behind a workspace that a program passed in."""
    return handle._memory
