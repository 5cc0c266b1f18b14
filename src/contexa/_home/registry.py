"""Changes what `locations.locate` reads: the list of projects, a clone's pointer to one, and the switches."""

import contextlib
import os
import re
from collections.abc import Iterator

from contexa._home import data_folder, locations, repositories
from contexa._home.data_folder import CLONE, FOLDER, JOINED, REMOTE, Row
from contexa._home.folder import LOCAL, Folder, replace_file
from contexa._home.locations import Location
from contexa._home.lock import Lock
from contexa._home.repositories import read_small
from contexa.errors import Busy


@contextlib.contextmanager
def locked(seconds: float | None = None) -> Iterator[None]:
    """Hold the data folder's lock, so that two first sessions make one project. The folder is made if need be."""
    for path in data_folder.path(), data_folder.of_projects():
        os.makedirs(path, mode=0o700, exist_ok=True)
    os.chmod(data_folder.of_projects(), 0o700)
    folder = Folder(data_folder.path())
    folder.make_private_directory("projects")  # the home folder may be a repository of dotfiles
    with Lock(folder, f"{LOCAL}/projects-lock", seconds):
        yield


def new_name(worktree: str) -> str:
    """A name that a person can tell from the others, and nobody can guess."""
    words = re.findall("[a-z0-9]+", os.path.basename(repositories.in_main_worktree(worktree)).lower())
    return "-".join([*words[:4], os.urandom(4).hex()])[-60:].lstrip("-")


def enter(location: Location) -> str:
    """Give a project a folder in the data folder, unless it has one, and return its name. The caller holds the lock.

    If its memory is missing it keeps its name, since the clone may be shared with a machine that has that memory.
    """
    name = location.name
    if location.kind == locations.MISSING:
        name = os.path.basename(os.path.dirname(location.gcc_dir))
    return link(name if name.replace("-", "").isalnum() else new_name(location.worktree), location.worktree)


def link(name: str, worktree: str, *, takes_remote: bool = False) -> str:
    """Make a folder's project the one of this name, and return the name. The caller holds the lock."""
    if not data_folder.has_project(name):
        os.mkdir(data_folder.of_project(name), 0o700)
        _touch(locations.unmade_mark(name))
    _list(name, worktree, takes_remote=takes_remote)
    if repository := repositories.project_repository(worktree):
        os.makedirs(repository.inner_root, exist_ok=True)
        replace_file(os.path.join(repository.inner_root, locations.POINTER), f"{name}\n".encode())
    return name


def _list(name: str, worktree: str, *, takes_remote: bool) -> None:
    from contexa._home import remotes

    repository, main = repositories.project_repository(worktree), repositories.in_main_worktree(worktree)
    folder = main if repository else worktree

    def is_outdated(row: Row) -> bool:
        if row[1] == REMOTE:
            # A clone that leaves a template takes its memory along, so the template's next clone starts afresh.
            is_left = row[0] == name and is_only_clone and address not in ("", row[2])
            return is_left or (takes_remote and row[2] == address)
        if row[1] == FOLDER:
            return row[2] == folder or (row[0] == name and not os.path.isdir(row[2]))
        return row[1] == CLONE and row[0] == name and (row[2] == folder or not os.path.isdir(row[2]))

    address = remotes.of_project(repository) if repository else ""
    is_only_clone = (name, CLONE, folder) in data_folder.rows() and not other_clones(name, folder)
    rows = [row for row in data_folder.rows() if not is_outdated(row)]
    rows.append((name, CLONE if repository else FOLDER, folder))
    if address and not any(row[1:] == (REMOTE, address) for row in rows):
        rows.append((name, REMOTE, address))
    _save(rows)


def other_clones(name: str, folder: str) -> list[str]:
    """The project's folders that still exist, other than this one."""
    listed = (value for *owner, value in data_folder.rows() if owner == [name, CLONE])
    return [each for each in listed if each != folder and os.path.isdir(each)]


def _save(rows: list[Row]) -> None:
    if rows != data_folder.rows():
        Folder(data_folder.path()).replace(data_folder.LIST, data_folder.encoded(rows), flush=True)


def keep_up(location: Location) -> None:
    """Note that a clone is fresh, has moved or has a new remote. It is cheap otherwise, and never fails."""
    if (
        location.kind == locations.OLD
        or not location.name
        or not (repository := repositories.project_repository(location.worktree))
    ):
        return
    if location.kind == locations.IN_REPO and not location.is_chosen:
        return  # a pointer would put another clone's private memory in its place
    pointer, rows = os.path.join(repository.inner_root, locations.POINTER), data_folder.rows()
    named = read_small(pointer)
    with contextlib.suppress(OSError, Busy):
        is_listed = (location.name, CLONE, repositories.in_main_worktree(location.worktree)) in rows
        if named == location.name and is_listed:
            if os.path.getmtime(pointer) > os.path.getmtime(os.path.join(repository.common_dir, "config")):
                return
        elif named not in ("", location.name) and (location.name, JOINED, named) not in rows:
            return  # the pointer is that of another user of this clone
        with locked(seconds=1):
            if data_folder.has_project(location.name):
                link(location.name, location.worktree)


def hand_over(name: str, heir: str) -> None:
    """Lead a project's clones and remotes to another. The caller holds the lock."""
    rows = [(heir, *row[1:]) if row[0] == name else row for row in data_folder.rows()]
    _save(list(dict.fromkeys([*rows, (heir, JOINED, name)])))


def strike(name: str) -> None:
    """Take a project off the list, and its name out of the clones that are known. The caller holds the lock."""
    rows = data_folder.rows()
    names = {name, *(row[2] for row in rows if row[:2] == (name, JOINED))}
    for folder in (row[2] for row in rows if row[:2] == (name, CLONE)):
        repository = repositories.project_repository(folder)
        if repository and read_small(pointer := os.path.join(repository.inner_root, locations.POINTER)) in names:
            os.unlink(pointer)
    _save([row for row in rows if row[0] != name])


def mark_made(name: str) -> None:
    _remove(locations.unmade_mark(name))


def mark_unmade(name: str) -> None:
    _touch(locations.unmade_mark(name))


def switch_off(location: Location) -> None:
    """Switch a project off in the data folder, where that outlasts the clone, or else in the clone."""
    repository = repositories.project_repository(location.worktree)
    if (repository and data_folder.is_temporary()) or location.kind == locations.OLD:
        _touch(location.switches[0])
        return
    with locked():
        found = locations.locate_exactly(location.worktree)
        if repository and found.kind == locations.IN_REPO and not os.path.exists(found.switches[1]):
            # A choice that lists no inode trusts nothing. Without one, the pointer would hide this clone's workspace.
            os.makedirs(repository.inner_root, exist_ok=True)
            replace_file(found.switches[1], b"none\n")
        _touch(locations.off_switch(enter(found)))


def switch_on(location: Location) -> None:
    _remove(location.switches[0])
    if location.name:
        _remove(locations.off_switch(location.name))


def choose(location: Location) -> None:
    """Note that the user trusts the memory that lies in this copy of the project."""
    switch = location.switches[1]
    if os.path.basename(os.path.dirname(switch)) == LOCAL:
        Folder(os.path.dirname(os.path.dirname(switch))).make_private_directory(LOCAL)
    _touch(switch)
    if (inode := str(os.stat(switch).st_ino)) not in read_small(switch).split():
        with open(switch, "a", encoding="utf-8") as file:  # a container and its host may each see another inode
            file.write(f"{inode}\n")


def drop_choice(location: Location) -> None:
    _remove(location.switches[1])


def _touch(path: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o600))


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)
