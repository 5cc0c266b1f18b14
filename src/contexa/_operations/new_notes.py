"""Makes a note of what its writer gave, and refuses what could not work."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from contexa._git import checksums
from contexa._history import reads, validation
from contexa._history.draft import new_id
from contexa._notes import note_files
from contexa._notes.note import LONGEST_TEXT, Note
from contexa._rules import patterns, triggers
from contexa._secrets.scrubber import Scrubber
from contexa.errors import BadInput

_MOST, _LONGEST_PATH = 20, 500
Paths = Iterable[str | os.PathLike[str]] | str


def make(
    worktree: Path | None,
    scrubber: Scrubber,
    text: str,
    *,
    kind: str,
    paths: Paths,
    before: Iterable[str] | str,
    block: bool,
    when_done: bool,
) -> Note:
    """A person's note, as yet without an author. With no `worktree`, it is for every project."""
    validation.filled(text, "A note")
    if len(text) > LONGEST_TEXT:
        raise BadInput(
            f"A note is a sentence or two, of at most {LONGEST_TEXT:,} characters, and this has {len(text):,}. "
            "Shorten it, or record the long version as a commit."
        )
    if not (known_kind := note_files.kind_named(str(kind))):
        raise BadInput(f"There is no kind of note {str(kind)[:40]!r}. Choose from {', '.join(note_files.KINDS)}.")
    about = checked_paths(worktree, paths)
    note = Note(
        ref=new_id()[:8],
        text=scrubber.text(text.strip()),
        kind=known_kind,
        paths=about,
        before=checked_patterns(before),
        block=bool(block),
        when_done=bool(when_done),
        time=reads.now(),
        files=checksums.states(worktree, about) if worktree else {},
    )
    if any(scrubber.text(pattern) != pattern for pattern in note.before):
        raise BadInput("A command to stop holds a secret, which is not stored. Write * in its place.")
    check_strength(note, worktree)
    return note


def repeated(note: Note, same: Note, worktree: Path | None) -> Note:
    """A rule that is said again. It stops all that it did, and as strongly, besides what it is given now."""
    if not note.adds_to(same):
        return note._replace(**same.enforcement())
    if not (old := triggers.rule_of(same, str(worktree or ""))):
        return note
    if (old.when_done and note.block) or (note.when_done and (old.block or old.guarded_paths)):
        raise BadInput(
            f"Note {same.ref} has these words, and would no longer do this: {old} "
            f"Keep a second rule in other words, or change that one with `contexa rule {same.ref} --strength`."
        )
    if note.before or note.when_done:  # with either, the triggers that its words show count only if written out
        note = note._replace(
            before=checked_patterns(dict.fromkeys([*old.before, *note.before])), paths=tuple(old.paths)
        )
    else:
        note = note._replace(before=same.before)
    return note._replace(block=note.block or old.block, when_done=note.when_done or old.when_done)


def check_strength(note: Note, worktree: Path | None) -> None:
    if note.kind != "rule" and (note.before or note.block or note.when_done):
        raise BadInput(f"Only a rule stops an agent, and this is a {note.kind}. Keep it as a rule.")
    if note.block and note.when_done:
        raise BadInput("A rule either blocks a call or waits until the turn is done. Keep two rules for both.")
    if note.block and not triggers.rule_of(note, str(worktree or "")):
        raise BadInput("This rule's words show nothing to block. Name a command with --before, or a path with --path.")


def checked_patterns(before: Iterable[str] | str) -> tuple[str, ...]:
    if len(given := [before] if isinstance(before, str) else list(before)) > _MOST:
        raise BadInput(f"A rule takes at most {_MOST} commands. Give fewer words of each, or use *.")
    return tuple(dict.fromkeys(map(patterns.checked, given)))


def checked_paths(worktree: Path | None, paths: Paths) -> tuple[str, ...]:
    if len(given := [paths] if isinstance(paths, str | os.PathLike) else list(paths)) > _MOST:
        raise BadInput(f"A note takes at most {_MOST} paths. Name their folder, or use a glob such as src/*.py.")
    found = tuple(dict.fromkeys(relative(worktree, path) for path in given))
    if odd := next((path for path in found if re.search(r"^\^|\$$|\.\*/\.|\{[^{}]*,[^{}]*\}", path)), None):
        raise BadInput(f"{odd!r} would match no file. Give each path apart, with no sign but *, as in src/*.py.")
    return found


def relative(worktree: Path | None, path: str | os.PathLike[str]) -> str:
    """A path as every clone knows it: from the project's folder, with forward slashes."""
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    validation.filled(text, "A note's path", _LONGEST_PATH)
    if "\0" in text:
        raise BadInput("A note's path must not hold a NUL.")
    text = text.strip().replace("\\", "/")
    if not worktree:
        if re.match(r"[/~]|\w:/|\.\.?(?:/|$)", name := posixpath.normpath(text)):
            raise BadInput(f"{text!r} is not a path in every project. Give it from a project's folder, such as .env.")
        return name + "/" * text.endswith("/")
    full = Path(os.path.normpath(worktree / text))
    for root in Path(os.path.normpath(worktree)), worktree.resolve():
        if full != root and full.is_relative_to(root):
            return full.relative_to(root).as_posix() + ("/" if text.endswith("/") or full.is_dir() else "")
    raise BadInput(f"{text!r} is not inside the project, {worktree}. For a note about all of it, give no path.")
