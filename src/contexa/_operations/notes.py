"""Keeping and listing notes."""

import os
from collections.abc import Iterable
from pathlib import Path

from contexa._briefing import note_lines, project_briefing
from contexa._catalogue import digests
from contexa._git import checksums, git
from contexa._git.checksums import is_about
from contexa._history import reads, validation
from contexa._history.draft import new_id
from contexa._home import cache
from contexa._notes import note_files, notebook, quotations
from contexa._notes.arrivals import Arrivals
from contexa._notes.note import LONGEST_TEXT, Note
from contexa._operations import recalls
from contexa._operations.memory import Memory
from contexa._operations.scrubbers import scrubber_of
from contexa._sessions import stored_sessions
from contexa._store.retries import retried
from contexa.errors import BadInput, warn

_MOST_PATHS, _LONGEST_PATH = 20, 500
_MOST_NAMED = 3
ALSO_STANDS = "A similar note still stands"


def remember(
    memory: Memory,
    text: str,
    *,
    kind: str = "rule",
    paths: Iterable[str | os.PathLike[str]] | str = (),
    replaces: str | None = None,
    by_agent: bool = False,
) -> tuple[Note, list[Note]]:
    """Keep a note. Returns the one that now stands, and those that it replaced."""
    validation.filled(text, "A note")
    validation.text(replaces or "", "The ref to replace")
    if len(text) > LONGEST_TEXT:
        raise BadInput(
            f"A note is a sentence or two, of at most {LONGEST_TEXT:,} characters, "
            f"and this has {len(text):,}. "
            "Shorten it, or record the long version as a commit."
        )
    if not (known_kind := note_files.kind_named(str(kind))):
        raise BadInput(f"There is no kind of note {str(kind)[:40]!r}. Choose from {', '.join(note_files.KINDS)}.")
    relative = _checked_paths(memory.worktree, [paths] if isinstance(paths, str | os.PathLike) else list(paths))
    note = Note(
        ref=new_id()[:8],
        text=scrubber_of(memory).text(text.strip()),
        kind=known_kind,
        paths=relative,
        author=(memory.client or "an agent") if by_agent else git.user_name(memory.worktree),
        time=reads.now(),
        is_persons=not by_agent,
        files=checksums.states(memory.worktree, relative),
    )
    everyones = _read(memory).current
    own = {each.ref for each in for_user(memory, everyones) if not each.is_teammates}
    teammates = {each.ref for each in everyones} - own
    if (named := (replaces or "").strip().removeprefix("note ")) in teammates:
        if by_agent:
            raise BadInput(f"Note {named} is a teammate's, and only the user can dismiss it. Keep yours beside it.")
        added = _add(memory, note, None, teammates)
        dismiss(memory, named)
    else:
        added = _add(memory, note, replaces, teammates)
    recalls.refresh(memory)
    return added


def dismiss(memory: Memory, ref: str) -> None:
    """Leave a teammate's note out of every briefing, recall and list."""
    Arrivals(memory.store, memory.gcc_dir, memory.worktree).dismiss(ref)
    cache.delete_all(memory.gcc_dir)


def for_user(memory: Memory, found: list[Note]) -> list[Note]:
    return Arrivals(memory.store, memory.gcc_dir, memory.worktree).notes(found)


@retried
def _read(memory: Memory) -> notebook.Notes:
    with memory.transaction() as tx:
        return notebook.read_all(tx)


def similar(memory: Memory, kept: Note) -> list[Note]:
    """The few notes that still stand and may repeat or contradict this one. Only its writer can tell."""
    return notebook.similar(for_user(memory, _read(memory).current), kept)[:_MOST_NAMED]


def unbriefed_rules(memory: Memory) -> list[Note]:
    """The user's rules for which a new session's briefing has no room."""
    rules = [note for note in for_user(memory, _read(memory).current) if note.is_users_rule]
    briefed = project_briefing.briefed_rules([*map(digests.counted_note, reversed(rules))], str(memory.worktree))
    return [rule for rule in rules if rule.ref not in briefed]


def crowding_warning(memory: Memory) -> str:
    """What to tell the user if their rules do not all fit in a briefing, or else nothing."""
    left_out = unbriefed_rules(memory)
    return note_lines.crowding_warning(len(left_out)) if left_out else ""


@retried
def _add(memory: Memory, note: Note, replaces: str | None, teammates: set[str]) -> tuple[Note, list[Note]]:
    person = git.user_name(memory.worktree) if not note.is_users else note.author
    with memory.transaction(durable=True) as tx:
        if not note.is_users and (request := quotations.quoted_request(tx, memory.branch, note.text, person)):
            note = note._replace(is_persons=True, author=person, source=request.id)
        elif not note.is_users and (session := stored_sessions.with_id(tx, memory.author_session)):
            note = note._replace(source=session.ref)
        return notebook.add(tx, note, replaces, teammates)


def _checked_paths(worktree: Path, paths: list[str | os.PathLike[str]]) -> tuple[str, ...]:
    if len(paths) > _MOST_PATHS:
        raise BadInput(f"A note takes at most {_MOST_PATHS} paths. Name their folder, or use a glob such as src/*.py.")
    return tuple(dict.fromkeys(_relative(worktree, path) for path in paths))


def _relative(worktree: Path, path: str | os.PathLike[str]) -> str:
    """A path as every clone knows it: from the project's folder, with forward slashes."""
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    validation.filled(text, "A note's path", _LONGEST_PATH)
    if "\0" in text:
        raise BadInput("A note's path must not hold a NUL.")
    full = Path(os.path.normpath(worktree / text.strip().replace("\\", "/")))
    for root in Path(os.path.normpath(worktree)), worktree.resolve():
        if full != root and full.is_relative_to(root):
            return full.relative_to(root).as_posix() + ("/" if text.endswith("/") or full.is_dir() else "")
    raise BadInput(f"{text!r} is not inside the project, {worktree}. For a note about all of it, give no path.")


def current(memory: Memory, path: str | os.PathLike[str] | None = None) -> list[Note]:
    """The notes that stand, oldest first; or those about one file or folder."""
    found = _read(memory)
    for error in found.broken:
        warn(f"A note was left out. {error}")
    chosen = for_user(memory, found.current)
    if path is not None:
        wanted = _relative(memory.worktree, path)
        chosen = [
            note
            for note in chosen
            if is_about(note.paths, wanted) or any(is_about([wanted], each) for each in note.paths)
        ]
    return [note.marked(memory.worktree) for note in chosen]
