"""Shows and makes the edits to settings files."""

import contextlib
import difflib
import os
from pathlib import Path

from contexa._home.folder import replace_file
from contexa._setup.settings_edits import Edits
from contexa.errors import BadInput


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def difference(path: Path, content: bytes | None) -> str:
    """A diff of an edit. It has no lines of context, since those of a user's settings may hold keys."""
    old, new = ((data or b"").decode(errors="replace").splitlines() for data in (content_of(path), content))
    return "\n".join(difflib.unified_diff(old, new, str(path), str(path), n=0, lineterm=""))


def refuse_read_only(edits: Edits) -> None:
    """Raise if one of the files is read-only.

    Replacing a file would get past its permissions, with which its owner has said to leave it alone.
    """
    for path in edits:
        target = path.resolve()
        folder = next(each for each in target.parents if each.exists())  # where the new file is written
        for each in [target, folder] if target.exists() else [folder]:
            if not (os.access(each, os.W_OK) and _has_write_permission(each)):
                what = f"{path} is" if each == path else f"{path} cannot be written, since {each} is"
                raise BadInput(f"{what} read-only. Make it writable and try again, or see --dry-run for what it needs.")


def _has_write_permission(path: Path) -> bool:
    """Whether a path's permissions allow writing.

    Root has access whatever the permissions say. On Windows, a folder's say nothing.
    """
    return bool(path.stat().st_mode & 0o222) or (os.name == "nt" and path.is_dir())


def write(path: Path, content: bytes | None) -> None:
    """Replace a file whole, with the permissions that it had, or with None remove it. A symbolic link stays one."""
    if content is None and not path.is_symlink():
        path.unlink()
        return
    if content is None:
        content = b"{}\n" if path.suffix == ".json" else b""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    replace_file(str(target), content)


def remove_empty_folders(path: Path, below: Path) -> None:
    """Remove those of a file's folders that lie below another, and are empty now that the file is gone."""
    with contextlib.suppress(OSError):
        for folder in path.parents:
            if folder != below and folder.is_relative_to(below):
                folder.rmdir()
