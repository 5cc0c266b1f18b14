"""The routine words of languages other than English, from the Stopwords ISO lists.

They load too slowly for a request's hook, so the catalogue keeps those of the languages that its sessions are in.
"""

import functools
import string

from contexa._text import topics, words

_CHARACTERS_READ = 2000
_FEWEST_WORDS, _LEAST_SHARE = 2, 0.12  # of a text's words, that must be a language's routine ones
_PLAINLY_ENGLISH = 0.2
_UNSPACED = "ja", "ko", "th", "zh"
_PUNCTUATION = f"{string.punctuation}\xa1\xbf\xab\xbb\u201c\u201d\u201e\u060c\u061f\u0964"


def of_text(text: str) -> str:
    """The code of the language whose routine words a text has most of. Empty for English, and for code."""
    text = text[:_CHARACTERS_READ].lower()
    found = {word for each in text.split() if len(word := each.strip(_PUNCTUATION)) > 1 and not word.isdigit()}
    english = sum(map(topics.is_grammar, found))
    if english >= len(found) * _PLAINLY_ENGLISH and text.isascii():
        return ""
    lists = _lists()
    hits = {language: len((found & listed) - lists["en"]) for language, listed in lists.items()}
    if not text.isascii():
        has_letters = any(each.isalpha() and not each.isascii() for each in set(text))  # and not just a dash or quotes
        for language in _UNSPACED:
            listed = lists[language] if has_letters else ()
            hits[language] = sum(word in text and word.isalpha() and not word.isascii() for word in listed)
    best = max(sorted(hits), key=hits.__getitem__)
    return best if hits[best] >= max(_FEWEST_WORDS, english, len(found) * _LEAST_SHARE) else ""


@functools.cache
def routine_words(language: str) -> frozenset[str]:
    """A language's routine words, spelled as `topics.count` spells them."""
    listed = words.split(" ".join(_lists()[language])) if language else []
    return frozenset(map(words.stem, words.in_pieces(listed, 2)))


@functools.cache
def _lists() -> dict[str, set[str]]:
    import stopwordsiso

    return {language: stopwordsiso.stopwords(language) for language in stopwordsiso.langs()}
