"""Cuts stored text into pieces for a template to style. It returns text only, never HTML."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from contexa._format.records import Step
from contexa._history.record_lines import ends_of
from contexa._search import search_terms, snippet
from contexa._text import actions
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import clean, flat
from contexa._web import diffs
from contexa._web.diffs import Line

Span = tuple[int, int]
_HEAD_LINES, _TAIL_LINES, _FEWEST_LINES_FOLDED = 25, 15, 20
_CHARACTERS_A_LINE = 120  # a longer line counts as several
_EMPHASES = re.compile(
    r"(?m)(?P<code>^```.*\n(?s:.{0,20000}?)^```$|^\|.*\|$)|(?P<name>`[^`\n]{1,300}`)"
    r"|(?P<strong>\*\*[^*\n]{1,300}\*\*|^#{1,6} .*)"
)


class TextRun(NamedTuple):
    """Lines of one style. A search's match may lie in them."""

    style: str
    before: str
    match: str
    after: str


class Block(NamedTuple):
    """An exact text. If it is long, its middle is folded."""

    head: list[TextRun]
    middle: list[TextRun]
    tail: list[TextRun]
    folded: str  # how much the middle holds

    @property
    def hides_match(self) -> bool:
        return any(run.match for run in self.middle)


def block(text: str, match: Span = (0, 0)) -> Block:
    """A text as a block of styled lines. `match` counts the characters of the cleaned text."""
    return block_of_lines(diffs.styled_lines(clean(text).removesuffix("\n")), match)


def block_of_lines(lines: Iterable[Line], match: Span = (0, 0)) -> Block:
    runs = [(style, "".join(f"{line}\n" for line, _ in same)) for style, same in groupby(lines, lambda line: line[1])]
    text = "".join(run for _, run in runs)

    def between(start: int, stop: int) -> list[TextRun]:
        found, end = [], 0
        for style, run in runs:
            first, last = max(start, end), min(stop, end := end + len(run))
            if first < last:
                opens, closes = (min(max(at, first), last) for at in match)
                found.append(TextRun(style, text[first:opens], text[opens:closes], text[closes:last]))
        return found

    start, stop = _length_of(text, _HEAD_LINES), len(text) - _length_of(text[-2::-1], _TAIL_LINES)
    hidden = text[start:stop]
    if _length_of(hidden, _FEWEST_LINES_FOLDED) == len(hidden):
        return Block(between(0, len(text)), [], [], "")
    lines_hidden = hidden.count("\n")
    folded = counted(lines_hidden, "more line") if lines_hidden > 1 else counted(len(hidden), "more character")
    return Block(between(0, start), between(start, stop), between(stop, len(text)), folded)


def _length_of(text: str, lines: int) -> int:
    """How many characters the first lines of a text take."""
    start = re.match(rf"(?:.{{0,{_CHARACTERS_A_LINE}}}\n?){{{lines}}}", text)
    assert start
    return start.end()


def match_in(texts: Mapping[str, str], query: str) -> tuple[str, Span]:
    """Which text matches a query, and where: the query as a phrase if one has it, or else the best passage."""
    if not (wanted := needles(query)):
        return "", (0, 0)
    phrase = r"\W{1,4}".join(re.findall(r"\w+", query[:200]))
    for label, text in texts.items():
        if phrase and (found := re.search(rf"\b{phrase}\b", text, re.IGNORECASE)):
            return label, found.span()
    cut = snippet.cut(texts, wanted)
    return cut.field, cut.span


def needles(query: str) -> list[str]:
    return snippet.needles(search_terms.parse(query[: search_terms.LONGEST_QUERY]))


def marked(text: str, query: str) -> list[str]:
    """Pieces of the text, of which every second is a word of the query."""
    wanted = sorted(needles(query), key=len, reverse=True)
    return re.split(f"((?i:{'|'.join(map(re.escape, wanted))})[a-z]*)", text) if wanted else [text]


def emphasised(text: str) -> list[tuple[str, str]]:
    """Pieces of a message, each with the style that its writer asked for. Every character stays, the marks too."""
    text, pieces, done = clean(text).strip("\n"), [], 0
    for found in _EMPHASES.finditer(text):
        pieces += [(text[done : found.start()], ""), (found[0], found.lastgroup or "")]
        done = found.end()
    return [*pieces, (text[done:], "")]


def glance(step: Step) -> dict[str, str]:
    """A step in a list: a little of what was said, done and seen. An output's verdict is at its end."""
    observation, thought, action = (ends_of(text, 4000) for text in step.texts)
    said, seen = thought, re.sub(r"([=_*-])\1{9,}", "", actions.output_of(observation))
    if not (thought or action):
        said, seen = observation, ""
    return {
        "said": shortened(flat(said), 320, 0 if thought or step.is_request else 0.5),
        "done": shortened(flat(actions.describe(actions.parse(action))), 200),
        "seen": shortened(flat(seen), 180, 0.7),
    }


def parted(text: str) -> tuple[str, str]:
    """The start of a message, and the rest if there is enough of it to fold."""
    if _length_of(text, _HEAD_LINES) == len(text):
        return text, ""
    end = _length_of(text, _TAIL_LINES)
    paragraph = text.rfind("\n\n", end // 2, end + 1)
    end = paragraph if paragraph > 0 else end
    fence = text.rfind("\n```", 0, end)
    if text.count("\n```", 0, end) % 2 and fence > 0:  # so that a passage of code stays whole
        end = fence
    return text[:end], text[end:]
