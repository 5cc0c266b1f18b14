"""Writes a run into a workspace, a batch at a time. An import can be repeated, or resumed after a failure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from contexa._capture.event_writer import branch_of, complete_pending, lacks_result, record, scrub_event, stored_records
from contexa._capture.sieve import Sieve
from contexa._format.record_text import derived_id
from contexa._format.records import StepKind
from contexa._history import branches, reads, validation
from contexa._secrets.scrubber import Scrubber
from contexa._sessions import session_updates, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Store, Transaction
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

    def add(self, run: Run, branch: str | None, current: str, author: str = "") -> ImportResult:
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
                self._add_batch(run, kept, author)
            forgotten += len(batch) - len(kept)
            done += len(batch)
            if self._progress:  # of a long file, the total is an estimate until the end
                self._progress(done, max(done, round(run.count / run.share_read())))
        self._close_subagents()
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

    def _add_batch(self, run: Run, batch: _Batch, author: str) -> None:
        captured = self._captured_by_hooks([event.id for _, event in batch]) if run.session else {}
        ids: dict[str, list[str]] = {}  # by branch
        for track, pairs in groupby(batch, key=lambda pair: pair[0]):
            # A call may be in the batch twice, the second time with its result.
            events = list({event.id: event for _, event in pairs}.values())
            track.last = events[-1]
            self._open(track, events)
            if missing := [event for event in events if event.id not in captured]:
                self._write(track, missing)
            for event in events:
                ids.setdefault(captured.get(event.id, track.branch), []).append(event.id)
        self._keep_session(run, [event for _, event in batch], ids, author)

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
        """A parent saw only its subagent's answer, which is in its own log already, so no steps are copied."""
        for track in self._subagents:
            if track.parent and track.last and track.last.kind in ("turn", "reply"):
                with self._store.transaction(durable=True) as tx:
                    if reads.metadata(tx, track.branch).status == "active":
                        branches.mark(tx, track.branch, "merged", track.parent.branch, track.last.time or reads.now())

    def _write(self, track: _Track, events: list[Event]) -> None:
        agent = track.run.agent or track.run.session
        with self._store.transaction(durable=True) as tx:
            complete_pending(tx, track.branch, events)
            if not agent:
                _tell_runs_apart(tx, track.branch, events)
        self._session = self._session or derived_id(track.branch, events[0].id)  # for a format that names no session
        request_kind: StepKind = "task" if track.parent else "request"
        with self._store.transaction(durable=True) as tx:
            steps, commits = record(tx, track.branch, events, request_kind, agent, session=self._session)
        self._result.steps += steps
        self._result.commits += commits

    def _keep_session(self, run: Run, events: list[Event], ids: dict[str, list[str]], author: str) -> None:
        facts = Session(
            id=self._session,
            client=run.client or run.format,
            author=author,
            worktree=self._scrubber.text(run.folder),
            first_git_branch=self._scrubber.text(run.first_git_branch),
            git_branch=self._scrubber.text(run.last_git_branch),
            ended=max(event.time for event in events),
            # A subagent whose transcript does not name its parent has to be a session of its own.
            subagents=tuple(track.branch for track in self._subagents if track.branch != branch_of(self._session)),
        )
        calls = {event.id: event.tool_call for event in events if event.tool_call}
        with self._store.transaction(durable=True) as tx:
            session_updates.keep(tx, facts, ids, calls=calls)


def _tell_runs_apart(tx: Transaction, branch: str, events: list[Event]) -> None:
    """Without a session, the same first request has the same id. What follows it tells whose it is."""
    log = reads.steps_of(branch)
    if len(events) > 1 and events[0].kind == "request" and (found := tx.find(log, events[0].id)):
        following = next(tx.read(log, found[0] + 1, found[0] + 2), None)
        if following and following.id != events[1].id and following.digest:
            events[0].id = derived_id(events[0].id, events[1].id)
