"""Relinking, detaching, joining and removing the user's private memories, as `contexa projects` does."""

import os
import shutil

from contexa._home import data_folder, locations, registry
from contexa._home.locations import Location
from contexa._operations import joins, projects
from contexa._operations.projects import ListedProject
from contexa.errors import BadInput


def relink(project: ListedProject, here: Location) -> None:
    """Make a folder use a project's memory. The one that it used so far stays on the list."""
    _refuse_memory_in_project(here)
    with registry.locked():
        registry.link(project.name, here.worktree, takes_remote=True)
        registry.drop_choice(here)


def detach(here: Location) -> None:
    """Make a clone a project of its own, which has no memory yet."""
    _refuse_memory_in_project(here)
    with registry.locked():
        registry.link(registry.new_name(here.worktree), here.worktree, takes_remote=not projects.is_shared_remote(here))


def _refuse_memory_in_project(here: Location) -> None:
    if here.kind == locations.OLD or (here.kind == locations.PRIVATE and not here.name):
        raise BadInput(f"This project's memory is in {here.gcc_dir}. Run `contexa doctor` to see why.")


def join(project: ListedProject, into: Location) -> None:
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


def remove(project: ListedProject) -> None:
    """Delete a project's memory for good. One that is switched off stays so."""
    with registry.locked():
        registry.mark_unmade(project.name)
        _delete(project.gcc_dir)
        if not project.is_off:
            registry.strike(project.name)
            _delete(data_folder.of_project(project.name))


def _delete(folder: str) -> None:
    """Delete a folder, and what a kill left. It leaves its place in one move, so that nobody finds half a memory."""
    doomed = os.path.join(data_folder.of_projects(), ".deleted")
    shutil.rmtree(doomed, ignore_errors=True)
    if os.path.isdir(folder):
        os.rename(folder, doomed)
        shutil.rmtree(doomed)
