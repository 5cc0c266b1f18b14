"""Storing a conversation's events as one session.

An event's id is a hash of the history up to it, so a restarted process finds what it stored. But two conversations
that open with the same words have the same first ids, and must become two sessions once they part.
"""

import re
import threading
import weakref
from collections.abc import Iterable
from dataclasses import replace

from contexa._briefing import folds
from contexa._capture import event_writer
from contexa._format.record_text import derived_id
from contexa._format.records import Commit, Record, Step
from contexa._history import reads, summaries
from contexa._history.draft import new_id
from contexa._operations import run_briefings, writes
from contexa._operations.memory import Memory
from contexa._operations.sessions import record_conversation
from contexa._sessions import session_updates, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import SHARED, Transaction
from contexa._text.excerpts import counted
from contexa._transcripts.run import Event

# Histories that agree on this many events are one conversation, which was edited or rewound. Those that a conversation
# was started with do not count, since a program may start every one with the same long examples.
_OPENING = 20
# How our tools say what they wrote.
_COMMITTED = re.compile(r"^Committed (?P<id>\w+) on `(?P<branch>[^`\n/\\]+)`\.$", re.MULTILINE)
_MERGED = re.compile(r"^Merged `.+` as (?P<id>\w+); now on `(?P<branch>[^`\n/\\]+)`\.$", re.MULTILINE)
_LOGGED = re.compile(r"^Logged (?P<branch>[^\n/\\]+):(?P<number>\d{1,12})\.$", re.MULTILINE)

_locks: "weakref.WeakValueDictionary[tuple[str, str], threading.Lock]" = weakref.WeakValueDictionary()
_making_a_lock = threading.Lock()


def lock_of(memory: Memory, first_id: str) -> threading.Lock:
    """The lock by which conversations that open alike take turns, so that each sees what the others have stored."""
    with _making_a_lock:
        return _locks.setdefault((memory.store.name, first_id), threading.Lock())


def begin(memory: Memory, events: list[Event]) -> tuple[str, int]:
    """Store what is new in a whole history that this window has not seen.

    Returns the id of its session, and the number of events within which another conversation may still part from it.
    """
    with memory.transaction() as tx:
        found = _stored(tx, tx.branches(), events)  # the agent may have been on any branch
        shared = [at for at, event in enumerate(events) if event.id in found and _is_same(event, found[event.id])]
        session = (shared and found[events[shared[-1]].id].session) or events[0].id
        opening = _opening_of(tx, session) if shared else len(events) + _OPENING
        if shared and shared[-1] < opening and holds_more(tx, session, events):
            session = new_id()
        found |= _stored(tx, tx.branches(), _set_apart(events, found, session))
    if wanted := [event for event in events if _needs_storing(event, found.get(event.id), memory.branch)]:
        record_conversation(memory, session, wanted)
        _keep_opening(memory, session, opening)
    return session, opening


def _opening_of(tx: Transaction, session_id: str) -> int:
    session = stored_sessions.with_id(tx, session_id)
    length = session.state.get("opening") if session else None
    return length if isinstance(length, int) else _OPENING


def _keep_opening(memory: Memory, session_id: str, length: int) -> None:
    with memory.transaction() as tx:
        tx.lock(SHARED)
        if (session := stored_sessions.with_id(tx, session_id)) and "opening" not in session.state:
            stored_sessions.save(tx, replace(session, state={**session.state, "opening": length}))


def carry_on(memory: Memory, session: str, events: list[Event]) -> None:
    """Store a session's next events."""
    with memory.transaction() as tx:
        _set_apart(events, _stored(tx, [memory.branch], events), session)
    record_conversation(memory, session, events)


def holds_more(tx: Transaction, session_id: str, events: list[Event]) -> bool:
    """Whether a session has a step from a history that is not this one."""
    session = stored_sessions.with_id(tx, session_id)
    own = {id: event for event in events for id in (event.id, derived_id(session_id, event.id))}
    # A step without a digest was written by the `log` tool.
    steps = (step for step in stored_sessions.steps_backwards(tx, session) if step.digest) if session else ()
    return any(step.id not in own or not _is_same(own[step.id], step) for step in steps)


def claim(memory: Memory, session_id: str, results: Iterable[str]) -> None:
    """Add to a session what its model wrote through our tools, which do not know whose call they serve."""
    text = "\n".join(results)
    written = [found for pattern in (_COMMITTED, _MERGED, _LOGGED) for found in pattern.finditer(text)]
    if not written:
        return
    with memory.transaction() as tx:
        ids: dict[str, list[str]] = {}
        for found in (found for found in written if found["branch"] in tx.branches()):
            branch, is_step = found["branch"], found.re is _LOGGED
            stream = reads.steps_of(branch) if is_step else reads.commits_of(branch)
            for position in tx.find(stream, int(found["number"]) if is_step else found["id"])[-1:]:
                ids.setdefault(branch, []).append(reads.record_at(tx, stream, position).id)
        session_updates.keep(tx, Session(id=session_id), ids)


def commit_fold(memory: Memory, session_id: str, events: list[Event], messages: int) -> None:
    """Commit the steps that a fold takes out of the window.

    Without a model, the commit says what changed and gives the most conclusive thought.
    """
    log = reads.steps_of(memory.branch)
    with memory.transaction() as tx:  # as stored, in case some of it has been redacted
        places = sorted(tx.locate(log, [event.id for event in events if event.kind == "step"]).values())
        steps = [reads.step_at(tx, log.branch, at) for at in places]
        is_one_of_several = run_briefings.has_other_sessions(tx, session_id)
    count = counted(len(steps), "step") if steps else counted(messages, "message")
    text = f"Folded {count}. {folds.commit_text(steps)}".strip()
    fold = Commit(contribution=text, is_automatic=True, is_fold=True, session=session_id)
    if memory.summarizer and is_one_of_several:  # a summary of the whole branch would tell of the others
        summary, warning = summaries.ask(memory.summarizer, _own_prompt(memory, session_id, text))
        fold = replace(fold, contribution=text + folds.SUMMARY_LEAD + summary if summary else text, warning=warning)
        memory = replace(memory, summarizer=None)
    made = writes.commit(memory, fold)
    with memory.transaction() as tx:
        session_updates.keep(tx, Session(id=session_id), {log.branch: [made.commit_id]})


def _own_prompt(memory: Memory, session_id: str, latest: str) -> str:
    """Asks to roll up one conversation's last summary, and its commits since."""
    with memory.transaction() as tx:
        session = stored_sessions.with_id(tx, session_id)
        commits = stored_sessions.last_commits(tx, session, summaries.MOST_COMMITS) if session else []
    summary, since = "", list[str]()
    for commit in commits:
        text, _, rolled_up = commit.contribution.partition(folds.SUMMARY_LEAD)
        summary, since = (rolled_up, []) if commit.is_fold and rolled_up else (summary, [*since, text])
    return summaries.prompt_to_roll_up(summary, [*since, latest])


def _stored(tx: Transaction, branches: Iterable[str], events: list[Event]) -> dict[str, Record]:
    """The records with these events' ids: the originals, and not the copies that a merge made."""
    found: dict[str, Record] = {}
    for branch in branches if events else ():
        for record in event_writer.stored_records(tx, branch, [event.id for event in events]):
            if record.id not in found or not (isinstance(record, Step) and record.merged_at):
                found[record.id] = record
    return found


def _is_same(event: Event, stored: Record) -> bool:
    is_open = event.pending or (isinstance(stored, Step) and stored.is_pending)
    return is_open or not event_writer.is_another(event, stored)


def _set_apart(events: list[Event], found: dict[str, Record], session: str) -> list[Event]:
    """Give new ids to the events whose ids another session's records have. Returns those events."""
    taken = [event for event in events if event.id in found and found[event.id].session not in ("", session)]
    for event in taken:
        event.id = derived_id(session, event.id)
    return taken


def _needs_storing(event: Event, stored: Record | None, branch: str) -> bool:
    if stored is None or not _is_same(event, stored):
        return True
    # Contexa 2.0.0 kept no sessions, and storing its records again only adds them to this one.
    return stored.branch == branch and (not stored.session or (isinstance(stored, Step) and stored.is_pending))
