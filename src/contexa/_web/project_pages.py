"""Pages about all of the user's projects: the list, and one search."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from contexa import _opener
from contexa._catalogue.session_list import loaded
from contexa._operations import notes
from contexa._operations.everywhere import Everywhere
from contexa._search.sources import KINDS
from contexa._sessions.session_document import Session
from contexa._web.page_visit import Page, Pager, UrlQuery, period
from contexa._web.served_projects import ProjectChoice, Projects
from contexa._web.session_pages import activity
from contexa.errors import ContexaError

_SESSIONS_OF_EACH, _HITS = 2, 30


class Card(NamedTuple):
    choice: ProjectChoice
    latest: Sequence[Session] = ()
    session_count: int = 0
    rule_count: int = 0  # its own
    activity: Sequence[tuple[date, int]] = ()
    problem: str = ""


def project_list(query: UrlQuery, projects: Projects) -> Page:
    cards = [_card(choice) for choice in projects.choices()]
    cards.sort(key=lambda card: card.latest[0].ended if card.latest else "", reverse=True)
    return "projects", {"cards": cards, "rules": notes.user_wide_rules()}


def _card(choice: ProjectChoice) -> Card:
    try:
        memory = choice.project.current()
        listing = choice.project.listing()
        rules = [note for note in notes.current(memory) if note.kind == "rule" and not note.is_everywhere]
        with memory.transaction() as tx:
            latest = loaded(tx, listing.entries[:_SESSIONS_OF_EACH])
    except (ContexaError, OSError) as error:  # one that cannot be read must not hide the others
        return Card(choice, problem=str(error))
    return Card(choice, latest, len(listing.entries), len(rules), activity(listing))


def search(query: UrlQuery, projects: Projects) -> Page:
    text, skip, choices = query.text("q"), query.number("offset", 0), projects.choices()
    since, until = period(query.day("since"), query.day("until"))
    for choice in (each for each in choices if text.strip() and not each.is_off):
        with contextlib.suppress(ContexaError, OSError):  # the search names it
            if unfinished := choice.project.indexing.unfinished(choice.project.current()):
                return "search_everywhere", {"kinds": KINDS, "unfinished": unfinished, "indexed": choice.label}
    here = replace(projects.home.memory) if projects.home else None
    everywhere = Everywhere(_opener.caught_up, here, for_agent=not projects.shows_others)
    results = everywhere.search(text, limit=_HITS, skip=skip, kind=query.text("kind"), since=since, until=until)
    by_folder = {each.project.memory.gcc_dir: each for each in choices}
    return "search_everywhere", {
        "kinds": KINDS,
        "unfinished": None,
        "hits": [(where, hit) for each, hit in results.found if (where := by_folder.get(each.memory.gcc_dir))],
        "pager": Pager(min(skip, results.total), min(skip + _HITS, results.total), results.total, _HITS),
        "left_out": results.left_out,
    }
