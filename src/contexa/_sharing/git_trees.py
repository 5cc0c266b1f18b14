"""Workspaces in git's objects: finding the versions that the project's git branches hold, and unpacking one."""

import os
from pathlib import Path
from typing import NamedTuple

from contexa._git import git
from contexa._store import MAIN
from contexa._store.files.store import FileStore


class Version(NamedTuple):
    tree: str  # of `.GCC/`
    base: str  # its tree where that branch parted from HEAD; empty if it had none


def versions(project: Path) -> list[Version]:
    """The last version on HEAD and on each local branch, also where a later commit has taken it out."""
    head = git.head(project)
    branches = git.text(project, "for-each-ref", "--format=%(objectname)", "refs/heads").split()
    found = []
    for tip in dict.fromkeys([head, *branches] if head else branches):
        last = git.text(project, "rev-list", "-1", tip, "--", ".GCC")
        if last and not _tree(project, last):
            last += "^"
        if tree := last and _tree(project, last):
            fork = git.text(project, "merge-base", head, last, fine=(0, 1)) if head else ""
            found.append(Version(tree, _tree(project, fork) if fork else ""))
    return list(dict.fromkeys(found))


def _tree(project: Path, commit: str) -> str:
    return git.text(project, "rev-parse", "--verify", "--quiet", f"{commit}:./.GCC", fine=(0, 1))


def settings_in(project: Path, version: Version) -> bytes:
    return git.run(project, "cat-file", "blob", f"{version.tree}:settings.json", fine=(0, 128))


def remove_from_index(project: Path) -> None:
    git.run(project, "rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", ".GCC")


def added_by_others(project: Path, user_name: str) -> set[str]:
    """The paths under `.GCC/` that someone else's git commit added, on HEAD or any local branch."""
    adders = git.authors_by_path(project, "--diff-filter=A", "--no-renames", "--branches", "HEAD", "--", ".GCC")
    return {path.removeprefix(".GCC/") for path, authors in adders.items() if set(authors) != {user_name}}


def unpack(repository: Path, tree: str, folder: Path, variables: git.Variables | None = None) -> FileStore:
    """Write a tree's files, byte for byte, into a new folder, and open that as a store.

    Others made the tree, so links, machine state and names that could lead elsewhere are passed over.
    """
    files = git.regular_files(repository, tree, "--full-tree", variables=variables)
    files = [file for file in files if _is_safe(os.fsdecode(file.path))]
    (folder / "branches" / MAIN).mkdir(parents=True)
    for file, data in git.contents(repository, files, variables):
        path = folder / os.fsdecode(file.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return FileStore(str(folder))


def _is_safe(path: str) -> bool:
    if path.startswith(".") or "\\" in path or (os.name == "nt" and ":" in path):
        return False
    return not {"", ".", "..", ".git"} & set(path.lower().split("/"))
