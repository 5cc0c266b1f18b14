"""When each client's hooks last recorded anything on this machine. Imported and shared sessions do not count."""

import contextlib
import os

from contexa._home.folder import Folder
from contexa.errors import Damaged

_PREFIX = ".local/recorded-by-"  # of an empty file, whose time is the answer


def mark(gcc_dir: str, client: str) -> None:
    with contextlib.suppress(OSError, Damaged), Folder(gcc_dir).open_local(_PREFIX + client, os.O_WRONLY):
        os.utime(f"{gcc_dir}/{_PREFIX}{client}")


def time_of(gcc_dir: str, client: str) -> float | None:
    try:
        return os.lstat(f"{gcc_dir}/{_PREFIX}{client}").st_mtime
    except OSError:
        return None
