"""Which sessions there are, kept in memory so that a page reads only those that it shows.

It holds no recorded prose: pages take that from the store each time, so what is forgotten goes at once.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import NamedTuple

from contexa._sessions import session_document, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Store, Transaction
from contexa._views.sessions import local_time

_SESSIONS_A_READ = 100  # writers wait while the store is read


class Entry(NamedTuple):
    ended: float
    ref: str
    first_day: date
    last_day: date
    git_branches: tuple[str, str]
    files: tuple[str, ...]
    client: str
    stamp: int  # it changes when the session's document does


class Listing:
    """The sessions at one moment, from the one that was active last backwards."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = sorted(entries, reverse=True)

    @cached_property
    def by_file(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            for path in entry.files:
                found[path].append(entry)
        return dict(found)

    @cached_property
    def git_branches(self) -> list[str]:
        return list(dict.fromkeys(name for entry in self.entries for name in entry.git_branches if name))

    def git_branches_named(self, text: str) -> list[str]:
        """The git branch of that very name, or else all whose names hold the text."""
        if (text := text.strip()) in self.git_branches:
            return [text]
        return [name for name in self.git_branches if text.casefold() in name.casefold()]

    @cached_property
    def started_by_day(self) -> Counter[date]:
        return Counter(entry.first_day for entry in self.entries)

    def changing(self, path: str) -> list[Entry]:
        """Those that changed a file, or any file in a folder."""
        if path in self.by_file:
            return self.by_file[path]
        within = (entries for file, entries in self.by_file.items() if path == "." or file.startswith(path + "/"))
        return sorted({entry.ref: entry for entries in within for entry in entries}.values(), reverse=True)

    def files_named(self, text: str) -> list[str]:
        text = text.strip().casefold()
        return [path for path in self.by_file if text in path.casefold()] if text else list(self.by_file)


class Catalogue:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._stamps: dict[str, int] = {}
        self._entries: dict[str, Entry | None] = {}
        self._listing, self._folder_stamp, self._swept_at = Listing([]), -1, 0.0

    def listing(self) -> Listing:
        """Call it outside a transaction."""
        with self._lock:
            with self._store.transaction() as tx:
                stamp = tx.folder_stamp(stored_sessions.FOLDER)
            if (
                stamp != self._folder_stamp
                or time.monotonic() - self._swept_at > stored_sessions.FOLDER_TRUSTED_SECONDS
            ):
                self._sweep()
                self._folder_stamp, self._swept_at = stamp, time.monotonic()
            return self._listing

    def _sweep(self) -> None:
        with self._store.transaction() as tx:
            stamps = stored_sessions.stamps(tx)
        if stamps == self._stamps:
            return
        changed = [ref for ref, stamp in stamps.items() if self._stamps.get(ref) != stamp]
        for start in range(0, len(changed), _SESSIONS_A_READ):
            with self._store.transaction() as tx:
                self._entries |= {
                    ref: _entry(tx, ref, stamps[ref]) for ref in changed[start : start + _SESSIONS_A_READ]
                }
        self._stamps, self._entries = stamps, {ref: self._entries[ref] for ref in stamps}
        self._listing = Listing(filter(None, self._entries.values()))


def _entry(tx: Transaction, ref: str, stamp: int) -> Entry | None:
    session = stored_sessions.load(tx, ref)
    if not session or session.ref != ref or session_document.is_forgotten(session):
        return None
    started, ended = local_time(session.started), local_time(session.ended)
    git_branches = session.git_branch, session.first_git_branch
    return Entry(
        ended.timestamp(), ref, started.date(), ended.date(), git_branches, session.files, session.client, stamp
    )


def loaded(tx: Transaction, entries: Iterable[Entry]) -> list[Session]:
    return stored_sessions.with_refs(tx, [entry.ref for entry in entries])
