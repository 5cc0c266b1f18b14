"""Where rules stopped an agent, and where an earlier session's error came back. It keeps no recorded text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from contexa._calls import tool_calls
from contexa._catalogue.session_list import ListEntry, SessionList, loaded
from contexa._format.records import Step
from contexa._history import reads
from contexa._learning.lessons import attempts
from contexa._operations.memory import Memory
from contexa._search.index_updates import Progress
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Transaction
from contexa._views.sessions import local_time

_WEEKS = 12


class Stop(NamedTuple):
    time: datetime
    id: str  # of its step
    branch: str
    number: int
    session: str
    rules: tuple[str, ...]


class Week(NamedTuple):
    monday: date
    stops: int
    repeats: int


class _OfSession(NamedTuple):
    stamp: int
    stops: list[Stop]
    errors: dict[int, datetime]  # by an error's hash, when the session first met it


class Mishaps:
    """The sessions' failures and stops.

    `update` reads the sessions that have changed, and the rest answers from memory.
    """

    def __init__(self, listing: Callable[[], SessionList]) -> None:
        self._current, self._listing = listing, SessionList([])
        self._sessions: dict[str, _OfSession] = {}
        self.stops: list[Stop] = []  # the latest first
        self.weeks: list[Week] = []

    def update(self, memory: Memory, progress: Progress) -> None:
        if (listing := self._current()) is self._listing:
            return
        known = self._sessions
        changed = [each for each in listing.entries if each.ref not in known or known[each.ref].stamp != each.stamp]
        for done, entry in enumerate(changed, 1):
            known[entry.ref] = _read(memory, entry)
            progress(done, len(changed))
        self._sessions, self._listing = {each.ref: known[each.ref] for each in listing.entries}, listing
        self.stops = sorted((stop for each in self._sessions.values() for stop in each.stops), reverse=True)
        self.weeks = _weeks(listing, self.stops, _repeats(self._sessions.values()))


def step_of(tx: Transaction, stop: Stop) -> Step | None:
    """A stop's step, or None if it has been forgotten since it was counted."""
    if not reads.is_branch(tx, stop.branch):
        return None
    log = reads.steps_of(stop.branch)
    step = next(iter(tx.read(log, max(0, stop.number - 1), stop.number)), None)
    if not step or step.id != stop.id:
        step = next((reads.record_at(tx, log, at) for at in reads.find_id(tx, log, stop.id)), None)
    return step if isinstance(step, Step) and tool_calls.is_stop(step) else None


def _read(memory: Memory, entry: ListEntry) -> _OfSession:
    found = _OfSession(entry.stamp, [], {})
    with memory.store.transaction() as tx:  # one for each session, so that writers get their turns
        records = [(each, list(stored_sessions.timeline(tx, each))) for each in loaded(tx, [entry])]
    for session, timeline in records:
        for step in (each for each in timeline if isinstance(each, Step) and each.action):
            if tool_calls.is_stop(step):
                rules = tuple(re.findall(r'(?m)" \(note (\S+)\)$', step.observation))
                found.stops.append(Stop(local_time(step.time), step.id, step.branch, step.number, session.ref, rules))
            elif cue := _error_of(step, session):
                found.errors.setdefault(hash(cue), local_time(step.time))
    return found


def _error_of(step: Step, session: Session) -> tuple[str, ...]:
    """The words by which a lesson would know a command's error again."""
    attempt = attempts.of(step, [session.worktree] if session.worktree else [])
    return attempts.cue_of(attempt.error) if attempt.stages else ()


def _repeats(sessions: Iterable[_OfSession]) -> list[datetime]:
    """The times at which a session met an error that another had met before."""
    seen, repeats = set(), []
    for time, error in sorted((time, error) for each in sessions for error, time in each.errors.items()):
        if error in seen:
            repeats.append(time)
        seen.add(error)
    return repeats


def _weeks(listing: SessionList, stops: list[Stop], repeats: list[datetime]) -> list[Week]:
    """The weeks up to the last that had any work."""
    if not listing.entries:
        return []
    last = _monday(listing.entries[0].last_day)
    stopped = Counter(_monday(stop.time.date()) for stop in stops)
    repeated = Counter(_monday(time.date()) for time in repeats)
    mondays = (last - timedelta(weeks=back) for back in reversed(range(_WEEKS)))
    return [Week(monday, stopped[monday], repeated[monday]) for monday in mondays]


def _monday(day: date) -> date:
    return day - timedelta(day.weekday())
