"""Finds where in a record the words of a query lie closest together."""

import re
import unicodedata
from collections import Counter

from contexa._search.words import Query

WIDTH = 200
_MOST_MATCHES = 400  # for each term


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{4})(?:ing|ed|es|s|e|y|ies|ion)$", "", word)


def _folded(text: str) -> str:
    """Lower case and without accents, and of the same length, so that offsets hold."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(c): unicodedata.normalize("NFD", c)[0].lower()[0] for c in set(text) if c < "\u0500"})


def needles(query: Query) -> list[str]:
    return list(dict.fromkeys(_folded("".join(term) if len(term) > 1 else _stem(term[0][:40])) for term in query.terms))


def best_passage(text: str, wanted: list[str]) -> tuple[int, float]:
    """Where the passage with the most of the words starts, and the share of them that it holds."""
    folded, matches, weights = _folded(text), [], {}
    for needle in wanted:
        at, found = -1, 0
        for _ in range(_MOST_MATCHES):
            if (at := folded.find(needle, at + 1)) < 0:
                break
            if at == 0 or text[at].isupper() or not (needle.isascii() and folded[at - 1].isalpha()):
                matches.append((at, needle))
                found += 1
        weights[needle] = 1 + 1 / max(found, 1)
    matches.sort()
    inside: Counter[str] = Counter()
    best, offset, first, score, held = 0.0, 0, 0, 0.0, 0
    for at, needle in matches:
        inside[needle] += 1
        score += weights[needle] * (inside[needle] == 1)
        while at - matches[first][0] > WIDTH * 0.75:
            left = matches[first][1]
            inside[left] -= 1
            score -= weights[left] * (inside[left] == 0)
            first += 1
        if score > best + 1e-6:
            best, offset, held = score, matches[first][0], len(+inside)
    start = max(0, offset - WIDTH // 6)
    line = text.rfind("\n", start, offset) + 1
    return line or (start and text.find(" ", start, offset) + 1) or start, held / len(wanted)
