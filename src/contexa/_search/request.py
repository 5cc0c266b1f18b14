"""A caller's filters, checked."""

from datetime import UTC, date, datetime, time

from contexa._history import validation
from contexa._search import sources
from contexa._search.index import Filter
from contexa._sessions import stored_sessions
from contexa._store import Transaction
from contexa.errors import BadInput

Moment = datetime | str | None


def checked_filter(
    tx: Transaction,
    branch: str | None,
    kind: str | None,
    since: Moment,
    until: Moment,
    session: str | None,
    git_branch: str | None,
) -> Filter:
    if branch:
        validation.branch(tx, branch)
    if kind and kind not in sources.KINDS:
        raise BadInput(f"There is no kind {kind!r}. {validation.suggestion(kind, list(sources.KINDS))}")
    ids = {each.id for each in stored_sessions.listing(tx, git_branch=git_branch)} if git_branch else None
    if session:
        chosen = {stored_sessions.require(tx, session).id}
        ids = chosen if ids is None else ids & chosen
    keys = None if ids is None else list(map(sources.session_key, ids))
    return Filter(branch or None, kind or None, _seconds(since, time.min), _seconds(until, time.max), keys)


def _seconds(value: Moment, time_of_day: time) -> float | None:
    text = str(value or "").strip()
    if not text:
        return None
    try:
        moment = (
            datetime.combine(date.fromisoformat(text), time_of_day) if len(text) <= 10 else datetime.fromisoformat(text)
        )
    except ValueError:
        raise BadInput(f"{text[:40]!r} is not a time. Write it as 2026-12-25 or 2026-12-25T14:30+01:00.") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
