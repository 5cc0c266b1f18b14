"""Digests again the sessions in which a release before 3.0 took someone else's text for the user's request."""

import time

from contexa._history import reads, speakers
from contexa._sessions import session_digest, session_updates, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import MAIN, SHARED, Store, Transaction
from contexa._text import host_text

_REQUESTS_READ = 5


def _first_outdated(tx: Transaction) -> Session | None:
    """The first session, if it has an old digest. It is the last to get a new one, so it marks the rest."""
    log = reads.steps_of(MAIN)
    for index in range(min(tx.head(log).bookmarks, _REQUESTS_READ)):
        request = reads.step_at(tx, MAIN, tx.bookmark(log, index))
        id = request.session or request.agent
        session = stored_sessions.with_id(tx, id) if id else None
        if session and session.request_count and not session.received:
            return None if session_digest.knows_speakers(session) else session
    return None


def renew(store: Store, until: float | None) -> bool:
    """Digest the outdated sessions again.

    Returns False if it left some for the next call, as it does at `until`, on the monotonic clock.
    """
    with store.transaction() as tx:
        if not (first := _first_outdated(tx)):
            return True
        old = [each for each in reversed(stored_sessions.listing(tx)) if not session_digest.knows_speakers(each)]
    for id in [*(each.id for each in old if each.id != first.id and not each.received), first.id]:
        if until is not None and time.monotonic() >= until:
            return False
        with store.transaction() as tx:
            tx.lock(SHARED)
            session = stored_sessions.with_id(tx, id)
            if session and (id == first.id or _has_others_text(tx, session)):
                stored_sessions.save(tx, session_updates.rebuilt(tx, session))
    return True


def _has_others_text(tx: Transaction, session: Session) -> bool:
    return any(
        speakers.speaker_of(request) != "user"
        or host_text.request_in(request.observation) != request.observation.strip()
        for request in stored_sessions.requests(tx, session)
    )
