"""Corrects stored turns that the user took back, or never asked for. Their records stay, with a mark."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from contexa import _clients
from contexa._format.records import Commit, Record, Step
from contexa._history import reads
from contexa._sessions import session_updates, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import SHARED, Store, Stream, Transaction

_MARKED = "taken back"  # in a session's state: the ids of the requests whose turns are marked


def mark(store: Store, session_id: str, turns: Mapping[str, bool]) -> None:
    """Mark the turns that were taken back.

    `turns` says of each request in a transcript, by its id, whether it was taken back. One may be taken up again.
    """
    with store.transaction(durable=True) as tx:
        if not (session := stored_sessions.with_id(tx, session_id)):
            return
        known = set(session.state.get(_MARKED, ()))
        wanted = {id for id in {*known, *turns} if turns.get(id, True)}
        if wanted - known and session.client in _clients.NAMES and _clients.hooks_of(session.client).erases_turns:
            wanted |= _erased(stored_sessions.requests(tx, session), turns)
        if wanted == known:
            return
        for branch in sorted({span.branch for span in session.spans if reads.is_branch(tx, span.branch)}):
            tx.lock(branch)
        for stream, records in _changes(tx, session, wanted).items():
            tx.replace(stream, records)
    with store.transaction(durable=True) as tx:
        tx.lock(SHARED)
        if session := stored_sessions.with_id(tx, session_id):
            session = replace(session, state={**session.state, _MARKED: sorted(wanted)})
            stored_sessions.save(tx, session_updates.rebuilt(tx, session))


def _erased(requests: Iterable[Step], turns: Mapping[str, bool]) -> set[str]:
    """The stored requests that a transcript has lost, right after one that was taken back."""
    erased, is_taken_back = set(), False
    for request in requests:
        if is_taken_back := turns.get(request.id, is_taken_back):
            erased.add(request.id)
    return erased


def disown(store: Store, session_id: str, ids: set[str]) -> None:
    """Make plain steps of the requests that turned out to be a hook's."""
    with store.transaction(durable=True) as tx:
        session = stored_sessions.with_id(tx, session_id)
        wrong = [step for step in stored_sessions.requests(tx, session) if step.id in ids] if session else []
        for step in sorted(wrong, key=lambda step: step.branch):
            tx.lock(step.branch)
            tx.replace(reads.steps_of(step.branch), [replace(step, kind="step", speaker="hook")])
    with store.transaction(durable=True) as tx:
        tx.lock(SHARED)
        if session := stored_sessions.with_id(tx, session_id):
            stored_sessions.save(tx, session_updates.rebuilt(tx, session))


def _changes(tx: Transaction, session: Session, taken_back: set[str]) -> dict[Stream, list[Record]]:
    """The records whose mark is wrong, with the right one. A subagent goes with the turn in which it began."""
    changes: dict[Stream, list[Record]] = {}
    is_taken_back, subagents = False, dict[str, bool]()
    for record in stored_sessions.timeline(tx, session):
        if record.branch in session.subagents:
            wanted = subagents.setdefault(record.branch, is_taken_back)
        else:
            if isinstance(record, Step) and record.is_request:
                is_taken_back = record.id in taken_back
            wanted = is_taken_back
        is_milestone = isinstance(record, Commit) and not record.is_automatic
        if record.is_taken_back != wanted and not (is_milestone or record.is_forgotten):
            stream = reads.steps_of(record.branch) if isinstance(record, Step) else reads.commits_of(record.branch)
            changes.setdefault(stream, []).append(replace(record, is_taken_back=wanted))
    return changes
