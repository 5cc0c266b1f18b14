"""A caller's filters, checked."""

from datetime import UTC, datetime

from contexa._history import validation
from contexa._search import sources
from contexa._search.index import Filter
from contexa._sessions import stored_sessions
from contexa._store import Transaction
from contexa._text import typed_times
from contexa.errors import BadInput

Moment = datetime | str | None


def checked_filter(
    tx: Transaction,
    branch: str | None,
    kind: str | None,
    since: Moment,
    until: Moment,
    session: str | None,
    ids: set[str] | None,
) -> Filter:
    """The filter that a search's options make. `ids` are those of the only sessions to search in."""
    if branch:
        validation.branch(tx, branch)
    if kind and kind not in sources.KINDS:
        raise BadInput(f"There is no kind {kind!r}. {validation.suggestion(kind, list(sources.KINDS))}")
    if session:
        chosen = {stored_sessions.require(tx, session).id}
        ids = chosen if ids is None else ids & chosen
    keys = None if ids is None else list(map(sources.session_key, ids))
    start = typed_times.period(str(since), UTC)[0].timestamp() if str(since or "").strip() else None
    end = typed_times.period(str(until), UTC)[1].timestamp() if str(until or "").strip() else None
    return Filter(branch or None, kind or None, start, end, keys)
