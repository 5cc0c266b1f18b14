"""Where a folder's memory is, and whether it is on. Every hook starts here, so this imports next to nothing.

A private memory of 2.1.0 is recognised here, since it must be found before `_upgrade/private_memory.py` can move it.
"""

import os

from contexa._home import data_folder, repositories
from contexa._home.repositories import Repository, read_small

ALL_PROJECTS = "--all-projects"  # the flag with which `install` registers the hook and the MCP server
GCC_DIR = ".GCC"
POINTER = ".project"  # in git's own folder; it holds the name of the project's folder in the data folder
OLD_MARK = "# This memory is private. `contexa sync` shares it.\n*"  # the `.gitignore` of one that 2.1.0 made

# The kinds of location.
PRIVATE = "private"  # in the data folder or, where that is temporary, in git's own folder
IN_REPO = "in-repo"  # `.GCC/` in the project
OLD = "old"  # a private memory of 2.1.0, which has yet to move out of the project
NEW = "new"  # a git repository that has no memory yet
MISSING = "missing"  # the clone names a memory that the data folder lacks


class Location:
    """The answer of `locate`."""

    def __init__(self, kind: str, gcc_dir: str, worktree: str, name: str = "") -> None:
        self.kind = kind
        self.gcc_dir = gcc_dir  # the memory's real folder. For a new one, where `init` would make it
        self.worktree = worktree  # the project's folder, in the git worktree that the caller is in
        self.name = name  # of its folder in the data folder, if it has one

    @property
    def exists(self) -> bool:
        return self.kind not in (NEW, MISSING)

    @property
    def switches(self) -> tuple[str, str]:
        """The files that say `off` and `chosen` for this clone. No checkout can bring them."""
        if repository := repositories.project_repository(self.worktree):
            return os.path.join(repository.inner_root, ".off"), os.path.join(repository.inner_root, ".chosen")
        local = os.path.join(self.worktree, GCC_DIR, ".local")
        return os.path.join(local, "off"), os.path.join(local, "chosen")

    @property
    def is_off(self) -> bool:
        return bool(self.name and os.path.exists(off_switch(self.name))) or os.path.exists(self.switches[0])

    @property
    def is_chosen(self) -> bool:
        """Whether the user has chosen a memory outside the data folder, in this very copy of the project.

        The switch lists its own inode, which a copy of it does not keep. Those of 2.1.0 are empty.
        """
        switch = self.switches[1]
        if not os.path.isfile(switch):
            return False
        inodes = read_small(switch).split()
        return str(os.stat(switch).st_ino) in inodes if inodes else was_written_here(switch)

    @property
    def is_trusted(self) -> bool:
        """Whether the memory is the user's own, or one that they chose. Any other may hold a stranger's notes."""
        if self.kind == OLD:
            return _was_made_here(self.gcc_dir) or self.is_chosen
        in_data_folder = self.name and os.path.dirname(self.gcc_dir) == data_folder.of_project(self.name)
        return bool(in_data_folder) or not self.exists or self.is_chosen

    def awaits_choice(self, *, all_projects: bool) -> bool:
        """Whether sessions must keep out of the memory. Hooks that the project itself registers use its `.GCC/`."""
        if self.kind == IN_REPO and (not all_projects or os.environ.get("CONTEXA_STORE")):
            return False
        return not self.is_trusted

    def problem(self) -> str:
        """What the user should hear if memory is not what they would take it to be. Empty if all is well."""
        if self.kind == MISSING:
            return (
                f"This project's memory should be in {self.gcc_dir}, and is not. Put it back, or set CONTEXA_HOME to "
                "the data folder that has it. `contexa projects` lists the others; `contexa on` starts an empty one."
            )
        old_place = os.path.join(self.worktree, GCC_DIR)
        if self.kind != PRIVATE or not os.path.isdir(old_place) or os.path.isdir(os.path.join(old_place, "branches")):
            return ""  # a whole workspace there is another memory, which `doctor` tells of
        left = [f"{GCC_DIR}/{name}" for name in ("settings.json", "notes") if os.path.exists(f"{old_place}/{name}")]
        if not left:
            return ""
        return (
            f"Contexa does not read {' or '.join(left)} in the project, since its memory is in {self.gcc_dir}. "
            "`contexa config` and `contexa remember` write there."
        )


def locate(start: str, *, all_projects: bool = False) -> Location | None:
    """The memory of the nearest project at or above a folder, or None outside any. It writes nothing.

    A git repository that has none is a new project, unless it lies inside a folder that has one. With `all_projects`
    it is new even then. A memory in the home folder does not reach into the repositories below.
    """
    folder, new, rows = os.path.realpath(start), None, data_folder.rows()
    while True:
        repository = repositories.project_repository(folder)
        found = _exactly_at(folder, repository, rows)
        if found and found.kind != NEW and not ((new or all_projects) and repositories.is_home(folder)):
            return found
        if found and not new:
            new = found
            if all_projects or found.name:
                return new
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return new


def for_session(start: str, *, all_projects: bool) -> Location | None:
    """The location for a session that starts in a folder, which may be off. None where hooks have no work."""
    found = locate(start, all_projects=all_projects)
    if os.environ.get("CONTEXA_STORE"):  # a workspace in a database needs no folder to exist
        return found or (None if all_projects else locate_exactly(start))
    return found if found and (all_projects or found.kind != NEW) else None


def locate_exactly(folder: str) -> Location:
    """The memory of a project in this very folder, which is new if there is none."""
    folder = os.path.realpath(folder)
    return _exactly_at(folder, repositories.project_repository(folder), data_folder.rows()) or _new(folder)


def _new(folder: str, name: str = "") -> Location:
    return Location(NEW, os.path.join(repositories.in_main_worktree(folder), GCC_DIR), folder, name)


def _exactly_at(folder: str, repository: Repository | None, rows: list[data_folder.Row]) -> Location | None:
    pointer = read_small(os.path.join(repository.inner_root, POINTER)) if repository else ""
    listed = next((name for name, *what in rows if what == [data_folder.FOLDER, folder]), "")
    name = pointer if data_folder.has_project(pointer) else _name_by_list(pointer, repository, rows) or listed
    roots = [*(repository.main_roots() if repository else ()), folder]
    in_tree = next((path for root in roots if os.path.isdir(path := os.path.join(root, GCC_DIR))), "")
    in_git = os.path.join(repository.inner_root, GCC_DIR) if repository else ""
    in_git, private = in_git if os.path.isdir(in_git) else "", os.path.join(data_folder.of_project(name), GCC_DIR)
    has_private = bool(name) and os.path.isdir(private)
    known = name if data_folder.has_project(name) else ""
    if old := next((path for path in (in_git, in_tree) if path and _is_old(path, is_in_git=path == in_git)), ""):
        found = Location(OLD, old, folder, known)
        if found.is_trusted or not (has_private and pointer == name):  # which `on --private` leaves
            return found
    in_repo = Location(IN_REPO, in_tree, folder, known) if in_tree and not in_git else None
    if in_repo and _comes_first(in_repo, repository, pointer):
        return in_repo
    if has_private:
        return Location(PRIVATE, private, folder, name)
    if in_git:
        return Location(PRIVATE, in_git, folder, known)
    is_missing = (name or pointer) and not (known and os.path.exists(unmade_mark(known)))
    if in_repo and not is_missing:
        return in_repo
    if is_missing:
        gone = data_folder.of_project(os.path.basename(name or pointer))
        return Location(MISSING, os.path.join(gone, GCC_DIR), folder, known)
    return _new(folder, known) if known or (repository and repository.top == folder) else None


def _comes_first(in_repo: Location, repository: Repository | None, pointer: str) -> bool:
    """Whether a `.GCC/` goes before the project's private memory, which may be that of another clone.

    In a clone it does until the user takes the private one, also if the choice no longer holds, as in a copy.
    """
    if not repository:
        return in_repo.is_chosen
    is_workspace = os.path.isdir(os.path.join(in_repo.gcc_dir, "branches"))
    return os.path.isfile(in_repo.switches[1]) or (is_workspace and not pointer)


def _name_by_list(pointer: str, repository: Repository | None, rows: list[data_folder.Row]) -> str:
    """The project that has taken in the one which a clone names, or else the one that has the clone's remote."""
    if joined := next((name for name, *what in rows if pointer and what == [data_folder.JOINED, pointer]), ""):
        return joined
    by_remote = {value: name for name, kind, value in reversed(rows) if kind == data_folder.REMOTE}
    ending = "" if not repository or repository.prefix == "." else "#" + repository.prefix.replace(os.sep, "/")
    if not repository or not any(address.endswith(ending) for address in by_remote):
        return ""
    from contexa._home import remotes

    return by_remote.get(remotes.of_project(repository), "")


def off_switch(name: str) -> str:
    """The file whose presence switches a project off, in every clone."""
    return os.path.join(data_folder.of_project(name), "off")


def unmade_mark(name: str) -> str:
    """The file that says that a project has had no private memory so far, as one that was switched off first."""
    return os.path.join(data_folder.of_project(name), "unmade")


def is_off_for_session() -> bool:
    return os.environ.get("CONTEXA_OFF", "").strip().lower() not in ("", "0", "false", "no")


def _is_old(gcc_dir: str, *, is_in_git: bool) -> bool:
    """Whether 2.1.0 made this a private memory. It goes by what git cannot check out, such as a folder named `.git`."""
    if is_in_git:
        return read_small(os.path.join(gcc_dir, ".gitignore")) == OLD_MARK
    marks = (read_small(os.path.join(gcc_dir, path)) for path in (".gitignore", ".local/spare/.gitignore"))
    return _is_guarded(gcc_dir) and not os.path.islink(gcc_dir) and OLD_MARK in marks


def _is_guarded(gcc_dir: str) -> bool:
    return any(os.path.isfile(os.path.join(gcc_dir, guard, "HEAD")) for guard in (".git", ".local/.git"))


def _was_made_here(gcc_dir: str) -> bool:
    """Whether a memory of 2.1.0 is the original, and did not come in a copy or an archive of someone's project.

    A copy that keeps files' times is newer than they say. One that does not keep them parts the hard links too.
    """
    if os.path.exists(os.path.join(gcc_dir, ".local/moved")):
        return True  # only its deletion is left to do
    try:
        is_linked = not _is_guarded(gcc_dir) or any(  # one in git's own folder had neither guards nor links
            os.stat(os.path.join(gcc_dir, ".local/spare", name)).st_nlink > 1 for name in (".gitignore", "main.md")
        )
        return is_linked and was_written_here(os.path.join(gcc_dir, ".local/.gitignore"))
    except OSError:
        return False


def was_written_here(path: str) -> bool:
    """Whether a file came to be at the time of its last write. No archive can set the former."""
    status = os.stat(path)
    return -0.05 < status.st_ctime - status.st_mtime < 0.05
