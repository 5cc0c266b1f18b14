"""Compares short orders by their words. That shows a shared subject, and only hints at agreement."""

import functools
import re

from contexa._learning import foreign_words
from contexa._text import topics, words

_FORBIDS = rf"(?i)\b(?:never|not|no|don['’]?t|\w+n['’]t|avoid|stop|without)\b|{foreign_words.NOT}"
_NO_NEGATION = r"(?i)\b(?:don['’]?t|do not|never) forget\b|\buse \S+ not\b"
_NOT_WORDS = rf"https?://\S+|\[[^\]\n]*\]|\.(?:md|txt|rst)\b|(?i:{foreign_words.FILLERS})"
_FILLERS = """always never dont avoid without please also too well give every each must ok okay yes yeah thanks
let go ahead look take good great nice fine get make need want think like one sure see way maybe use try seem thing"""
_FILLER_STEMS = frozenset(map(words.stem, _FILLERS.split()))
_MOST = 0.75


@functools.lru_cache(1 << 12)
def terms(text: str) -> tuple[str, ...]:
    """The stems of the words that carry its meaning, each once, in their order."""
    found = words.in_pieces(words.split(re.sub(_NOT_WORDS, " ", text)), 2)
    stems = (words.stem(word) for word in found if len(word) > 1 and not (word.isdigit() or topics.is_grammar(word)))
    return tuple(dict.fromkeys(stem for stem in stems if stem not in _FILLER_STEMS))


def forbids(text: str) -> bool:
    return bool(re.search(_FORBIDS, re.sub(_NO_NEGATION, "", text)))


def are_alike(order: str, text: str) -> bool:
    """Whether a text has nearly all the words of an order, or is a shorter form of it."""
    own, other = set(terms(order)), set(terms(text))
    shared = own & other
    is_most = len(shared) >= _MOST * len(own) or len(shared) >= max(_MOST * len(other), len(own) / 2)
    return len(shared) > 1 and is_most
