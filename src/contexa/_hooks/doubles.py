"""Lets only one hook handle an event, when `install`, `setup` and the plugin have each registered one.

A client runs them all, at the same time. Each appends a line to the session's log, and reads the lines before its own.
An event can also really happen twice, but then it comes twice through the same registration.
"""

import time

from contexa._clients.hooks import HookEvent
from contexa._home.folder import APPEND, Folder
from contexa._text.short_keys import short_key
from contexa.errors import Damaged

_FOLDER = ".local/handled"
_SECONDS_APART = 60  # at most, between two hooks for one event
_KEPT_SECONDS = 3600
_TAIL_BYTES = 1 << 15


def is_double(gcc_dir: str, event: HookEvent, registration: str) -> bool:
    """Whether another registration's hook has taken this event. If the disk cannot tell, none has."""
    parts = event.kind, event.agent, event.source, event.call, event.text, event.use.command, *event.use.paths
    earlier, ours = _takers(gcc_dir, event, "\0".join(parts), registration), short_key(registration)
    return any(earlier.count(other) > earlier.count(ours) for other in earlier)


def is_copy(gcc_dir: str, event: HookEvent, payload: str) -> bool:
    """Whether this very payload has come before.

    A client that borrows another's hooks runs a command as often as it finds it, where the owner would run it once.
    Such clients put a time or an id in each payload, so two that are equal are one event.
    """
    return bool(_takers(gcc_dir, event, payload, ""))


def _takers(gcc_dir: str, event: HookEvent, identity: str, registration: str) -> list[str]:
    try:
        if event.kind == "start":
            Folder(gcc_dir).remove_older(_FOLDER, _KEPT_SECONDS)
        return _join(gcc_dir, f"{_FOLDER}/{short_key(event.session)}", short_key(identity), short_key(registration))
    except (OSError, Damaged):
        return []


def _join(gcc_dir: str, path: str, key: str, registration: str) -> list[str]:
    """Add a line to the log. Returns the registration of each recent line before it that has the same key."""
    now = int(time.time())
    line = f"{key} {registration} {now}\n".encode()
    with Folder(gcc_dir).open_local(path, APPEND) as log:
        log.write(line)
        before = log.tell() - len(line)
        start = log.seek(max(0, before - _TAIL_BYTES))
        lines = log.read(max(0, before - start)).decode(errors="replace").splitlines()
    rows = [line.split() for line in lines if line.startswith(key)]
    return [row[1] for row in rows if len(row) == 3 and row[2].isdecimal() and now - int(row[2]) <= _SECONDS_APART]
