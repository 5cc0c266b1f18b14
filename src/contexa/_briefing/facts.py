"""The candidates for a briefing, and the places where they would stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from contexa._text import words
from contexa._text.sentences import Sentence, word_set

# The scale of worth. A sentence of the agent's from the last few steps is worth up to 1.
ESSENTIAL = 10.0
USERS_WORDS = 2.0
LEAST_WORTH = 0.02  # room is better left empty than spent on less

_COMMON_WORDS = word_set("the and for are was has have with that this from but you can its let now will")


class Section(Enum):
    """The parts of a briefing, from top to bottom."""

    TITLE = auto()
    TASK = auto()
    REQUEST = auto()
    RULES = auto()
    NOTES = auto()
    ROADMAP = auto()
    EARLIER = auto()
    ELSEWHERE = auto()
    MATCHES = auto()
    SINCE = auto()
    STATE = auto()
    FOOTER = auto()


class Style(Enum):
    """How the chosen parts of a passage are put together."""

    PROSE = auto()  # on the lead's line
    LIST = auto()  # on the lead's line, with a count of those left out
    QUOTE = auto()
    FENCE = auto()
    LINES = auto()
    COUNTED = auto()  # a line each, and then a count of those left out; the lead is their noun


@dataclass(frozen=True, eq=False, slots=True)
class Passage:
    """One text, such as a request or an output, of which a briefing may show some parts."""

    section: Section
    order: float  # within the section
    lead: str  # says whose text it is; shown with the first part that is chosen
    parts: Sequence[Sentence] = ()
    style: Style = Style.PROSE
    ref: str = ""  # where the whole is, for a style that says so after a cut
    is_partial: bool = False  # there is more to it than `parts`


class Fact(NamedTuple):
    """A part of a passage, offered for the briefing."""

    passage: Passage
    # Indexes into the passage: the part, after any that it cannot be understood without. Empty for the lead alone.
    parts: tuple[int, ...]
    worth: float
    reason: str
    may_repeat: bool = False  # it is worth less once its words have been said

    @property
    def text(self) -> str:
        return self.passage.parts[self.parts[-1]].text if self.parts else self.passage.lead


def line(section: Section, order: float, text: str, worth: float, reason: str) -> Fact:
    """A fact that is shown whole or not at all."""
    return Fact(Passage(section, order, text), (), worth, reason)


def as_parts(texts: Sequence[str]) -> list[Sentence]:
    """Lines that are not prose, so that none is taken for a heading."""
    return [Sentence(text, number, is_code=True) for number, text in enumerate(texts)]


def words_of(text: str) -> set[str]:
    """The words that tell one sentence from another: numbers, and the stems of all but the commonest words."""
    found = set(words.in_pieces(words.split(text), 2)) - _COMMON_WORDS
    return {words.stem(word) for word in found if len(word) > 2 or word.isdigit() or not word.isascii()}
