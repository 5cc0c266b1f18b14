"""What a step tried, and how that went."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from contexa._calls import tool_calls, verdicts
from contexa._calls.git_events import output_lines
from contexa._format.records import PRUNED, Step
from contexa._learning.lessons import safeguards, stages
from contexa._learning.lessons.stages import Stage

_LINES_SEARCHED, _LONGEST_LINE, _SHORT_OUTPUT, _FEW_LINES = 60, 300, 12, 5
_MISSING = (
    r"(?i)not found|no such (?:file|command|task|script|option)|does not exist|unrecogni[sz]ed|is not recognized"
    r"|unknown (?:sub)?(?:command|option|flag|task|argument)|missing script|no rule to make|no task"
)
# The command or its surroundings are at fault, and not the code that is being worked on.
_CANNOT_RUN = (
    rf"{_MISSING}|(?:illegal|invalid|unexpected|unsupported) (?:option|argument|flag|choice|command|engine|version)"
    r"|(?:cannot|can't|could not|couldn't|unable to|failed to) (?:find|connect|open|load|locate|resolve|determine)"
    r"|unsupported (?:url|protocol)|may not be used|not a tty|not configured|not known|^(?:ba|z|da)?sh(?::\d+)?: "
    r"|connection refused|econnrefused|enoent|is not (?:set|installed|running)|must be set|is required|requires \w+"
    r"|no module named|no matching version"
    r"|is a directory|not a git repo|does not contain|already in use|out of memory|no configuration|not provided"
)
_COMPLAINT = r"(?i)^\W*(?:[\w.:]*(?:error|exception)\b|fatal\b|panic:|would reformat)|^[×✖✗] |\berror(?:\[\w+\]| \w+)?:"
_SAID_BY_A_PROGRAM = r"(?i)^(?:[\w./()-]+: |npm (?:err|error)\b)"
_STATUS = r"(?i)(?:error: )?exit code:? -?\d+$"
_TEST_HEADING = r"ERROR: \w+ \([\w.]+\)"  # unittest's, which names the test and not what went wrong
_VOLATILE = r"\d[.:]\d|:\d+[:)]|\(\d+,|\d(?:ms|s)\b|[0-9a-f]{7}|\d{6}|^\W*(?:/|~)|^\d{1,3}\W*$"


class Attempt(NamedTuple):
    stages: list[Stage]  # of a command; empty if it cannot be read
    path: str  # of a call on one file
    worked: bool | None  # None if its output does not say
    error: str = ""  # the line that says why it failed; empty if none does, or if a safeguard refused it
    unproven: frozenset[str] = frozenset()  # the kinds of check that ran without a result


def of(step: Step, roots: Sequence[str]) -> Attempt:
    """What a step tried. `roots` are the project's folders."""
    call = tool_calls.of(step)
    if not call.command:
        path = stages.relative(call.paths[0], roots) if len(call.paths) == 1 and call.kind != "other" else ""
        path = "" if path.startswith(("/", "~", "..")) else path
        missing = re.search("(?i)file (?:does not exist|not found)|no such file", step.observation[:300])
        return Attempt([], path, not call.failed, missing[0] if call.failed and missing else "")
    if call.refused or len(call.command) >= tool_calls.LONGEST_COMMAND or safeguards.leaves_sandbox(step.action):
        return Attempt([], "", None)
    folder = re.search(r"(?m)(?:^| )(?:workdir|directory|dir_path|cwd): (.+)", step.action)
    found = stages.of_line(stages.relative(call.command, roots), stages.relative(folder[1], roots) if folder else ".")
    if not found or step.is_pending or step.observation == PRUNED or _goes_on(step):
        return Attempt(found, "", None)
    results = verdicts.of(step)
    has_failed = call.failed or any(each.passed is False for each in results)
    if not has_failed and results and all(each.passed for each in results):
        return Attempt(found, "", True)
    lines = output_lines(step) if has_failed or len(step.observation) < 2000 else []
    if has_failed or _shows_failure(lines, found):
        return Attempt(found, "", False, stages.relative(_error_in(lines), roots))
    unproven = frozenset(each.kind for each in results if each.passed is None)
    return Attempt(found, "", None if "2>/dev/null" in call.command else True, unproven=unproven)


def _goes_on(step: Step) -> bool:
    return bool(re.search(r"(?i)running (?:in (?:the )?background|with session)|to the backg", step.observation[:300]))


def _shows_failure(lines: list[str], found: list[Stage]) -> bool:
    """Whether an output shows that its command could not run.

    A pipe hides a command's status, and some clients give none. A file that is printed may hold any error.
    """
    printers = tuple(f"{stage.program}: " for stage in found if stage.only_looks)
    if len(printers) == len(found):
        lines = [line for line in lines if line.startswith(printers) or "command not found" in line[:60]]
    lines = [line[:_LONGEST_LINE] for line in lines if not re.match(r"(?i)\W*(?:warn|info|note|hint)", line)]
    return len(lines) <= _SHORT_OUTPUT and any(
        re.match(_SAID_BY_A_PROGRAM, each) and cannot_run(each) for each in lines
    )


def _error_in(lines: list[str]) -> str:
    if len(lines) > 2 * _LINES_SEARCHED:
        lines = lines[:_LINES_SEARCHED] + lines[-_LINES_SEARCHED:]
    lines = [line[:_LONGEST_LINE] for line in lines if not (re.match(_STATUS, line) or re.match(_TEST_HEADING, line))]
    complaints = [line for line in lines if re.search(_COMPLAINT, line)]
    suspects = lines if len(lines) <= _SHORT_OUTPUT else [*lines[:3], *complaints, *lines[-3:]]
    causes = [line for line in [*complaints, *suspects] if cannot_run(line)]
    if any(map(safeguards.is_refusal, [*suspects, *causes])):
        return ""
    # A program that stops at once says why first, in whatever words.
    opening = [line for line in lines[:1] if len(lines) <= _FEW_LINES and len(line.split()) > 4 and line[0].isalpha()]
    return next(iter(causes or complaints or opening), "")


def cannot_run(error: str) -> bool:
    return bool(re.search(_CANNOT_RUN, error))


def is_missing(error: str, stage: Stage) -> bool:
    """Whether an error says that a command's program, script or target is not there."""
    names = {word.removeprefix("./") for word in stage.command.split()}
    return bool(re.search(_MISSING, error)) and not names.isdisjoint(re.findall(r"[\w-]+(?:[./:]+[\w-]+)*", error))


def cue_of(error: str) -> tuple[str, ...]:
    """The words by which an error is known again: all but its times, counts, line numbers and absolute paths."""
    error = re.sub(r"^(?:\(eval\):\d+|[\w/]*sh(?::\d+|: line \d+|: \d+)?|E|Error):? ", "", error)
    return tuple(word for word in error.split() if not re.search(_VOLATILE, word))[:12]
