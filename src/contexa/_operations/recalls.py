"""Recalling earlier sessions, from a catalogue that is first brought up to date."""

import contextlib
import os
import time
from collections.abc import Callable
from typing import TypeVar

from contexa._briefing import request_recall, told
from contexa._briefing.session_lines import Reader
from contexa._briefing.told import Telling
from contexa._catalogue import session_list, table_writer, tables, updates
from contexa._catalogue.tables import Catalogue
from contexa._history import validation
from contexa._home import repositories, settings
from contexa._home.cache import STAMP, on_disk_or_in_memory
from contexa._home.probe import edits_in
from contexa._operations import enforcement
from contexa._operations.memory import Memory
from contexa._rules import in_force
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
    git_branch = reader_of(memory).git_branch
    return on_disk_or_in_memory(
        lambda in_memory: _updated(memory, read, until, git_branch, in_memory=in_memory), tables.Unavailable, OSError
    )


def _updated(
    memory: Memory,
    read: Callable[[Catalogue], _Read],
    until: float | None,
    git_branch: str = "",
    *,
    in_memory: bool = False,
) -> _Read:
    stamp = server.stamp() if (server := memory.store.server) else ""
    rough_stamp = session_list.rough_stamp(memory.store) if memory.looks_often else ""
    held = contextlib.nullcontext() if in_memory else session_list.held(memory.store, memory.gcc_dir)
    with held as files, table_writer.writing(files) as found:
        updates.update(found, memory.arrivals(), files, until, git_branch, rough_stamp)
        result = read(found)
        if rough_stamp and not server and any(found.is_edited(memory.gcc_dir, ref) for ref in found.refs_read):
            updates.update(found, memory.arrivals(), files, until, git_branch)
            result = read(found)
    if files and server:
        if edits_in(in_force.database_stamp(files)) != edits_in(stamp):  # hooks take the stamp for the rules' too
            enforcement.refresh(memory)
        files.write(STAMP, stamp)
    return result


def refresh(memory: Memory, seconds: float = REFRESHING_SECONDS) -> None:
    """Bring the catalogue and the rules that hooks read up to date. If that fails, the next turn's end does it."""
    if not os.path.isdir(memory.gcc_dir):  # a workspace in a database, which no hook uses from here
        return

    def attempt(in_memory: bool) -> None:
        if not in_memory:  # where no hook could read it
            _updated(memory, lambda found: None, time.monotonic() + seconds)

    with contextlib.suppress(ContexaError):
        on_disk_or_in_memory(attempt, tables.Unavailable, OSError)
    with contextlib.suppress(OSError, ContexaError):
        enforcement.refresh(memory)
