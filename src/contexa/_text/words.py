"""Splits text into words, and stems them. Search, recall and the briefing all use this; each has its own stop list.

A request's hook imports it. Indexes store what it gives, so a change here takes a new version of each index.
"""

import functools
import re
from collections.abc import Callable, Iterable

from Stemmer import Stemmer

TYPE_CHECKING = False
if TYPE_CHECKING:
    import regex

LONGEST = 64  # characters of a word that count
_ACCENTS_AND_INVISIBLES = {*"\xad\u200c\u200d\u2060", *map(chr, [*range(0x300, 0x370), *range(0xFE00, 0xFE10)])}
_ASCII_WORD = re.compile("[a-z0-9]+|[A-Z]+?(?=[A-Z][a-z]{2})|[A-Z]+[a-z0-9]*")  # the second is `HTTP` in `HTTPServer`

# These go by Unicode's own tables, which `re` lacks.
_HUMP = r"(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})"
_OPTIONAL_VOWEL = r"[\p{Mn}&&[\p{scx=Arabic}\p{scx=Hebrew}]]|\N{ARABIC TATWEEL}"
# Letters between which a line may break, because their script has no spaces or glues its endings on.
_UNSPACED = r"[\p{L}&&[\p{lb=SA}\p{lb=ID}\p{lb=CJ}\p{lb=NS}\p{Hangul}\p{Javanese}\p{Balinese}]]"
_WORD = rf"(?:{_UNSPACED}\p{{M}}*)+|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+"


def split(text: str) -> list[str]:
    """The words of a text, in lower case and without accents. `maxRetryBudget` and `max_retry_budget` are three.

    In a script without spaces, such as Chinese or Thai, a whole clause is one word. `in_pieces` cuts it further.
    """
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFKD", text)
        for mark in _ACCENTS_AND_INVISIBLES.intersection(text):  # a pattern for these is slow to compile
            text = text.replace(mark, "")
        if re.search(r"[^\W\x00-\x7f]", text):
            text = _pattern(_HUMP).sub(" ", _pattern(_OPTIONAL_VOWEL).sub("", text))
            return _pattern(_WORD).findall(unicodedata.normalize("NFC", text.casefold()))
    words = _ASCII_WORD.findall(text)
    return words if text.islower() else list(map(str.lower, words))


def in_pieces(words: Iterable[str], size: int) -> list[str]:
    """The words, with each clause of a script without spaces cut into overlapping pieces of `size` characters."""
    pieces = []
    for word in words:
        if is_unspaced(word):
            characters = _pattern(r"\P{M}\p{M}*").findall(word)
            pieces += ["".join(characters[at : at + size]) for at in range(max(1, len(characters) - size + 1))]
        else:
            pieces.append(word)
    return pieces


def is_unspaced(word: str) -> bool:
    """Whether a word is in a script that puts no space between words."""
    return not word.isascii() and bool(_pattern(_UNSPACED).match(word))


@functools.lru_cache(1 << 14)
def stem(word: str) -> str:
    """A lower-case word without its English ending, by Porter's rules. They never change, so all workers agree."""
    return new_stemmer()(word)


def new_stemmer() -> Callable[[str], str]:
    """What `stem` does, for one thread that has many words. It is cheap to make."""
    by_porter = Stemmer("porter", 0).stemWord
    return lambda word: by_porter(word[:LONGEST]) if len(word) > 2 else word


@functools.cache
def _pattern(source: str) -> "regex.Pattern[str]":
    import regex  # slow to import, and text in ASCII letters never needs it

    return regex.compile(source, regex.VERSION1)
