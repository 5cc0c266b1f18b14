"""How text is cut into terms, the same way for records and for queries.

A term is the stem of a word, of words that were written together (`retry_budget`, `config.py`), or a symbol.
"""

import functools
import re
from itertools import chain, filterfalse, pairwise
from operator import add, iadd
from typing import NamedTuple

from contexa._text.words import LONGEST, in_pieces, is_unspaced, new_stemmer, split, stem

LONGEST_QUERY = 100_000
_MOST_WORDS, _MOST_PHRASES, _LONGEST_PHRASE = 48, 8, 2000
_MOST_REMEMBERED = 150_000
_FOR_WORDS_RUN_TOGETHER = 0.3  # the weight of `retrybudget` in the query "retry budget"
_NAMES = re.compile(r"[^\W_]+"), re.compile(r"\w+"), re.compile(r"[\w-]+")
_SYMBOL = re.compile(
    r"[-+*/%=<>!&|^~?:.@#$\\]+|\[\]|\{\}|\{\{|\}\}|\[\[|\]\]|[£¥\u20a0-\u20bf\u2190-\u2bff\U0001f000-\U0001faff]"
)
_NAME_WITH_A_SIGN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]+(?:\+\+|#(?![0-9]))(?![A-Za-z+#])")  # C++, F#, g++
_HASH = re.compile("[0-9a-f]{7,}")
_STARTS_OF_AN_OPERAND = "-*&!~@#$."
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_STOP_WORDS = frozenset(
    "a about after again all also am an and any are as at be because been before being between both but by can "  # noqa: SIM905
    "could d did do does doing during each for from had has have having he her here hers him his how i if in into "
    "is it its just ll m me might more most my of on once or other our over own re s she should so some such t "
    "than that the their them then there these they this those through to too under until up ve very was we were "
    "what when where which while who whom whose why will with would you your".split()
)


class Phrase(NamedTuple):
    text: str
    terms: frozenset[str]  # those of the query's that a text must have, if it holds the phrase
    is_quoted: bool
    stop_terms: frozenset[str]  # of its words that add to no score, which such a text has too


class Query(NamedTuple):
    """Every term adds to a record's score, and none is required."""

    text: str
    words: list[str]  # the words and symbols that matter, as they were typed but in lower case
    weights: dict[str, float]  # of each term
    phrases: list[Phrase]  # those in quotes, and the whole query


def words_of(text: str) -> list[str]:
    """The words of a text that a terminal may have coloured. In a script without spaces, each character is one."""
    words = split(_COLOUR.sub("", text) if "\x1b" in text else text)
    return words if text.isascii() else in_pieces(words, 1)


def _around_a_number(word: str) -> list[str]:
    """The parts of a word such as `http404` or `500ms`."""
    if word.isalpha() or word.isdigit() or _HASH.fullmatch(word):
        return []
    parts = re.findall(r"\d+|\D+", word)
    return [part for part in parts if len(part) > 2] if 1 < len(parts) <= 3 else []


def _names_with_signs(token: str) -> list[str]:
    return [name.lower() for name in _NAME_WITH_A_SIGN.findall(token) if len(name) <= LONGEST]


def _whole_names(token: str) -> list[str]:
    """Each name of three or more words, run together."""
    names = dict.fromkeys(chain.from_iterable(pattern.findall(token) for pattern in _NAMES))
    in_words = (words_of(name) for name in names if len(name) <= LONGEST)
    return list(dict.fromkeys("".join(words) for words in in_words if len(words) > 2))


def _symbols(token: str) -> list[str]:
    return [symbol for symbol in _SYMBOL.findall(token) if len(symbol) <= 4]


def _with_operators(symbols: list[str]) -> list[str]:
    """The symbols, and each operator that touches the sign of what follows it, as in `x=>-x` and `'id'=>$id`."""
    touching = (
        each for each in symbols if len(each) > 2 and each[-1] in _STARTS_OF_AN_OPERAND and each[-1] != each[-2]
    )
    return [*symbols, *(each[:-1] for each in touching)]


class Terms(dict[str, tuple[str, ...]]):
    """The terms of each piece of text between spaces. It remembers them, since most pieces come again."""

    def __init__(self) -> None:
        # Even a new piece is mostly made of words and names that have come before.
        self._stem = functools.lru_cache(1 << 16)(new_stemmer())
        self._around_a_number = functools.lru_cache(1 << 14)(_around_a_number)
        self._whole_names = functools.lru_cache(1 << 14)(_whole_names)

    def __missing__(self, token: str) -> tuple[str, ...]:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        words = words_of(token)
        found = [*words, *map(add, words, words[1:])] if len(words) > 1 else [*words]
        # Each test spares most pieces a slower one.
        if len(words) > 2:
            found.extend(set(chain.from_iterable(map(self._whole_names, _NAMES[-1].findall(token)))))
        for word in filterfalse(str.isalpha, words):
            found += self._around_a_number(word)
        if "++" in token or "#" in token:
            found += _names_with_signs(token)
        symbols = _SYMBOL.findall(token)
        if len("".join(symbols)) > len(symbols) + 1:
            symbols = _with_operators(_symbols(token))
        self[token] = terms = (*map(self._stem, found), *symbols)
        return terms

    def of(self, text: str) -> list[str]:
        """A text's terms, with repeats."""
        pieces = (_COLOUR.sub("", text) if "\x1b" in text else text).split()
        return functools.reduce(iadd, map(self.__getitem__, pieces), [])


def parse(query: str) -> Query:
    """A query's telling words, their weighted stems, and its phrases."""
    tokens = query.split()
    words = [word for token in tokens for word in _telling_words(token)]
    words = list(dict.fromkeys(word for word in words if word not in _STOP_WORDS))
    words = words or list(dict.fromkeys([*words_of(query), *_symbols(query)]))
    if len(words) > _MOST_WORDS:  # a pasted log: its ends say the most
        words = words[: _MOST_WORDS // 2] + words[-_MOST_WORDS // 2 :]
    weights = dict(list(_run_together(tokens).items())[:_MOST_WORDS]) | dict.fromkeys(words, 1.0)
    weights = {stem(word): weight for word, weight in weights.items()}
    return Query(query, words, weights, _phrases(query, frozenset(map(stem, words))))


def _phrases(query: str, terms: frozenset[str]) -> list[Phrase]:
    """Each part of a query that is in quotes, and all of it, if that has several words."""
    quoted = re.findall(r'["“`]([^"“”`]+)["”`]', query)[:_MOST_PHRASES]
    found: dict[tuple[str, ...], Phrase] = {}
    for text in *quoted, query:
        if len(text) <= _LONGEST_PHRASE and len(words := words_of(text)) > 1:
            own = terms.intersection(stem(word) for token in text.split() for word in _telling_words(token))
            stop_terms = frozenset(map(stem, _STOP_WORDS.intersection(text.lower().split())))
            found.setdefault(tuple(words), Phrase(text, own, text in quoted, stop_terms - own))
    return list(found.values())


def _telling_words(token: str) -> list[str]:
    words = in_pieces(split(_COLOUR.sub("", token)), 2)
    if not words:  # a lone dash or question mark is only punctuation
        return [symbol for symbol in _symbols(token) if len(symbol) > 1 or not symbol.isascii()]
    names = _names_with_signs(token)
    letters = {name[0] for name in names if not name[1].isalpha()}  # C++ is not C
    return [*(word for word in words if word not in letters), *names]


def _run_together(tokens: list[str]) -> dict[str, float]:
    """The terms by which a path or a name ranks higher where it stands whole, with their weights."""
    weights: dict[str, float] = {}
    for token in tokens:
        words = words_of(token)[-8:]
        if not (any(map(is_unspaced, words)) or re.search(r"\w['’]\w", token)):
            weights |= {"".join(pair): 1 / (len(words) - 1) for pair in pairwise(words)}
            weights |= dict.fromkeys(_whole_names(token), 1.0)
    plain = ["".join(words_of(token)) for token in tokens[:_MOST_WORDS]]
    for length in 2, 3:
        for start in range(len(plain) - length + 1):
            if _STOP_WORDS.isdisjoint(run := plain[start : start + length]) and all(run):
                weights.setdefault("".join(run), _FOR_WORDS_RUN_TOGETHER)
    return weights
