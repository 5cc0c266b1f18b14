"""Writes a run into a workspace, a batch at a time. An import can be repeated, or resumed after a failure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from contexa._capture import rewinds
from contexa._capture.event_writer import (
    AgentEvents,
    branch_of,
    end_subagent,
    lacks_result,
    record_events,
    stored_records,
)
from contexa._capture.readings import Agent, Reading
from contexa._capture.sieve import Sieve
from contexa._history import branches, reads
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Store
from contexa._text.excerpts import counted
from contexa._transcripts.run import Event


@dataclass
class ImportResult:
    """What an import added. `steps` includes requests; `branches` are those that it created."""

    format: str
    branch: str
    steps: int = 0
    commits: int = 0
    branches: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(eq=False)
class _Track:
    """The branch that one agent's events go to."""

    branch: str
    parent: "_Track | None" = None  # set for a subagent
    purpose: str = ""
    is_open: bool = False
    last: Event | None = None


class Importer:
    """Stores one run, with the runs of its subagents."""

    def __init__(self, store: Store, progress: Callable[[int, int], None] | None) -> None:
        self._store, self._progress = store, progress
        self._session = ""
        self._tracks: dict[int, _Track] = {}  # by the agent's number
        self._subagents: list[_Track] = []

    def add(
        self, readings: Iterator[Reading], branch: str | None, current: str, author_of: Callable[[str], str]
    ) -> ImportResult:
        """Store one transcript's readings. `author_of` is given the folder in which the session started."""
        reading, target = next(readings), branch or current
        main = reading.agent
        self._result = ImportResult(reading.format, target, warnings=reading.warnings)
        if not reading.ids_match_hooks and self._was_recorded_live(main.session):
            return self._result
        if main.id and not branch and not self._is_the_main_run(main, target):
            track = _Track(main.branch, _Track(target, is_open=True))
            self._result.branch, self._session = track.branch, main.session or main.id
        else:
            track = _Track(target, is_open=True)
            self._session = main.id or main.session
            self._create(target, f"An imported {reading.format} run", current)
        self._tracks[main.number] = track
        with self._store.transaction() as tx:
            sieve = Sieve(tx, reading)
        done = forgotten = 0
        for reading in readings:
            verdicts = sieve.forgotten(reading.events)
            if kept := [pair for pair, is_forgotten in zip(reading.events, verdicts, strict=True) if not is_forgotten]:
                self._add_batch(reading, kept, author_of(reading.folder))
            forgotten += sum(verdicts)
            done += len(reading.events)
            if self._progress and reading.events:
                self._progress(done, max(done, reading.total))
        self._result.warnings = reading.warnings
        self._close_subagents()
        if not track.parent:
            rewinds.mark(self._store, self._session, reading.taken_back)
        if forgotten:
            self._result.warnings.append(f"Left out {counted(forgotten, 'record')} of what was forgotten.")
        return self._result

    def _was_recorded_live(self, id: str) -> bool:
        with self._store.transaction() as tx:
            session = stored_sessions.with_id(tx, id)
            return bool(session and any(step.is_live for step in stored_sessions.steps_backwards(tx, session)))

    def _is_the_main_run(self, agent: Agent, target: str) -> bool:
        """A subagent's file, imported by itself where there is no other work, is the work."""
        with self._store.transaction() as tx:
            first = next(reads.steps(tx, target, range(1)), None)
            is_ours = first is None or first.agent == agent.id
            return is_ours and not tx.has_branch(agent.branch)

    def _track_of(self, agent: Agent) -> _Track:
        parent = agent.parent and self._track_of(agent.parent)
        track = self._tracks.setdefault(agent.number, _Track(agent.branch, parent))
        track.purpose = agent.purpose
        return track

    def _add_batch(self, reading: Reading, batch: list[tuple[Agent, Event]], author: str) -> None:
        captured = self._captured_by_hooks([event.id for _, event in batch]) if reading.agent.session else {}
        work = []
        for owner, pairs in groupby(batch, key=lambda pair: pair[0]):
            track = self._track_of(owner)
            # A call may be in the batch twice, the second time with its result.
            events = list({event.id: event for _, event in pairs}.values())
            track.last = events[-1]
            self._open(track, events)
            agent = owner.id or owner.session
            if missing := [event for event in events if event.id not in captured]:
                work.append(AgentEvents(track.branch, agent, missing, is_subagents=bool(track.parent)))
            for branch, stored in groupby(events, key=lambda event: captured.get(event.id)):
                if branch:
                    work.append(AgentEvents(branch, agent, list(stored), is_stored=True))
        facts = self._facts(reading, max(event.time for _, event in batch), author)
        recorded = record_events(self._store, facts, work)
        self._session = recorded.session
        self._result.steps += recorded.steps
        self._result.commits += recorded.commits

    def _captured_by_hooks(self, ids: list[str]) -> dict[str, str]:
        """The branch of each event that a hook has stored. Hooks record on whichever branch the agent was on."""
        with self._store.transaction() as tx:
            found = (stored for branch in tx.branches() for stored in stored_records(tx, branch, ids))
            return {
                stored.id: stored.branch
                for stored in found
                if stored.is_live and not (lacks_result(stored) and stored.branch == self._result.branch)
            }

    def _open(self, track: _Track, events: list[Event]) -> None:
        """Make a subagent's branch."""
        if track.is_open or not track.parent:
            return
        self._open(track.parent, [])
        task = next((event.observation for event in events if event.kind == "request"), "")
        purpose = track.purpose[:200] or " ".join(task[:200].split())
        self._create(track.branch, purpose or "A subagent's work", track.parent.branch)
        track.is_open = True
        self._subagents.append(track)

    def _create(self, branch: str, purpose: str, parent: str) -> None:
        with self._store.transaction(durable=True) as tx:
            if not tx.has_branch(branch):
                branches.create(tx, branch, purpose, parent)
                self._result.branches.append(branch)

    def _close_subagents(self) -> None:
        """Mark the subagents that have answered as ended, which is all that a transcript tells of their end."""
        for track in self._subagents:
            if track.parent and track.last and track.last.kind in ("turn", "reply"):
                end_subagent(self._store, track.branch, track.parent.branch, track.last.time)

    def _facts(self, reading: Reading, ended: str, author: str) -> Session:
        return Session(
            id=self._session,
            client=reading.client,
            author=author,
            worktree=reading.worktree,
            first_git_branch=reading.first_git_branch,
            git_branch=reading.last_git_branch,
            ended=ended,
            # A subagent whose transcript does not name its parent has to be a session of its own.
            subagents=tuple(track.branch for track in self._subagents if track.branch != branch_of(self._session)),
        )
