"""Lets `sync` stop early: while neither side has changed since a sync that finished, another would do nothing."""

import json
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from contexa._format.record_text import derived_id
from contexa._git.in_repo import SYNC_STATE
from contexa._home.folder import LOCAL, Folder
from contexa._sharing import proposals

_FILE = "agreement.json"
_SECOND_NS, _CLOCK_TICK_NS = 10**9, 20_000_000


class Agreement(NamedTuple):
    """The state in which a sync left both sides."""

    remote: str
    share: str | None  # the user's lasting choice
    terms: str  # a hash of all else that decides what a sync does: the address, the user and the level
    commit: str  # the remote's
    files: str  # `stamp_of_files`, from before they were read for sending
    is_held_back: bool


def load(gcc_dir: str) -> Agreement | None:
    """The last agreement, unless a sync has been cut short since, or the user has answered a proposal."""
    folder = Folder(gcc_dir)
    try:
        stamp, *values = json.loads(folder.read(f"{LOCAL}/{_FILE}") or b"")
        return Agreement(*values) if stamp == _stamp_of_state(folder) else None
    except (ValueError, TypeError, FileNotFoundError):
        return None


def save(gcc_dir: str, agreement: Agreement) -> None:
    folder = Folder(gcc_dir)
    folder.write_local(_FILE, json.dumps([_stamp_of_state(folder), *agreement]).encode())


def _stamp_of_state(folder: Folder) -> str:
    return _stamp(os.lstat(folder.full(f"{LOCAL}/{SYNC_STATE}")))


def stamp_of_files(gcc_dir: str) -> str:
    """A hash that any later change to the memory's files alters, also one by hand. It reads none but the proposals."""
    statuses = dict(_statuses(gcc_dir))
    # A file that has just changed could change again without getting a later time. Some disks keep only even seconds.
    latest = max(status.st_ctime_ns if os.name == "posix" else status.st_mtime_ns for status in statuses.values())
    tick = _CLOCK_TICK_NS if latest % _SECOND_NS else 2 * _SECOND_NS
    if abs(age := time.time_ns() - latest) < tick:
        time.sleep((tick - age) / _SECOND_NS)
    answers = Folder(gcc_dir).read(f"{LOCAL}/{proposals.FILE}") or b""
    return derived_id(answers.hex(), ascii(sorted((path, _stamp(status)) for path, status in statuses.items())))


def _statuses(folder: str, is_top: bool = True) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_top and entry.name.startswith("."):  # it stays on this machine
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    yield from _statuses(entry.path, is_top=False)
                else:
                    yield entry.path, entry.stat(follow_symlinks=False)
            except FileNotFoundError:  # editors take no lock
                continue


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
