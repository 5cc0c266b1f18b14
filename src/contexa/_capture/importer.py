"""Writes a run into a workspace, a batch at a time. An import can be repeated, or resumed after a failure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from contexa._capture import rewinds
from contexa._capture.event_writer import (
    Work,
    branch_of,
    end_subagent,
    lacks_result,
    record_events,
    scrub_event,
    stored_records,
)
from contexa._capture.sieve import Sieve
from contexa._history import branches, reads, validation
from contexa._secrets.scrubber import Scrubber
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Store
from contexa._text.excerpts import counted
from contexa._transcripts.run import Event, Run

# A batch is all that is held in memory, and other writers get their turn between two.
_BATCH_EVENTS, _BATCH_CHARACTERS = 2000, 8 << 20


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
    """The events of one agent, and the branch that they go to."""

    run: Run
    branch: str
    parent: "_Track | None" = None  # set for a subagent
    is_open: bool = False
    last: Event | None = None


_Batch = list[tuple[_Track, Event]]


def _walk(track: _Track) -> Iterator[tuple[_Track, Event]]:
    for item in track.run.stream():
        if isinstance(item, Run):
            yield from _walk(_Track(item, branch_of(item.agent), track))
        else:
            yield track, item


def _batches(track: _Track) -> Iterator[_Batch]:
    batch, size = _Batch(), 0
    for owner, event in _walk(track):
        batch.append((owner, event))
        size += len(event.observation) + len(event.thought) + len(event.action)
        if len(batch) == _BATCH_EVENTS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Importer:
    """Stores one run, with the runs of its subagents."""

    def __init__(self, store: Store, scrubber: Scrubber, progress: Callable[[int, int], None] | None) -> None:
        self._store, self._scrubber, self._progress = store, scrubber, progress
        self._session = ""
        self._subagents: list[_Track] = []

    def add(self, run: Run, branch: str | None, current: str, author_of: Callable[[Run], str]) -> ImportResult:
        target = branch or current
        self._result = ImportResult(run.format, target, warnings=run.warnings)
        if not run.ids_match_hooks and self._was_recorded_live(run.session):
            return self._result
        if run.agent and not branch and not self._is_the_main_run(run, target):
            track = _Track(run, branch_of(run.agent), _Track(Run(), target, is_open=True))
            self._result.branch, self._session = track.branch, run.session or run.agent
        else:
            track = _Track(run, target, is_open=True)
            self._session = run.agent or run.session
            self._create(target, f"An imported {run.format} run", current)
        with self._store.transaction() as tx:
            sieve = Sieve(tx, run)
        done = forgotten = 0
        for batch in _batches(track):
            self._scrub(batch)
            verdicts = sieve.forgotten([(owner.run, event) for owner, event in batch])
            if kept := [pair for pair, is_forgotten in zip(batch, verdicts, strict=True) if not is_forgotten]:
                self._add_batch(run, kept, author_of)
            forgotten += len(batch) - len(kept)
            done += len(batch)
            if self._progress:  # of a long file, the total is an estimate until the end
                self._progress(done, max(done, round(run.count / run.share_read())))
        self._close_subagents()
        if not track.parent:
            rewinds.mark(self._store, self._session, run.turns.taken_back())
        if forgotten:
            self._result.warnings.append(f"Left out {counted(forgotten, 'record')} of what was forgotten.")
        return self._result

    def _was_recorded_live(self, id: str) -> bool:
        with self._store.transaction() as tx:
            session = stored_sessions.with_id(tx, id)
            return bool(session and any(step.is_live for step in stored_sessions.steps_backwards(tx, session)))

    def _is_the_main_run(self, run: Run, target: str) -> bool:
        """A subagent's file, imported by itself where there is no other work, is the work."""
        with self._store.transaction() as tx:
            first = next(reads.steps(tx, target, range(1)), None)
            is_ours = first is None or first.agent == run.agent
            return is_ours and not tx.has_branch(branch_of(run.agent))

    def _scrub(self, batch: _Batch) -> None:
        for _, event in batch:
            for text in event.observation, event.thought, event.action:
                validation.text(text, "A message in the transcript")
            scrub_event(event, self._scrubber)

    def _add_batch(self, run: Run, batch: _Batch, author_of: Callable[[Run], str]) -> None:
        captured = self._captured_by_hooks([event.id for _, event in batch]) if run.session else {}
        work = []
        for track, pairs in groupby(batch, key=lambda pair: pair[0]):
            # A call may be in the batch twice, the second time with its result.
            events = list({event.id: event for _, event in pairs}.values())
            track.last = events[-1]
            self._open(track, events)
            agent = track.run.agent or track.run.session
            if missing := [event for event in events if event.id not in captured]:
                work.append(Work(track.branch, agent, missing, is_subagents=bool(track.parent)))
            for branch, stored in groupby(events, key=lambda event: captured.get(event.id)):
                if branch:
                    work.append(Work(branch, agent, list(stored), is_stored=True))
        facts = self._facts(run, max(event.time for _, event in batch), author_of(run))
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
        purpose = self._scrubber.text(track.run.purpose)[:200] or " ".join(task[:200].split())
        self._create(track.branch, purpose or "A subagent's work", track.parent.branch)
        track.is_open = True
        self._subagents.append(track)

    def _create(self, branch: str, purpose: str, parent: str) -> None:
        with self._store.transaction(durable=True) as tx:
            if not tx.has_branch(branch):
                branches.create(tx, branch, purpose, parent)
                self._result.branches.append(branch)

    def _close_subagents(self) -> None:
        """A transcript tells of a subagent's end only by its answer."""
        for track in self._subagents:
            if track.parent and track.last and track.last.kind in ("turn", "reply"):
                end_subagent(self._store, track.branch, track.parent.branch, track.last.time)

    def _facts(self, run: Run, ended: str, author: str) -> Session:
        return Session(
            id=self._session,
            client=run.client or run.format,
            author=author,
            worktree=self._scrubber.text(run.folder),
            first_git_branch=self._scrubber.text(run.first_git_branch),
            git_branch=self._scrubber.text(run.last_git_branch),
            ended=ended,
            # A subagent whose transcript does not name its parent has to be a session of its own.
            subagents=tuple(track.branch for track in self._subagents if track.branch != branch_of(self._session)),
        )
