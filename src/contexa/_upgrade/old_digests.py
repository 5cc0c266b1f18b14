"""Digests again the sessions in which a release before 3.0 took someone else's text for the user's request."""

import time

from contexa._history import reads, speakers
from contexa._sessions import session_digest, session_updates, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import SHARED, Store, Transaction
from contexa._text import host_text

_REQUESTS_READ = 5


def first_outdated(tx: Transaction, branch: str) -> Session | None:
    """The branch's first session, if it has an old digest. It is the last to get a new one, so it marks the rest."""
    log = reads.steps_of(branch)
    for index in range(min(tx.head(log).bookmarks, _REQUESTS_READ)):
        request = reads.step_at(tx, branch, tx.bookmark(log, index))
        session = stored_sessions.with_id(tx, request.session or request.agent) if request.session or request.agent else None
        if session and session.request_count and not session.received:
            return None if session_digest.knows_speakers(session) else session
    return None


def renew(store: Store, first: Session, until: float | None) -> None:
    """At `until`, on the monotonic clock, it leaves the rest for the next call. The records stay as they are."""
    with store.transaction() as tx:
        old = [each for each in stored_sessions.most_recent(tx) if not session_digest.knows_speakers(each)]
    for id in [*(each.id for each in old if each.id != first.id and not each.received), first.id]:
        if until is not None and time.monotonic() >= until:
            return
        with store.transaction() as tx:
            tx.lock(SHARED)
            session = stored_sessions.with_id(tx, id)
            if session and (id == first.id or _has_others_text(tx, session)):
                stored_sessions.save(tx, session_updates.rebuilt(tx, session))


def _has_others_text(tx: Transaction, session: Session) -> bool:
    return any(
        speakers.speaker_of(request) != "user" or host_text.request_in(request.observation) != request.observation.strip()
        for request in stored_sessions.requests(tx, session)
    )
