"""Pages about all of the user's projects: the list, and one search."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from contexa._operations import notes
from contexa._sessions.session_document import Session
from contexa._web.catalogue import loaded
from contexa._web.project import Choice, Projects
from contexa._web.session_pages import activity
from contexa._web.visit import Page, Query
from contexa.errors import ContexaError

_SESSIONS_OF_EACH = 2


class Card(NamedTuple):
    choice: Choice
    latest: Sequence[Session] = ()
    session_count: int = 0
    rule_count: int = 0  # its own
    activity: Sequence[tuple[date, int]] = ()
    problem: str = ""


def project_list(query: Query, projects: Projects) -> Page:
    cards = [_card(choice) for choice in projects.choices()]
    cards.sort(key=lambda card: card.latest[0].ended if card.latest else "", reverse=True)
    return "projects", {"cards": cards, "rules": notes.user_wide_rules()}


def _card(choice: Choice) -> Card:
    try:
        memory = choice.project.current()
        listing = choice.project.catalogue.listing()
        rules = [note for note in notes.current(memory) if note.kind == "rule" and not note.is_everywhere]
        with memory.transaction() as tx:
            latest = loaded(tx, listing.entries[:_SESSIONS_OF_EACH])
    except (ContexaError, OSError) as error:  # one that cannot be read must not hide the others
        return Card(choice, problem=str(error))
    return Card(choice, latest, len(listing.entries), len(rules), activity(listing))
