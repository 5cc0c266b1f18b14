"""The user's private memories, and the clones and remotes that lead to each."""

import os
from pathlib import Path
from typing import NamedTuple

from contexa._home import data_folder, locations, registry, repositories
from contexa._home.data_folder import CLONE, FOLDER, REMOTE
from contexa._home.locations import GCC_DIR, Location
from contexa.errors import BadInput, NotFound


class ListedProject(NamedTuple):
    name: str
    gcc_dir: str
    folders: list[str]  # its clones or, if it is gone, where they were last seen
    remotes: list[str]
    is_gone: bool  # none of those folders leads to it any more
    is_off: bool

    def size(self) -> int:
        return sum(file.lstat().st_size for file in Path(self.gcc_dir).rglob("*") if file.is_file())


def listing() -> list[ListedProject]:
    """Every project in the data folder that has a memory or is switched off."""
    rows = data_folder.rows()
    names = sorted(os.listdir(data_folder.of_projects())) if os.path.isdir(data_folder.of_projects()) else []
    found = [_project(name, [row for row in rows if row[0] == name]) for name in names if data_folder.has_project(name)]
    return [each for each in found if each.is_off or os.path.isdir(each.gcc_dir)]


def _project(name: str, rows: list[data_folder.Row]) -> ListedProject:
    seen = [value for _, kind, value in rows if kind in (CLONE, FOLDER)]
    present = [folder for folder in seen if os.path.isdir(folder) and locations.locate_exactly(folder).name == name]
    remotes = [value for _, kind, value in rows if kind == REMOTE]
    gcc_dir = os.path.join(data_folder.of_project(name), GCC_DIR)
    return ListedProject(
        name, gcc_dir, present or seen, remotes, not present, os.path.exists(locations.off_switch(name))
    )


def named(word: str) -> ListedProject:
    """The project with this name, with or without its last part, or at this folder."""
    known, folder = listing(), os.path.realpath(os.path.expanduser(word))
    exact = [each for each in known if each.name == word.lower()]
    found = exact or [each for each in known if each.name.rpartition("-")[0] == word.lower() or folder in each.folders]
    if not found:
        raise NotFound(f"There is no project {word!r}. `contexa projects` lists them.")
    if len(found) > 1:
        raise BadInput(f"{word!r} may be {' or '.join(each.name for each in found)}. Give the whole name.")
    return found[0]


def _remotes_of_clones(here: Location) -> dict[str, str]:
    """By folder, the address of each clone that uses a project's memory, this one first."""
    from contexa._home import remotes

    main = repositories.in_main_worktree(here.worktree)
    others = [
        each for each in registry.other_clones(here.name, main) if locations.locate_exactly(each).name == here.name
    ]
    clones = {folder: repositories.project_repository(folder) for folder in (main, *others)}
    return {folder: remotes.of_project(repository) if repository else "" for folder, repository in clones.items()}


def is_shared_remote(here: Location) -> bool:
    """Whether another clone of the project has this one's remote, so that fresh clones should stay with that one."""
    own, *others = _remotes_of_clones(here).values()
    return own in others


def divergence(here: Location) -> str:
    """What to tell the user if clones that share a memory have come to have different remotes. Otherwise empty."""
    if not here.name or not registry.other_clones(here.name, repositories.in_main_worktree(here.worktree)):
        return ""
    (_, own), *others = _remotes_of_clones(here).items()
    apart = [folder for folder, address in others if own and address not in ("", own)]
    if not apart or any(row[:2] == (here.name, data_folder.JOINED) for row in data_folder.rows()):
        return ""  # whoever has joined two projects means them to share
    return (
        f"This memory also serves {apart[0]}, which now has another remote. If it is the same project, give both "
        "clones one `origin`. If not, run `contexa projects --detach` in one of them."
    )
