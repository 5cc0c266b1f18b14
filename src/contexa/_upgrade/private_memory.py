"""Moves a private memory of 2.1.0 out of its project.

That version kept it in `.GCC/`, with a hard link to each file in `.local/spare/` in case git replaced the file. Where
git could reach that folder, it kept it in git's own, with a symbolic link in each worktree.
"""

import contextlib
import os
import shutil
import time
from functools import partial
from pathlib import Path

from contexa._capture import spool
from contexa._git import in_repo
from contexa._home import locations, registry, repositories
from contexa._home.folder import LOCAL, Folder, keep_to_owner
from contexa._home.locations import GCC_DIR, Location
from contexa._operations import joins
from contexa._upgrade import old_arrivals
from contexa.errors import ContexaError, Damaged, warn

_MOVED = f"{LOCAL}/moved"  # once this is there, the old place is only waiting to be deleted
_SPARES = f"{LOCAL}/spare"
_WITNESS = "branches/main/metadata.yaml"  # git cannot check out or clean away a workspace without touching it
_MARKS = f"{_SPARES}/.gitignore", ".gitignore", f"{LOCAL}/.git/HEAD", ".git/HEAD"  # by which `locate` knows it


def move(location: Location, seconds: float | None = None) -> Location:
    """Move the memory, and return its new location. If that cannot be done now, it stays whole and in use."""
    until = None if seconds is None else time.monotonic() + seconds
    try:
        with registry.locked(seconds):
            while (old := locations.locate_exactly(location.worktree)).kind == locations.OLD and old.is_trusted:
                _move(old, seconds, until)
    except (OSError, ContexaError) as error:
        warn(f"Private memory stays in {location.gcc_dir} for now, since it could not be moved: {error}")
    return locations.locate_exactly(location.worktree)


def _move(old: Location, seconds: float | None, until: float | None) -> None:
    was_off = os.path.exists(old.switches[0])
    target, folder = joins.place_for(old), Folder(old.gcc_dir)
    if was_off and target.name:
        Path(locations.off_switch(target.name)).touch(0o600)
    _remove_links(old)
    if target.gcc_dir == old.gcc_dir:  # in a dev container, git's own folder is the right place
        keep_to_owner(old.gcc_dir)
        return folder.remove_file(".gitignore")
    gits = _checked_out_by_git(old)
    if not folder.is_directory(_MOVED):
        with joins.at_rest(old.gcc_dir, seconds):
            files = _files(old, gits)
            joins.bring(files, target, until, partial(_mark_arrivals, Path(old.worktree)))
            if folder.is_directory("branches") and not gits:
                # In one move it ceases to be a workspace, so a program that has it open is refused, and not misled.
                os.rename(folder.full("branches"), folder.full(_MOVED))
            else:
                folder.make_directory(_MOVED)
        _take_late_events(old, target, files)
        off = " It is off, now in every clone of the project, until `contexa on`." if was_off else ""
        warn(f"Private memory has moved out of the project, to {target.gcc_dir}.{off}")
    if target.name:
        registry.drop_choice(old)
        Path(old.switches[0]).unlink(missing_ok=True)
    return _delete(old, gits)


def _mark_arrivals(worktree: Path, copy: str) -> None:
    """Mark teammates' work now. Once two memories are joined, it cannot be told which of them had it from whom."""
    with contextlib.suppress(Damaged):  # a damaged memory moves too, and is marked once it is mended
        old_arrivals.mark(copy, worktree)


def _checked_out_by_git(old: Location) -> set[str]:
    """The files that a pull has put among ours. They are a teammate's, and stay in the worktree."""
    root = Path(old.gcc_dir)
    is_in_git = not (root / _SPARES).is_dir()
    return set() if is_in_git else {path for path in in_repo.tracked_files(root.parent) if not _is_spared(root, path)}


def _is_spared(root: Path, path: str) -> bool:
    try:
        return (root / path).samefile(root / _SPARES / path)
    except OSError:
        return False


def _files(old: Location, gits: set[str]) -> dict[str, Path]:
    """The memory's files. A spare stands in for one that git has replaced or deleted, but not for one that we have."""
    root = Path(old.gcc_dir)
    files = {path: file for path, file in joins.files_of(root).items() if path not in gits}
    spares = joins.files_of(root / _SPARES)
    was_displaced = _WITNESS in gits or not (root / _WITNESS).exists()
    return {path: file for path, file in spares.items() if was_displaced or path in gits} | files


def _take_late_events(old: Location, target: Location, taken: joins.Files) -> None:
    """Copy the events that an old hook has spooled meanwhile, since a hook takes no lock."""
    for path in (f"{spool.SPOOL}/{name}" for name in spool.events(old.gcc_dir)):
        if path not in taken:
            Folder(target.gcc_dir).make_directory(spool.SPOOL)
            Folder(target.gcc_dir).replace(path, Folder(old.gcc_dir).read(path) or b"", flush=True)


def _remove_links(old: Location) -> None:
    if repository := repositories.project_repository(old.worktree):
        for link in (Path(folder, GCC_DIR) for folder in (old.worktree, *repository.in_every_worktree())):
            if link.is_symlink() and link.resolve() == Path(repository.inner_root, GCC_DIR).resolve():
                link.unlink()


def _delete(old: Location, gits: set[str]) -> None:
    """Delete the marks last, so that this is taken up again after a kill."""
    root = Path(old.gcc_dir)
    kept = {root / path for path in (*gits, *_MARKS, f"{LOCAL}/.gitignore")}
    for directory, _, names in os.walk(root):
        for file in (Path(directory, name) for name in names):
            if file not in kept:
                file.unlink()
    # Without its empty folders, what a kill leaves after the marks is neither a repository to git nor notes to us.
    _remove_empty_folders(root, but=root / _MOVED)
    repository = repositories.project_repository(old.worktree)
    if repository:
        in_repo.exclude(repository, Path(GCC_DIR), wanted=False)
    for path in (path for path in _MARKS if path not in gits):
        (root / path).unlink(missing_ok=True)
    for name in ".git", LOCAL:
        shutil.rmtree(root / name, ignore_errors=True)
    _remove_empty_folders(root)


def _remove_empty_folders(root: Path, but: Path | None = None) -> None:
    for directory, _, _ in os.walk(root, topdown=False):
        if Path(directory) != but:
            with contextlib.suppress(OSError):  # it holds a mark, or files that git tracks
                os.rmdir(directory)
