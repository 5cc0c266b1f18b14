"""Listing sessions, and keeping the session of a conversation that a program holds."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from contexa._catalogue import session_list
from contexa._catalogue.session_list import SessionList, lies_at
from contexa._format.records import Record
from contexa._history import validation
from contexa._home import repositories
from contexa._operations.memory import Memory
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store.retries import retried
from contexa._text import words

if TYPE_CHECKING:
    from contexa._transcripts.run import Event


@retried
def listing(memory: Memory) -> SessionList:
    """Which sessions there are. Call it outside a transaction."""
    return session_list.read(memory.store, memory.gcc_dir)


@retried
def picked(
    memory: Memory,
    *,
    last: int | None = None,
    git_branch: str | None = None,
    author: str | None = None,
    path: str | os.PathLike[str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> tuple[int, list[Session]]:
    """How many sessions fit, and the `last` of them, oldest first.

    With a `path`, those fit that changed that file, or a file in that folder.
    """
    validation.at_least(last or 0, 0, "last")
    entries = listing(memory).entries if path is None else listing(memory).changing(in_project(memory, path))
    if git_branch is not None:
        entries = session_list.on_git_branches(entries, [git_branch])
    if author:
        names = {name for name in {entry.author for entry in entries} if _is_named(name, author)}
        entries = [entry for entry in entries if entry.author in names]
    with memory.transaction() as tx:
        entries = session_list.by_start(session_list.at_work(tx, entries, since, until))
        return len(entries), session_list.loaded(
            tx, entries if last is None else entries[max(0, len(entries) - last) :]
        )


def _is_named(author: str, typed: str) -> bool:
    """Whether a name holds what was typed, whatever the case and the accents."""
    return " ".join(words.split(typed.lower()) or [typed]) in " ".join(words.split(author.lower()))


def with_same_name(path: str, files: Iterable[str]) -> list[str]:
    """The first few files that someone may mean who gave a file's name without its folder, or with a wrong one."""
    name = path.rpartition("/")[2].casefold()
    return list(dict.fromkeys(file for file in files if file.rpartition("/")[2].casefold() == name))[:5]


@retried
def overview(memory: Memory, count: int) -> tuple[int, list[Session]]:
    """How many sessions there are, and the few that were active last, the latest first."""
    entries = listing(memory).entries
    with memory.transaction() as tx:
        return len(entries), session_list.loaded(tx, entries[:count])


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
    return [file for file in session.files if lies_at(file, path) or lies_at(session.project_path(file), path)]


@retried
def record_conversation(memory: Memory, session_id: str, events: "list[Event]") -> None:
    """Store the events that the current branch lacks, as one session's, and bring its document up to date."""
    from contexa._capture.event_writer import AgentEvents, record_events
    from contexa._git import git

    with memory.transaction() as tx:
        is_new = not stored_sessions.with_id(tx, session_id)
    facts = Session(
        id=session_id,
        author=git.user_name(memory.worktree) if is_new else "",
        worktree=str(memory.worktree),
        git_branch=repositories.git_branch(str(memory.worktree)),
    )
    record_events(memory.store, facts, [AgentEvents(memory.branch, session_id, events)], durable=memory.durable)
