"""Every migration of what an earlier release has stored. Each can be killed at any point, and run again.

`.local/version` says that they have run. A teammate's older release may go on writing to a shared workspace, so that
file also stamps the folders into which such writing arrives. No migration changes the words of a record or note.
`private_memory` comes before all these, since it decides where the memory is.
"""

import contextlib
import os
from weakref import WeakSet

from contexa._home.folder import LOCAL, Folder
from contexa._operations.memory import Memory
from contexa._store import MAIN, Store
from contexa._store.retries import retried
from contexa.errors import Busy, Damaged, Unreachable

_VERSION, _FILE = "3", "version"
_WATCHED = "notes", "branches", f"branches/{MAIN}"
# No file here can tell what other machines wrote to a database, so each handle on one looks once.
_databases_seen: WeakSet[Store] = WeakSet()


def run(memory: Memory, until: float | None = None) -> None:
    """Run the migrations that are due. What is left at `until`, on the monotonic clock, waits for the next call."""
    try:
        _run(memory, until)
    except (Busy, Unreachable):
        raise
    except (OSError, Damaged):
        pass  # a read-only or damaged workspace is read as it is, and the caller reports one that is missing


@retried
def _run(memory: Memory, until: float | None) -> None:
    folder, store = Folder(memory.gcc_dir), memory.store
    found = (folder.read(f"{LOCAL}/{_FILE}") or b"").decode(errors="replace").split()
    if found[:1] != [_VERSION] and folder.is_directory(LOCAL):
        from contexa._upgrade import old_arrivals, old_caches, old_spool

        old_spool.convert(folder)
        old_caches.move(folder)
        old_arrivals.mark(memory.gcc_dir, memory.worktree)
        folder.write_local(_FILE, _VERSION.encode())
    wanted = [_VERSION, *(_stamp(folder, path) for path in _WATCHED)]
    if store in _databases_seen if store.server else found == wanted:
        return
    from contexa._upgrade import old_digests, old_replacements, old_sessions

    old_replacements.revive(store, memory.gcc_dir)
    if not old_sessions.recover(store, memory.worktree, until) or not old_digests.renew(store, until):
        return
    if store.server:
        _databases_seen.add(store)
    else:
        folder.write_local(_FILE, " ".join(wanted).encode())


def _stamp(folder: Folder, path: str) -> str:
    with contextlib.suppress(FileNotFoundError):
        return str(os.lstat(folder.full(path)).st_mtime_ns)
    return "-"
