"""Where a workspace is, and which branch each of its users on this machine is on."""

import os
from zlib import crc32

from contexa._store.files.folder import LOCAL, Folder


def find_root(start: str) -> str | None:
    """The nearest folder at or above `start` that has a `.GCC/`."""
    folder = os.path.abspath(start)
    while not os.path.isdir(os.path.join(folder, ".GCC")):
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return None
    return folder


def _name(user: str) -> str:
    return f"branch.{crc32(os.fsencode(user)):08x}"


def remembered_branch(gcc_dir: str, user: str) -> str | None:
    return os.fsdecode(Folder(gcc_dir).read(f"{LOCAL}/{_name(user)}") or b"") or None


def remember_branch(gcc_dir: str, user: str, branch: str) -> None:
    Folder(gcc_dir).write_local(_name(user), os.fsencode(branch))
