"""Moves the spool into the store, a batch at a time. A drain that is killed at any point can be run again.

When the disk or the database fails, everything waits. When one branch's files are damaged, its changes are held
until they are mended, and other branches go on. A change that fails for any other reason is set aside.
"""

import contextlib
import json
import os
import time
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from zlib import crc32

from contexa._capture import agent_state, batches, rewinds, spool
from contexa._capture.batches import Batch
from contexa._capture.event_writer import AgentEvents, end_subagent, record_events
from contexa._capture.hook_events import Change
from contexa._format.record_text import moment
from contexa._format.records import Commit
from contexa._git import git
from contexa._history import branches, validation
from contexa._home import off_sessions
from contexa._home.folder import Folder
from contexa._home.lock import Lock
from contexa._secrets.scrubber import scrub
from contexa._sessions import code_state, stored_sessions
from contexa._store import MAIN, Store, Transaction
from contexa._transcripts.run import Event
from contexa.errors import AlreadyExists, BadInput, Busy, ContexaError, Damaged

_HELD = "held-"
_OUT_OF_TIME = "there are more than one call has time for"


def drain(store: Store, gcc_dir: str, until: float | None = None) -> str:
    """Store what hooks have captured. Returns why some of it still waits, or nothing if none does.

    `until` is a time on the monotonic clock, after which no further batch is begun.
    """
    if until is not None and time.monotonic() >= until:
        return _OUT_OF_TIME
    if os.path.isdir(waiting := spool.folder(gcc_dir)) and not os.access(waiting, os.W_OK):
        return f"this process cannot write to {gcc_dir}" if os.listdir(waiting) else ""
    try:
        seconds = None if until is None else until - time.monotonic()
        with Lock(Folder(gcc_dir), spool.LOCK, seconds):
            return _Drain(store, gcc_dir, until).run()
    except Busy:
        if until is None:
            raise
        return "another process is storing them"
    except (ContexaError, OSError) as error:  # it must not stop the call that came by
        return scrub(str(error))


class _Drain:
    """One run through the spool: held batches first, then an unfinished one, then new events."""

    def __init__(self, store: Store, gcc_dir: str, until: float | None) -> None:
        self._store, self._gcc_dir, self._until = store, gcc_dir, until
        self._damage: dict[str, str] = {}  # what is wrong, by the prefix of that branch's held batches

    def run(self) -> str:
        for name in Folder(self._gcc_dir).names(spool.SPOOL):
            if name.startswith(_HELD) and not name.startswith(tuple(self._damage)):
                if self._is_late():
                    return _OUT_OF_TIME
                self._retry_held(name)
        if saved := batches.load(self._gcc_dir, batches.CURRENT):
            self._finish(saved)
        while names := spool.events(self._gcc_dir):
            if self._is_late():
                return _OUT_OF_TIME
            self._finish(batches.from_spool(self._gcc_dir, names))
        with contextlib.suppress(OSError):
            os.rmdir(spool.folder(self._gcc_dir))
        return next(iter(self._damage.values()), "")

    def _is_late(self) -> bool:
        return self._until is not None and time.monotonic() >= self._until

    def _retry_held(self, name: str) -> None:
        held = batches.load(self._gcc_dir, name)
        if held and not self._apply(held.changes):
            batches.remove(self._gcc_dir, name)

    def _finish(self, batch: Batch) -> None:
        self._replace_unusable_branches(batch)
        for prefix, changes in self._apply(batch.changes).items():
            batches.save(self._gcc_dir, prefix + Path(min(batch.names, default="")).stem, Batch([], changes))
        for key, session in batch.sessions.items():
            agent_state.save(self._gcc_dir, key, session)
        for name in (*batch.names, batches.CURRENT):
            batches.remove(self._gcc_dir, name)

    def _replace_unusable_branches(self, batch: Batch) -> None:
        """Work for a branch that cannot have that name goes to main."""
        unusable = {name for name in {change.branch for change in batch.changes} if not self._can_exist(name)}
        for change in batch.changes:
            if change.branch in unusable:
                change.branch = MAIN
            if change.parent in unusable:
                change.parent = MAIN
        for session in batch.sessions.values():
            if session.branch in unusable:
                session.branch = MAIN

    def _can_exist(self, branch: str) -> bool:
        if branch == MAIN:
            return True
        try:
            validation.name(branch)
            with self._store.transaction() as tx:
                if not tx.has_branch(branch):
                    validation.new_name(branch, tx.branches())
        except (BadInput, AlreadyExists) as error:
            spool.note_failure(self._gcc_dir, f"CONTEXA_BRANCH cannot be used, so the work is on main. {error}")
            return False
        return True

    def _apply(self, changes: list[Change]) -> dict[str, list[Change]]:
        """Make these changes. Returns those that must be held, by the prefix of their branch."""
        held: dict[str, list[Change]] = {}
        for _, alike in groupby(changes, key=lambda change: replace(change, event=changes[0].event)):
            group = list(alike)
            prefix = f"{_HELD}{crc32(group[0].branch.encode(errors='replace')):08x}-"
            if prefix not in self._damage:
                try:
                    self._store_or_set_aside(group)
                except Damaged as error:
                    self._damage[prefix] = scrub(str(error))
            if prefix in self._damage:
                held.setdefault(prefix, []).extend(group)
        return held

    def _store_or_set_aside(self, group: list[Change]) -> None:
        try:
            self._make(group)
        except (Damaged, OSError):  # no fault of the events; a busy or unreachable store is an OSError too
            raise
        except Exception as error:
            if len(group) == 1:
                batches.set_aside(self._gcc_dir, "event.json", json.dumps(asdict(group[0])).encode(), error)
                return
            for change in group:
                self._store_or_set_aside([change])

    def _make(self, group: list[Change]) -> None:
        """Make changes that differ only in their events."""
        first = group[0]
        with self._store.transaction() as tx:
            if not (group := _allowed(tx, group)):
                return
            if not tx.has_branch(first.branch):  # a new one, or one that git has taken away
                purpose = first.event.observation if first.do == "open" else "Work that hooks captured"
                parent = first.parent if first.parent and tx.has_branch(first.parent) else MAIN
                branches.create(tx, first.branch, purpose, parent)
            is_new = first.do == "record" and not stored_sessions.with_id(tx, first.origin.session)
        if first.do == "record":
            facts = first.origin.as_session(author=git.user_name(Path(first.origin.worktree)) if is_new else "")
            work = AgentEvents(
                first.branch, first.agent, [change.event for change in group], is_subagents=bool(first.parent)
            )
            record_events(self._store, facts, [work], code=self._state_of_code(first), is_open=True)
        elif first.do == "close":
            end_subagent(self._store, first.branch, first.parent, first.event.time or first.event.unseen_at)
        elif first.do == "rewind":
            rewinds.mark(self._store, first.origin.session, first.turns)
        elif first.do == "disown":
            rewinds.disown(self._store, first.origin.session, {change.event.id for change in group})
        elif first.do == "end":
            record_events(self._store, first.origin.as_session(), [], is_open=False)

    def _state_of_code(self, change: Change) -> Commit | None:
        """For a change that ends a turn, a commit that is tied to the files as they are now."""
        if not change.worktree:
            return None
        with self._store.transaction() as tx:
            touched = code_state.touched(tx, change.branch, change.origin.session)
        if touched:
            with contextlib.suppress(OSError):  # the commit matters more than the state of the code
                turn = Commit(contribution=change.event.thought)
                return code_state.tied_to_code(turn, self._gcc_dir, Path(change.worktree), touched, None)
        return None


def _allowed(tx: Transaction, group: list[Change]) -> list[Change]:
    """One session's changes, without what it did before it was forgotten or while memory was off."""
    session = group[0].origin.session
    forgotten_at = stored_sessions.forgotten_at(tx, session) if session else None
    off_until = off_sessions.last_seen(session)

    def is_allowed(event: Event) -> bool:
        if event.unseen_at and off_until and moment(event.unseen_at).timestamp() <= off_until:
            return False
        happened = event.unseen_at or event.time
        return not (happened and forgotten_at and moment(happened) <= forgotten_at)

    return [change for change in group if is_allowed(change.event)]
