"""Pages that ask memory something: search, recall, a briefing, the notes and the figures."""

import contextlib
import threading
import time
from dataclasses import replace

from contexa._notes import note_files
from contexa._operations import branch_moves, briefings, notes, recalls, searches
from contexa._operations.memory import Memory
from contexa._operations.stats import Stats, stats
from contexa._search.sources import KINDS
from contexa._sessions import stored_sessions
from contexa._web.session_pages import offered_git_branches
from contexa._web.visit import Page, Pager, Visit, period
from contexa.errors import ContexaError

_HITS, _FILES_OFFERED, _BRANCHES_OFFERED = 30, 5, 500
_LARGEST_BUDGET = 16_000


def search(visit: Visit) -> Page:
    query, skip, listing = visit.text("q"), visit.number("offset", 0), visit.catalogue.listing()
    since, until = period(visit.day("since"), visit.day("until"))
    hits = searches.search(
        visit.memory,
        query,
        limit=_HITS,
        skip=skip,
        kind=visit.text("kind"),
        branch=visit.text("branch"),
        git_branch=visit.text("git_branch").strip(),
        since=since,
        until=until,
    )
    return "search", {
        "hits": hits,
        "pager": Pager(min(skip, hits.total), min(skip + _HITS, hits.total), hits.total, _HITS),
        "kinds": KINDS,
        "branches": _offered_branches(visit.memory, visit.text("branch")),
        "git_branches": offered_git_branches(listing),
        "files": listing.files_named(query)[:_FILES_OFFERED] if query.strip() and not skip else [],
    }


def _offered_branches(memory: Memory, chosen: str) -> list[str]:
    names = [name for name in branch_moves.names(memory) if not stored_sessions.is_subagent_branch(name)][
        :_BRANCHES_OFFERED
    ]
    return sorted({*names, chosen} - {""})


def next_briefing(visit: Visit) -> Page:
    memory, session = visit.memory, visit.text("session")
    branch, budget = visit.text("branch") or memory.branch, min(visit.number("budget", 2000), _LARGEST_BUDGET)
    text = briefings.brief(memory, budget, None if session else branch, session=session)
    values = {"branch": branch, "branches": _offered_branches(memory, branch), "session": session, "text": text}
    return "briefing", values | {"budget": budget, "used": memory.token_counter()(text), "largest": _LARGEST_BUDGET}


def recall(visit: Visit) -> Page:
    request = visit.text("request")
    return "recall", {"telling": recalls.recall(visit.memory, request) if request.strip() else None}


def note_list(visit: Visit) -> Page:
    values = {
        "notes": notes.current(visit.memory)[::-1],
        "kinds": note_files.KINDS,
        "broken": notes.unreadable(visit.memory),
    }
    return "notes", values | {"unbriefed": {rule.ref for rule in notes.unbriefed_rules(visit.memory)}}


class Figures:
    """Counting reads every session. So a page shows the last count, and has the next one made behind it."""

    _SECONDS_KEPT = 5

    def __init__(self) -> None:
        self._last: tuple[Stats, float] | None = None
        self._counting = threading.Lock()

    def page(self, visit: Visit) -> Page:
        counted, counted_at = self._last or self._count(visit.memory)
        if time.time() - counted_at > self._SECONDS_KEPT and self._counting.acquire(blocking=False):
            counter = threading.Timer(0.1, self._count_again, [replace(visit.memory)])
            counter.daemon = True
            counter.start()
        return "stats", {"stats": counted, "counted_at": counted_at}

    def _count(self, memory: Memory) -> tuple[Stats, float]:
        self._last = stats(memory), time.time()
        return self._last

    def _count_again(self, memory: Memory) -> None:
        try:
            with contextlib.suppress(ContexaError, OSError):  # the next page says what is wrong
                self._count(memory)
        finally:
            self._counting.release()
