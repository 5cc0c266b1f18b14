"""Scopes: a whole workspace for each user or tenant, kept below its parent's.

Only `copy` and `redact` go into them. A scope's store holds nothing of another's,
so no ref or query can reach across.
"""

import contextlib
import functools
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from contexa._history import branches, reads, store_copy, validation
from contexa._home.folder import SCOPES, Folder, keep_to_owner, sync_directory
from contexa._home.locations import GCC_DIR
from contexa._operations.memory import Memory
from contexa._store import MAIN, Store
from contexa._store.files.store import FileStore
from contexa._store.retries import retried
from contexa.errors import AlreadyExists, ContexaError, NotText

if TYPE_CHECKING:
    from contexa._store.postgres.store import PostgresStore

_KEY = re.compile("[0-9a-f]{32}")


@retried
def open_scope(parent: Memory, name: str) -> Memory:
    """The scope of this name, on `main`. It is made if it is not there."""
    scope = at_key(parent, key_of(name))
    if not scope.store.exists():
        _make_room(parent)
        with contextlib.suppress(AlreadyExists):  # another worker was first
            branches.create_workspace(scope.store, "")
        if parent.is_private and not parent.is_remote:
            keep_to_owner(str(scope.root))
    return scope


def _make_room(parent: Memory) -> None:
    """Make sure that the parent exists, and that git will not see its scopes."""
    with parent.store.transaction() as tx:
        validation.branch(tx, MAIN)
    if not parent.is_remote:
        Folder(parent.gcc_dir).make_private_directory(SCOPES)


@retried
def made_at(scope: Memory) -> str:
    with scope.store.transaction() as tx:
        return reads.metadata(tx, MAIN).created_at


def key_of(name: str) -> str:
    """A hash, so that any text is a safe name, and names that a file system would take for one stay apart."""
    if not isinstance(name, str):
        raise NotText(f"A scope's name must be a string, not {type(name).__name__}. Pass str(...) of the user's id.")
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]


def at_key(parent: Memory, key: str) -> Memory:
    """A scope's memory. Its project is its own empty folder, so no model's text makes us look at a file outside it."""
    root = Path(Folder(parent.gcc_dir).full(f"{SCOPES}/{key}/{GCC_DIR}")).parent
    gcc_dir = str(root / GCC_DIR)
    store: Store
    if server := parent.store.server:
        store = cast("PostgresStore", parent.store).beside(f"{server.workspace}/scopes/{key}")
    else:
        store = FileStore(gcc_dir)
    return replace(parent, store=store, gcc_dir=gcc_dir, worktree=root, branch=MAIN, session="", parent=parent)


@retried
def keys(parent: Memory) -> list[str]:
    """The keys of the scopes directly below a workspace. Their names are not stored."""
    if server := parent.store.server:
        from contexa._store.postgres import services

        found = services.workspaces_below(server, f"{server.workspace}/scopes/")
        return [key for key in found if _KEY.fullmatch(key)]
    named = filter(_KEY.fullmatch, Folder(parent.gcc_dir).names(SCOPES))
    return [key for key in named if at_key(parent, key).store.exists()]


@retried
def all_below(parent: Memory) -> list[Memory]:
    """A workspace's scopes, and theirs."""
    if not (server := parent.store.server):
        direct = [at_key(parent, key) for key in keys(parent)]
        return [each for scope in direct for each in (scope, *all_below(scope))]
    from contexa._store.postgres import services

    # One query, since each has to look at every workspace in the database.
    paths = [name.split("/scopes/") for name in services.workspaces_below(server, f"{server.workspace}/scopes/")]
    return [functools.reduce(at_key, path, parent) for path in paths if all(map(_KEY.fullmatch, path))]


def copy_with_scopes(source: Memory, destination: Memory, progress: Callable[[int, int], None]) -> int:
    """Copy a workspace, and each of its scopes to the same scope there. Returns how many records were added."""
    added = store_copy.copy(source.store, destination.store, progress)
    for key in keys(source):
        _make_room(destination)
        added += copy_with_scopes(at_key(source, key), at_key(destination, key), progress)
    return added


def delete(parent: Memory, name: str) -> None:
    """Remove a scope and the scopes below it. If it is cut short, calling it again finishes."""
    scope = at_key(parent, key_of(name))
    if scope.is_remote:
        _erase_rows(scope)
    doomed = scope.root.with_suffix(".deleted")
    if doomed.exists():
        shutil.rmtree(doomed)
    if not scope.root.exists():
        return
    with contextlib.ExitStack() as lock:
        if not scope.is_remote and os.name == "posix":  # Windows moves no folder that holds an open file
            with contextlib.suppress(ContexaError):  # a damaged scope must go too
                lock.enter_context(scope.store.transaction())
        scope.root.rename(doomed)  # in one move, so that nobody finds half a workspace
    shutil.rmtree(doomed)
    sync_directory(str(doomed.parent))


def _erase_rows(scope: Memory) -> None:
    for key in keys(scope):
        _erase_rows(at_key(scope, key))
    cast("PostgresStore", scope.store).erase()
