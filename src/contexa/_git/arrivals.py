"""The notes as this user has them, in a memory that others write to as well.

`sync` marks a teammate's note in its file. A repository or a database has one copy for all, so there it is marked on
reading: by who made the git commit that brought it, or by its author.
"""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from contexa._files.folder import LOCAL, Folder
from contexa._git import git
from contexa._history.note_files import FOLDER, Note
from contexa._records import FROM_TEAMMATE
from contexa._store import Store
from contexa.errors import BadInput, NotFound

_DISMISSED = "dismissed-notes"


def for_user(notes: list[Note], store: Store, gcc_dir: str, worktree: Path) -> list[Note]:
    """The notes with teammates' marked, and without those of them that the user has dismissed or has too."""
    if any(note.is_users for note in notes):
        writers = {note.ref: note.author for note in notes if note.is_persons} if store.server else _committers(gcc_dir)
        if any(writers.values()) and (user := git.user_name(worktree)):
            notes = [
                replace(note, received=FROM_TEAMMATE) if writers.get(note.ref, "") not in ("", user) else note
                for note in notes
            ]
    if not any(note.is_teammates for note in notes):
        return notes
    dismissed, own = _dismissed(gcc_dir), [note for note in notes if note.is_users]
    return [
        note for note in notes if not (note.is_teammates and (note.ref in dismissed or any(map(note.is_same_as, own))))
    ]


def _committers(gcc_dir: str) -> dict[str, str]:
    """By ref, the author of the last git commit that changed each tracked note."""
    found: dict[str, str] = {}
    folder = Path(gcc_dir, FOLDER)
    with contextlib.suppress(BadInput, NotFound):
        if folder.parent.name == ".GCC" and git.run(folder, "ls-files"):
            author = ""
            for row in git.rows(git.run(folder, "log", "-z", "--format=/%an", "--name-only", "--relative", "--", ".")):
                if (text := os.fsdecode(row).removeprefix("\n")).startswith("/"):
                    author = text[1:]
                else:
                    found.setdefault(text.removesuffix(".md"), author)
    return found


def _dismissed(gcc_dir: str) -> list[str]:
    if not os.path.isdir(gcc_dir):
        return []
    return os.fsdecode(Folder(gcc_dir).read(f"{LOCAL}/{_DISMISSED}") or b"").splitlines()


def dismiss(gcc_dir: str, ref: str) -> None:
    """Leave a teammate's note out from now on. Its file is not the user's to change."""
    os.makedirs(gcc_dir, exist_ok=True)
    Folder(gcc_dir).write_local(_DISMISSED, os.fsencode("\n".join([*_dismissed(gcc_dir), ref])), flush=True)
