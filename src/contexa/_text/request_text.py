"""Telling a request that states a task from small talk, and quoting the start of one."""

import functools
import re
from enum import IntEnum

from contexa._text import host_text, pasted, sentences
from contexa._text.words import is_unspaced, split

_CHARACTERS_READ = 12_000
_PLACEHOLDER = r"(?i)\[(?:image|pasted text|request interrupted)[^\]\n]{0,200}\]|</?pasted_content\b[^<>]*>"
_LONE_TAG = r"</?\w+>"  # such as those in which a harness wraps its task
_SLASH_COMMAND = r"[/$][\w:-]+(?=\s|$)"
_SMALL_TALK = (
    "hi hello hey yo morning afternoon evening good great nice cool perfect fine thanks thank thx ok okay yes yeah yep "
    "no nope sure please sorry go ahead on continue proceed carry resume exit quit ready there here again now then "
    "claude codex gemini looks sounds lgtm today doing warmup"
)
_FILLERS = (
    "a an the this that these those it its i me my we us our you your s m re ll ve d t let lets is are am was be do "
    "does did can could would will should to of in at for with and or so but up back get just all how what have has "
    "help some something quick question want need like too also"
)
_EMPTY_WORDS = sentences.word_set(f"{_SMALL_TALK} {_FILLERS}")
_CHORES = "commit commits push pull ship merge rebase switch checkout stash branch branches main master origin pr"
_ASSENTS = "yes yep yeah yup ok okay sure fine good great right continue proceed go thanks no"
_POINTERS = "it that this those these them both all one ones again too first second last rest"
_GO_ON = r"(?i)\b(?:continue|resume|(?:go|carry) on|keep going|finish|try again|retry)\b"
_AN_ANSWER = (
    r"(?i)\s*(?:(?:#|option |number )?\d\d?,? (?:but|and|please|seems|looks|sounds)\b|no,|nope\b|that'?s not\b)"
)
_AGAIN = r"(?i)\b(?:again|once more|one more time|retry)\b|\bre-(?=\w)"
_FEW_WORDS = 8


class Substance(IntEnum):
    NONE = 0  # a greeting, or a bare yes
    SLIGHT = 1  # a slash command, or a chore such as "commit and push"
    TASK = 2


def substance_of(request: str) -> Substance:
    text = _asked(request)
    if command := re.match(_SLASH_COMMAND, text):
        return Substance.TASK if len(content_words(text[command.end() :])) >= 4 else Substance.SLIGHT
    words = content_words(text)
    # A script without spaces has a clause where others have a word.
    is_a_clause = any(len(word) >= 6 and is_unspaced(word) for word in words)
    chores = words.intersection(_CHORES.split())
    if is_a_clause or len(words - chores) >= (3 if chores else 2):
        return Substance.TASK
    return Substance.SLIGHT if words else Substance.NONE


def _asked(request: str) -> str:
    return re.sub(_PLACEHOLDER, "", host_text.request_in(request)[:_CHARACTERS_READ]).strip()


def is_slash_command(request: str) -> bool:
    return bool(re.match(_SLASH_COMMAND, request.lstrip()))


def is_follow_up(request: str) -> bool:
    """Whether a request only agrees with, or points at, what came before it: "yes", "ok commit it", "do 2 and 3"."""
    words = re.findall(r"[\w']+", request[:200].lower())
    if not words or len(words) > _FEW_WORDS * 1.5 or re.match(_SLASH_COMMAND, request):
        return False
    if words[0] in _ASSENTS.split() or asks_to_go_on(request):
        return True
    points = any(word in _POINTERS.split() or (word.isdigit() and len(word) < 3) for word in words)
    return len(words) <= _FEW_WORDS and (points or content_words(request) <= set(_CHORES.split()))


def asks_to_go_on(request: str) -> bool:
    """Whether a request says that the work is not over, and nothing else: "continue", "ok, keep going"."""
    rest, count = re.subn(_GO_ON, "", request[:200])
    return bool(count) and not content_words(rest)


def answers_the_agent(request: str) -> bool:
    """Whether a request picks from a list or sets a reply right, and so says little without it: "3, but quickly"."""
    return len(request) < 200 and bool(re.match(_AN_ANSWER, request))


def asks_again(request: str, earlier: str) -> bool:
    """Whether a request only asks for an earlier one once more: "review it again", "re-check"."""
    rest, count = re.subn(_AGAIN, "", request[:200])
    return bool(count) and content_words(rest) <= content_words(earlier[:400])


def content_words(text: str) -> set[str]:
    return set(split(text.lower())) - _EMPTY_WORDS


def opening(request: str, length: int) -> str:
    """The first sentences of a request, on one line. A plan starts at its title, and not at "Implement this:"."""
    parts = _sentences_to_quote(_asked(request))
    kept, room = 0, length + 2
    while kept < len(parts) and (room := room - len(parts[kept].text) - 2) >= 0:
        kept += 1
    if kept < len(parts) and len(sentences.joined(parts, range(kept))) < length // 3:
        return sentences.clipped(sentences.joined(parts, range(kept + 1)), length)
    return sentences.joined(parts, range(kept))


@functools.lru_cache(1)  # a digest quotes a request at two lengths
def _sentences_to_quote(asked: str) -> list[sentences.Sentence]:
    parts = sentences.split(asked)
    parts = [part for part in parts if part.is_code or not re.fullmatch(_LONE_TAG, part.text)] or parts
    if len(parts) > 2 and parts[0].text.endswith("plan:") and parts[1].is_heading:
        title = parts[1]._replace(text=parts[1].text.removeprefix("Plan: "))
        return [title, *(part for part in parts[2:] if not part.is_heading and not part.is_code)]
    return pasted.own_words_first(parts)
