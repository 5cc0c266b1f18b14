"""Lessons, as agents are told them. They quote commands and their output, so they are always fenced."""

from collections.abc import Collection

from contexa._briefing import LESSONS_LABEL, told
from contexa._briefing.told import Telling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._learning.lessons.lesson import Learned

_MOST_TOKENS, _FRAME_TOKENS = 350, 25
_MOST_FAILURES, _MOST_REMINDERS = 3, 2


def briefed(lessons: "list[Learned]", room: int) -> "list[Learned]":
    """The few that matter most, in so many tokens: the usual commands, and the commonest failures."""
    current = [each for each in lessons if not (each.has_lapsed or each.is_minor)]
    wanted = [each for each in current if not each.subject] + [each for each in current if each.subject][
        :_MOST_FAILURES
    ]
    room, kept = min(_MOST_TOKENS, room) - _FRAME_TOKENS, set()
    for lesson in sorted(wanted, key=lambda each: -len(each.sessions)):
        if lesson.tokens + 2 <= room:
            room -= lesson.tokens + 2
            kept.add(lesson.ref)
    return [each for each in wanted if each.ref in kept]


def reminder(found: list[tuple[str, str, int]], known: Collection[str]) -> Telling | None:
    """The lessons that an error brought up, but for those whose refs are known."""
    if not (new := [each for each in found if each[0] not in known][:_MOST_REMINDERS]):
        return None
    refs, texts, tokens = zip(*new, strict=True)
    text = "\n".join([f"{LESSONS_LABEL}:", "```", *(f"- {each}" for each in texts), "```"])
    return Telling(told.LESSON, text, sum(tokens) + _FRAME_TOKENS, refs, reason="The same error was mended before.")
