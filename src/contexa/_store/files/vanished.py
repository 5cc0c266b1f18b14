"""Notices records that left a file without Contexa, as after `git reset --hard` or a deletion.

A stream's side table lists every id that its file had. When the table is rebuilt, the ids that are no longer there
go to a list under `.local/`, where `doctor` finds them.
"""

import contextlib
import os
from collections.abc import Iterable, Iterator

from contexa._home.folder import LOCAL, Folder
from contexa._store import Finding
from contexa._store.files.paths import TABLE_ENDING
from contexa._store.files.table import Stale, Table
from contexa.errors import Damaged

LIST_ENDING = ".vanished"
_ID_SIZE = 8


def ids_in(table: Table) -> set[bytes]:
    try:
        return set(table.ids())
    except Stale:
        return set()


def note(folder: Folder, table_path: str, ids: set[bytes]) -> None:
    """Add to the ids that one stream has lost."""
    if ids:
        path = table_path.removesuffix(TABLE_ENDING) + LIST_ENDING
        with contextlib.suppress(OSError, Damaged):  # a full disk must not stop a reader
            folder.write_local(os.path.basename(path), b"".join(sorted(ids | _listed(folder, path))))


def _listed(folder: Folder, path: str) -> set[bytes]:
    data = folder.read(path) or b""
    return {data[at : at + _ID_SIZE] for at in range(0, len(data) - _ID_SIZE + 1, _ID_SIZE)}


def findings(folder: Folder, tables_in_use: set[str], present: Iterable[str], fix: bool) -> Iterator[Finding]:
    """What was here once and is in no stream now. With `fix`, the loss is accepted."""
    paths = [f"{LOCAL}/{name}" for name in folder.names(LOCAL) if name.endswith((TABLE_ENDING, LIST_ENDING))]
    former = {path: _former_ids(folder, path) for path in paths if path not in tables_in_use}
    still_here = {bytes.fromhex(id) for id in present} if any(former.values()) else set()
    lost: dict[str, set[bytes]] = {}
    for path, ids in former.items():
        if gone := ids - still_here:
            lost.setdefault(os.path.basename(path).rsplit(".", 2)[0], set()).update(gone)
        if fix or not gone:
            with contextlib.suppress(OSError):
                os.unlink(folder.full(path))
    for branch, ids in lost.items():
        where = f"Branch {branch}" if branch else "The roadmap's versions"
        what = f"{len(ids)} record(s) that were here have vanished, as after a git reset, clean or checkout"
        advice = "Restore the files, or import the sessions' transcripts again."
        if fix:
            yield Finding("note", where, what, f"{advice} This will not be reported again.")
        else:
            yield Finding("problem", where, what, f"{advice} If it was meant, `contexa doctor --fix` accepts it.")


def _former_ids(folder: Folder, path: str) -> set[bytes]:
    if path.endswith(LIST_ENDING):
        return _listed(folder, path)
    with folder.open(path) as file:
        return ids_in(Table(file))
