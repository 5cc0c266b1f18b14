"""Recognises the notes that releases before 3.0 retired for their wording alone, so that they stand again.

Those releases marked such a note just as they marked one that its writer named. Only their comparison of words can
tell the two apart, so it is kept here, unchanged. It never hides a note.
"""

import re

from contexa._notes.note import Note

_FILLER = r"a|an|the|th(?:is|at|ese)|its?|is|are|be|to|of|in|on|for|and|or|we|you|y?our|i|please|must|should|do|always"
_ENDING = r"(?<=[a-z]{3})(?:ing|ed|es|e|s)$"
_SHARE_OF_WORDS_KEPT = 0.7


def was_by_resemblance(old: Note, new: Note) -> bool:
    """Whether such a release would have put the new note in the old one's place unasked, though they differ."""
    if old.kind != new.kind or set(old.paths) - set(new.paths) or old.is_same_as(new):
        return False
    before, after = _telling_words(old.text), _telling_words(new.text)
    if not before or not after:
        return old.text == new.text
    if before < after:
        return len(before) >= _SHARE_OF_WORDS_KEPT * len(after) and all(word.isalpha() for word in after - before)
    return before == after


def _telling_words(text: str) -> set[str]:
    text = re.sub(r"\b(?:do not|don['’]t|must not|not|no)\b", "never", text.lower().replace("from now on", ""))
    words = (word.rstrip(".-") for word in re.findall(r"\w[\w./-]*", text))
    return {_stem(word) for word in words if not re.fullmatch(_FILLER, word)}


def _stem(word: str) -> str:
    return re.sub(r"(.)\1$", r"\1", re.sub(_ENDING, "", word)) if word.isalpha() else word
