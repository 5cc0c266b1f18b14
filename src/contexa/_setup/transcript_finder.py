"""Finds the past transcripts that belong to each project."""

import os
from collections.abc import Callable, Iterable
from itertools import filterfalse
from pathlib import Path

from contexa import _clients
from contexa._clients import formats
from contexa._clients.transcripts import PastTranscript
from contexa._home import locations, off_sessions, repositories
from contexa._transcripts.source import import_order
from contexa.errors import ContexaError


def of_project(client: str, project: Path, warn: Callable[[str], None]) -> list[PastTranscript]:
    """The sessions that started in the project, in one of its subfolders or in one of its worktrees, oldest first.

    `warn` is told of each file that cannot be read, since it may be this project's.
    """
    folders = _in_every_worktree(project)
    readable = _readable(_clients.transcripts_of(client).past(folders), warn)
    found = [past for past in readable if _is_within(past.folder, folders)]
    return sorted(filterfalse(_ran_with_memory_off, found), key=lambda past: import_order(past.path))


def by_project(clients: list[str], warn: Callable[[str], None]) -> dict[Path, list[PastTranscript]]:
    """These clients' sessions, oldest first, under the folder of the project in which each started.

    It leaves out those that `install` would not record, such as in a project that is off or in no repository.
    """
    found = {past for client in clients for past in _clients.transcripts_of(client).past([])}
    named = [Path(folder) for folder in {past.folder for past in found} if folder]  # some clients keep only hashes
    found |= {past for client in clients for past in _clients.transcripts_of(client).past(named)}
    found = set(_readable(found, warn))
    folders = {start: _project_folder(start) for start in {past.folder for past in found}}
    # Git may still list a worktree that has been deleted.
    worktrees = {
        gone: project for project in filter(None, set(folders.values())) for gone in _in_every_worktree(project)
    }
    grouped: dict[Path, list[PastTranscript]] = {}
    for past in sorted(found, key=lambda past: (import_order(past.path), past.session)):
        if (project := folders[past.folder] or worktrees.get(Path(past.folder))) and not _ran_with_memory_off(past):
            grouped.setdefault(project, []).append(past)
    return grouped


def _readable(found: Iterable[PastTranscript], warn: Callable[[str], None]) -> list[PastTranscript]:
    transcripts = list(found)
    for problem in sorted(past.problem for past in transcripts if past.problem):
        warn(problem)
    return [past for past in transcripts if not past.problem]


def _ran_with_memory_off(past: PastTranscript) -> bool:
    if not off_sessions.are_any():
        return False
    try:
        return off_sessions.has(past.session or formats.read(past.path, None).session)
    except (ContexaError, OSError):  # its import will say why
        return False


def _project_folder(start: str) -> Path | None:
    """The project's folder in its main worktree, if it has one."""
    if not os.path.isabs(start) or "\0" in start or not (project := locations.locate(start, all_projects=True)):
        return None
    if project.is_off or project.awaits_choice(all_projects=True):
        return None
    main = repositories.in_main_worktree(project.worktree)
    return Path(main if os.path.exists(os.path.join(main, ".git")) else project.worktree)


def _in_every_worktree(project: Path) -> list[Path]:
    repository = repositories.repository_of(str(project))
    return [project, *map(Path, repository.in_every_worktree() if repository else ())]


def _is_within(start: str, folders: list[Path]) -> bool:
    """Whether a session started in one of these folders. A subfolder with a memory of its own is another project."""
    if not os.path.isabs(start) or "\0" in start or not any(map(Path(start).resolve().is_relative_to, folders)):
        return False
    nearest = locations.locate(start)
    return not (nearest and nearest.exists) or any(folder.is_relative_to(nearest.worktree) for folder in folders)
