"""Finds rules for every project. They are few and lie outside any store, so no index holds them."""

from datetime import datetime

from contexa._notes.note import Note
from contexa._search import search_terms, snippet
from contexa._search.hits import Hit
from contexa._search.queries import SearchRequest
from contexa._store import SHARED
from contexa._text.words import stem


def among(rules: list[Note], request: SearchRequest) -> list[Hit]:
    """Those that the query names by their ref or by most of its words, best first."""
    query, only = request.query, request.only
    if not query.words or only.branch or only.sessions is not None or only.kind not in (None, "note"):
        return []
    found, terms, wanted = [], search_terms.Terms(), list(map(stem, query.words))
    for rule in rules:
        has = terms.of(rule.text)
        share = 1 if query.text.strip() == rule.ref else sum(word in has for word in wanted) / len(wanted)
        if share > 0.5 and _is_in_period(rule, only.since, only.until):
            text, offset, field, span = snippet.cut({"": str(rule)}, snippet.needles(query))
            found.append(Hit(rule.ref, "note", SHARED, text, share, offset, "", str(rule), rule.time, "", field, span))
    return sorted(found, key=lambda hit: -hit.score)


def _is_in_period(rule: Note, since: float | None, until: float | None) -> bool:
    if since is None and until is None:
        return True
    try:
        time = datetime.fromisoformat(rule.time).timestamp()
    except ValueError:  # a file written by hand may have no time
        return False
    return (since is None or time >= since) and (until is None or time < until)
