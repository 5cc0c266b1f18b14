"""The user's private memories, as `contexa projects` lists and changes them."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from contexa._home import data_folder, locations, registry, repositories
from contexa._home.data_folder import CLONE, FOLDER, REMOTE
from contexa._home.locations import GCC_DIR, Location
from contexa._operations import joins
from contexa.errors import BadInput, NotFound


class Project(NamedTuple):
    name: str
    gcc_dir: str
    folders: list[str]  # its clones or, if it is gone, where they were last seen
    remotes: list[str]
    is_gone: bool  # none of those folders leads to it any more
    is_off: bool

    def size(self) -> int:
        return sum(file.lstat().st_size for file in Path(self.gcc_dir).rglob("*") if file.is_file())


def listing() -> list[Project]:
    """Every project in the data folder that has a memory or is switched off."""
    rows = data_folder.rows()
    names = sorted(os.listdir(data_folder.of_projects())) if os.path.isdir(data_folder.of_projects()) else []
    found = [_project(name, [row for row in rows if row[0] == name]) for name in names if data_folder.has_project(name)]
    return [each for each in found if each.is_off or os.path.isdir(each.gcc_dir)]


def _project(name: str, rows: list[data_folder.Row]) -> Project:
    seen = [value for _, kind, value in rows if kind in (CLONE, FOLDER)]
    present = [folder for folder in seen if os.path.isdir(folder) and locations.locate_exactly(folder).name == name]
    remotes = [value for _, kind, value in rows if kind == REMOTE]
    gcc_dir = os.path.join(data_folder.of_project(name), GCC_DIR)
    return Project(name, gcc_dir, present or seen, remotes, not present, os.path.exists(locations.off_switch(name)))


def named(word: str) -> Project:
    """The project with this name, with or without its last part, or at this folder."""
    known, folder = listing(), os.path.realpath(os.path.expanduser(word))
    exact = [each for each in known if each.name == word.lower()]
    found = exact or [each for each in known if each.name.rpartition("-")[0] == word.lower() or folder in each.folders]
    if not found:
        raise NotFound(f"There is no project {word!r}. `contexa projects` lists them.")
    if len(found) > 1:
        raise BadInput(f"{word!r} may be {' or '.join(each.name for each in found)}. Give the whole name.")
    return found[0]


def relink(project: Project, here: Location) -> None:
    """Make a folder use a project's memory. The one that it used so far stays on the list."""
    _refuse_memory_in_project(here)
    with registry.locked():
        registry.link(project.name, here.worktree, takes_remote=True)
        registry.drop_choice(here)


def detach(here: Location) -> None:
    """Make a clone a project of its own, which has no memory yet."""
    _refuse_memory_in_project(here)
    with registry.locked():
        registry.link(registry.new_name(here.worktree), here.worktree, takes_remote=not _is_shared_remote(here))


def _remotes_of_clones(here: Location) -> dict[str, str]:
    """By folder, the address of each clone that uses a project's memory, this one first."""
    from contexa._home import remotes

    main = repositories.in_main_worktree(here.worktree)
    others = [
        each for each in registry.other_clones(here.name, main) if locations.locate_exactly(each).name == here.name
    ]
    clones = {folder: repositories.project_repository(folder) for folder in (main, *others)}
    return {folder: remotes.of_project(repository) if repository else "" for folder, repository in clones.items()}


def _is_shared_remote(here: Location) -> bool:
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


def _refuse_memory_in_project(here: Location) -> None:
    if here.kind == locations.OLD or (here.kind == locations.PRIVATE and not here.name):
        raise BadInput(f"This project's memory is in {here.gcc_dir}. Run `contexa doctor` to see why.")


def join(project: Project, into: Location) -> None:
    """Move all of a project's memory into another's, and lead its clones there."""
    if into.kind != locations.PRIVATE or not into.name:
        raise BadInput("This folder has no memory in the data folder to join it to. Use --relink instead.")
    if into.name == project.name:
        raise BadInput(f"{project.name} is this project already.")
    with registry.locked():
        with joins.at_rest(project.gcc_dir):
            joins.bring(joins.files_of(project.gcc_dir), into)
            registry.hand_over(project.name, into.name)
        _delete(data_folder.of_project(project.name))


def remove(project: Project) -> None:
    """Delete a project's memory for good. One that is switched off stays so."""
    with registry.locked():
        registry.mark_unmade(project.name)
        _delete(project.gcc_dir)
        if not project.is_off:
            registry.strike(project.name)
            _delete(data_folder.of_project(project.name))


def _delete(folder: str) -> None:
    """It leaves its place in one move, so that nobody finds half a memory. What a kill left is deleted too."""
    doomed = os.path.join(data_folder.of_projects(), ".deleted")
    shutil.rmtree(doomed, ignore_errors=True)
    if os.path.isdir(folder):
        os.rename(folder, doomed)
        shutil.rmtree(doomed)
