"""Brings the catalogue's lessons up to date. It reads only the steps that are new."""

import json
import time

from contexa._catalogue import digests
from contexa._catalogue.table_writer import WritableCatalogue
from contexa._home.cache import ERROR_LESSONS, Cache
from contexa._learning import decisions
from contexa._learning.lessons import bookmarks, conclusions
from contexa._learning.lessons.lesson import Learned
from contexa._notes.arrivals import Arrivals
from contexa._sessions import stored_sessions
from contexa._text.safe_text import flat


def update(target: WritableCatalogue, arrivals: Arrivals, until: float | None) -> list[Learned]:
    """Bring the lessons up to date, and return them. After `until`, older sessions are left for the next call.

    The latest are read first, so whatever ended a lesson is known before the lesson is.
    """
    has_news, steps_read = target.drop_findings(conclusions.SESSIONS_CONSIDERED) or target.is_new(), 0
    for ref, stamp, text in target.stale_findings(conclusions.SESSIONS_CONSIDERED):
        with arrivals.store.transaction() as tx:
            session = stored_sessions.load(tx, ref)
        session = session and arrivals.session(session)
        state, is_whole = bookmarks.load(text), False
        while session and not is_whole and not _is_late(until, steps_read):
            with arrivals.store.transaction() as tx:
                state, count = bookmarks.read_on(tx, session, state)
            is_whole, steps_read = count < bookmarks.STEPS_A_READ, steps_read + max(count, 10)
        target.set_findings(ref, stamp if is_whole else None, bookmarks.dump(state))
        has_news = has_news or state.found != bookmarks.load(text).found
        if _is_late(until, steps_read):
            break
    with arrivals.store.transaction() as tx:
        dismissed = decisions.refs(tx)
    if has_news:
        found = conclusions.of({ref: bookmarks.load(text).found for ref, text in target.findings()})
    else:
        found = target.lessons()
    kept = [_counted(each) for each in found if each.ref not in dismissed]
    target.set_lessons(kept)
    return kept


def save_for_errors(files: Cache, lessons: list[Learned]) -> None:
    """Write the lessons that an error can bring up where the hook after a call finds them."""
    fields = "ref", "text", "tokens", "subject", "cue"
    rows = [{name: getattr(each, name) for name in fields} for each in lessons if each.cue]
    files.write(ERROR_LESSONS, json.dumps(rows))


def _is_late(until: float | None, steps_read: int) -> bool:
    """Whether to stop reading. A small project is read whole, however little time there is."""
    return until is not None and steps_read >= bookmarks.STEPS_A_READ and time.monotonic() > until


def _counted(lesson: Learned) -> Learned:
    if lesson.tokens:
        return lesson
    text = flat(lesson.text)
    return lesson._replace(text=text, tokens=digests.size(text), evidence=list(map(flat, lesson.evidence)))
