"""Which sessions there are, from the catalogue, so that a reader opens only the documents that it shows.

A row holds while its document has the same stamp. It has no recorded prose: that is read from the store each time.
"""

import contextlib
import json
import os
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

from contexa._catalogue import table_writer, tables
from contexa._format.record_text import moment
from contexa._home import cache
from contexa._home.cache import Cache
from contexa._home.lock import on_caches
from contexa._refs.documents import CLEANED
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Store, Transaction

_SESSIONS_A_READ = 100  # writers wait while the store is read
_SECONDS_FOR_AN_EDIT = 5  # in place, to reach a reader that goes by `rough_stamp`
_FIRST_TIME, _LAST_TIME = 4e7, 2.5e11  # between which every system can tell the local day


class ListEntry(NamedTuple):
    """What a list sorts and picks a session by."""

    ended: float
    ref: str
    id: str
    started: float
    git_branches: list[str]  # the last and the first
    files: list[str]
    client: str
    author: str
    stamp: int  # of its document

    @property
    def first_day(self) -> date:
        return _local_day(self.started)

    @property
    def last_day(self) -> date:
        return _local_day(self.ended)


def _local_day(seconds: float) -> date:
    return date.fromtimestamp(min(max(seconds, _FIRST_TIME), _LAST_TIME))


class SessionList:
    """The sessions at one moment, from the one that was active last backwards."""

    def __init__(self, entries: Iterable[ListEntry]) -> None:
        self.entries = sorted(entries, reverse=True)

    @cached_property
    def by_file(self) -> dict[str, list[ListEntry]]:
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

    def changing(self, path: str) -> list[ListEntry]:
        """Those that changed a file, or any file in a folder."""
        within = (entries for file, entries in self.by_file.items() if lies_at(file, path))
        return sorted({entry.ref: entry for entries in within for entry in entries}.values(), reverse=True)

    def files_named(self, text: str) -> list[str]:
        text = text.strip().casefold()
        return [path for path in self.by_file if text in path.casefold()] if text else list(self.by_file)


def lies_at(file: str, path: str) -> bool:
    """Whether a file is this path, or lies in it."""
    return path in (file, ".") or file.startswith(path + "/")


def on_git_branches(entries: Iterable[ListEntry], names: Collection[str]) -> list[ListEntry]:
    """Those that started or ended on one of these."""
    wanted = set(names)
    return [entry for entry in entries if not wanted.isdisjoint(entry.git_branches)]


def at_work(
    tx: Transaction, entries: Iterable[ListEntry], since: datetime | None, until: datetime | None
) -> list[ListEntry]:
    """Those that were active between two times. Either may be None, for no limit."""
    start, end = since.timestamp() if since else -float("inf"), until.timestamp() if until else float("inf")

    def lay_idle(entry: ListEntry) -> bool:
        """One that began before the period and ended after it may have been resumed."""
        records = (record for each in loaded(tx, [entry]) for record in stored_sessions.timeline(tx, each))
        times = [moment(record.time).timestamp() for record in records]
        return bool(times) and not any(start <= each <= end for each in times)

    near = (entry for entry in entries if start <= entry.ended and entry.started <= end)
    return [entry for entry in near if not (entry.started < start and end < entry.ended and lay_idle(entry))]


def by_start(entries: Iterable[ListEntry]) -> list[ListEntry]:
    return sorted(entries, key=lambda entry: (entry.started, entry))


def loaded(tx: Transaction, entries: Iterable[ListEntry]) -> list[Session]:
    return stored_sessions.with_refs(tx, [entry.ref for entry in entries])


def read(store: Store, gcc_dir: str) -> SessionList:
    """The sessions as they are now. Call it outside a transaction.

    It takes what still holds from the catalogue. What it had to read it leaves there, if that can be written now.
    """
    with store.transaction() as tx:
        stamps = stored_sessions.stamps(tx)
    with contextlib.ExitStack() as stack:
        files, known, kept = None, {}, []
        if os.path.isdir(gcc_dir) or len(stamps) > _SESSIONS_A_READ:  # a few in a database are not worth a folder
            with contextlib.suppress(tables.Unavailable, OSError):
                files = stack.enter_context(held(store, gcc_dir))
                with tables.reading(files) as found:
                    listed = found.listed()  # and parsed in here, so that a damaged catalogue is deleted
                    kept = entries_in(text for ref, (stamp, text) in listed.items() if stamps.get(ref) == stamp)
                    known = listed
        # One that is left out is read each time, so that each reader hears of a damaged one.
        rows = changed_rows(store, stamps, {entry.ref: entry.stamp for entry in kept})
        if files and not rows.items() <= known.items():
            with contextlib.suppress(tables.Unavailable, OSError), table_writer.writing(files, waits=False) as target:
                target.set_listed(rows)
    return SessionList(kept + entries_in(text for _, text in rows.values()))


def rough_stamp(store: Store) -> str:
    """A text that changes when any session does, for a reader that cannot wait for every document's stamp.

    A folder's stamp misses a file that is edited in place, so in files this also changes every few seconds.
    """
    with store.transaction() as tx:
        stamp = tx.folder_stamp(stored_sessions.FOLDER)
    return str(stamp) if store.server else f"{stamp} {time.time() // _SECONDS_FOR_AN_EDIT}"


def entries_in(texts: Iterable[str]) -> list[ListEntry]:
    return list(map(ListEntry._make, json.loads(f"[{','.join(filter(None, texts))}]")))


def changed_rows(store: Store, stamps: Mapping[str, int], known: Mapping[str, int]) -> dict[str, tuple[int, str]]:
    """By ref, the stamp and the entry of each document that has another stamp than the known one.

    A session that is forgotten or damaged, or is a copy under another name, has an empty text for an entry.
    """
    rows = {ref: (stamp, "") for ref, stamp in stamps.items() if known.get(ref) != stamp}
    refs = list(rows)
    for start in range(0, len(refs), _SESSIONS_A_READ):
        with store.transaction() as tx:
            sessions = stored_sessions.with_refs(tx, refs[start : start + _SESSIONS_A_READ])
        rows |= {each.ref: (stamps[each.ref], json.dumps(_entry(each, stamps[each.ref]))) for each in sessions}
    return rows


def _entry(session: Session, stamp: int) -> ListEntry:
    return ListEntry(
        ended=moment(session.ended).timestamp(),
        ref=session.ref,
        id=session.id,
        started=moment(session.started).timestamp(),
        git_branches=[session.git_branch, session.first_git_branch],
        files=list(dict.fromkeys([*session.files, *map(session.project_path, session.files)])),
        client=session.client,
        author=session.author,
        stamp=stamp,
    )


def cache_of(store: Store, gcc_dir: str) -> Cache:
    return Cache(gcc_dir, store.name if store.server else "")


@contextlib.contextmanager
def held(store: Store, gcc_dir: str) -> Iterator[Cache]:
    """The store's cache, which nobody deletes during the block.

    It is emptied first if something has been forgotten since it was filled, as another machine may have done.
    """
    files = cache_of(store, gcc_dir)
    with store.transaction() as tx:
        stamp = str(stamp_of_all(tx, f"{CLEANED}/*"))
    if (known := files.read("cleaned")) != stamp:
        if known:
            cache.delete_all(gcc_dir)
        files.write("cleaned", stamp)
    with on_caches(gcc_dir):
        yield files


def stamp_of_all(tx: Transaction, pattern: str) -> int:
    return crc32(ascii(sorted(tx.document_stamps(pattern, on_branch=False).items())).encode())
