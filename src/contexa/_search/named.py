"""Finds the record or the note whose ref a query is."""

import re

from contexa._format.records import Commit
from contexa._history import reads
from contexa._refs import documents, refs
from contexa._search import sources
from contexa._search.index import IndexEntry, IndexSource
from contexa._sessions import stored_sessions
from contexa._store import MAIN, Transaction
from contexa.errors import BadInput, NotFound

_REF = re.compile(r"[0-9a-f]{6,16}|\S{1,200}:\d+")


def entries(tx: Transaction, query: str) -> list[IndexEntry]:
    """What a query names, as if the index had found it. A session's ref names its first record."""
    ref = query.strip().strip('"`')
    if not _REF.fullmatch(ref):
        return []
    try:
        found = refs.look_up(tx, ref, MAIN)
    except (BadInput, NotFound):
        return []
    places = found.candidates if isinstance(found, refs.Several) else [found] if isinstance(found, refs.One) else []
    if isinstance(found, documents.Document):
        if documents.kind_of(found).name == "note" and documents.text_of(tx, found):
            return [IndexEntry(-1, IndexSource(found.branch, "note", found.name), 0, "", "note", "", False, -1)]
        if session := stored_sessions.load(tx, ref):
            spans = ((span, stored_sessions.positions_of(tx, span)) for span in session.spans)
            places = [refs.One(stored_sessions.stream_of(span), at[0]) for span, at in spans if at][:1]
    return [_entry(tx, place, -number) for number, place in enumerate(places, 1)]


def _entry(tx: Transaction, place: refs.One, number: int) -> IndexEntry:
    record = reads.record_at(tx, *place)
    kind = "commit" if isinstance(record, Commit) else "request" if record.is_request else "step"
    session = sources.session_key(record.session)
    return IndexEntry(number, IndexSource(*place.stream), place.position, record.id, kind, session, False, number)
