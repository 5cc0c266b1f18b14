"""Stores events as steps and commits. Every event has a lasting id, so storing it again adds nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from contexa._calls import tool_calls
from contexa._calls.tool_calls import LONGEST_COMMAND
from contexa._format.record_text import derived_id
from contexa._format.records import Commit, Record, Step, StepKind, ToolCall
from contexa._history import branches, reads
from contexa._history.draft import Draft
from contexa._secrets.scrubber import Scrubber
from contexa._sessions import session_updates
from contexa._sessions.session_coverage import uncovered
from contexa._sessions.session_document import Session
from contexa._store import Store, Transaction
from contexa._text.host_text import is_placeholder, without_attachments, without_injected
from contexa._transcripts.ids import digest_of
from contexa._transcripts.run import Event

COMPACTED = "The host compacted its context. Its summary is the progress before this commit."


class AgentEvents(NamedTuple):
    """Events of one agent, in order, and the branch that they go to."""

    branch: str
    agent: str  # the id of its session, or its own if it is a subagent
    events: list[Event]
    is_subagents: bool = False
    is_stored: bool = False  # by a hook, so that only the session's document may lack them


class Recorded(NamedTuple):
    session: str  # its id
    steps: int  # how many were new
    commits: int


def record_events(
    store: Store,
    facts: Session,
    work: Sequence[AgentEvents],
    *,
    durable: bool = True,
    code: Commit | None = None,
    is_open: bool | None = None,
) -> Recorded:
    """Store the events that their branches lack, and bring their session's document up to date.

    `facts` is what the caller knows of the session. One that has no id is named after its first event.
    `code` has the state of the code, for a commit that ends a turn.
    """
    steps = commits = 0
    ids: dict[str, list[str]] = {}
    for part in work:
        if not part.is_stored:
            with store.transaction(durable=durable) as tx:  # apart, since a transaction does not see its own writes
                _complete_pending(tx, part.branch, part.events)
                if not part.agent:
                    _tell_runs_apart(tx, part.branch, part.events)
            facts = replace(facts, id=facts.id or derived_id(part.branch, part.events[0].id))
            with store.transaction(durable=durable) as tx:
                added = _add(tx, part, facts.id, code)
            steps, commits = steps + added.steps, commits + added.commits
        ids.setdefault(part.branch, []).extend(event.id for event in part.events)
    calls = {event.id: event.tool_call for part in work for event in part.events if event.tool_call and not event.live}
    with store.transaction(durable=durable) as tx:
        session_updates.keep(tx, facts, ids, is_open=is_open, calls=calls)
    return Recorded(facts.id, steps, commits)


def end_subagent(store: Store, branch: str, parent: str, time: str) -> None:
    """Mark a subagent's branch as merged. Nothing is copied: its parent saw only the answer, and has that already."""
    with store.transaction(durable=True) as tx:
        if branch != parent and tx.has_branch(parent) and reads.metadata(tx, branch).status == "active":
            branches.mark(tx, branch, "merged", parent, time or reads.now())


def branch_of(agent: str) -> str:
    return "agent-" + (agent[:8] if re.fullmatch("a?[0-9a-f]{6,17}", agent) else derived_id(agent)[:8])


def stored_records(tx: Transaction, branch: str, ids: list[str]) -> Iterator[Record]:
    """The branch's steps and commits that have these ids."""
    for stream in reads.steps_of(branch), reads.commits_of(branch):
        yield from reads.with_ids(tx, stream, ids)


def lacks_result(stored: Record) -> bool:
    """Whether a stored call still waits for its output. Version 2.1.0 stored a client's placeholder as that."""
    return isinstance(stored, Step) and (stored.is_pending or is_placeholder(stored.observation))


def _reconcile(tx: Transaction, branch: str, events: list[Event]) -> list[Step]:
    """Renames events whose ids other steps have. Returns the stored calls whose results have now come."""
    completed = []
    finished = {event.id: event for event in events if not event.pending and (event.action or not event.live)}
    for stored in stored_records(tx, branch, list(finished)):
        event = finished[stored.id]
        if isinstance(stored, Step) and lacks_result(stored):
            result = event.observation
            completed.append(
                replace(stored, observation=result, is_pending=False, digest=_digest(event), call=_call_of(event))
            )
        elif not event.live and is_another(event, stored):
            event.id = derived_id(event.id, event.observation, event.thought, event.action)
    return completed


def _call_of(event: Event) -> ToolCall | None:
    """The call to store. An unclassified one is guessed on reading, but its text may not show that it failed."""
    if event.tool_call or not event.failed:
        return event.tool_call
    return replace(tool_calls.guessed(event.action, event.observation), failed=True, changed=())


def _digest(event: Event) -> str:
    return digest_of(event.observation, event.thought, event.action)


def is_another(event: Event, stored: Record) -> bool:
    """Whether a stored record is another than the event that has its id.

    Two runs that began alike share ids, and so do a reply and words that had looked like one.

    It goes by a digest from the time of the import, since someone may have edited the text.
    """
    if isinstance(stored, Step) and _has_only_more_host_text(stored, event):
        return False
    differs = stored.digest not in ("", _digest(event), event.old_digest)
    return differs and "[REDACTED" not in "".join((*stored.texts, event.observation, event.action, event.thought))


def _has_only_more_host_text(stored: Step, event: Event) -> bool:
    """Whether a stored step differs from an event only by its client's text.

    Version 2.0.0 kept more of the client's text around a request, and what hooks added to an output. Version 2.1.0 left
    out the paths of attached files.
    """
    if stored.kind in ("request", "task"):
        return without_attachments(event.observation) in stored.observation
    return stored.observation != event.observation == without_injected(stored.observation)


def scrub_event(event: Event, scrubber: Scrubber) -> None:
    files = event.tool_call.paths if event.tool_call else ()
    event.observation, event.action = scrubber.call(event.observation, event.action, files)
    event.thought = scrubber.text(event.thought)
    if event.tool_call and event.tool_call.command:
        _, command = scrubber.call("", event.tool_call.command, files)
        event.tool_call = replace(event.tool_call, command=command[:LONGEST_COMMAND])


def _complete_pending(tx: Transaction, branch: str, events: list[Event]) -> None:
    tx.lock(branch)
    if completed := _reconcile(tx, branch, events):
        tx.replace(reads.steps_of(branch), completed)
        _complete_copies(tx, branch, completed)


def _complete_copies(tx: Transaction, branch: str, completed: list[Step]) -> None:
    """Give their results to the copies of calls that a merge took to another branch too early."""
    by_id = {step.id: step for step in completed}
    for other in (name for name in tx.branches() if name != branch):
        copies = [step for step in stored_records(tx, other, list(by_id)) if isinstance(step, Step) and step.merged_at]
        updated = [
            replace(copy, observation=done.observation, is_pending=False, digest=done.digest, call=done.call)
            for copy in copies
            if lacks_result(copy) and (done := by_id[copy.id]).branch == copy.branch
        ]
        if updated:
            tx.lock(other)
            tx.replace(reads.steps_of(other), updated)


def _comes_too_late(event: Event, following: Event | None, present: set[str]) -> bool:
    """Whether this leads up to a reply that is stored already. At the log's end, it would pass for news."""
    if not event.leads_to:
        return False
    is_its_reply = following and following.kind in ("reply", "turn")  # which may have been given a new id
    return (following.id if following and is_its_reply else event.leads_to) in present


def _tell_runs_apart(tx: Transaction, branch: str, events: list[Event]) -> None:
    """Give a first request a new id if another run without a session began with the same. What follows shows that."""
    log = reads.steps_of(branch)
    if len(events) > 1 and events[0].kind == "request" and (found := tx.find(log, events[0].id)):
        following = next(tx.read(log, found[0] + 1, found[0] + 2), None)
        if following and following.id != events[1].id and following.digest:
            events[0].id = derived_id(events[0].id, events[1].id)


def _add(tx: Transaction, work: AgentEvents, session: str, code: Commit | None) -> Recorded:
    """Add the events that the branch lacks."""
    branch, events = work.branch, work.events
    request_kind: StepKind = "task" if work.is_subagents else "request"
    draft, ids = Draft(tx, branch), [id for event in events for id in (event.id, event.leads_to) if id]
    present = {*tx.locate(reads.steps_of(branch), ids), *tx.locate(reads.commits_of(branch), ids)}
    steps = commits = 0
    for event, following in zip_longest(events, events[1:]):
        if event.id in present or _comes_too_late(event, following, present):
            continue
        present.add(event.id)
        digest = "" if event.live else _digest(event)
        if event.kind == "turn" or event.kind == "summary":
            commit = replace(code or Commit(contribution=""), session=session, is_taken_back=event.taken_back)
            commit = replace(commit, id=event.id, time=event.time, is_live=event.live, digest=digest, is_automatic=True)
            if event.kind == "turn":
                draft.add_commit(replace(commit, contribution=event.thought), uncovered)
            else:
                draft.add_commit(replace(commit, contribution=COMPACTED, has_summary=True), uncovered, event.thought)
            commits += 1
        else:
            step = Step(
                observation=event.observation,
                thought=event.thought,
                action=event.action,
                kind=request_kind if event.kind == "request" else event.kind,
                id=event.id,
                time=event.time,
                session=session,
                is_live=event.live,
                digest=digest,
                speaker=event.speaker,
                is_headless=event.headless,
                is_pending=event.pending,
                is_taken_back=event.taken_back,
                call=_call_of(event),
                agent=work.agent if not steps or event.kind == "request" else "",
            )
            draft.add_step(step)
            steps += 1
    draft.save()
    return Recorded(session, steps, commits)
