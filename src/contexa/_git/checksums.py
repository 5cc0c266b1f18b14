"""Checksums of a project's files. It is cheap enough for a hook."""

import os
from collections.abc import Iterable
from zlib import crc32

GONE, FOLDER = "gone", "folder"
_BYTES_READ = 1 << 20


def inside(worktree: str | os.PathLike[str], name: str) -> str | None:
    """The real path of a file of the project. None if there is no such file, or a link leads out of the project."""
    if "\0" in name or not os.path.isfile(path := os.path.join(worktree, name)):
        return None
    path = os.path.realpath(path)
    is_inside = path.startswith(os.path.join(os.path.realpath(worktree), ""))
    return path if is_inside and ".GCC" not in path.split(os.sep) else None


def checksum(worktree: str | os.PathLike[str], name: str) -> str:
    """A file's checksum, or `GONE`."""
    try:
        with open(inside(worktree, name) or "", "rb") as file:
            start = file.read(_BYTES_READ).replace(b"\r\n", b"\n")  # as another clone may have checked it out
            size = file.seek(0, os.SEEK_END) if len(start) > _BYTES_READ // 2 else 0
            return f"{crc32(start, size & 0xFFFFFFFF):08x}"
    except OSError:
        return GONE


def state(worktree: str | os.PathLike[str], name: str) -> str:
    """A file's checksum, or else `FOLDER` or `GONE`."""
    return FOLDER if os.path.isdir(os.path.join(worktree, name)) else checksum(worktree, name)


def states(worktree: str | os.PathLike[str], paths: Iterable[str]) -> dict[str, str]:
    """The state of each of these paths that exists."""
    return {path: found for path in paths if (found := state(worktree, path)) != GONE}
