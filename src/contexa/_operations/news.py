"""Notices that something new waits for the user, at a cost that does not grow with the project's history."""

import contextlib
import time

from contexa._catalogue import session_list, tables
from contexa._home.news_state import NewsState
from contexa._learning import repeats
from contexa._learning.suggestion import Suggestion
from contexa._operations import inbox, suggestions
from contexa._operations.inbox import Item
from contexa._operations.memory import Memory
from contexa._sessions import stored_sessions
from contexa.errors import ContexaError

_SESSIONS, _REQUESTS_OF_EACH = 40, 25


def look(memory: Memory) -> None:
    """Count over the latest sessions, and leave word for a session's start. If that fails, tomorrow will do."""
    with contextlib.suppress(tables.Unavailable, OSError, ContexaError):
        _look(memory)


def _look(memory: Memory) -> None:
    state = NewsState(memory.gcc_dir)
    state.looked_at = time.time()
    state.save()  # first, so that a look which runs out of time is not repeated at every turn
    with tables.reading(session_list.cache_of(memory.store, memory.gcc_dir)) as index:
        refs = index.latest_refs(_SESSIONS)
    with memory.transaction() as tx:
        sessions = stored_sessions.with_refs(tx, refs)
    said = suggestions.said_in(memory, sessions, _REQUESTS_OF_EACH)
    groups = [_keys(each) for each in suggestions.still_open(memory, repeats.suggestions(said))]
    groups += [[item.ref] for item in inbox.written_rules(memory)]
    seen = set(state.seen)
    state.new = [key for keys in groups if seen.isdisjoint(keys) for key in keys]
    state.save()


def mark_seen(memory: Memory, items: list[Item]) -> None:
    """Note that the user has these before them, so that they are no news."""
    keys = [key for item in items for key in (_keys(item.suggestion) if item.suggestion else [item.ref])]
    with contextlib.suppress(OSError, ContexaError):  # a memory that cannot be written can still be read
        NewsState(memory.gcc_dir).mark_seen(keys)


def _keys(suggestion: Suggestion) -> list[str]:
    """The keys by which a suggestion counts as seen: its evidence, since its ref depends on how far back one looks."""
    return [each.step for each in suggestion.evidence]
