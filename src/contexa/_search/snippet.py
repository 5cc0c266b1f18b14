"""Finds where in a record the words of a query lie closest together."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from contexa._search import exact_phrases
from contexa._search.search_terms import Query
from contexa._text.safe_text import flat
from contexa._text.words import stem

WIDTH = 200
_MOST_MATCHES = 400  # for each word
_REST_OF_A_WORD = re.compile("[a-z]{0,20}")


class MatchedPassage(NamedTuple):
    start: int  # of its first matching word
    end: int  # of its last
    share: float  # of the query's words that it holds


class Cut(NamedTuple):
    snippet: str
    offset: int  # in all the parts together
    field: str
    span: tuple[int, int]  # in that field


def _shared_start(word: str) -> str:
    """What all forms of a word begin with: `retr` for "retry" and "retries"."""
    start = word if stem(word) == word else stem(word).removesuffix("i")
    start = start if word.startswith(start) else start[:-1]  # "making" has the stem `make`
    return start if len(start) > 2 and word.startswith(start) else word


def needles(query: Query) -> list[str]:
    """What to look for in a text: the start of each of the query's words."""
    return list(dict.fromkeys(exact_phrases.folded(_shared_start(word[:40])) for word in query.words))


def best_passage(text: str, wanted: list[str]) -> MatchedPassage:
    """The passage with the most of the words, and the rarest."""
    folded, matches, weights = exact_phrases.folded(text), [], {}
    for needle in wanted:
        at, found, needs_a_boundary = -1, 0, needle.isascii() and needle.isalnum()
        for _ in range(_MOST_MATCHES):
            if (at := folded.find(needle, at + 1)) < 0:
                break
            if at == 0 or text[at].isupper() or not (needs_a_boundary and folded[at - 1].isalpha()):
                matches.append((at, needle))
                found += 1
        weights[needle] = 1 + 1 / max(found, 1)
    if not matches:
        return _written_apart(folded, wanted)
    matches.sort()
    inside: Counter[str] = Counter()
    best, passage, first, score = 0.0, MatchedPassage(0, 0, 0), 0, 0.0
    for at, needle in matches:
        inside[needle] += 1
        if inside[needle] == 1:
            score += weights[needle]
        while at - matches[first][0] > WIDTH * 0.75:
            left = matches[first][1]
            inside[left] -= 1
            if not inside[left]:
                score -= weights[left]
            first += 1
        if score > best + 1e-6:
            best, passage = score, MatchedPassage(matches[first][0], at + len(needle), len(+inside) / len(wanted))
    return passage


def _written_apart(folded: str, wanted: list[str]) -> MatchedPassage:
    """Finds `max_retry_budget` for `maxretrybudget`."""
    for needle in wanted:
        if len(needle) > 3 and (found := re.search(r"[\W_]{0,2}".join(map(re.escape, needle)), folded)):
            return MatchedPassage(*found.span(), 1 / len(wanted))
    return MatchedPassage(0, 0, 0)


def cut(parts: Mapping[str, str], wanted: list[str], exact: Iterable[re.Pattern[str]] = ()) -> Cut:
    """A snippet of a record's fields around an exact phrase or else its best passage, and where that lies."""
    whole = "\n".join(parts.values())
    folded = exact_phrases.folded(whole)
    found = next(filter(None, (pattern.search(folded) for pattern in exact)), None)
    match, end = found.span() if found else best_passage(whole, wanted)[:2]
    if end and whole[end - 1].isalpha() and (rest := _REST_OF_A_WORD.match(whole, end)):
        end = rest.end()
    start = max(0, match - WIDTH // 6) if len(whole) > WIDTH else 0
    if start:  # at a line or a word
        start = whole.rfind("\n", start, match) + 1 or whole.find(" ", start, match) + 1 or start
    before, after = whole[:start].strip(), whole[start + WIDTH :].strip()
    text = ("…" if before else "") + flat(whole[start : start + WIDTH]) + ("…" if after else "")
    field, span, joints, passed = "", (0, 0), 0, 0
    for name, part in parts.items():
        if part and (not field or passed <= match):
            field, span = name, (max(0, match - passed), max(0, min(end - passed, len(part))))
        passed += len(part) + 1
        if passed <= start:
            joints += 1
    return Cut(text, start - joints, field, span)
