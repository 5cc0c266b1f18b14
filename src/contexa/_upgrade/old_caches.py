"""Moves into `.local/cache/` what releases before 3.0 kept beside it, where forgetting no longer looks."""

import contextlib
import os

from contexa._home.folder import CACHE, LOCAL, SCOPES, Folder
from contexa._home.locations import GCC_DIR

_STARTS, _ENDING = ("search", "recall", "folds", "branches.json", "resolved"), ".lines"


def move(folder: Folder) -> None:
    """Move the caches of a workspace and of its scopes. Vectors take long to make, so they are not just deleted."""
    for name in folder.names(LOCAL):
        if name.startswith(_STARTS) or name.endswith(_ENDING):
            folder.make_directory(CACHE)
            if not os.path.lexists(target := folder.full(f"{CACHE}/{name}")):
                with contextlib.suppress(FileNotFoundError):  # another process was first
                    os.rename(folder.full(f"{LOCAL}/{name}"), target)
            folder.remove(f"{LOCAL}/{name}")
    for path in (f"{SCOPES}/{key}/{GCC_DIR}" for key in folder.names(SCOPES)):
        if folder.is_directory(path):
            move(Folder(folder.full(path)))
