"""Splitting prose into sentences, and choosing those that tell a reader the most.

The word lists are English. Prose in another language is still split, and is judged by its length, numbers and names.
"""

import functools
import re
from collections.abc import Iterable, Sequence

from contexa._text.excerpts import CUT
from contexa._text.safe_text import clean
from contexa._tuples import NamedTuple

# Patterns are left to `re`'s cache, so that a hook compiles only those that it uses.
# A stop ends a sentence only before a space, so the dots in a number, path or URL never do.
_STOP = r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bcf\.)(?<!\.\.) +"
_WIDE_STOP = "\u3002\uff01\uff1f"
_LINK = r"\[([^\[\]\n]{1,200})\]\((?!http)[^()\n]{1,400}\)"
_MARKER = r"(?:#{1,6}|[-*+>]|\d{1,2}[.)]) +"
_POINTS_BACK = r"(?:This|That|These|Those|It|They|Option \d)\b"
_LONGEST_HEADING, _LONGEST_LEAD_IN = 70, 200
_NAME = r"`|\d|\w[_/.]\w|[a-z][A-Z]"


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FINDS = word_set(
    "cause caused causes because since why reason problem issue bug culprit found confirmed confirms turns means "
    "fails failed failing failure error errors broken breaks wrong missing stale blocked blocker regression actually"
)
_DECIDES = word_set(
    "instead rather decided decision chose recommend recommendation should must keep keeping avoid prefer better "
    "safest simplest approach fix need needs so"
)
_LIMITS = word_set(
    "not no never none nothing without only still yet but however already remaining remains left skipped "
    "unchanged untouched cannot can't don't doesn't didn't isn't aren't wasn't won't haven't hasn't couldn't"
)
_ACHIEVES = word_set(
    "fixed added removed renamed replaced reverted created changed updated implemented committed pushed merged "
    "pass passes passed passing green done complete completed works running verified"
)
_GUESSES = word_set("maybe perhaps might probably possibly suspect guess wonder hmm")
_LOOKS = word_set(
    "look looking check checking see read reading inspect inspecting examine explore exploring search searching find "
    "verify understand review investigate start grep view open pull pulling dig analyze wait"
)
_ANNOUNCES = r"\W*(?:\w+,? ){0,2}?(?:let me|let's|i'll|i will|i need to|i want to|i'm going to|i'm \w+ing)\b"
_LIMIT = (
    r"\b(?:never|always|must|mustn't|from now on|under no|not allowed|constraint|make sure|remember)\b"
    r"|\b(?:should(?: not|n'?t)|no need|rather than|instead of|without \w+ing|let'?s not|be sure|no more than)\b"
    r"|\b(?:i|we)(?: (?:really |also |still )?(?:do not|don'?t) (?:want|need)|(?:'d| would)? (?:prefer|rather))\b"
    r"|(?:^|[.,;:!\n] ?|\b(?:and|but|please) )(?:do not|don'?t|keep|avoid|leave|only|(?:no|stop) \w+ing|stick to)\b"
)


class Sentence(NamedTuple):
    text: str
    line: int  # sentences of one line share its number
    is_code: bool = False  # it stood in a fence
    is_heading: bool = False
    is_item: bool = False  # its line was an item of a list or a row of a table


def split(text: str) -> list[Sentence]:
    """The sentences of each line, in order, without the marks that only serve a screen. Code stays in lines."""
    found: list[Sentence] = []
    in_fence = False
    for number, raw in enumerate(clean(text).split("\n")):
        line = " ".join(raw.split())
        if line.startswith(("```", "~~~")) and "```" not in line.lstrip("`"):
            in_fence = not in_fence
        elif not any(map(str.isalnum, line)):
            continue
        elif in_fence:
            found.append(Sentence(line, number, is_code=True))
        else:
            is_heading = line.startswith("#") or (line.startswith("**") and line.rstrip(":").endswith("**"))
            is_item = line[0] == "|" or (line[0] not in "#>" and bool(re.match(_MARKER, line)))
            found += [Sentence(part, number, False, is_heading, is_item) for part in of_line(_unmarked(line))]
    return found


def _unmarked(line: str) -> str:
    if "](" in line:
        line = re.sub(_LINK, r"\1", line)
    if "**" in line:
        line = re.sub(r"(?<![\w/*])\*\*(?=[^\s*/])(.{1,300}?)(?<=[^\s/])\*\*(?![\w/*])", r"\1", line)
    marker = re.match(_MARKER, line)
    if marker and not line[0].isdigit():  # a number stays, since "do 2 and 3" refers to it
        line = line[marker.end() :]
    return line.strip("| ")


def of_line(line: str) -> list[str]:
    """The sentences of one line, with their stops. Rules, learning and quoting split by this too."""
    for stop in _WIDE_STOP:
        line = line.replace(stop, stop + "\n")
    sentences: list[str] = []
    for part in re.sub(_STOP, "\n", line).split("\n"):
        if sentences and (sentences[-1].count("`") % 2 or sentences[-1][:-1].isdigit()):
            sentences[-1] += " " + part  # the stop was inside quoted code, or followed an item's number
        elif part.strip():
            sentences.append(part.strip())
    return sentences


@functools.lru_cache(256)  # a reply is weighed, and then cut to several lengths
def weight(sentence: Sentence) -> float:
    """How much a sentence tells, from 0 to 1. A finding scores over 0.5, and "Let me look at it" under 0.2."""
    text = sentence.text.lower().replace("\u2019", "'")
    words = re.findall(r"[\w']+", text)
    present = set(words)
    score = 0.25
    if re.search(_NAME, sentence.text):
        score += 0.15
    for cues, worth in (_FINDS, 0.2), (_DECIDES, 0.15), (_LIMITS, 0.15), (_ACHIEVES, 0.15):
        if present & cues:
            score += worth
    if re.match(_ANNOUNCES, text):
        score *= 0.35 if announces_a_look(text) else 0.9
    elif text.startswith("now ") and not present & (_FINDS | _ACHIEVES):
        score *= 0.7  # "Now the tests."
    if present & _GUESSES:
        score *= 0.7
    if sentence.is_code:
        score *= 0.4
    elif text.endswith(":") or sentence.is_heading:
        score *= 0.7
    return min(1.0, score * min(1.0, len(text) / 40))


def announces_a_look(text: str) -> bool:
    """Whether a sentence only says what its writer will look at next."""
    text = text[:200].lower().replace("\u2019", "'")
    return bool(re.match(_ANNOUNCES, text) and _LOOKS.intersection(re.findall(r"[\w']+", text)[:8]))


def sets_a_limit(text: str) -> bool:
    """Whether a text says what must or must not be done. It picks words to quote, and is too rough to make a rule."""
    return bool(re.search(_LIMIT, text.lower().replace("\u2019", "'")))


def clipped(text: str, length: int) -> str:
    """The start of one line, in at most `length` characters. It ends after a clause if it can, else after a word."""
    if len(text) <= length:
        return text
    head = text[:length]
    clause = max(head.rfind(mark) for mark in (", ", "; ", ": ", ". ", " (", " \u2014 "))
    end = clause if clause > length * 0.6 else head.rfind(" ")
    if end < length * 0.5 and not head[end + 1 :].isascii():  # a script that is written without spaces
        end = len(re.sub(r"[!-~]+\Z", "", head[:-1]))
    return head[: max(end, 0)].rstrip(" ,;:") + CUT


def joined(sentences: Sequence[Sentence], kept: Iterable[int]) -> str:
    """The sentences at those indexes as one line, with a mark wherever some were left out between them."""
    text, last = "", -1
    for index in sorted(kept):
        sentence = sentences[index]
        if not text:
            gap = ""
        elif index > last + 1:
            gap = " " if text.endswith(CUT) else f" {CUT} "
        elif sentence.line == sentences[last].line or text[-1] in ".!?:;,":
            gap = " "
        else:
            gap = "; "
        text, last = text + gap + sentence.text, index
    return text


def needed_before(parts: Sequence[Sentence]) -> list[tuple[int, ...]]:
    """For each sentence, the earlier ones without which it would mislead.

    "Not done:" changes what the items under it mean, and "This fails" says nothing by itself.
    """
    needed: list[tuple[int, ...]] = []
    heading: tuple[int, ...] = ()
    for index, part in enumerate(parts):
        own = heading if part.is_item else ()
        if index and not part.is_code and re.match(_POINTS_BACK, part.text):
            own = (*own, index - 1)
        needed.append(own)
        if not part.is_item:
            heading = (index,) if leads_a_list(part) and not announces_a_look(part.text) else ()
    return needed


def leads_a_list(part: Sentence) -> bool:
    longest = _LONGEST_LEAD_IN if part.text.endswith(":") else _LONGEST_HEADING if part.is_heading else 0
    return not part.is_code and len(part.text) <= longest


def best_excerpt(text: str, length: int) -> str:
    """One line of at most `length` characters: the sentences of `text` that tell the most, exact and in order."""
    return best_of(split(text), length)


def best_of(sentences: list[Sentence], length: int) -> str:
    """The most telling sentences that fit in `length` characters, in their own order."""
    if len(whole := joined(sentences, range(len(sentences)))) <= length:
        return whole
    # Writers put their conclusion first.
    scores = [weight(sentence) * (1 + 0.6 / (1 + index)) for index, sentence in enumerate(sentences)]
    ranked = sorted(range(len(sentences)), key=lambda index: -scores[index])
    needed = needed_before(sentences)
    if len(best := joined(sentences, {*needed[ranked[0]], ranked[0]})) > length:
        return clipped(best, length)
    kept, room = set[int](), length + 3
    for index in ranked:
        new = {*needed[index], index} - kept
        size = sum(len(sentences[each].text) + 3 for each in new)
        if (size <= room or not kept) and scores[index] >= scores[ranked[0]] * 0.3:
            kept |= new
            room -= size
    return joined(sentences, kept)
