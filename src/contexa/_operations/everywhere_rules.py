"""Keeping and removing the rules for every project. These need no project."""

import contextlib
import os

from contexa._forgetting.erasure import Removal
from contexa._forgetting.targets import Target
from contexa._home import cache, data_folder, registry
from contexa._notes import note_files, user_wide
from contexa._notes.note import Note
from contexa._operations import new_notes, recalls, told_texts
from contexa._operations.memory import Memory
from contexa.errors import BadInput, NotFound


def keep(memory: Memory | None, note: Note, replaces: str | None) -> tuple[Note, list[Note]]:
    """Keep a rule for every project.

    Returns the rule that now stands, and the one that it replaced, whose ref it takes over. So a project that has
    switched a rule off keeps it off when it is reworded.
    """
    if note.kind != "rule":
        raise BadInput(f"Only a rule can hold in every project. Keep this {note.kind} in the project that it is about.")
    with registry.locked():
        same = next((each for each in user_wide.read_all()[0] if each.is_same_as(note)), None)
        old = user_wide.named(replaces) if replaces else same
        if replaces and not old:
            raise NotFound(f"No rule for every project has the ref {replaces[:40]!r}. `contexa notes` lists them.")
        if old and not replaces:
            note = new_notes.repeated(note, old, None)
            if not note.adds_to(old):
                return old, []
        note = note._replace(ref=old.ref if old else note.ref, is_everywhere=True)
        user_wide.save(note)
    refresh(memory)
    return note, [old] if old else []


def forget(memory: Memory | None, rule: Note, *, dry_run: bool) -> Removal:
    path = user_wide.path_of(rule)
    if not dry_run:
        user_wide.remove(rule)
        _drop_copies(memory, rule)
    return Removal(files=[path], dry_run=dry_run)


def redact(memory: Memory, target: Target, *, dry_run: bool) -> list[str]:
    """Take a text out of the rules. Returns their files."""
    changed = []
    for rule in user_wide.read_files()[0]:
        text, path = note_files.dump(rule), user_wide.path_of(rule)
        if (cleaned := note_files.clean(text, path, target.clean)) != text:
            changed.append(path)
            if not dry_run:
                user_wide.save(note_files.parse(cleaned, f"{rule.ref}.md"))
                _drop_copies(memory)
    return changed


def _drop_copies(memory: Memory | None, removed: Note | None = None) -> None:
    """Delete the caches that hold a rule's text, in every private memory. A redacted text may stand anywhere."""
    projects = data_folder.of_projects()
    names = filter(data_folder.has_project, os.listdir(projects) if os.path.isdir(projects) else [])
    folders = [os.path.join(projects, name, ".GCC") for name in names] + ([memory.gcc_dir] if memory else [])
    for gcc_dir in filter(os.path.isdir, folders):
        with told_texts.kept(gcc_dir, without=[removed]) if removed else contextlib.nullcontext():
            cache.delete_all(gcc_dir)
    refresh(memory)


def refresh(memory: Memory | None) -> None:
    """Refresh what this project's hooks read, if there is one. Other projects notice a change by its stamp."""
    if memory:
        recalls.refresh(memory)
