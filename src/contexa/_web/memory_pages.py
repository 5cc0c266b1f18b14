"""Pages that ask memory something: search, recall, a briefing, the notes and the figures."""

from functools import partial

from contexa._briefing import told
from contexa._catalogue.session_list import loaded
from contexa._notes import note_files, notebook
from contexa._notes.note import Note
from contexa._operations import branch_moves, briefings, notes, recalls, searches
from contexa._operations.memory import Memory
from contexa._operations.stats import stats
from contexa._search.index_updates import FarBehind
from contexa._search.sources import KINDS
from contexa._sessions import stored_sessions
from contexa._text.safe_text import with_tags_escaped
from contexa._web.learning_pages import plot
from contexa._web.page_visit import Page, Pager, PageVisit, period

_HITS, _FILES_OFFERED, _BRANCHES_OFFERED = 30, 5, 500
_INDEXED_AT_ONCE = 200  # texts; for more, the page says how far it has come
_LARGEST_BUDGET, _SESSIONS_TOLD = 16_000, 10


def search(visit: PageVisit) -> Page:
    query, skip, listing = visit.text("q"), visit.number("offset", 0), visit.project.listing()
    since, until = period(visit.day("since"), visit.day("until"))
    git_branch = visit.text("git_branch").strip()
    values = {
        "kinds": KINDS,
        "branches": _offered_branches(visit.memory, visit.text("branch")),
        "git_branches": listing.git_branches,
        "files": listing.files_named(query)[:_FILES_OFFERED] if query.strip() and not skip else [],
        "unfinished": None,
    }
    find = partial(
        searches.search,
        visit.memory,
        query,
        limit=_HITS,
        skip=skip,
        kind=visit.text("kind"),
        branch=visit.text("branch"),
        git_branch=git_branch and (listing.git_branches_named(git_branch) or git_branch),
        since=since,
        until=until,
    )
    try:
        hits = find(most_to_index=_INDEXED_AT_ONCE)
    except FarBehind:
        if unfinished := visit.project.indexing.unfinished(visit.memory):
            return "search", values | {"unfinished": unfinished}
        hits = find()
    pager = Pager(min(skip, hits.total), min(skip + _HITS, hits.total), hits.total, _HITS)
    return "search", values | {"hits": hits, "pager": pager}


def _offered_branches(memory: Memory, chosen: str) -> list[str]:
    names = [name for name in branch_moves.names(memory) if not stored_sessions.is_subagent_branch(name)][
        :_BRANCHES_OFFERED
    ]
    return sorted({*names, chosen} - {""})


def next_briefing(visit: PageVisit) -> Page:
    """What a new session's hook would send, unless the address asks for a session, a branch or a budget."""
    memory, session = visit.memory, visit.text("session")
    if not (session or visit.text("branch") or visit.text("budget")):
        if unfinished := visit.project.learning.unfinished(memory):
            return "wait", {"title": "Briefing", "unfinished": unfinished}
        telling = briefings.for_new_session(memory)
        text, broken = with_tags_escaped(telling.text), notes.unreadable(memory)
        return "new_session", {"text": text, "telling": telling, "broken": broken}
    branch, budget = visit.text("branch") or memory.branch, min(visit.number("budget", 2000), _LARGEST_BUDGET)
    text = briefings.brief(memory, budget, None if session else branch, session=session)
    values = {"branch": branch, "branches": _offered_branches(memory, branch), "session": session, "text": text}
    return "briefing", values | {"budget": budget, "used": memory.token_counter()(text), "largest": _LARGEST_BUDGET}


def recall(visit: PageVisit) -> Page:
    request = visit.text("request")
    return "recall", {"telling": recalls.recall(visit.memory, request) if request.strip() else None}


def note_list(visit: PageVisit) -> Page:
    values = {
        "notes": _latest_first(visit.memory),
        "kinds": note_files.KINDS,
        "broken": notes.unreadable(visit.memory),
    }
    return "notes", values | {"unbriefed": {rule.ref for rule in notes.unbriefed_rules(visit.memory)}}


def _latest_first(memory: Memory) -> list[Note]:
    """The notes by the time of each one's first version, so that an edit leaves it in its place."""
    with memory.transaction() as tx:
        earlier = {note.replaced_by: note for note in notebook.read_all(tx).replaced}

    def first_time(note: Note) -> str:
        while note.ref in earlier:
            note = earlier.pop(note.ref)
        return note.time

    return sorted(notes.current(memory), key=first_time)[::-1]


def figures(visit: PageVisit) -> Page:
    listing = visit.project.listing()
    latest = listing.entries[:_SESSIONS_TOLD]
    with visit.memory.transaction() as tx:
        logs = [(session, told.of_session(visit.memory.gcc_dir, session.id)) for session in loaded(tx, latest)]
    sessions = [(session, sum(each.tokens for each in log)) for session, log in logs if log]
    counted = stats(visit.memory, listing=listing, measured=visit.project.sizes(listing))
    return "stats", plot(visit) | {"stats": counted, "told": sessions}
