"""Each store has its own kind of index."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from contexa._home.cache import on_disk_or_in_memory
from contexa._search import in_sqlite, index_updates
from contexa._search.index import DamagedIndex, Index
from contexa._store import Store
from contexa.errors import ContexaError, Damaged

T = TypeVar("T")


def with_index(store: Store, gcc_dir: str, use: Callable[[Index], T]) -> T:
    """Call a function with the workspace's index. One that is damaged is built again; on a full disk, in memory."""

    def attempt(in_memory: bool) -> T:
        try:
            if store.server:
                from contexa._search.in_postgres import PostgresIndex

                return use(PostgresIndex(store.server))
            with in_sqlite.opened(gcc_dir, in_memory=in_memory) as index:
                return use(index)
        except DamagedIndex:
            clear(store, gcc_dir)
            raise

    try:
        return on_disk_or_in_memory(attempt, DamagedIndex)
    except DamagedIndex as error:
        raise Damaged(f"Search needs SQLite 3.35 or later, and this one failed: {error}") from None


def drop_removed_texts(store: Store, gcc_dir: str) -> bool:
    """Leave nothing in the index of text that the workspace no longer holds. Returns whether an index is left.

    Words are soon indexed again, so an index without vectors is deleted. So is one that cannot be cleaned.
    """

    def clean(index: Index) -> bool:
        if not index.has_vectors():
            return False
        # This also moves the cursors, so that nobody can still add what they read before the removal.
        index_updates.catch_up(store, index)
        index.drop_dead()
        return True

    is_clean = False
    try:
        with contextlib.suppress(ContexaError, OSError):
            is_clean = with_index(store, gcc_dir, clean)
    finally:
        if not is_clean:
            clear(store, gcc_dir)
    return is_clean


def clear(store: Store, gcc_dir: str) -> None:
    """Delete the index, with its vectors."""
    if store.server:
        from contexa._search import in_postgres

        in_postgres.delete(store.server)
    else:
        in_sqlite.delete(gcc_dir)
