"""From a query to the texts that match it, by what the index alone knows."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import compress
from typing import NamedTuple

from contexa._search import postings
from contexa._search.index import Filter, Index, IndexEntry
from contexa._search.search_terms import Phrase, Query

CANDIDATES = 500  # so many of the best are ranked with care, whatever page is asked for
# What explains a step is often in the step beside it, so a match gains a little from its better neighbour.
_FROM_A_NEIGHBOUR = 0.15
# In a conversation, a short remark leans far more on those around it. By distance:
_FROM_REMARKS = {-1: 0.5, 1: 0.35, -2: 0.25, 2: 0.15}
_SHORTEST_PREFIX = 2
_READ_FOR_A_PHRASE, _READ_FOR_A_QUOTED_PHRASE = 2000, 20_000  # of the texts that have all its words

# From the best texts by words, and all that the filter allows (None without one), to scores by meaning.
ByMeaning = Callable[[list[int], Collection[int] | None], dict[int, float]]


class SearchRequest(NamedTuple):
    query: Query
    only: Filter
    limit: int
    skip: int = 0
    by_session: bool = False


class Match(NamedTuple):
    entry: IndexEntry
    score: float
    by_meaning: float = 0  # to be added, once the best score by words is 1


class Matches(NamedTuple):
    candidates: list[Match]
    rest: list[Match]  # best first, and as many as the page may need
    total: int
    in_sessions: Counter[str]  # how many each has, if they are grouped
    with_every_word: list[Match]  # of some phrase, best first; only reading them tells which hold the phrase


class Strength(NamedTuple):
    complete: float  # for how many phrases a text has all the words, which means the same in any project
    score: float
    number: int  # the text's


class Survey(NamedTuple):
    total: int
    strengths: list[Strength]  # of the best matches, and of all that are worth reading for a phrase


def most_read(query: Query) -> int:
    """How many texts are read at most, to see if they hold a phrase."""
    return _READ_FOR_A_QUOTED_PHRASE if any(each.is_quoted for each in query.phrases) else _READ_FOR_A_PHRASE


def survey(index: Index, request: SearchRequest) -> Survey:
    """Count the matches and weigh the best, without looking any of them up."""
    scores, rows = _scores(index, request.query)
    complete = Counter(number for each in request.query.phrases for number in postings.holding_all(rows, each.terms))
    numbers = set(compress(range(len(scores)), scores)).difference(index.dead())

    def strength(number: int) -> tuple[float, float, int]:
        return complete.get(number, 0), scores[number], number

    if request.by_session or request.only != Filter():
        sessions = index.sessions(request.only)
        numbers.intersection_update(sessions)
        if request.by_session:
            numbers = set({sessions[number] or number: number for number in sorted(numbers, key=strength)}.values())
    wanted = max(request.limit, min(len(numbers.intersection(complete)), most_read(request.query)))
    return Survey(len(numbers), list(map(Strength._make, heapq.nlargest(wanted, map(strength, numbers)))))


def find(index: Index, request: SearchRequest, by_meaning: ByMeaning | None = None) -> Matches:
    """Score the texts that the request's filter allows, and pick the best as candidates for ranking."""
    scores, rows = _scores(index, request.query)
    dead = set(index.dead())
    sessions = index.sessions(request.only) if request.by_session or request.only != Filter() else None

    def allowed(numbers: Iterable[int]) -> list[int]:
        if sessions is not None:
            return [number for number in numbers if number in sessions]
        return [number for number in numbers if number not in dead] if dead else list(numbers)

    ranked = allowed(compress(range(len(scores)), scores))[::-1]  # of equals, the newest comes first
    total = len(ranked)
    needed = total if request.by_session else 2 * CANDIDATES + request.skip + request.limit
    ranked = heapq.nlargest(needed, ranked, key=scores.__getitem__)
    candidates, rest = ranked[:CANDIDATES], ranked[CANDIDATES:]
    meanings = by_meaning(candidates, sessions) if by_meaning else {}
    if others := set(allowed(meanings)).difference(candidates):
        candidates += sorted(others)
        total += sum(number >= len(scores) or not scores[number] for number in others)
        rest = [number for number in rest if number not in others]

    in_sessions = Counter[str]()
    if request.by_session and sessions:
        in_sessions = Counter(sessions[number] for number in candidates + rest)
        total = in_sessions.pop("", 0) + len(in_sessions)
        best = {sessions[number] or number: number for number in reversed(candidates + rest)}
        rest = [number for number in rest if best[sessions[number] or number] == number]
    rest = rest[: request.skip + request.limit]

    with_every_word: set[int] = set()
    for phrase in request.query.phrases:
        holders = sorted(allowed(_with_every_word(index, rows, phrase)), reverse=True)
        most = _READ_FOR_A_QUOTED_PHRASE if phrase.is_quoted else _READ_FOR_A_PHRASE
        with_every_word.update(heapq.nlargest(most, holders, key=scores.__getitem__))
    to_read = sorted(with_every_word, key=lambda number: (-scores[number], -number))
    entries = _chosen_entries(index.entries({*candidates, *rest, *to_read}), request.only)

    def matches(numbers: list[int]) -> list[Match]:
        return [
            Match(entries[number], scores[number] if number < len(scores) else 0, meanings.get(number, 0))
            for number in numbers
            if number in entries
        ]

    return Matches(_with_neighbours(matches(candidates)), matches(rest), total, in_sessions, matches(to_read))


def _scores(index: Index, query: Query) -> tuple[list[float], list[tuple[str, int, bytes]]]:
    """Every text's score, and the postings behind them. If no term is found, each is tried as a longer one's start."""
    totals, weights = index.totals(), query.weights
    blocks = postings.blocks_of(totals)
    rows = index.postings(weights, blocks)
    if not rows:
        starts = [term for term, weight in weights.items() if weight == 1 and len(term) >= _SHORTEST_PREFIX]
        weights = {term: 1 for start in starts if start.isalnum() for term in index.terms_starting(start, blocks)}
        rows = index.postings(weights, blocks)
    return postings.scores(rows, weights, totals), rows


def _with_every_word(index: Index, rows: list[tuple[str, int, bytes]], phrase: Phrase) -> list[int]:
    """The texts that may hold a phrase. Looking its stop words up costs far less than reading those that lack one."""
    if not (phrase.terms and phrase.terms.issubset(term for term, _, _ in rows)):
        return []
    if phrase.stop_terms:
        rows = rows + index.postings(phrase.stop_terms, postings.blocks_of(index.totals()))
    return postings.holding_all(rows, phrase.terms | phrase.stop_terms)


def _chosen_entries(entries: list[IndexEntry], only: Filter) -> dict[int, IndexEntry]:
    """One place for each text. The current roadmap stands for a saved version that says the same."""

    def preference(entry: IndexEntry) -> tuple[object, ...]:
        source = entry.source
        return bool(source.name), source.branch == only.branch, source.branch == "main", source, entry.position

    return {entry.number: entry for entry in sorted(entries, key=preference)}


def _with_neighbours(matches: list[Match]) -> list[Match]:
    steps = {
        (match.entry.source, match.entry.position): match for match in matches if match.entry.source.kind == "steps"
    }

    def lent(entry: IndexEntry) -> float:
        near = {at: other for at in _FROM_REMARKS if (other := steps.get((entry.source, entry.position + at)))}
        near = {at: other for at, other in near.items() if other.score and other.entry.session == entry.session}
        if not near:
            return 0
        remarks = {at: other for at, other in near.items() if other.entry.is_remark}
        is_conversation = entry.is_remark and len(remarks) > len(_FROM_REMARKS) / 2
        talk = sum(other.score * _FROM_REMARKS[at] for at, other in remarks.items()) if is_conversation else 0
        return max([talk, *(other.score * _FROM_A_NEIGHBOUR for at, other in near.items() if abs(at) == 1)])

    scored = [Match(entry, score + lent(entry), by_meaning) for entry, score, by_meaning in matches]
    return sorted(scored, key=lambda match: -match.score)
