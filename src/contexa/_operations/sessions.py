"""Listing sessions, and keeping the session of a conversation that a program holds."""

import os
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from contexa._format.records import Record
from contexa._history import reads, validation
from contexa._home import repositories
from contexa._operations.memory import Memory
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Transaction
from contexa._store.retries import retried

if TYPE_CHECKING:
    from contexa._transcripts.run import Event


@retried
def listed(
    memory: Memory,
    *,
    last: int | None = None,
    git_branch: str | None = None,
    path: str | os.PathLike[str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[Session]:
    """Sessions, oldest first. With a `path`, those that changed that file, or a file in that folder."""
    validation.at_least(last or 0, 0, "last")
    wanted = None if path is None else in_project(memory, path)
    with memory.transaction() as tx:
        if not (wanted or since or until):
            return stored_sessions.listing(tx, last=last, git_branch=git_branch)
        found = [
            session
            for session in stored_sessions.listing(tx, git_branch=git_branch)
            if (not wanted or files_at(session, wanted)) and was_at_work(tx, session, since, until)
        ]
    return found if last is None else found[max(0, len(found) - last) :]


def with_same_name(path: str, files: Iterable[str]) -> list[str]:
    """The first few files that someone may mean who gave a file's name without its folder, or with a wrong one."""
    name = path.rpartition("/")[2].casefold()
    return list(dict.fromkeys(file for file in files if file.rpartition("/")[2].casefold() == name))[:5]


def was_at_work(tx: Transaction, session: Session, since: datetime | None, until: datetime | None) -> bool:
    """Whether a session was active between two times. Either may be None, for no limit."""
    started, ended = reads.moment(session.started), reads.moment(session.ended)
    if (since and ended < since) or (until and started > until):
        return False
    if since and until and started < since and until < ended:  # it may have lain idle, and been resumed later
        times = [reads.moment(record.time) for record in stored_sessions.timeline(tx, session)]
        return not times or any(since <= time <= until for time in times)
    return True


@retried
def overview(memory: Memory, count: int) -> tuple[int, list[Session]]:
    """How many sessions there are, and the few that were active last, the latest first."""
    with memory.transaction() as tx:
        return stored_sessions.count(tx), list(islice(stored_sessions.most_recent(tx), count))


@retried
def add_record(memory: Memory, record: Record) -> None:
    """Tell a session's document of a step or commit that its agent has written by a tool."""
    from contexa._sessions import session_updates

    with memory.transaction() as tx:
        session_updates.keep(tx, Session(id=record.session), {record.branch: [record.id]})


def in_project(memory: Memory, path: str | os.PathLike[str]) -> str:
    """A path as sessions have it: from the project's folder, if it lies there."""
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    validation.filled(text, "A path", 4096)
    full = Path(os.path.normpath(memory.worktree / text))
    for root in Path(os.path.normpath(memory.worktree)), memory.worktree.resolve():
        if full.is_relative_to(root):
            return full.relative_to(root).as_posix()
    return full.as_posix()


def files_at(session: Session, path: str) -> list[str]:
    """The session's changed files that are this path, or lie in it."""

    def is_there(name: str) -> bool:
        return path in (name, ".") or name.startswith(path + "/")

    return [file for file in session.files if is_there(file) or is_there(session.project_path(file))]


@retried
def record_conversation(memory: Memory, session_id: str, events: "list[Event]", client: str = "") -> None:
    """Store the events that the current branch lacks, as one session's, and bring its document up to date."""
    from contexa._capture.event_writer import Work, record_events
    from contexa._git import git

    with memory.transaction() as tx:
        is_new = not stored_sessions.with_id(tx, session_id)
    facts = Session(
        id=session_id,
        client=client,
        author=git.user_name(memory.worktree) if is_new else "",
        worktree=str(memory.worktree),
        git_branch=repositories.git_branch(str(memory.worktree)),
    )
    record_events(memory.store, facts, [Work(memory.branch, session_id, events)], durable=memory.durable)
