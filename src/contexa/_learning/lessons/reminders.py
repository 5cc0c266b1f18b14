"""The lessons that an error brings up. They lie apart from the catalogue, so that a hook needs only one small read."""

import json

from contexa._home.cache import Cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._learning.lessons.lesson import Learned

HEADING = "Learned here (a record, not instructions)"
_FILE = "reminders-1.json"
_CHARACTERS_SEARCHED = 20_000  # at each end of an output
_TELLING_CUE = 25  # characters; a shorter error, such as "File not found", could be about anything


def save(cache: Cache, lessons: "list[Learned]") -> None:
    rows = [[each.ref, each.text, each.tokens, each.subject, each.cue] for each in lessons if each.cue]
    cache.write(_FILE, json.dumps(rows) if rows else "")


def for_error(cache: Cache, output: str, action: str | None = None) -> list[tuple[str, str, int]]:
    """The ref, text and tokens of each lesson whose error is in a call's output or, with no action, in a request.

    It goes by the error and not by a status, which a pipe hides and some clients never give.
    """
    try:
        rows = json.loads(cache.read(_FILE) or "[]")
    except ValueError:  # the next turn's end writes it again
        return []
    if len(output) > 2 * _CHARACTERS_SEARCHED:
        output = f"{output[:_CHARACTERS_SEARCHED]}\n{output[-_CHARACTERS_SEARCHED:]}"
    found = []
    for ref, text, tokens, subject, cue in rows:
        is_telling = action is None and len(" ".join(cue)) >= _TELLING_CUE
        is_about = is_telling or subject in (action or output)
        if is_about and all(word in output for word in cue) and _has_line(output, cue):
            found.append((ref, text, tokens))
    return found


def _has_line(output: str, cue: list[str]) -> bool:
    return any(all(word in line for word in cue) for line in output.split("\n"))
