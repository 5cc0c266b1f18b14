"""Finds a session's records where an import of its fork has stored them a second time, under other ids."""

from collections.abc import Iterator

from contexa._format.record_text import moment
from contexa._format.records import Commit, Record, Step
from contexa._sessions import stored_sessions
from contexa._sessions.fingerprints import HOOKS_DELAY
from contexa._sessions.stored_sessions import Session
from contexa._store import Transaction


def ids_of_copies(tx: Transaction, session: Session) -> set[str]:
    """The records with which other sessions begin, and which repeat this one's words at this one's times."""
    originals: dict[str, list[Record]] = {}
    for record in stored_sessions.timeline(tx, session):
        originals.setdefault(_words(record), []).append(record)
    began, ended = moment(session.started), moment(session.ended)
    return {
        copy.id
        for other in stored_sessions.listing(tx)
        if other.id != session.id and max(began - moment(other.started), moment(other.started) - ended) <= HOOKS_DELAY
        for copy in _copied_beginning(stored_sessions.timeline(tx, other), originals)
    }


def _copied_beginning(records: Iterator[Record], originals: dict[str, list[Record]]) -> Iterator[Record]:
    shares_the_turn = False  # then the words are enough, since a hook dates a call by its end and an import does not
    for record in records:
        if record.is_live:  # a hook sees only what is new
            return
        alike = originals.get(_words(record), [])
        is_simultaneous = any(_is_simultaneous(record, original) for original in alike)
        if isinstance(record, Step) and record.kind == "request":
            if not is_simultaneous:
                return
            shares_the_turn = True
        if is_simultaneous or (alike and shares_the_turn):
            yield record


def _words(record: Record) -> str:
    if isinstance(record, Commit):
        return record.previous_summary if record.has_summary else record.contribution.strip()
    return (record.action or record.observation or record.thought).strip()


def _is_simultaneous(copy: Record, original: Record) -> bool:
    apart = abs(moment(copy.time) - moment(original.time))
    return apart <= HOOKS_DELAY if original.is_live else not apart
