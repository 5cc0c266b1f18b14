"""Removing a target from the store, and then from the copies that are not records: loose files and caches."""

import contextlib
import io
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from contexa._capture import spool
from contexa._forgetting import erasure, returned_copies
from contexa._forgetting.erasure import Removal
from contexa._forgetting.targets import Target
from contexa._format import state_files
from contexa._format.escape import escape
from contexa._format.record_text import LAYOUT_BY_FILE, Layout
from contexa._home.folder import CACHE, LOCAL, SCOPES, SET_ASIDE, Folder, sync_directory
from contexa._home.lock import Lock, on_caches
from contexa._learning.proposed_rules import ProposedRules
from contexa._store import Store
from contexa._store.files import free_text

SYNC_COPY, SYNC_LOCK = f"{LOCAL}/sync", f"{LOCAL}/sync-lock"
_DRAFT_SECONDS = 10  # a younger one may be a running hook's
CleanBytes = Callable[[bytes], bytes]


def remove(store: Store, gcc_dir: str, target: Target, *, dry_run: bool) -> Removal:
    """Take a target out of records and documents at once, and then out of the rest. It can be run again."""
    removal = Removal(dry_run=dry_run)
    if not dry_run:
        _drop_syncs_copy(Folder(gcc_dir))
    with store.transaction(durable=True) as tx:
        touched_sessions = erasure.erase(tx, target, removal)
    if touched_sessions and not dry_run:
        with store.transaction(durable=True) as tx:
            erasure.digest_again(tx, touched_sessions, target, removal)
    if os.path.isdir(gcc_dir):
        folder = Folder(gcc_dir)
        with Lock(folder, spool.LOCK), store.transaction():  # the latter for its lock too
            removal.files += _sweep(folder, target, dry_run)
    if (proposed := ProposedRules(store, gcc_dir)).drop(target.ids, target.is_in if target.is_redaction else None):
        removal.files.append(proposed.path)
        if not dry_run:
            proposed.save()
    if not dry_run:
        drop_indexes(store, gcc_dir)
    removal.files = list(dict.fromkeys(removal.files))
    removal.unreached += _out_of_reach(store, gcc_dir, target)
    return removal


def _drop_syncs_copy(folder: Folder) -> None:
    """Delete the copy of the shared memory that a killed `sync` has left. One that still runs is waited for."""
    if os.path.isdir(path := os.path.join(folder.root, SYNC_COPY)):
        with Lock(folder, SYNC_LOCK), contextlib.suppress(FileNotFoundError):
            shutil.rmtree(path)


def _sweep(folder: Folder, target: Target, dry_run: bool) -> Iterator[str]:
    """Clean the text that no transaction sees. Gives the path of each file that had any."""
    clean = _bytes_cleaner(target)
    for directory, below, names in os.walk(folder.root):
        if SCOPES in below:  # each is a workspace of its own, with its own lock
            below.remove(SCOPES)
        for name in names:
            path = Path(directory, name).relative_to(folder.root).as_posix()
            if not (clean_file := _file_cleaner(path, clean)):
                continue
            data = folder.read(path) or b""
            cleaned = clean_file(data)
            if cleaned != data:
                yield path
                if not dry_run:
                    folder.replace(path, cleaned, flush=True)
                    sync_directory(directory)


def _bytes_cleaner(target: Target) -> CleanBytes:
    """Make a function that takes the target out of a file's bytes.

    A loose file may have the text as a record or JSON spells it.
    """
    spellings = [
        spelling
        for text in target.literals
        for spelling in dict.fromkeys((escape(text), json.dumps(text)[1:-1], text.replace("\\", "\\\\")))
        if spelling and spelling != text
    ]

    def clean(data: bytes) -> bytes:
        text = target.clean(data.decode(errors="surrogateescape"))
        for spelling in spellings:
            text = text.replace(spelling, target.mark)
        return text.encode(errors="surrogateescape")

    return clean


def _file_cleaner(path: str, clean: CleanBytes) -> CleanBytes | None:
    name = os.path.basename(path)
    if path.startswith((f"{SET_ASIDE}/", f"{spool.SPOOL}/", spool.FAILURES)):
        return None if name == ".gitignore" else clean
    if path.startswith("."):  # machine state, or a scope, which is a workspace of its own
        return None
    if name in LAYOUT_BY_FILE:
        return lambda data: _with_clean_free_text(LAYOUT_BY_FILE[name], data, clean)
    if name.endswith(".yaml"):  # its values are clean already, but not its comments
        return lambda data: re.sub(rb"(?m)(?:^| )#.*", lambda comment: clean(comment[0]), data)
    return None


def _with_clean_free_text(layout: Layout, data: bytes, clean: CleanBytes) -> bytes:
    pieces, done = [], 0
    for offset, text in free_text.stretches(layout, io.BytesIO(data)):
        pieces += [data[done:offset], clean(text)]
        done = offset + len(text)
    return b"".join([*pieces, data[done:]])


def drop_indexes(store: Store, gcc_dir: str, *, is_in_a_hurry: bool = False) -> None:
    """Delete what was derived from removed text, in the database too. Given time, other texts keep their vectors."""
    from contexa._search import in_sqlite, stores

    spared = ""
    if is_in_a_hurry:
        stores.clear(store, gcc_dir)
    elif stores.drop_removed_texts(store, gcc_dir) and not store.server:
        spared = in_sqlite.FILE
    if store.server:
        from contexa._store.postgres import services

        services.drop_cache(store.server)
    drop_caches(Folder(gcc_dir), spared)


def drop_caches(folder: Folder, spared: str = "") -> None:
    """Delete the caches and old drafts. Whole files go, since a word deleted from an index survives in its file."""
    with on_caches(folder.root, to_delete=True):
        for path in (f"{CACHE}/{name}" for name in folder.names(CACHE)):
            if not (spared and path in (spared, f"{spared}-journal")):
                folder.remove(path)
    for path in (f"{LOCAL}/{name}" for name in folder.names(LOCAL) if name.endswith(".draft")):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - os.lstat(folder.full(path)).st_mtime > _DRAFT_SECONDS:
                folder.remove(path)


def _out_of_reach(store: Store, gcc_dir: str, target: Target) -> list[str]:
    from contexa._git import git, in_repo

    places = ["The agent's own transcripts, backups, and any context that a running agent has already."]
    if store.server:
        places.append("The database's old row versions until VACUUM FULL, its write-ahead log, and replicas.")
    if git.is_repository(Path(gcc_dir)):
        places.append("Snapshots and git commits of the code. If it was a credential, revoke it.")
    if Path(gcc_dir, LOCAL, in_repo.SYNC_STATE).exists():
        places.append(
            "The git remote until you run `contexa sync`, and other clones until they do. "
            "The remote also keeps earlier copies until it collects its garbage."
        )
    if target.is_redaction:
        places.append("Records that come later, as from another clone. The text is not kept, so redact it again then.")
    else:
        places.append("Other steps that repeat it, and summaries that put it in other words. Use redact for those.")
    if target.is_whole:
        for loose in SET_ASIDE, spool.SPOOL:
            if set(Folder(gcc_dir).names(loose)) - {".gitignore"}:
                places.append(f"Steps that never reached memory, in {gcc_dir}/{loose}. Read them, and delete them.")
    return places


def clean_returned_copies(store: Store, gcc_dir: str) -> None:
    """Clean the copies of cleaned records that have come since the last call."""
    seen = state_files.load(gcc_dir, returned_copies.SEEN, returned_copies.Seen)
    with store.transaction(durable=True) as tx:
        cleaned_any, now = returned_copies.clean(tx, seen)
    if cleaned_any:
        drop_indexes(store, gcc_dir, is_in_a_hurry=True)  # any call may come here, a hook's too
    if now != seen:
        with contextlib.suppress(OSError):  # a full disk must not stop a reader
            state_files.save(gcc_dir, returned_copies.SEEN, now)
