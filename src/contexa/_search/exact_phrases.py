"""Finds the words of a query where they stand in a text in the same order, with nothing but punctuation between."""

import re
import unicodedata

_BETWEEN = r"(?:\x1b\[[0-9;]*m|[\W_])*+"  # a terminal's colours too


def folded(text: str) -> str:
    """The text in lower case and without accents. It keeps its length, so that offsets hold."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(c): unicodedata.normalize("NFD", c)[0].casefold()[0] for c in set(text) if c < "\u0800"})


def pattern(phrase: str) -> re.Pattern[str]:
    """What finds a phrase in a folded text."""
    words = [re.escape(word) for word in re.findall(r"[^\W_]+", folded(phrase))]
    if not words:
        return re.compile(re.escape(folded(phrase)))
    # The check of what precedes the first word follows it, since `re` is far quicker if it starts with plain text.
    first = words[0]
    if first.isascii():
        words[0] += rf"(?:(?<![a-z0-9]{first})|(?<=[0-9\[]m{first}))"
    return re.compile(_BETWEEN.join(words) + ("(?![a-z0-9])" if words[-1].isascii() else ""))
