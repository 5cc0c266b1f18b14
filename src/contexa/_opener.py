"""Opens the memory that a folder belongs to, for commands, hooks and the library alike.

Opening only finds the memory. `caught_up` is the step that writes to it, and a reader that cannot write gets past it.
"""

import contextlib
import glob
import os
import shutil
from pathlib import Path

from contexa import _upgrade
from contexa._capture import agent_state, spool
from contexa._home import locations, repositories
from contexa._home.folder import CACHE
from contexa._home.locations import GCC_DIR, Location
from contexa._operations import branch_moves
from contexa._operations.memory import Memory, open_memory
from contexa._store import MAIN
from contexa._store.retries import retried
from contexa.errors import BadInput, NotFound, warn

_NONE_HERE = (
    "This folder has no memory. In a git repository, `contexa on` makes a private one, as the first session does "
    "after `contexa install`, and `contexa sync` gets your team's. `contexa init` makes a .GCC/ that git can track. "
    "If the project has moved, `contexa projects` lists its memory, and --relink brings it here."
)
_NO_PROJECT = (
    "This folder has no memory, and is in no git repository. Run this in one of your projects, which "
    "`contexa projects` lists, or make a memory here with `contexa init`."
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
    elif not found:
        raise NotFound(_NO_PROJECT)
    elif not found.exists:
        raise NotFound(found.problem() or _NONE_HERE)
    elif found.kind != locations.IN_REPO and not found.is_trusted:
        raise NotFound(_NOT_YOURS.format(found.gcc_dir))
    found = settled(found)
    if store_url:
        _drop_programs_cache(found.worktree)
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
    return _opened_for_library(folder, _location_for_library(folder, in_database=bool(store_url)), store_url)


def _location_for_library(folder: str, *, in_database: bool) -> Location:
    found = locations.locate_exactly(folder)
    if found.kind == locations.NEW and os.path.isdir(folder):
        found = _project_around(found) or found
    if not (found.kind == locations.OLD and not found.is_trusted):
        found = settled(found)
    if found.kind == locations.NEW:
        return _new_for_library(folder, in_database=in_database)
    if problem := found.problem():
        warn(problem)
    if in_database:
        _drop_programs_cache(found.worktree)
    return found


def _new_for_library(folder: str, *, in_database: bool) -> Location:
    """The location of a program's new workspace, which is where it says, in a linked worktree too.

    Of one in a database, this machine keeps only a cache. That holds text, so it stays out of a git working tree.
    """
    worktree, holder = os.path.realpath(folder), folder
    if in_database and (place := _place_in_git(worktree)):
        with contextlib.suppress(OSError):
            os.makedirs(place, mode=0o700, exist_ok=True)
        holder = place if os.access(place, os.W_OK) else folder
    return Location(locations.NEW, os.path.join(holder, GCC_DIR), worktree)


def _place_in_git(worktree: str) -> str:
    repository = repositories.project_repository(worktree)
    return os.path.join(repository.inner_root, ".database") if repository else ""


def _drop_programs_cache(worktree: str) -> None:
    """Delete the cache that a program kept before the project had a memory, which forgetting would not reach."""
    if place := _place_in_git(worktree):
        for cache in glob.glob(f"{glob.escape(place)}/**/{CACHE}", recursive=True, include_hidden=True):  # scopes' too
            shutil.rmtree(cache, ignore_errors=True)


def _opened_for_library(folder: str, found: Location, store_url: str | None = None) -> Memory:
    memory = open_memory(found, store_url)
    if found.worktree == os.path.realpath(folder):  # as it was spelled, since the paths in tool calls are too
        memory.worktree = Path(folder)
    return memory


def look_again(memory: Memory, root: str, *, to_create: bool = False) -> None:
    """Point a program's handle at what its folder means now, since a first session may have made a memory meanwhile.

    A new workspace is the folder's own, even if a project around it has one.
    """
    found = _location_for_library(root, in_database=memory.is_remote)
    if to_create and os.path.realpath(found.worktree) != os.path.realpath(root):
        found = _new_for_library(root, in_database=memory.is_remote)
    now = _opened_for_library(root, found)
    if now.gcc_dir != memory.gcc_dir:
        memory.gcc_dir, memory.worktree, memory.is_private = now.gcc_dir, now.worktree, now.is_private
        memory.store = memory.store if memory.is_remote else now.store


def _project_around(here: Location) -> Location | None:
    """The memory of the project around a folder, if it counts for a program.

    Outside git, a stray `.GCC/` high up, as in /tmp, must not become the workspace of every program below.
    """
    found, repository = locations.locate(here.worktree), repositories.project_repository(here.worktree)
    if not found or found.kind == locations.NEW:
        return None
    is_in_repository = repository and Path(found.worktree).is_relative_to(repository.top)
    return found if is_in_repository or (not repository and found.kind != locations.IN_REPO) else None


def caught_up(memory: Memory, until: float | None = None, *, reads: bool = True) -> Memory:
    """Run the migrations that are due, and store what hooks have captured. Call it before each piece of work.

    A caller with a deadline gives `until`, on the monotonic clock. One that only appends need not pay for `reads`.
    """
    if reads or os.access(spool.folder(memory.gcc_dir), os.F_OK):
        _catch_up(memory, until, reads)
    else:
        memory.backlog_reason = ""
    return memory


@retried
def _catch_up(memory: Memory, until: float | None, reads: bool) -> None:
    _upgrade.run(memory, until)
    known = memory.backlog_reason
    memory.take_in(until, reads=reads)
    if until is None and memory.backlog_reason not in ("", known):
        warn(f"Memory is behind: {memory.capture_warning()}")


def caught_up_at(start: str) -> Memory:
    """Open the memory that a command in a folder works on, and catch it up."""
    return caught_up(memory_at(start))


def resume(memory: Memory, session: str = "", start: str | None = None, until: float | None = None) -> str:
    """Catch up, and go where a session is, or without one where the terminal is. Returns a notice if that is gone."""
    caught_up(memory, until)  # the spool says where sessions began
    branch_moves.switch(memory, MAIN)
    own = agent_state.load(memory.gcc_dir, session) if session else agent_state.AgentState()
    memory.session = session if own.request or not own.follows else own.follows
    sign_as(memory, session)
    branch = own.branch or start or agent_state.load(memory.gcc_dir, agent_state.terminal(str(memory.worktree))).branch
    try:
        branch_moves.switch(memory, branch or memory.branch)
    except (NotFound, BadInput):
        with contextlib.suppress(OSError):  # a full or read-only disk can still be read
            save_branch(memory, session)
        return f"Branch {branch!r} is gone, so you are on main."
    return ""


def sign_as(memory: Memory, agent: str) -> None:
    """Make what is written next the work of a session or its subagent, if hooks have told of that one."""
    state = agent_state.load(memory.gcc_dir, agent) if agent else agent_state.AgentState()
    memory.client = state.client
    memory.author_session = (state.parent or agent) if state.client else ""


def save_branch(memory: Memory, session: str = "") -> None:
    worktree = str(memory.worktree)
    agent_state.move(memory.gcc_dir, worktree, session or agent_state.terminal(worktree), memory.branch)
