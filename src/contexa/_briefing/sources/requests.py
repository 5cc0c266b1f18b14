"""The user's words. They come before all else, and what they ask to be kept never fades."""

import re
from collections import Counter
from collections.abc import Iterator

from contexa._briefing.evidence import LoggedStep
from contexa._briefing.facts import ESSENTIAL, USERS_WORDS, Fact, Passage, Section, Style, as_parts, words_of
from contexa._briefing.sources.scene import Scene, offered
from contexa._history.record_lines import TRIMMED
from contexa._text import sentences
from contexa._text.excerpts import CUT, fit
from contexa._text.request_text import Substance, asks_to_go_on, is_follow_up, substance_of
from contexa._text.safe_text import clean, flat
from contexa._text.sentences import Sentence

_SHORT = 400  # characters; a request of this length is kept whole or not at all
_OPENING = 100  # characters, at the least
_MOST_LIMITS = 6  # of one request
_RECENT, _FIRST = 25, 2  # of the requests between these, only what they ask to be kept is offered
_LASTING_SHARE, _LASTING_SHARE_OF_A_FOLD = 0.2, 0.35  # of the briefing, for the user's earlier words
_QUESTION_MARKS = ("?", "\uff1f", "\u061f")
_HARNESS_TASK_END = r"</(?:\w+_description|issue|task)>"
_CLIENTS_OWN = r"If you need specific details from before"  # Claude Code adds that to a plan
_STACK_FRAME = r"at \S.*[:(]\d|File \".*\", line \d"
_ERROR = r"(?i)error|exception|fail|panic|fatal"


def facts(scene: Scene) -> Iterator[Fact]:
    requests = [each for each in scene.work.requests if not each.step.is_teammates]
    yield from _teammates(scene, [each for each in scene.work.requests if each.step.is_teammates])
    if not requests:
        return
    *earlier, latest = requests
    yield from _leading(scene, latest, Section.REQUEST, "Latest request", 0.4)
    task = scene.task if scene.task in earlier else None
    if task:
        yield from _leading(scene, task, Section.TASK, _title_of_task(scene, task), 0.2)
    later_texts = {latest.step.observation}
    lasting = _lasting(scene, [each for each in earlier if each is not task])
    for back, request in enumerate(reversed(earlier)):
        if request is not task and request.step.observation not in later_texts:
            is_first = len(earlier) - back <= _FIRST
            yield from _earlier(scene, request, back, is_first=is_first, lasts=request.step.observation in lasting)
        later_texts.add(request.step.observation)


def _teammates(scene: Scene, requests: list[LoggedStep]) -> Iterator[Fact]:
    """What others asked of their agents, which explains their commits and binds nobody here."""
    for back, request in enumerate(reversed(requests[-_RECENT:])):
        lead = f"{flat(request.step.ref)} is a teammate's request, not the user's:"
        text = sentences.clipped(flat(request.step.observation[: _SHORT * 2]), _SHORT)
        passage = Passage(scene.section_at(request.position), request.position, lead, as_parts([text]), Style.FENCE)
        yield Fact(passage, (0,), USERS_WORDS / (1 + back), "a teammate's request")


def _title_of_task(scene: Scene, task: LoggedStep) -> str:
    """The heading over the task. It says "task" only while that is open: after a reply, it may well be done."""
    latest = scene.work.requests[-1]
    replies = [position for position in scene.replied_at if task.position < position < latest.position]
    if not replies or asks_to_go_on(latest.step.observation):
        return "Task that the latest request follows"
    is_its_answer = scene.turns_back(min(replies)) == scene.turns_back(task.position)
    return "Earlier request, already answered" if is_its_answer else "Earlier request"


def _lasting(scene: Scene, requests: list[LoggedStep]) -> set[str]:
    """The short requests that are kept whatever their age, since no list of words finds every limit.

    If not all fit, statements come before questions, and then those whose words the user repeats least.
    """
    texts = [each.step.observation for each in reversed(requests) if len(each.step.observation) <= _SHORT]
    words = {text: words_of(text) for text in texts if substance_of(text) != Substance.NONE}
    uses = Counter(word for each in words.values() for word in each)

    def rank(text: str) -> tuple[bool, float]:
        rarity = sum(1 / uses[word] for word in words[text]) / (len(words[text]) + 1)
        return text.rstrip().endswith(_QUESTION_MARKS), -rarity

    lasting, room = set(), scene.budget * (_LASTING_SHARE_OF_A_FOLD if scene.evidence.is_for_fold else _LASTING_SHARE)
    for text in sorted(words, key=rank):
        if (room := room - scene.count(f"main:1000 asked: {text}")) < 0:
            break
        lasting.add(text)
    return lasting


def _leading(scene: Scene, request: LoggedStep, section: Section, title: str, share: float) -> Iterator[Fact]:
    """A request at the top: word for word if it fits its share of the budget, or else by its best sentences."""
    text, ref = clean(request.step.observation).strip("\n"), flat(request.step.ref)
    lead, reason = f"## {title} ({ref})", title.lower().partition(",")[0]
    worth = ESSENTIAL if section == Section.REQUEST else ESSENTIAL / 2
    tokens = max(int(scene.budget * share), min(scene.budget // 2, 90))
    if len(text) < tokens * 8 and scene.count(text) <= tokens:
        yield Fact(Passage(section, 0, lead, as_parts([text]), Style.QUOTE), (0,), worth, f"the {reason}, whole")
        return
    # The opening keeps its own layout. It runs to the end of a line or a sentence.
    stop = re.compile(r"\n|(?<=[.!?]) |\Z").search(text, min(_OPENING, len(text)))
    start = text[: stop.start() if stop else None]
    opening = fit(lambda length: _start_of(start, length), tokens // 2, scene.count) or CUT
    in_a_fence = "```\n" if start.count("```") % 2 else ""
    rest = scene.sentences_of(in_a_fence + text[len(start) :])
    parts = [Sentence(opening, -1), *rest]
    passage = Passage(section, 0, lead, parts, Style.QUOTE, ref, is_partial=True)
    yield Fact(passage, (0,), worth, f"the opening of the {reason}")
    worths = [0, *(USERS_WORDS * each for each in _weights(rest))]
    yield from offered(
        passage, worths, f"a sentence of the {reason}", room=tokens * (3 if section == Section.REQUEST else 1)
    )


def _start_of(text: str, length: int) -> str:
    """The start of a request, cut between words unless it is all one word."""
    start = sentences.clipped(text, length)
    return text[:length] + CUT if start == CUT else start


def _earlier(scene: Scene, request: LoggedStep, back: int, *, is_first: bool, lasts: bool) -> Iterator[Fact]:
    text = request.step.observation
    is_faded = back >= _RECENT and not (is_first or lasts)
    if is_faded and not sentences.sets_a_limit(text[: _SHORT * 5]):
        return
    parts = scene.sentences_of(text[: _SHORT * 5] if is_faded else text.replace(TRIMMED, "\n"))
    passage = Passage(Section.EARLIER, request.position, f"{flat(request.step.ref)} asked:", parts)
    worth = USERS_WORDS / (1 + back / 1.5)
    if is_first:
        worth = max(worth, USERS_WORDS / 4)
    if is_follow_up(text):
        worth /= 3 + back * 2  # it means little without the reply that it answers
    if len(text) <= _SHORT:
        if sentences.sets_a_limit(text):
            yield Fact(passage, tuple(range(len(parts))), max(worth, USERS_WORDS / 2), "a request that sets a limit")
        elif parts:
            worth = max(worth, USERS_WORDS * 0.49) if lasts else worth  # just after what is sure to be a limit
            yield Fact(passage, tuple(range(len(parts))), worth, "an earlier request")
        return
    limits = [index for index, part in enumerate(parts) if sentences.sets_a_limit(part.text) and not _is_pasted(part)]
    # What a long plan forbids is mostly a detail of its own steps, and fades with them.
    is_a_plan = sum(part.is_heading for part in parts) > 2
    for index in limits[:_MOST_LIMITS]:
        limit_worth = worth / 4 if is_a_plan else USERS_WORDS / 2
        yield Fact(passage, (index,), limit_worth, "a limit that a request set", may_repeat=True)
    if parts and not is_faded:
        yield Fact(passage, _opening(parts), worth, "the opening of an earlier request")
        worths = [worth * each for each in _weights(parts)]
        yield from offered(passage, worths, "a sentence of an earlier request", room=_SHORT / 2)


def _opening(parts: list[Sentence]) -> tuple[int, ...]:
    """The first sentence, with the title that it introduces, as "Implement this plan:" does."""
    return (0, 1) if len(parts) > 1 and parts[0].text.endswith(":") and parts[1].is_heading else (0,)


def _weights(parts: list[Sentence]) -> list[float]:
    """People ask before and after what they paste, of which the errors matter. Harnesses add rules after a task."""
    task_end = next((at for at, part in enumerate(parts) if re.search(_HARNESS_TASK_END, part.text)), len(parts))
    weights = []
    for index, part in enumerate(parts):
        if re.match(f"{_STACK_FRAME}|{_CLIENTS_OWN}", part.text):
            weight = 0.0
        elif _is_pasted(part):
            weight = 0.7 if re.search(_ERROR, part.text) else 0.2
        else:
            weight = 0.4 + 0.3 * sentences.weight(part) + 0.25 * sentences.sets_a_limit(part.text)
            weight += 0.25 if part.is_item and part.line != parts[index - 1].line else 0  # it names the item
            weight += 0.5 / (1 + index / 3) + (0.2 if index == len(parts) - 1 else 0)
        if index >= task_end:
            weight *= 0.25 if sentences.sets_a_limit(part.text) else 0.05
        weights.append(weight)
    return weights


def _is_pasted(part: Sentence) -> bool:
    """Whether a line is code or a log: little of it is plain words."""
    plain = sum(len(word) + 1 for word in part.text.split() if word.strip(".,:;!?()'\"\u3002\uff0c").isalpha())
    return part.is_code or (plain < len(part.text) * 0.3 and part.text.isascii())
