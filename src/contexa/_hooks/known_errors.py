"""Finds the lessons that an error brings up. They lie apart from the catalogue, so that this takes one small read."""

import json

from contexa._home.cache import ERROR_LESSONS
from contexa._hooks.visit import Visit

_CHARACTERS_SEARCHED = 20_000  # at each end of an output
_TELLING_CUE = 25  # characters; a shorter error, such as "File not found", could be about anything


def lessons_in(visit: Visit, text: str, action: str | None) -> list[tuple[str, str, int]]:
    """The ref, text and tokens of each lesson whose error is in a call's output or, with no action, in a request.

    It goes by the error and not by a status, which a pipe hides and some clients never give.
    """
    try:
        lessons = json.loads(visit.cache.read(ERROR_LESSONS) or "[]")
    except ValueError:  # the next turn's end writes it again
        return []
    if len(text) > 2 * _CHARACTERS_SEARCHED:
        text = f"{text[:_CHARACTERS_SEARCHED]}\n{text[-_CHARACTERS_SEARCHED:]}"
    found = []
    for lesson in lessons:
        cue = lesson["cue"]
        is_about = (action is None and len(" ".join(cue)) >= _TELLING_CUE) or lesson["subject"] in (action or text)
        if is_about and _has_all(text, cue) and any(_has_all(line, cue) for line in text.split("\n")):
            found.append((lesson["ref"], lesson["text"], lesson["tokens"]))
    return found


def _has_all(text: str, words: list[str]) -> bool:
    return all(word in text for word in words)
