"""Makes a project's memory private: a new one, or the one that git has tracked so far."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from contexa._git import git, in_repo
from contexa._history import branches
from contexa._home import locations, registry, repositories, settings
from contexa._home.folder import LOCAL, Folder, keep_to_owner
from contexa._home.locations import GCC_DIR, Location
from contexa._operations import joins, syncs
from contexa._operations.memory import Memory, open_memory
from contexa._sharing import baseline, git_trees, incoming
from contexa._sharing.baseline import Baseline
from contexa._sharing.transfer import Changes
from contexa._store.files.store import FileStore
from contexa.errors import AlreadyExists, BadInput, ContexaError, NotFound, warn


class Untracked(NamedTuple):
    gcc_dir: str  # where memory is now
    recovered: Changes  # what only git's history or another branch had
    is_staged: bool  # the removal of `.GCC/` waits for a git commit


def create_private(project: str | os.PathLike[str]) -> Location:
    """Give a project's folder a private memory, unless it has one. Several processes may do so at once.

    Nothing changes in the working tree, and a `.GCC/` there is left as it is.
    """
    with registry.locked():
        found = locations.locate_exactly(os.fspath(project))
        if found.kind == locations.PRIVATE and found.is_trusted:
            return found
        if found.kind != locations.OLD or not found.is_trusted:  # one that is yet to move keeps its trust
            registry.drop_choice(found)
        made = joins.place_for(found)
        if os.environ.get("CONTEXA_STORE"):  # then it holds only settings and machine state
            os.makedirs(made.gcc_dir, exist_ok=True)
        else:
            with contextlib.suppress(AlreadyExists):
                branches.create_workspace(FileStore(made.gcc_dir), "")
        keep_to_owner(made.gcc_dir)
        if made.name:
            registry.mark_made(made.name)
    return made


def recreate(start: str) -> Location:
    """A private memory for the nearest folder whose `.GCC/` only git's history has."""
    repository = repositories.repository_of(start)
    for folder in Path(start), *Path(start).parents:
        if repository and folder.is_relative_to(repository.top) and git_trees.versions(folder):
            return create_private(folder)
    raise NotFound("There is no .GCC/ here, in a folder above, or in git's history. `contexa on` makes a memory.")


def untrack(memory: Memory) -> Untracked:
    """Make a workspace private, with every record that any local git branch has. It can be run again."""
    if memory.is_remote:
        raise BadInput("This memory is in a database, so git does not track it.")
    project, repository = memory.worktree, repositories.project_repository(str(memory.worktree))
    versions, is_staged = (git_trees.versions(project), in_repo.is_tracked(project)) if repository else ([], False)
    if not memory.is_private:
        memory = _moved(memory)
    recovered = _take_in_branches(memory, versions)
    _take_in_checked_out_copy(memory, versions, recovered)
    if versions and (user_name := git.user_name(project)):
        incoming.mark_by_authors(FileStore(memory.gcc_dir), git_trees.added_by_others(project, user_name), [user_name])
    if repository:
        in_repo.exclude(repository, Path(GCC_DIR), in_repo.UNSHARED_LOGS, wanted=False)
    if is_staged:
        git_trees.remove_from_index(project)
    return Untracked(memory.gcc_dir, recovered, is_staged)


def _moved(memory: Memory) -> Memory:
    Folder(memory.gcc_dir).make_directory("branches/main")  # git may have taken it away
    baseline.of(memory.store)  # a file in conflict is refused now, while `resolve` can still mend it
    memory.take_in()
    with registry.locked():
        found = locations.locate_exactly(str(memory.worktree))
        registry.choose(found)  # so that after a kill, it is still the memory in use
        target = joins.place_for(found)
        with joins.at_rest(memory.gcc_dir):
            files = joins.files_of(memory.gcc_dir)
            if kept := files.pop(f"{LOCAL}/{settings.KEPT}", None):
                files.setdefault(settings.FILE, kept)
            joins.bring(files, target)
            if target.name:
                registry.drop_choice(found)
        _remove(Path(memory.gcc_dir))
    return open_memory(target)


def _remove(gcc_dir: Path) -> None:
    if gcc_dir.is_symlink():  # what it leads to is not ours to delete
        gcc_dir.unlink()
    else:
        shutil.rmtree(gcc_dir)


def _take_in_checked_out_copy(memory: Memory, versions: list[git_trees.Version], changes: Changes) -> None:
    """Take in a `.GCC/` that lies in the worktree beside the real memory, where another port may have written."""
    copy = memory.worktree / GCC_DIR
    if (copy / "branches").is_dir() and not in_repo.is_tracked(memory.worktree):
        with registry.locked(), joins.at_rest(str(copy)):
            joins.bring(joins.files_of(copy), locations.locate_exactly(str(memory.worktree)))
        _remove(copy)
    elif (copy / "branches").is_dir():
        joins.join_settings(Folder(str(copy)), Folder(memory.gcc_dir))
        syncs.receive(memory, FileStore(str(copy)), _baseline(memory, versions[0].tree if versions else ""), changes)
        _remove(copy)


def _baseline(memory: Memory, tree: str) -> Baseline:
    if not tree:
        return Baseline()
    with tempfile.TemporaryDirectory() as scratch:
        return baseline.of(git_trees.unpack(memory.worktree, tree, Path(scratch)))


def _take_in_branches(memory: Memory, versions: list[git_trees.Version]) -> Changes:
    """Merge in the versions that git branches track. Memory's own text stays, where a branch has not changed it."""
    changes, folder = Changes(), Folder(memory.gcc_dir)
    for version in versions:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                source = git_trees.unpack(memory.worktree, version.tree, Path(scratch))
                syncs.receive(memory, source, _baseline(memory, version.base), changes)
            except ContexaError as error:
                warn(f"One git branch's memory could not be read, and stays in git as the tree {version.tree}: {error}")
        if folder.read(settings.FILE) is None and (kept := git_trees.settings_in(memory.worktree, version)):
            folder.replace(settings.FILE, kept)
    return changes
