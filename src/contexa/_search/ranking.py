"""Puts matches in their final order, which takes reading the best few."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from contexa._format.records import Commit, Record
from contexa._refs import documents
from contexa._search import exact_phrases, snippet, sources
from contexa._search.index import IndexEntry
from contexa._search.queries import Match, Matches
from contexa._search.search_terms import Query
from contexa._store import Transaction

_READ, _FOR_CLOSENESS = 20, 0.6  # the best few are read, and gain for having the words in one passage
_ENOUGH_WITH_A_PHRASE = 100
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
        self._tx, self._needles = tx, snippet.needles(query)
        self._phrases = [exact_phrases.pattern(phrase.text) for phrase in query.phrases]
        self._parts: dict[int, list[str]] = {}

    def best_first(self, matches: Matches, named: list[IndexEntry]) -> Iterator[tuple[IndexEntry, float]]:
        """What the query names as a ref, then the texts that hold its phrases, and then the others."""
        held = self.phrases_held(match.entry for match in matches.with_every_word)
        beyond = held.keys() - {match.entry.number for match in matches.candidates}
        others = [match for match in matches.with_every_word if match.entry.number in beyond]
        scored = self._scored(matches.candidates + others)
        best = max((score for _, score in scored), default=0) or 1
        last = best * (len(self._phrases) + 2)
        yield from ((entry, last) for entry in named)
        for entry, last in self._repeats_last([(entry, score + best * held[entry.number]) for entry, score in scored]):
            yield entry, last
        yield from ((match.entry, min(last, match.score)) for match in matches.rest)

    def phrases_held(self, entries: Iterable[IndexEntry]) -> Counter[int]:
        """How many of the query's phrases each text holds. All of a text is read, however long it is."""
        held: Counter[int] = Counter()
        complete = 0
        for entry in entries:
            text = exact_phrases.folded("\n".join(self._read(entry)))
            if count := sum(bool(phrase.search(text)) for phrase in self._phrases):
                held[entry.number] = count
            if (complete := complete + (count == len(self._phrases))) == _ENOUGH_WITH_A_PHRASE:
                break
        return held

    def _scored(self, matches: list[Match]) -> list[tuple[IndexEntry, float]]:
        scores = [match.score * self._gain(match.entry, rank) for rank, match in enumerate(matches)]
        best = max(scores, default=0) or 1
        return [
            (match.entry, (score + best * match.by_meaning) * _weight_of_kind(match.entry))
            for match, score in zip(matches, scores, strict=True)
        ]

    def _gain(self, entry: IndexEntry, rank: int) -> float:
        if rank >= _READ or len(self._needles) < 2:
            return 1
        return 1 + _FOR_CLOSENESS * snippet.best_passage(self._text(entry, _LONGEST_READ), self._needles).share

    def _text(self, entry: IndexEntry, most_of_a_part: int) -> str:
        if entry.number not in self._parts:
            self._parts[entry.number] = self._read(entry)
        return "\n".join(part[:most_of_a_part] for part in self._parts[entry.number])

    def _read(self, entry: IndexEntry) -> list[str]:
        if record := sources.record_of(self._tx, entry):
            return list(parts_of(record).values())
        return [documents.text_of(self._tx, sources.document_of(entry.source))] if entry.source.name else []

    def _repeats_last(self, scored: list[tuple[IndexEntry, float]]) -> Iterator[tuple[IndexEntry, float]]:
        """The entries by score, with each repeat giving way further. An agent in a loop says one thing many times."""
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


def _weight_of_kind(entry: IndexEntry) -> float:
    return {"note": _FOR_A_NOTE, "roadmaps": _FOR_AN_EARLIER_ROADMAP}.get(entry.source.kind, 1)
