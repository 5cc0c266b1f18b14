"""What the agent said as it worked: findings, causes and decisions, and its last words."""

import re
from collections.abc import Iterator

from contexa._briefing.evidence import LoggedStep
from contexa._briefing.facts import USERS_WORDS, Fact, Passage, Section
from contexa._briefing.sources.scene import Scene, offered
from contexa._text import sentences
from contexa._text.request_text import is_follow_up
from contexa._text.safe_text import flat
from contexa._text.sentences import Sentence

_LAST_WORDS = 3  # thoughts
_JUST_NOW, _FIRST_STEPS = 8, 10  # steps
_LONGEST_REMARK, _LONGEST_CHOICE = 600, 100  # characters
_TEST_RESULT = r"(?i)\b\d+ (?:\w+ ){0,2}(?:fail|pass)|\btests? (?:\w+ )?(?:fail|pass)"
_SECOND_THOUGHTS = r"(?i)(?:but |oh,? |hmm,? |no,? )?(?:wait|actually|on second thought|scratch that|i was wrong)\b"


def facts(scene: Scene) -> Iterator[Fact]:
    steps = [each for each in (*scene.work.older_steps, *scene.work.steps) if _words_of_step(each)]
    for back, logged in enumerate(reversed(steps)):
        step = logged.step
        if logged.position in scene.replied_at:
            yield from reply(scene, logged.position, f"{flat(step.ref)} replied:", step.thought)
        else:
            yield from _thought(scene, logged, back)
    yield from _first_limits(scene)


def _words_of_step(logged: LoggedStep) -> str:
    """A step's thought. One that is only an observation was noted by hand, unless a host wrapped it in tags."""
    step = logged.step
    if step.is_request:
        return ""
    is_noted = not step.action.strip() and not step.observation.lstrip().startswith("<")
    if step.session and len(step.observation) > _LONGEST_REMARK:
        is_noted = False  # it is a tool's output whose call the transcript has lost
    return f"{step.thought}\n{step.observation}".strip() if is_noted else step.thought.strip()


def _thought(scene: Scene, logged: LoggedStep, back: int) -> Iterator[Fact]:
    parts = scene.sentences_of(_words_of_step(logged))
    lead = flat(logged.step.ref) + ("" if logged.step.thought.strip() else " noted:")
    passage = Passage(scene.section_at(logged.position), logged.position, lead, parts)
    worth, reason = scene.nearness(logged.position), "said while working"
    if not scene.turns_back(logged.position):
        worth *= 1.2
    if logged.position < scene.last_told_at:
        worth, reason = worth * 0.45, "said while working, before a reply or commit summed up"
    elif back < _LAST_WORDS and parts:
        worth, reason = worth * (1.6 - back * 0.2), "the agent's last words"
        if not scene.turns_back(logged.position) and scene.work.end - logged.position <= _JUST_NOW:
            yield Fact(passage, (0,), 0.9 / (1 + back / 2), reason)
            if not back:
                yield Fact(passage, (len(parts) - 1,), 0.6, "what the agent was about to do")
    weights = _without_the_superseded(scene, logged.position, parts, [sentences.weight(part) for part in parts])
    yield from offered(passage, [worth * weight for weight in weights], reason, room=600)


def _first_limits(scene: Scene) -> Iterator[Fact]:
    """A program that logs no requests is told its terms in its first steps, and those never fade."""
    for logged in (*scene.work.older_steps, *scene.work.steps)[:_FIRST_STEPS]:
        step = logged.step
        if step.is_request or logged.position >= _FIRST_STEPS or logged.call.kind == "read":
            continue
        is_heard = not step.action.strip() or (not scene.work.requests and len(step.observation) <= _LONGEST_REMARK)
        said = "" if scene.work.requests else step.thought
        for lead, text in ("noted:", step.observation if is_heard and not step.session else ""), ("said:", said):
            parts = scene.sentences_of(text)
            passage = Passage(Section.EARLIER, logged.position - 0.1, f"{flat(step.ref)} {lead}", parts)
            for index in [index for index, part in enumerate(parts) if sentences.sets_a_limit(part.text)][:3]:
                yield Fact(passage, (index,), USERS_WORDS / 2, "a limit set in the first steps", may_repeat=True)


def _without_the_superseded(scene: Scene, position: float, parts: list[Sentence], weights: list[float]) -> list[float]:
    """What comes just before "Wait" or "Actually" is usually taken back, and a later test run outdates a count."""
    was_tested_again = any(verdict.kind == "test" and each.position >= position for each, verdict in scene.verdicts)
    for index, part in enumerate(parts):
        if re.match(_SECOND_THOUGHTS, part.text):
            weights[max(0, index - 3) : index] = [weight * 0.3 for weight in weights[max(0, index - 3) : index]]
        if was_tested_again and re.search(_TEST_RESULT, part.text):
            weights[index] *= 0.2
    return weights


def reply(scene: Scene, position: float, lead: str, text: str) -> Iterator[Fact]:
    """The words that ended a turn. Those that the latest request answers are needed to understand it."""
    parts = scene.sentences_of(text)
    passage = Passage(scene.section_at(position), position, lead, parts)
    weights = [sentences.weight(part) + 0.3 / (1 + index) for index, part in enumerate(parts)]
    weights = _without_the_superseded(scene, position, parts, weights)
    turns_back = scene.turns_back(position)
    worth, reason, room = 1.2 * scene.nearness(position), "an earlier reply", 500
    if turns_back == 0 and position >= scene.work.end - 1.5:
        worth, reason, room = 2.5, "the agent's last reply", 1000
        if parts:
            yield Fact(passage, (0,), worth / 2, reason)
    elif turns_back == 1 and position >= scene.work.requests[-1].position - 1.5:
        reason = "the reply that the latest request answers"
        if is_follow_up(scene.work.requests[-1].step.observation):
            worth, room = max(worth, 1.5), 800
            weights[-2:] = [weight + 0.4 for weight in weights[-2:]]  # an offer or a question comes last
            for index in [index for index, part in enumerate(parts) if part.text.endswith("?")][-1:]:
                yield Fact(passage, (index,), USERS_WORDS * 1.2, "the question that the latest request answers")
    yield from _items_named(scene, position, passage)
    yield from offered(passage, [worth * weight for weight in weights], reason, room)


def _items_named(scene: Scene, position: float, passage: Passage) -> Iterator[Fact]:
    """The items of a reply that the request after it picks by number, as "do 2 and 3" does."""
    for request in filter(None, [scene.task, *scene.work.requests[-1:]]):
        if 0 < request.position - position <= 1.5:
            numbers = re.findall(r"(?<![\w.])\d\d?\b(?!\.\d)", request.step.observation[:_LONGEST_CHOICE])
            for index, part in enumerate(passage.parts):
                if part.is_item and (number := re.match(r"\d+", part.text)) and number[0] in numbers:
                    yield Fact(passage, (index,), USERS_WORDS, "an item that a request picks by its number")
