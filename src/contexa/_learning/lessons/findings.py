"""What one session shows: which commands worked, and which failures it mended.

Taking the next success for the fix is seldom right. So a fix is either a small change to the same command, or the same
command after another, and it comes within a few calls with no edit in between.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from contexa._calls import tool_calls, verdicts
from contexa._format.records import Step
from contexa._learning.lessons import attempts, safeguards, stages
from contexa._learning.lessons.attempts import Attempt
from contexa._learning.lessons.stages import Stage
from contexa._sessions.session_digest import utc

_CALLS_TO_MEND, _MOST_CHANGED_WORDS, _MOST_RUN_FIRST = 6, 4, 3
_MOST_COMMANDS, _MOST_FIXES = 200, 30  # of one session, whose latest are kept
_LONGEST_LOOK = 40  # characters; longer searches and reads are most of a session, and are seldom typed again
_NARROWS = r"-[kmtx]$|--?(?:run|short|filter|exclude|deselect|grep|only|test|lib|lf)|(?![-+]|\w+=)"
_REWRITES = r"fix|format|fmt|--write"

Way = Literal["changed", "first", "path"]


class Seen(NamedTuple):
    time: str
    step: str  # its ref


class Fix(NamedTuple):
    way: Way
    failed: str  # a command or a path
    error: str
    remedy: str  # what took its place, or what was run first
    failed_step: str
    time: str  # when it worked
    step: str


@dataclass
class Failure:
    """A failure that the next few calls may mend."""

    commands: list[str]
    path: str
    error: str
    step: str
    calls_left: int = _CALLS_TO_MEND
    run_since: list[str] = field(default_factory=list)


@dataclass
class Findings:
    worked: dict[str, Seen] = field(default_factory=dict)  # by command, the last time
    opened: dict[str, Seen] = field(default_factory=dict)  # by path
    missing: dict[str, Seen] = field(default_factory=dict)  # the commands whose program or script was not there
    checks: dict[str, str] = field(default_factory=dict)  # the kind of each test, lint or build command that worked
    fixes: list[Fix] = field(default_factory=list)


def take(findings: Findings, failures: list[Failure], step: Step, roots: Sequence[str]) -> None:
    """Add a step to a session's findings. `failures` are those of its agent that are still open, and are updated."""
    if not step.action or step.is_teammates:
        return
    if step.is_forgotten or step.is_taken_back:
        failures.clear()
        return
    attempt, seen = attempts.of(step, roots), Seen(utc(step.time), step.ref)
    if failures or attempt.error:
        _follow_failures(findings, failures, step, attempt, seen)
    _note_outcome(findings, attempt, seen)


def _follow_failures(findings: Findings, failures: list[Failure], step: Step, attempt: Attempt, seen: Seen) -> None:
    call = tool_calls.of(step)
    # An edit, or a command that cannot be read or taught, may be the real fix.
    is_opaque = call.command and (not attempt.stages or safeguards.is_shortcut(call.command))
    if (
        is_opaque
        or (call.refused and call.command)
        or safeguards.is_refusal(step.observation[:200] if call.failed and not attempt.error else "")
    ):
        failures.clear()
    for failure in list(failures):
        failure.calls_left -= bool(call.command or failure.path)
        if mended := _mended(failure, attempt):
            way, failed, remedy = mended
            findings.fixes.append(Fix(way, failed, failure.error, remedy, failure.step, *seen))
        if mended or failure.calls_left <= 0 or _is_repeated(failure, attempt):
            failures.remove(failure)
        elif attempt.worked is not False:
            failure.run_since += [str(stage) for stage in attempt.stages if _may_mend(stage)]
    if call.changed:
        failures.clear()
    if attempt.error and not is_opaque:
        failures.append(Failure(list(map(str, attempt.stages)), attempt.path, attempt.error, step.ref))
    del findings.fixes[:-_MOST_FIXES]


def _note_outcome(findings: Findings, attempt: Attempt, seen: Seen) -> None:
    if attempt.path and attempt.worked:
        _keep(findings.opened, attempt.path, seen)
    for stage in attempt.stages:
        if len(command := str(stage)) > _LONGEST_LOOK and stage.only_looks:
            continue
        kind = verdicts.kind_of(stage.command)
        if attempt.worked and not (stage.hides_status and kind in attempt.unproven):
            # Some clients' shells stay in the folder of an earlier `cd`.
            in_folder = (each for each in findings.checks if each.startswith("cd ") and each.endswith(f"&& {command}"))
            command = command if command in findings.checks else next(in_folder, command)
            _keep(findings.worked, command, seen)
            if kind:
                findings.checks[command] = kind
        elif attempts.is_missing(attempt.error, stage):
            _keep(findings.missing, command, seen)
    for command in findings.checks.keys() - findings.worked.keys() if attempt.stages else ():
        del findings.checks[command]


def _keep(latest: dict[str, Seen], key: str, seen: Seen) -> None:
    latest[key] = max(seen, latest.pop(key, seen))
    if len(latest) > _MOST_COMMANDS:
        del latest[next(iter(latest))]


def _is_repeated(failure: Failure, attempt: Attempt) -> bool:
    return any(str(stage) in failure.commands and not stage.only_looks for stage in attempt.stages)


def _may_mend(stage: Stage) -> bool:
    """Whether a command could mend a failure. A test or a linter cannot, unless it rewrites files."""
    is_check = verdicts.kind_of(stage.command) in ("test", "lint") and not re.search(_REWRITES, stage.command)
    return not (stage.only_looks or is_check)


def _mended(failure: Failure, attempt: Attempt) -> tuple[Way, str, str] | None:
    """How an attempt mends a failure, what had failed, and the remedy."""
    if not attempt.worked:
        return None
    if failure.path:
        is_namesake = attempt.path != failure.path and _file_stem(attempt.path) == _file_stem(failure.path)
        return ("path", failure.path, attempt.path) if is_namesake else None
    now = list(map(str, attempt.stages))
    if not failure.run_since:
        for old in (stages.parse(each) for each in failure.commands if each not in now):
            for new in (stage for stage in attempt.stages if str(stage) not in failure.commands):
                if _is_correction(old, new, failure.error):
                    return "changed", str(old), str(new)
    failed = [each for each in failure.commands if not stages.parse(each).only_looks]
    if failed and all(each in now for each in failed):
        before = attempt.stages[: now.index(failed[0])]
        first = list(dict.fromkeys(failure.run_since + [str(stage) for stage in before if _may_mend(stage)]))
        if 0 < len(first) <= _MOST_RUN_FIRST and all(map(safeguards.prepares, first)):
            return "first", "; ".join(failed), "; ".join(first)
    return None


def _file_stem(path: str) -> str:
    return posixpath.basename(path).rsplit(".", 1)[0].lower()


def difference(old: Stage, new: Stage) -> tuple[list[str], list[str]]:
    """The words that were taken out of a command, and those that were put in."""
    return [word for word in old.words if word not in new.words], [word for word in new.words if word not in old.words]


def _is_correction(old: Stage, new: Stage, error: str) -> bool:
    """Whether `new` does the job of `old`, and differs from it in what the error is about."""
    removed, added = difference(old, new)
    # A launcher such as `uv run` leaves the job as it was, so the error may be any. Another folder may not.
    is_wrapped = str(new).endswith(f" {old.command}") and not (removed or any(re.match("cd ", each) for each in added))
    is_small = 0 < len(removed) + len(added) <= _MOST_CHANGED_WORDS
    if not (is_wrapped or (is_small and attempts.cannot_run(error))) or (new.only_looks and not old.only_looks):
        return False
    if not (old.only_looks or any(word.startswith("-") for word in removed) or safeguards.only_place(added, error)):
        return False
    kind, new_kind = verdicts.kind_of(old.command), verdicts.kind_of(new.command)
    if (kind and new_kind and kind != new_kind) or (len(removed) == len(old.words) and not (kind and new_kind)):
        return False
    if kind and not new_kind and removed and not attempts.is_missing(error, old):
        return False  # `pnpm install` is run first, and not in place of `pnpm test`
    if old.only_looks and any("/" in word and _file_stem(word) not in map(_file_stem, added) for word in removed):
        return False  # it went on to another file
    if removed:
        names = (posixpath.basename(word.strip("-'\"")) for word in removed)
        is_unwrapped = not added and old.program in removed
        return is_unwrapped or any(name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", error) for name in names)
    # To run fewer tests is no fix.
    arguments = new.words[new.words.index(old.program) + 1 :] if old.program else []
    return not (kind and any(re.match(_NARROWS, word) for word in added if word in arguments))
