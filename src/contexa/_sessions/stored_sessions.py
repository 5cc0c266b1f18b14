"""Finding and saving sessions, and reading one session's records.

Sessions that run side by side write to one memory branch, and a session may move between branches. So its
document holds spans, and reading it costs what the session wrote, however long the log is.
"""

import fnmatch
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from heapq import merge
from itertools import islice
from typing import cast

from contexa._format.record_text import derived_id
from contexa._format.records import Commit, Record, Step
from contexa._history import reads
from contexa._sessions import ref_of as ref_of
from contexa._sessions import session_document
from contexa._sessions.session_document import Session as Session
from contexa._sessions.session_document import Span
from contexa._store import SHARED, Stream, Transaction
from contexa.errors import BrokenFile, Damaged, NotFound, warn

FOLDER = "sessions"
LONGEST_GAP = 40  # other sessions' records in a row that a span may hold
_RECORDS_A_READ = 64
_FILES = "[!.]*.yaml"  # an editor may keep a hidden lock or copy beside the one that it has open


def is_subagent_branch(name: str) -> bool:
    """Whether a memory branch is one that was made for a client's subagent. Lists leave those to their sessions."""
    return bool(re.fullmatch("agent-[0-9a-f]{7,8}", name))


def document_name(ref: str) -> str:
    return f"{FOLDER}/{ref}.yaml"


def _long_ref_of(id: str) -> str:
    return derived_id("session", id)


def load(tx: Transaction, id_or_ref: str) -> Session | None:
    if found := with_id(tx, id_or_ref):
        return found
    return _stored(tx, id_or_ref) if re.fullmatch("[0-9a-f]{8}|[0-9a-f]{16}", id_or_ref) else None


def require(tx: Transaction, id_or_ref: str) -> Session:
    if found := load(tx, id_or_ref):
        return found
    raise NotFound(f"No session has the id or ref {id_or_ref[:80]!r}. `contexa sessions` lists them.")


def with_id(tx: Transaction, id: str) -> Session | None:
    for ref in ref_of(id), _long_ref_of(id):
        if (found := _stored(tx, ref)) and found.id == id:
            return found
    return None


def forgotten_at(tx: Transaction, id: str) -> datetime | None:
    """When the session with this id was last forgotten, if ever."""
    session = with_id(tx, id)
    return session_document.forgotten_at(session) if session else None


def _stored(tx: Transaction, ref: str) -> Session | None:
    return _parsed(document_name(ref), tx.get(SHARED, document_name(ref)))


def _parsed(name: str, text: str | None) -> Session | None:
    """Parse a session, or warn. One damaged document must not hide the others, or stop capture."""
    try:
        return session_document.parse(text, f".GCC/{name}") if text else None
    except BrokenFile as error:
        warn(f"A session is left out. {error}")
        return None


def save(tx: Transaction, session: Session) -> Session:
    """Write a session, and return it with its ref. To change one, call `tx.lock(SHARED)` before loading it."""
    if not session.ref:
        holder = _stored(tx, ref_of(session.id))
        is_taken = holder is not None and holder.id != session.id
        session = replace(session, ref=_long_ref_of(session.id) if is_taken else ref_of(session.id))
    tx.put(SHARED, document_name(session.ref), session_document.dump(session))
    return session


def stamps(tx: Transaction) -> dict[str, int]:
    """For each session's ref, a number that changes when its document does."""
    found = tx.document_stamps(f"{FOLDER}/{_FILES}", on_branch=False)
    # No ref is outside ASCII, and SQLite refuses a file's name that is not text.
    return {name[len(FOLDER) + 1 : -len(".yaml")]: stamp for (_, name), stamp in found.items() if name.isascii()}


def with_refs(tx: Transaction, refs: Iterable[str]) -> list[Session]:
    """Those of these sessions that exist, and are neither forgotten nor a copy of a document under another name."""
    return [
        session for name, session in _loaded(tx, list(map(document_name, refs))) if name == document_name(session.ref)
    ]


def _loaded(tx: Transaction, names: list[str]) -> list[tuple[str, Session]]:
    try:
        texts = tx.get_many(SHARED, names)
    except Damaged as error:  # one that cannot be read, such as a link, must not hide the others
        if len(names) > 1:
            return [found for name in names for found in _loaded(tx, [name])]
        warn(f"A session is left out. {error}")
        return []
    found = [(name, session) for name in names if (session := _parsed(name, texts.get(name)))]
    return [(name, session) for name, session in found if not session_document.is_forgotten(session)]


def _names(tx: Transaction) -> list[str]:
    return [f"{FOLDER}/{file}" for file in fnmatch.filter(tx.documents(SHARED, FOLDER), _FILES)]


def listing(tx: Transaction) -> list[Session]:
    """Every session, in the order in which they started. To pick a few, the catalogue's list is far quicker."""
    found = (session for _, session in _loaded(tx, _names(tx)))
    return sorted(found, key=lambda session: (reads.moment(session.started), reads.moment(session.ended)))


def are_several(tx: Transaction) -> bool:
    return len(list(islice((name for name in _names(tx) if _loaded(tx, [name])), 2))) > 1


def stream_of(span: Span) -> Stream:
    return reads.commits_of(span.branch) if span.kind == "commits" else reads.steps_of(span.branch)


def positions_of(tx: Transaction, span: Span) -> range:
    """Where a span lies now. Empty if its records are not here, as in a clone that was given no logs."""
    if not reads.is_branch(tx, span.branch):
        return range(0)
    stream = stream_of(span)

    def position(hint: int, id: str) -> int | None:
        if hint >= 0 and any(record.id == id for record in tx.read(stream, hint, hint + 1)):
            return hint
        return next(iter(reads.find_id(tx, stream, id)), None)

    first, last = position(span.first_position, span.first_id), position(span.last_position, span.last_id)
    length = span.last_position - span.first_position
    if first is None:  # someone has deleted that record
        return range(0) if last is None else range(max(0, last - length), last + 1)
    return range(first, min(first + length + 1, tx.head(stream).length) if last is None else last + 1)


def is_own(record: Record, span: Span, session: Session) -> bool:
    """Whether a record in one of a session's spans is the session's own, and not a copy that a merge made."""
    if isinstance(record, Step) and record.merged_at:
        return False
    return record.session == session.id or (span.is_unstamped and not record.session)


def records_in(tx: Transaction, session: Session, span: Span) -> Iterator[Record]:
    if positions := positions_of(tx, span):
        records = tx.read(stream_of(span), positions.start, positions.stop)
        yield from (record for record in records if is_own(record, span, session))


def by_time(streams: Iterable[Iterable[Record]]) -> Iterator[Record]:
    """Merge streams by time.

    Each stream keeps its order. Of two records with one time, that of the earlier stream comes first.
    """
    return merge(*streams, key=lambda record: reads.moment(record.time))


def timeline(tx: Transaction, session: Session) -> Iterator[Record]:
    """All of a session's steps and commits, and its subagents', in the order of their times."""
    steps_first = sorted(session.spans, key=lambda span: span.kind == "commits")
    return by_time(list(records_in(tx, session, span)) for span in steps_first)


def _stamped(record: Record, session: Session) -> Record:
    return record if record.session else replace(record, session=session.id)


def _main_spans_backwards(session: Session, kind: str) -> list[Span]:
    return [span for span in reversed(session.spans) if span.kind == kind and span.branch not in session.subagents]


def _newest_first(tx: Transaction, session: Session, kind: str) -> Iterator[Record]:
    for span in _main_spans_backwards(session, kind):
        positions = positions_of(tx, span)
        for stop in range(positions.stop, positions.start, -_RECORDS_A_READ):
            records = list(tx.read(stream_of(span), max(positions.start, stop - _RECORDS_A_READ), stop))
            yield from (_stamped(record, session) for record in reversed(records) if is_own(record, span, session))


def steps_backwards(tx: Transaction, session: Session) -> Iterator[Step]:
    """A session's steps from its last one back. Its subagents' steps are on the branches in `session.subagents`."""
    return cast(Iterator[Step], _newest_first(tx, session, "steps"))


def last_commits(tx: Transaction, session: Session, count: int | None = None) -> list[Commit]:
    """A session's last commits, or all of them, oldest first. The reply that ends a turn of work is a commit."""
    return cast(list[Commit], list(islice(_newest_first(tx, session, "commits"), count))[::-1])


def _bookmarked_newest_first(tx: Transaction, session: Session, kind: str) -> Iterator[Record]:
    for span in _main_spans_backwards(session, kind):
        if positions := positions_of(tx, span):
            stream = stream_of(span)
            for position in _bookmarks_backwards(tx, stream, positions):
                if is_own(record := reads.record_at(tx, stream, position), span, session):
                    yield _stamped(record, session)


def _bookmarks_backwards(tx: Transaction, stream: Stream, positions: range) -> Iterator[int]:
    indexes = range(tx.head(stream).bookmarks)
    for index in reversed(range(bisect_left(indexes, positions.stop, key=lambda at: tx.bookmark(stream, at)))):
        if (position := tx.bookmark(stream, index)) < positions.start:
            return
        yield position


def requests(tx: Transaction, session: Session, count: int | None = None) -> list[Step]:
    """A session's last requests, or all of them, whole and oldest first."""
    found = cast(list[Step], list(islice(_bookmarked_newest_first(tx, session, "steps"), count)))
    found.reverse()  # so that two with one time keep their order
    return sorted(found, key=lambda request: reads.moment(request.time))


def last_summary(tx: Transaction, session: Session) -> Commit | None:
    """A session's latest commit that has a summary, such as the one that its client wrote on compacting."""
    return cast(Commit | None, next(_bookmarked_newest_first(tx, session, "commits"), None))
