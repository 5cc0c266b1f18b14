"""Recalling earlier sessions, from a catalogue that is first brought up to date."""

import contextlib
import os
import time
from collections.abc import Callable
from typing import TypeVar

from contexa._briefing import request_recall, told
from contexa._briefing.session_lines import Reader
from contexa._briefing.told import Telling
from contexa._catalogue import tables, updates
from contexa._catalogue.tables import Catalogue
from contexa._history import validation
from contexa._home import repositories, settings
from contexa._home.lock import on_caches
from contexa._notes.arrivals import Arrivals
from contexa._operations import enforcement
from contexa._operations.memory import Memory
from contexa._store.retries import retried
from contexa.errors import ContexaError

_Read = TypeVar("_Read")
_SMALLEST_RECALL = 20
REFRESHING_SECONDS = 1


def recall(memory: Memory, request: str, budget: int = request_recall.BUDGET) -> Telling:
    """What a new session would be told if this were its first request, and why."""
    validation.text(request, "A request")
    validation.at_least(budget, _SMALLEST_RECALL, "A recall's budget")
    if not settings.load(memory.gcc_dir).recall:
        return Telling(kind=told.RECALL, reason="Recall is off. `contexa config recall true` turns it on.")
    reader = reader_of(memory)
    return read_catalogue(
        memory, lambda found: within(memory, budget, lambda room: request_recall.recall(request, found, reader, room))
    )


def within(memory: Memory, budget: int, write: Callable[[int], Telling]) -> Telling:
    """Write a telling that fits the budget by the caller's count of tokens, which may be above the catalogue's."""
    room = budget
    while room > 0:
        telling = write(room)
        if memory.token_counter()(telling.text) <= budget:
            return telling
        room = int(room * 0.8)
    return Telling(kind="", reason="Nothing fits in the budget.")


def reader_of(memory: Memory) -> Reader:
    worktree = os.path.realpath(memory.worktree)
    return Reader(worktree=worktree, git_branch=repositories.git_branch(worktree), session=memory.session)


@retried
def read_catalogue(memory: Memory, read: Callable[[Catalogue], _Read], until: float | None = None) -> _Read:
    """Bring the catalogue up to date, and read it. Where it cannot be written, one in memory stands in."""
    files, git_branch = updates.cache_of(memory.store, memory.gcc_dir), reader_of(memory).git_branch
    for _ in range(2):  # the first attempt deletes a damaged one
        with contextlib.suppress(tables.Unavailable, OSError):
            updates.drop_if_cleaned(memory.store, memory.gcc_dir)
            with on_caches(memory.gcc_dir), tables.writing(files) as found:
                updates.update(found, _arrivals(memory), files, until, git_branch)
                return read(found)
        if until is not None and tables.exists(files):  # it is busy, and the agent is waiting
            break
    with tables.writing(None) as found:
        updates.update(found, _arrivals(memory), None, until, git_branch)
        return read(found)


def _arrivals(memory: Memory) -> Arrivals:
    return Arrivals(memory.store, memory.gcc_dir, memory.worktree)


def refresh(memory: Memory, seconds: float = REFRESHING_SECONDS, active_session: str = "") -> None:
    """Bring the catalogue and the rules that hooks read up to date. If that fails, the next turn's end does it."""
    if not os.path.isdir(memory.gcc_dir):  # a workspace in a database, which no hook uses from here
        return
    files = updates.cache_of(memory.store, memory.gcc_dir)
    for _ in range(2):  # the first attempt deletes a damaged one
        with contextlib.suppress(tables.Unavailable, OSError, ContexaError):
            updates.drop_if_cleaned(memory.store, memory.gcc_dir)
            with on_caches(memory.gcc_dir), tables.writing(files) as found:
                updates.update(
                    found, _arrivals(memory), files, time.monotonic() + seconds, active_session=active_session
                )
        if tables.exists(files):
            break
    with contextlib.suppress(OSError, ContexaError):
        enforcement.refresh(memory)
