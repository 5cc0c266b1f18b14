"""Pages about sessions: the first page, the list and one session."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from operator import attrgetter
from typing import NamedTuple

from contexa._briefing import told
from contexa._catalogue.session_list import ListEntry, SessionList, at_work, by_start, loaded, on_git_branches
from contexa._format import roadmap_text
from contexa._format.records import Record, Step
from contexa._history import coverage, reads, roadmap
from contexa._operations import notes
from contexa._sessions import exchanges, session_document, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Transaction
from contexa._views import graph
from contexa._views.sessions import local_time
from contexa._web.page_visit import Page, PageVisit, period

_ON_THE_FIRST_PAGE, _SESSIONS_A_PAGE = 12, 25
_RECORDS_A_PAGE, _NOTES_SHOWN, _DAYS_CHARTED = 300, 4, 56
_LONGEST_PLAN = 4000


class Turn(NamedTuple):
    request: Step
    follows: Step | None
    reply: Record | None


class SessionRow(NamedTuple):
    session: Session
    day: date  # under which it is listed
    turns: list[Turn]  # of that day, for a list of one day


def overview(visit: PageVisit) -> Page:
    branch, listing = visit.memory.branch, visit.project.listing()
    kept, broken = notes.current(visit.memory), notes.unreadable(visit.memory)
    with visit.memory.transaction() as tx:
        latest = loaded(tx, listing.entries[:_ON_THE_FIRST_PAGE])
        plan, updates = roadmap_text.split(roadmap.without_title(roadmap.read(tx)))
        step_refs = coverage.StepRefs(tx)
        return "overview", {
            "running": _rows(session for session in latest if session.is_running),
            "recent": _rows(session for session in latest if not session.is_running),
            "session_count": len(listing.entries),
            "warning": visit.memory.capture_warning(),
            "activity": activity(listing),
            # The commits of several sessions are only their replies, which the list tells better.
            "graph": graph.graph(tx, branch, most_branches=12, most_commits=15) if len(latest) < 2 else None,
            "plan": plan.strip("\n")[:_LONGEST_PLAN],
            "has_more_roadmap": bool(updates) or len(plan) > _LONGEST_PLAN,
            "notes": kept[::-1],
            "broken": broken,
            "notes_shown": _NOTES_SHOWN,
            "branch": branch,
            "asked": (asked := reads.latest_request(tx, branch)) and step_refs.checked(asked),
            "steps": [step_refs.checked(step) for step in reads.last_steps(tx, branch, 3)],
            "step_count": tx.head(reads.steps_of(branch)).length,
        }


def _rows(found: Iterable[Session]) -> list[SessionRow]:
    return [SessionRow(session, local_time(session.ended).date(), []) for session in found]


def activity(listing: SessionList) -> list[tuple[date, int]]:
    """How many sessions started on each of the days up to the last that had any work."""
    if len(listing.started_by_day) < 2:
        return []
    last = listing.entries[0].last_day
    days = (last - timedelta(back) for back in reversed(range(_DAYS_CHARTED)))
    return [(day, listing.started_by_day[day]) for day in days]


def session_list(visit: PageVisit) -> Page:
    listing, day, git_branch = visit.project.listing(), visit.day("day"), visit.text("git_branch").strip()
    entries = listing.entries
    if git_branch:
        entries = on_git_branches(entries, listing.git_branches_named(git_branch))
    if client := visit.text("client"):
        entries = [entry for entry in entries if entry.client == client]
    earlier = later = None
    with visit.memory.transaction() as tx:
        if day:
            found = by_start(at_work(tx, entries, *period(day, day)))
            pager = visit.pager(len(found), _SESSIONS_A_PAGE)
            rows = [SessionRow(session, day, _turns_on(tx, session, day)) for session in loaded(tx, found[pager.shown])]
            earlier, later = _days_around(entries, day)
        else:
            pager = visit.pager(len(entries), _SESSIONS_A_PAGE)
            rows = _rows(loaded(tx, entries[pager.shown]))
    values = {"rows": rows, "pager": pager, "day": day, "earlier": earlier, "later": later}
    return "sessions", values | {"git_branches": listing.git_branches}


def _days_around(entries: list[ListEntry], day: date) -> tuple[date | None, date | None]:
    """The nearest days before and after this one on which a session may have been at work."""
    start, end = (datetime.combine(day, limit).timestamp() for limit in (time.min, time.max))
    earlier = next((entry for entry in entries if entry.started < start), None)
    later = min((entry for entry in entries if entry.ended > end), key=attrgetter("started"), default=None)
    return (
        min(earlier.last_day, day - timedelta(1)) if earlier else None,
        max(later.first_day, day + timedelta(1)) if later else None,
    )


def _turns_on(tx: Transaction, session: Session, day: date) -> list[Turn]:
    if _is_of_one_day(session):  # then its calls need not be read
        records = stored_sessions.by_time(
            [stored_sessions.requests(tx, session), stored_sessions.last_commits(tx, session)]
        )
    else:
        records = stored_sessions.timeline(tx, session)
    since, until = datetime.combine(day, time.min).astimezone(), datetime.combine(day, time.max).astimezone()
    found = exchanges.within(exchanges.grouped(session, records), since, until)
    return [
        Turn(each.request, each.follows, each.replies[-1] if each.replies else None) for each in found if each.request
    ]


def _is_of_one_day(session: Session) -> bool:
    return local_time(session.started).date() == local_time(session.ended).date()


def one_session(visit: PageVisit, tx: Transaction, session: Session) -> Page:
    if session_document.is_forgotten(session):
        return "gone", {"title": f"Session {session.ref}"}
    values = {"session": session, "follows": stored_sessions.with_id(tx, session.follows) if session.follows else None}
    if visit.text("view") == "told":
        entries = [each for each in told.of_session(visit.memory.gcc_dir, session.id) if each.kind != told.OPENED]
        pager = visit.pager(len(entries))
        tokens = sum(entry.tokens for entry in entries)
        return "told", values | {"entries": entries[pager.shown], "pager": pager, "tokens": tokens}

    records = list(stored_sessions.timeline(tx, session))
    position = next((at for at, record in enumerate(records) if record.id == visit.text("at")), None)
    if position is None and (session.is_running or visit.text("from")):
        pager = visit.end_pager(len(records), _RECORDS_A_PAGE)
    else:
        pager = visit.pager(len(records), _RECORDS_A_PAGE, start=(position or 0) // _RECORDS_A_PAGE * _RECORDS_A_PAGE)
    purposes = {name: reads.metadata(tx, name).purpose for name in session.subagents if reads.is_branch(tx, name)}
    # The template asks for the parts, once the store is free again.
    return "session", values | {"records": records[pager.shown], "purposes": purposes, "pager": pager}
