"""A lesson, as callers get it and as the catalogue keeps it."""

from contexa._tuples import NamedTuple


class Lesson(NamedTuple):
    """Something that several sessions showed: a usual command, or a failure with the fix that worked."""

    ref: str  # what `show` and `dismiss` take
    text: str  # one line, as agents are told it
    sessions: tuple[str, ...]  # the refs of those that showed it, the latest first

    def __str__(self) -> str:
        return self.text


class Learned(NamedTuple):
    """A lesson with all that is needed to tell it."""

    ref: str
    text: str
    sessions: list[str]
    evidence: list[str]  # a line for each of the latest sessions
    tokens: int = 0
    is_minor: bool = False  # it is not worth a place in the briefing
    has_lapsed: bool = False  # what failed has worked since, so it is told only if the same error comes back
    subject: str = ""  # of a failure: the program or the file that a call names
    cue: tuple[str, ...] = ()  # of a failure: the words of its error

    def public(self) -> Lesson:
        return Lesson(self.ref, self.text, tuple(self.sessions))
