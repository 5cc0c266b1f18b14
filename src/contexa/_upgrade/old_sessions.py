"""Finds the sessions in what version 2.0.0 recorded. The records stay as they are.

That version wrote its client's id of the agent on each request, and on the first step of each batch. It kept no
client, author or git branch, and no link from a subagent to its parent: importing the transcripts again adds those.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from contexa._format.records import Step
from contexa._history import reads
from contexa._sessions import session_updates, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import MAIN, SHARED, Store, Stream, Transaction
from contexa._transcripts.ids import ending_key, event_id

_RECOVERED = f"{stored_sessions.FOLDER}/recovered"  # shared, so that no other clone does it again
_FIRST_REQUESTS_READ = 10
_ENDINGS_OF_A_TURN = 3  # a turn that is told to go on ends again


@dataclass
class _Found:
    positions: dict[Stream, list[int]] = field(default_factory=lambda: defaultdict(list))
    times: list[str] = field(default_factory=list)
    subagents: list[str] = field(default_factory=list)
    ran_here: bool = False

    def was_going_on_at(self, moment: str) -> bool:
        return bool(self.times) and min(self.times) <= moment <= max(self.times)


def recover(store: Store, worktree: Path, until: float | None) -> bool:
    """Give each old session a document. Returns false if it left some for the next call, because `until` had come."""
    found: dict[str, _Found] = defaultdict(_Found)
    with store.transaction() as tx:
        if tx.get(SHARED, _RECOVERED) or not any(_starts_with_old_session(tx, name) for name in tx.branches()):
            return True
        for branch in sorted(tx.branches(), key=lambda name: (stored_sessions.is_subagent_branch(name), name != MAIN)):
            if stored_sessions.is_subagent_branch(branch):
                _find_parent(tx, branch, found)
            else:
                _scan(tx, branch, found, str(worktree))
    for id, old in reversed(found.items()):  # the latest matter most
        if until is not None and time.monotonic() >= until:
            return False
        facts = Session(id=id, worktree=str(worktree) if old.ran_here else "", subagents=tuple(old.subagents))
        with store.transaction() as tx:
            session_updates.keep_positions(tx, facts, old.positions)
    with store.transaction(durable=True) as tx:
        tx.put(SHARED, _RECOVERED, "The sessions that version 2.0.0 recorded have their documents.\n")
    return True


def _starts_with_old_session(tx: Transaction, branch: str) -> bool:
    if stored_sessions.is_subagent_branch(branch):
        return False
    log = reads.steps_of(branch)
    for index in range(min(tx.head(log).bookmarks, _FIRST_REQUESTS_READ)):
        request = reads.step_at(tx, branch, tx.bookmark(log, index))
        if request.session or request.agent:
            return not request.session
    return False


def _scan(tx: Transaction, branch: str, found: dict[str, _Found], worktree: str) -> None:
    """Add each of a branch's records to the session in `found` that it belongs to, if that can be told."""
    log, commits = reads.steps_of(branch), reads.commits_of(branch)
    owners: dict[str, str] = {}  # by the id of a step, or of the commit that would end a request's turn
    owner = ""
    for position, step in enumerate(reads.all_steps(tx, branch)):
        if step.session or step.merged_at or not (step.agent or _was_captured(step)):
            continue
        if step.agent or step.is_request:
            owner = step.agent
        if not owner:  # a transcript that names no session
            continue
        old = found[owner]
        old.positions[log].append(position)
        old.times.append(step.time)
        old.ran_here = old.ran_here or step.is_live or f"{worktree}/" in step.action
        owners[step.id] = owner
        if step.is_request:
            key = ending_key(owner, step.id)
            owners |= {event_id(key, count + 1): owner for count in range(_ENDINGS_OF_A_TURN)}
    for position, commit in enumerate(reads.all_commits(tx, branch)):
        owner = owners.get(commit.id, "")
        if not owner and commit.digest and commit.log_end:  # no other session's steps come between an import's
            owner = owners.get(commit.log_end.last_id or "", "")
        if owner and not commit.session:
            found[owner].positions[commits].append(position)
            found[owner].times.append(commit.time)


def _was_captured(step: Step) -> bool:
    """Whether a hook, an import or a window wrote it, and not a call of `log_ota`."""
    return step.is_live or bool(step.digest)


def _find_parent(tx: Transaction, branch: str, found: dict[str, _Found]) -> None:
    """Give a subagent's branch to its parent, which can be told if only one session was going on when it began."""
    first = next(reads.steps(tx, branch, range(1)), None)
    if not first or first.session:
        return
    parents = [old for old in found.values() if old.was_going_on_at(first.time)]
    if len(parents) == 1:
        parents[0].subagents.append(branch)
        for stream in reads.steps_of(branch), reads.commits_of(branch):
            parents[0].positions[stream] = list(range(tx.head(stream).length))
