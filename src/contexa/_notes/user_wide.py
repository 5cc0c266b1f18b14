"""The rules that the user keeps for every project. They lie in the data folder, so no `sync` or copy takes them."""

import contextlib
import os
import re
from collections.abc import Iterator

from contexa._home import data_folder
from contexa._home.folder import LOCAL, Folder
from contexa._notes import note_files, note_lists
from contexa._notes.note import Note, bare_ref
from contexa._text import encoding
from contexa.errors import BrokenFile


def read_all() -> tuple[list[Note], list[BrokenFile]]:
    """The notes, oldest first, and the files that cannot be read. Each item of a list is a note."""
    files, broken = read_files()
    return [note for file in files for note in note_lists.notes_in(file)], broken


def read_files() -> tuple[list[Note], list[BrokenFile]]:
    notes, broken = [], list(_passed_over())
    for path in data_folder.rule_files():
        try:
            with open(path, "rb") as file:
                note = note_files.parse(encoding.decode(file.read()).replace("\r\n", "\n"), path.replace(os.sep, "/"))
        except BrokenFile as error:
            broken.append(error)
        except OSError as error:
            broken.append(BrokenFile(path, 1, error.strerror or "it cannot be read"))
        else:
            notes += [note._replace(is_everywhere=True)] if note.text else []
    return sorted(notes, key=lambda note: (note.time, note.ref)), broken


def _passed_over() -> Iterator[BrokenFile]:
    """The files of text in the rules' folder that are not read, because of their names or places."""
    top = os.path.join(data_folder.path(), data_folder.RULES)
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if re.fullmatch(r"(?i)[^.].*\.(?:md|mdc|markdown|txt)", name) and not (
                folder == top and name.endswith(".md")
            ):
                yield BrokenFile(os.path.join(folder, name), 1, f"a rule must end in .md, and lie directly in {top}")


def in_force(gcc_dir: str) -> list[Note]:
    """The user-wide rules that hold in one memory. A scope is another person's, so none does there."""
    notes = [] if data_folder.is_scope(gcc_dir) else read_all()[0]
    off = switched_off(gcc_dir) if notes else []
    return [note for note in notes if note.ref not in off]


def named(ref: str) -> Note | None:
    return next((note for note in read_all()[0] if note.ref == bare_ref(ref)), None)


def save(note: Note) -> None:
    """Write a note's file. An item of a list leaves the list for it."""
    holder = _list_with(note)
    os.makedirs(data_folder.path(), mode=0o700, exist_ok=True)
    folder = Folder(data_folder.path())
    folder.make_directory(data_folder.RULES)
    folder.replace(f"{data_folder.RULES}/{note.ref}.md", note_files.dump(note).encode(), flush=True)
    if holder:
        _take_out(holder, note)


def remove(note: Note) -> None:
    if holder := _list_with(note):
        _take_out(holder, note)
        return
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path_of(note))


def path_of(note: Note) -> str:
    return os.path.join(data_folder.path(), data_folder.RULES, f"{(_list_with(note) or note).ref}.md")


def _list_with(note: Note) -> Note | None:
    """The file in which a note is an item."""
    ref = note_lists.holder_of(note.ref)
    files = (file for file in read_files()[0] if file.ref == ref) if ref else ()
    return next((file for file in files if any(item.ref == note.ref for item in note_lists.notes_in(file))), None)


def _take_out(holder: Note, item: Note) -> None:
    rest = note_lists.without(holder, item.ref)
    (save if rest.text else remove)(rest)


def switched_off(gcc_dir: str) -> list[str]:
    listed = Folder(gcc_dir).read(f"{LOCAL}/{data_folder.RULES_OFF}") if os.path.isdir(gcc_dir) else None
    return os.fsdecode(listed or b"").splitlines()


def switch(gcc_dir: str, ref: str, *, on: bool) -> None:
    """Switch one of them off or on again, in one project."""
    refs = [each for each in switched_off(gcc_dir) if each != ref] + ([] if on else [ref])
    os.makedirs(gcc_dir, exist_ok=True)
    Folder(gcc_dir).write_local(data_folder.RULES_OFF, os.fsencode("\n".join(refs)), flush=True)
