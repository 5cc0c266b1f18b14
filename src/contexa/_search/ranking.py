"""Puts matches in their final order, which takes reading the best few."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator

from contexa._format.records import Commit, Record
from contexa._refs import documents
from contexa._search import snippet, sources
from contexa._search.index import Entry
from contexa._search.queries import Match, Matches
from contexa._search.words import Query, words_of
from contexa._store import Transaction

_READ, _FOR_CLOSENESS = 20, 0.6  # the best few are read, and gain for having the words in one passage
_READ_FOR_A_PHRASE, _FOR_A_PHRASE = 200, 1.0
_ALIKE, _FOR_EACH_REPEAT, _READ_FOR_REPEATS = 0.7, 0.6, 60
_FOR_A_NOTE = 1.3  # someone chose to keep it
_FOR_AN_EARLIER_ROADMAP = 0.5
_LONGEST_READ = 100_000


def parts_of(record: Record) -> dict[str, str]:
    """A record's searched fields, in the order that `show` gives them, so that an offset holds there."""
    if isinstance(record, Commit):
        summary = record.previous_summary if record.has_summary else ""
        return {"contribution": record.contribution, "previous_summary": summary}
    return {"thought": record.thought, "action": record.action, "observation": record.observation}


class Ranking:
    """Orders the matches of one query, and moves those that repeat a better one down."""

    def __init__(self, tx: Transaction, query: Query) -> None:
        self._tx, self._query, self._needles = tx, query, snippet.needles(query)
        self._parts: dict[int, list[str]] = {}

    def best_first(self, matches: Matches) -> Iterator[tuple[Entry, float]]:
        last = float("inf")
        for entry, last in self._repeats_last(self._scored(matches.candidates)):
            yield entry, last
        yield from ((match.entry, min(last, match.score)) for match in matches.rest)

    def _scored(self, matches: list[Match]) -> list[tuple[Entry, float]]:
        scores = [match.score * self._gain(match.entry, rank) for rank, match in enumerate(matches)]
        best = max(scores, default=0) or 1
        return [
            (match.entry, (score + best * match.by_meaning) * _weight_of_kind(match.entry))
            for match, score in zip(matches, scores, strict=True)
        ]

    def _gain(self, entry: Entry, rank: int) -> float:
        gain, phrases = 1.0, self._query.phrases
        if rank < _READ and len(self._needles) > 1:
            gain += _FOR_CLOSENESS * snippet.best_passage(self._text(entry, _LONGEST_READ), self._needles).share
        if rank < _READ_FOR_A_PHRASE and phrases:
            words = f" {' '.join(words_of(self._text(entry, _LONGEST_READ)))} "
            gain += _FOR_A_PHRASE * sum(f" {phrase} " in words for phrase in phrases) / len(phrases)
        return gain

    def _text(self, entry: Entry, most_of_a_part: int) -> str:
        if entry.number not in self._parts:
            if record := sources.record_of(self._tx, entry):
                self._parts[entry.number] = list(parts_of(record).values())
            elif entry.source.name:
                self._parts[entry.number] = [documents.text_of(self._tx, sources.document_of(entry.source))]
        return "\n".join(part[:most_of_a_part] for part in self._parts.get(entry.number, ()))

    def _repeats_last(self, scored: list[tuple[Entry, float]]) -> Iterator[tuple[Entry, float]]:
        """An agent in a loop says one thing many times. Each repeat gives way further to other hits."""
        queue = [(-score, rank, entry, False) for rank, (entry, score) in enumerate(scored)]
        heapq.heapify(queue)
        first_alike: dict[int, int] = {}  # for each shape, the shape of the first hit that was like it
        words_of_first: dict[int, set[str]] = {}
        repeats: Counter[int] = Counter()
        while queue:
            negated, rank, entry, is_checked = heapq.heappop(queue)
            if not is_checked and not entry.source.name:
                if entry.shape not in first_alike and len(first_alike) < _READ_FOR_REPEATS:
                    words = set(re.findall(r"[^\W\d]+", self._text(entry, 1000).lower()))
                    alike = (shape for shape, other in words_of_first.items() if _are_alike(words, other))
                    first_alike[entry.shape] = next(alike, entry.shape)
                    words_of_first.setdefault(first_alike[entry.shape], words)
                first = first_alike.get(entry.shape, entry.shape)
                repeats[first] += 1
                if repeats[first] > 1:
                    heapq.heappush(queue, (negated * _FOR_EACH_REPEAT ** (repeats[first] - 1), rank, entry, True))
                    continue
            yield entry, -negated


def _are_alike(words: set[str], others: set[str]) -> bool:
    shared = len(words & others)
    return shared > _ALIKE * (len(words) + len(others) - shared)


def _weight_of_kind(entry: Entry) -> float:
    return {"note": _FOR_A_NOTE, "roadmaps": _FOR_AN_EARLIER_ROADMAP}.get(entry.source.kind, 1)
