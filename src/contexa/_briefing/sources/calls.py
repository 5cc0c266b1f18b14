"""Tool calls: the last few, those that failed, and results that are short or were written for the agent to read.

The bodies of files and the receipts of edits are never offered. The agent can read the file as it is now.
"""

import functools
import re
from collections.abc import Iterator
from itertools import groupby

from contexa._briefing.evidence import LoggedStep
from contexa._briefing.facts import USERS_WORDS, Fact, Passage, Style, as_parts, words_of
from contexa._briefing.sources.scene import Scene, offered
from contexa._calls import git_events, verdicts
from contexa._format.records import PRUNED, ToolCall
from contexa._history.record_lines import TRIMMED
from contexa._text import actions, sentences, shell
from contexa._text.excerpts import CUT, counted
from contexa._text.safe_text import flat

_SHORT_OUTPUT, _LONGEST_LINE, _LONGEST_ACTION = 240, 200, 160
_OUTPUTS_READ = 12  # of the last calls; of earlier ones, only those that are short or failed
_LINES_READ = 40  # at each end of an output
_TROUBLE = r"(?i)error|fail|fatal|panic|exception|denied|not found|no such|cannot|unable|refused|timed out"
_KEEPS_TO_DOS = r"(?i)todo|update_plan|^task(?:create|update|list|get)$"
_DELEGATES = r"(?i)^(?:task|agent|taskoutput|wait_agent)$"
_LAUNCHED = r"(?i).{0,40}\blaunched\b"
_PRINT_FILES = sentences.word_set("cat sed head tail nl")
_LOOK_AROUND = sentences.word_set("rg grep glob ls find wc echo printf cd sort") | {
    f"git {verb}" for verb in ("status", "log", "diff", "show", "grep", "ls-files", "rev-parse")
}
_ASKS_THE_USER = r"(?i)^(?:ask_?user\w*|request_user_input)$"


def facts(scene: Scene) -> Iterator[Fact]:
    steps = [each for each in scene.work.steps if each.step.action.strip()]
    steps = [each for each in steps if not re.search(_KEEPS_TO_DOS, each.call.tool)]
    later: set[str] = set()
    for _, alike in groupby(reversed(steps), key=lambda each: (each.step.action, each.step.observation)):
        logged, *repeats = alike
        done = logged.call.command or logged.step.action
        if done not in later:  # a call that was made again is superseded
            yield from _call(scene, logged, _lead(scene, logged, len(repeats)), back=len(later))
            later.add(done)


def _lead(scene: Scene, logged: LoggedStep, repeats: int) -> str:
    lead = f"{flat(logged.step.ref)} → {_described(scene, logged)}"
    if logged.step.is_pending:
        lead += " (no result was recorded)"
    elif logged.call.failed:
        lead += " (failed)"
    elif re.search(_DELEGATES, logged.call.tool) and re.match(_LAUNCHED, logged.step.observation):
        lead += " (started in the background)"
    return f"{lead} (and {counted(repeats, 'time')} before, with the same result)" if repeats else lead


def _call(scene: Scene, logged: LoggedStep, lead: str, back: int) -> Iterator[Fact]:
    """What may be told of one call, after which `back` others came."""
    step, call = logged.step, logged.call
    is_in_hand = logged.position > scene.last_told_at and not scene.turns_back(logged.position)
    recency = (1 if is_in_hand else 0.35) * scene.nearness(logged.position) / (1 + back / 1.5)
    if call.kind == "edit" or _only_looks(call):
        recency /= 1 + back / 2  # the state of the work names the files
    section, order = scene.section_at(logged.position), logged.position + 0.1

    if re.search(_DELEGATES, call.tool) and not call.failed:
        report = "" if re.match(_LAUNCHED, step.observation) else actions.output_of(step.observation)
        passage = Passage(section, order, lead, scene.sentences_of(report), Style.FENCE)
        worth = scene.nearness(logged.position) * (1 if logged.position > scene.last_told_at else 0.4)
        worths = [worth * sentences.weight(part) for part in passage.parts]
        yield from offered(passage, worths, "a subagent's report", room=500)
    else:
        lines = _output_lines(scene, logged) if _is_output_of_use(scene, logged, back) else []
        is_cut = back == 0 and TRIMMED in step.observation
        passage = Passage(section, order, lead, as_parts(lines), Style.FENCE, flat(step.ref) if is_cut else "", is_cut)
        if lines:
            yield from _output(scene, logged, passage, back, recency)
    yield Fact(passage, (), 1.1 * recency, "one of the last calls")


def _is_output_of_use(scene: Scene, logged: LoggedStep, back: int) -> bool:
    call = logged.call
    if logged.step.observation == PRUNED:
        return False
    if call.failed and call.kind == "edit":
        later = (each for each in scene.work.steps if each.position > logged.position)
        return not any(set(call.paths).intersection(each.call.changed) for each in later)
    if call.kind in ("read", "edit") or (_only_looks(call) and _PRINT_FILES.intersection(_programs(call.command)[:1])):
        return call.failed and back < 2
    return call.failed or back < _OUTPUTS_READ or len(logged.step.observation) < _SHORT_OUTPUT * 2


def _output(scene: Scene, logged: LoggedStep, passage: Passage, back: int, recency: float) -> Iterator[Fact]:
    step, call, lines = logged.step, logged.call, [part.text for part in passage.parts]
    nearness, everything = scene.nearness(logged.position), tuple(range(len(lines)))
    troubles = [index for index in everything if re.search(_TROUBLE, lines[index])]
    is_in_the_state = not call.failed and bool(verdicts.of(step) or git_events.git_events_of(step))
    if re.search(_ASKS_THE_USER, call.tool):
        yield Fact(passage, everything[:4], USERS_WORDS / 2 * nearness, "the user's answer to a question")
    elif is_in_the_state and back:
        return
    elif call.failed and not back:
        yield Fact(passage, (troubles[0] if troubles else len(lines) - 1,), recency, "why the last call failed")
    elif call.failed and troubles and not _only_looks(call):
        worth = nearness * (0.5 if logged.position > scene.last_told_at else 0.25)
        yield Fact(passage, (troubles[0],), worth, "a call that failed", may_repeat=True)
    elif sum(map(len, lines)) <= _SHORT_OUTPUT:
        yield Fact(passage, everything, max(recency * 0.9, nearness * 0.12), "a short result", may_repeat=back > 0)
        return
    if back >= _OUTPUTS_READ:
        return
    worth = recency / (1 + back) * (0.5 if is_in_the_state or _only_looks(call) else 1)
    # A verdict comes last, an error is what the agent would act on, and a lone bracket tells nothing.
    weights = [0.2 + 0.6 / (len(lines) - index) + (0.5 if index in troubles else 0) for index in everything]
    worths = [worth * weight * min(1, len(words_of(text)) / 3) for weight, text in zip(weights, lines, strict=True)]
    yield from offered(passage, worths, "the output of one of the last calls", room=250)


@functools.lru_cache(maxsize=8)
def _programs(command: str) -> tuple[str, ...]:
    commands = shell.commands(command)
    return tuple(" ".join(["git", *each.operands[:1]]) if each.program == "git" else each.program for each in commands)


def _only_looks(call: ToolCall) -> bool:
    if call.command:
        return not call.changed and (_PRINT_FILES | _LOOK_AROUND).issuperset(_programs(call.command))
    return call.kind == "read" or call.tool.lower() in _LOOK_AROUND


def _described(scene: Scene, logged: LoggedStep) -> str:
    call = logged.call
    if call.command:
        first_line = call.command.partition("\n")[0]
        text = f"$ {first_line} {CUT}" if "<<" in first_line else f"$ {_on_one_line(call.command)}"
    elif call.kind in ("read", "edit") and (paths := call.changed or call.paths):
        text = f"{call.tool} {', '.join(paths)}"
    else:
        text = actions.describe(actions.parse(logged.step.action[:2000]))
    return sentences.clipped(flat(scene.relative(text)), _LONGEST_ACTION)


def _on_one_line(command: str) -> str:
    """A command's lines, joined by `;` so that the second does not read as more arguments of the first."""
    return re.sub(r"(?<![&|;\s])[ \t]*\n\s*", "; ", command.strip().replace("\\\n", " "))


def _output_lines(scene: Scene, logged: LoggedStep) -> list[str]:
    lines = scene.relative(actions.output_of(logged.step.observation)).splitlines()
    if len(lines) > 2 * _LINES_READ:
        middle = [line for line in lines[_LINES_READ:-_LINES_READ] if re.search(_TROUBLE, line)]
        lines = [*lines[:_LINES_READ], CUT, *middle[:10], CUT, *lines[-_LINES_READ:]]
    lines = [sentences.clipped(line.strip(), _LONGEST_LINE) for line in lines]
    return lines if set(lines) != {CUT} else []
