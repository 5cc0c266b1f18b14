"""Opens the memory that a folder belongs to, for commands, hooks and the library alike."""

import os
from pathlib import Path

from contexa._home import locations, repositories
from contexa._home.locations import GCC_DIR, Location
from contexa._operations.memory import Memory, open_memory
from contexa.errors import NotFound, warn

_NONE_HERE = (
    "This folder has no memory. In a git repository, `contexa on` makes a private one, as the first session does "
    "after `contexa install`, and `contexa sync` gets your team's. `contexa init` makes a .GCC/ that git can track. "
    "If the project has moved, `contexa projects` lists its memory, and --relink brings it here."
)
_NOT_YOURS = (
    "The memory in {} seems to have come with a copy of the project, so its notes may be someone else's. "
    "If it is yours, run `contexa on`. To leave it alone and keep your own, run `contexa on --private`."
)


def settled(location: Location, seconds: float | None = None) -> Location:
    """Bring a location up to date: move a memory of 2.1.0, and note a clone that is fresh or has moved."""
    if location.kind == locations.OLD and location.is_trusted:
        from contexa._upgrade import private_memory

        return private_memory.move(location, seconds)
    if location.name:
        from contexa._home import registry

        registry.keep_up(location)
    return location


def memory_at(start: str) -> Memory:
    """The memory that a command in a folder works on. Raises NotFound if there is none."""
    store_url, found = os.environ.get("CONTEXA_STORE"), locations.locate(start)
    if store_url and found and found.kind == locations.NEW:
        from contexa._operations import privacy

        found = privacy.create_private(found.worktree)
    elif store_url and not found:
        found = locations.locate_exactly(start)
    elif not found or not found.exists:
        raise NotFound((found and found.problem()) or _NONE_HERE)
    elif found.kind != locations.IN_REPO and not found.is_trusted:
        raise NotFound(_NOT_YOURS.format(found.gcc_dir))
    found = settled(found)
    if found.kind == locations.IN_REPO:
        from contexa._git import in_repo

        in_repo.protect(found.gcc_dir, found.worktree)
    elif problem := found.problem():
        warn(problem)
    return open_memory(found, store_url)


def new_memory_at(start: str) -> Memory:
    """The memory of this very folder, which need not exist yet."""
    return open_memory(settled(locations.locate_exactly(start)), os.environ.get("CONTEXA_STORE"))


def for_library(root: str | os.PathLike[str], store_url: str | None) -> Memory:
    """The memory that a program means by a folder: its own, or else that of the project around it."""
    folder = os.path.abspath(root)
    found = locations.locate_exactly(folder)
    if found.kind == locations.NEW and os.path.isdir(folder):
        found = _project_around(found) or found
    if not (found.kind == locations.OLD and not found.is_trusted):
        found = settled(found)
    if found.kind == locations.NEW:  # a program's workspace is made where it says, in a linked worktree too
        found = Location(locations.NEW, os.path.join(folder, GCC_DIR), found.worktree)
    elif problem := found.problem():
        warn(problem)
    memory = open_memory(found, store_url)
    if found.worktree == os.path.realpath(folder):  # as it was spelled, since the paths in tool calls are too
        memory.worktree = Path(folder)
    return memory


def leave_project_around(memory: Memory, root: Path) -> None:
    """Turn a handle that found the project around a folder to a workspace of the folder's own."""
    if os.path.realpath(memory.worktree) != os.path.realpath(root):
        own = open_memory(Location(locations.NEW, os.path.abspath(root / GCC_DIR), os.path.abspath(root)))
        memory.gcc_dir, memory.worktree, memory.is_private = own.gcc_dir, own.worktree, False
        memory.store = memory.store if memory.is_remote else own.store


def _project_around(here: Location) -> Location | None:
    """Outside git, a stray `.GCC/` high up, as in /tmp, must not become the workspace of every program below."""
    found, repository = locations.locate(here.worktree), repositories.project_repository(here.worktree)
    if not found or found.kind == locations.NEW:
        return None
    is_in_repository = repository and Path(found.worktree).is_relative_to(repository.top)
    return found if is_in_repository or (not repository and found.kind != locations.IN_REPO) else None
