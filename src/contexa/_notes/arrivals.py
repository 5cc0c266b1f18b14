"""Tells teammates' notes, sessions and roadmap from the user's, in a memory that others write to as well.

`sync` marks what it takes in. A repository or a database has one copy for all, so there a thing is marked on reading:
by who made the git commit that brought it, or by its author. One that came in an archive has no commit, and is known by
having been there before this machine used the folder.
"""

import contextlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from contexa._format.records import FROM_TEAMMATE
from contexa._git import git
from contexa._history import roadmap
from contexa._home import data_folder, locations
from contexa._home.folder import LOCAL, Folder
from contexa._notes import note_lists, notebook, user_wide
from contexa._notes.note import Note
from contexa._notes.note_files import FOLDER
from contexa._sessions import session_document, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Store
from contexa.errors import BadInput

_DISMISSED = "dismissed-notes"


@dataclass
class Arrivals:
    """Marks what is a teammate's in one memory. That may run git, so call it outside a transaction."""

    store: Store
    gcc_dir: str
    worktree: Path

    def notes(self, notes: list[Note]) -> list[Note]:
        """The notes that count for the user: their rules for every project, and then these of the store."""
        return user_wide.in_force(self.gcc_dir) + self._marked(notes)

    def _marked(self, notes: list[Note]) -> list[Note]:
        """The notes with teammates' marked, and without those of them that the user has dismissed or has too."""
        marked = [note._replace(received=FROM_TEAMMATE) if self._is_anothers(note) else note for note in notes]
        marked = [note._replace(paths=tuple(map(self._in_project, note.paths))) for note in marked]
        if not any(note.is_teammates for note in marked):
            return marked
        dismissed, own = self._dismissed(), [note for note in marked if note.is_users]
        return [
            note
            for note in marked
            if not (note.is_teammates and (note.ref in dismissed or any(map(note.is_same_as, own))))
        ]

    def session(self, session: Session) -> Session:
        if session.received or not session.author or session.worktree == str(self.worktree):
            return session
        if self.store.server or self._is_tracked:
            is_anothers = self._is_teammate(session.author)
        else:
            is_anothers = stored_sessions.document_name(session.ref) in self._found and session.author != self._user
        return session_document.as_received(session, FROM_TEAMMATE) if is_anothers else session

    def is_roadmap_shared(self) -> bool:
        """Whether a git commit of a teammate's has changed it, or it came in an archive with someone else's work."""
        if roadmap.NAME in self._committers or not self._found:
            return any(map(self._is_teammate, self._committers.get(roadmap.NAME, ())))
        with self.store.transaction() as tx:
            notes, sessions = notebook.read_all(tx).current, stored_sessions.listing(tx)
        return any(map(self._is_anothers, notes)) or any(self.session(each) is not each for each in sessions)

    def dismiss(self, ref: str) -> None:
        """Leave a teammate's note out from now on. Its file is not the user's to change."""
        os.makedirs(self.gcc_dir, exist_ok=True)
        Folder(self.gcc_dir).write_local(_DISMISSED, os.fsencode("\n".join([*self._dismissed(), ref])), flush=True)

    def _in_project(self, path: str) -> str:
        """A path that someone typed in full, or from the project's root as in `.gitignore`."""
        if not os.path.isabs(path) and not path.startswith(("/", "~/")):
            return path
        full = os.path.expanduser(path).replace(os.sep, "/")
        roots = (f"{root.as_posix()}/" for root in (self.worktree, self.worktree.resolve()))
        return next((full.removeprefix(root) for root in roots if full.startswith(root)), "") or path.lstrip("/")

    def _dismissed(self) -> list[str]:
        if not os.path.isdir(self.gcc_dir):
            return []
        return os.fsdecode(Folder(self.gcc_dir).read(f"{LOCAL}/{_DISMISSED}") or b"").splitlines()

    def _is_anothers(self, note: Note) -> bool:
        if self.store.server:  # an agent's note is signed with its client's name
            return note.is_persons and self._is_teammate(note.author)
        path = f"{FOLDER}/{note.ref}.md"
        if (holder := note_lists.holder_of(note.ref)) and not os.path.exists(f"{self.gcc_dir}/{path}"):
            path = f"{FOLDER}/{holder}.md"
        if committers := self._committers.get(path):
            return self._is_teammate(committers[0])
        if path not in self._found:
            return False
        if note.is_persons and note.author:
            return note.author != self._user
        with contextlib.suppress(FileNotFoundError):
            return not locations.was_written_here(os.path.join(self.gcc_dir, path))
        return True

    def _is_teammate(self, name: str) -> bool:
        return bool(name and self._user and name != self._user)

    @cached_property
    def _found(self) -> set[str]:
        """What may have come in an archive. Nothing in the data folder has, though a backup may lack machine state."""
        if self.store.server or not os.path.isdir(self.gcc_dir):
            return set()
        is_private = Path(self.gcc_dir).resolve().is_relative_to(Path(data_folder.path(), "projects").resolve())
        return set() if is_private else set(Folder(self.gcc_dir).found_here())

    @cached_property
    def _user(self) -> str:
        return git.user_name(self.worktree)

    @cached_property
    def _is_tracked(self) -> bool:
        folder = Path(self.gcc_dir)
        is_in_git = not self.store.server and git.is_repository(folder.parent)
        return is_in_git and bool(git.ask(folder, "ls-files", "--", roadmap.NAME, FOLDER))

    @cached_property
    def _committers(self) -> dict[str, list[str]]:
        """For each note and the roadmap, the authors of the git commits that changed it, the latest first."""
        if self._is_tracked:
            with contextlib.suppress(BadInput):  # there is no commit yet
                return git.authors_by_path(Path(self.gcc_dir), "--", roadmap.NAME, FOLDER)
        return {}
