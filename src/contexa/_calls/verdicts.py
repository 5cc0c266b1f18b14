"""The verdict of a test, lint or build run. Both the command and its output must show it: a printed log has none."""

import functools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from contexa._calls import tool_calls
from contexa._calls.git_events import output_lines
from contexa._format.records import PRUNED, Step
from contexa._text import shell
from contexa._text.sentences import clipped, word_set

CheckKind = Literal["test", "lint", "build"]

_CHECK_WORDS: dict[CheckKind, str] = {
    "test": "test tests pytest unittest runtests vitest jest mocha rspec phpunit tox nox ctest nextest e2e "
    "runtest gotestsum bats pest busted",
    "lint": "lint ruff flake8 pylint mypy pyright eslint biome clippy vet tsc typecheck check rubocop shellcheck "
    "golangci-lint staticcheck swiftlint ktlint detekt phpstan credo hlint clang-tidy oxlint stylelint analyze",
    "build": "build compile make cmake ninja mvn mvnw gradle gradlew gcc g++ clang rustc javac xcodebuild msbuild",
}
_RUNNERS = word_set(
    "npm npx pnpm yarn bun bunx deno node python python3 uv uvx poetry pipenv hatch go cargo make just mise task "
    "dotnet mvn gradle gradlew bundle rake mix swift composer turbo nx bash sh mvnw sbt mill lein stack cabal dune zig "
    "bazel meson flutter dart php rails rebar3 pdm pixi xcodebuild"
)
_TASK_RUNNERS = word_set("make just task mise rake npm pnpm yarn bun gradle gradlew sbt")
_NAMES_OF_CHECKS = {kind: word_set(names) for kind, names in _CHECK_WORDS.items()}
_COMMANDS_REMEMBERED = 1 << 14  # digests, lessons and briefings each ask about the same ones
_IN_A_CONTAINER = (
    r"(?:docker|podman)(?:[ -]compose(?: -[fp] \S+)*)? (?:run|exec)(?: (?:-[euvwp]|--env|--user) \S+| -\S+)*+ \S+"
)
_PREFIX = rf"(?:[\s({{]|\w+=\S*\s|(?:time|sudo|env|nice|timeout \d+\w?|{_IN_A_CONTAINER})\s)*"
_COMMAND = r"(?:[^&|;\n]|(?<=>)&)+"
_EXIT_CODE = (
    r"(?mi)(?:^(?:(?:process|command) exited with code|exit code:?|<returncode>|<exit_code>|<.*with exit code)"
    r"|^<summary>Background command .* \(?exit code) ?(-?\d+)"
)
_TALLY = (
    r"(?i)\b\d+ (?:\w+ )?(?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?|errors?|problems?|issues?)\b"
    r"|^(?:ran \d+ tests?|ok\b|all checks passed|success\b|build (?:succe|fail))"
)
_TESTS_PASSED = r"(?i)\b[1-9]\d* (?:\w+ )?pass|\b0 fail|^ok\b"
_TESTS_FAILED = (
    r"^(?:--- )?FAIL|^(?:E |panic:|\(fail\))|(?<![\d.:])\b[1-9]\d* (?:\w+ )?fail(?:ed|ing|ures?)?\b(?!: )"
    r"|\bpass\w*, .*\b[1-9]\d* errors?\b|^[1-9]\d* (?:tests? failed|errors?$)|^not ok\b|^\W+fail [1-9]"
)
_TOOL_FAILED = (
    r"^make.{0,12}\*\*\*|^(?:Found |\W+)?[1-9]\d* (?:\w+ )?(?:errors?|issues?)\b|\([1-9]\d* errors?\b"
    r"|\berror(?: TS\d+|\[\w+\]):|^error: script .* exited"
)
_COMPLAINT = r"^ERROR|\berror:|^\w*Error\b|\b[1-9]\d* (?:\w+ )?(?:fail|errors?\b|issues?\b)"  # tests print these too
_STILL_RUNNING = (
    r"(?i)(?:running in (?:the )?background|process running with session"
    r"|^command .*(?:moved to the background|backgrounded by user))(?:.*?\bID:? ([\w-]+))?"
)
_NOT_OVER = rf"{_STILL_RUNNING}|<status>(?:running|killed)"


class Verdict(NamedTuple):
    kind: CheckKind
    command: str  # the part of the command line that ran the check
    passed: bool | None  # None if the output does not say
    summary: str  # the output's own lines that say so, on one line; may be empty


class Job(NamedTuple):
    """Checks that went on in the background. A later step brings their result."""

    id: str
    command: str


def of(step: Step) -> list[Verdict]:
    """The results of the tests, linters and builds that a step ran, at most one of each kind."""
    call = tool_calls.of(step)
    if not call.command or step.is_pending or call.refused or not (checks := _checks_in(call.command)):
        return []
    if step.observation == PRUNED:
        return _each_kind(checks, None, PRUNED)
    lines = output_lines(step)
    if running := next((line for line in lines[:5] if re.search(_STILL_RUNNING, line)), ""):
        return _each_kind(checks, None, clipped(running, 60))
    return _judged(call.command, lines, has_failed=call.failed)


def job_of(step: Step) -> Job | None:
    """The job that a step started, given that it has verdicts."""
    running = re.search(_STILL_RUNNING, "\n".join(output_lines(step)[:5]))
    return Job(running[1], tool_calls.of(step).command) if running and running[1] else None


def of_job(job: Job, step: Step) -> list[Verdict]:
    """The results that a step tells of a job: by waiting for it, by reading its output, or as the client's notice."""
    names = step.action[:300] or step.observation[:100]
    if job.id not in names or not re.search(rf"(?:_id: |<task-id>|/tasks/){re.escape(job.id)}\b", names):
        return []
    lines = [re.sub(r"^\d+\u2192 ?", "", line) for line in output_lines(step)]  # a file that is read has line numbers
    if any(re.search(_NOT_OVER, line) for line in lines[:5]):
        return [each for each in _judged(job.command, lines, has_failed=False) if each.passed is False]
    return [each for each in _judged(job.command, lines, has_failed=False) if each.passed is not None]


def updated(earlier: Verdict, later: Verdict) -> Verdict:
    """A job's verdict after one more piece of its output. A piece without a failure does not undo one."""
    if earlier.passed is None or (earlier.passed and later.passed is False):
        return later
    return earlier._replace(summary=earlier.summary or later.summary)


def _judged(command: str, lines: list[str], *, has_failed: bool) -> list[Verdict]:
    checks = _checks_in(command)
    tests, others = [each for each in checks if each[0] == "test"], [each for each in checks if each[0] != "test"]
    exit_code = _exit_code(lines)
    has_failed = has_failed or bool(exit_code)
    failures, errors = _matching(_TESTS_FAILED, lines), _matching(_TOOL_FAILED, lines)
    tallies = _matching(_TALLY, lines)
    if not tests or not (failures or _matching(_TESTS_PASSED, lines)):
        troubles = _matching(f"{_TESTS_FAILED}|{_TOOL_FAILED}|{_COMPLAINT}", lines)
        if troubles or has_failed:
            suspects = checks if checks[0] in tests else others  # in `lint && test`, the tests never ran
            return [_one_failed(suspects, _summary(troubles, tallies))]
        is_clean = tallies or (exit_code == 0 and "|" not in command)  # a pipe hides the check's own exit code
        return _each_kind(checks, True if is_clean else None, _summary([], tallies))
    # Tests ran, so their own count decides, whatever errors they logged and whatever ran after them.
    if not failures and (has_failed or errors) and not others and _ends_with(command, tests[-1][1]):
        return [Verdict(*tests[0], False, _summary(errors or _matching(_COMPLAINT, lines), tallies))]
    counts = [line for line in tallies if line not in errors]
    verdict = Verdict(*tests[0], not failures, _summary(failures, counts))
    if errors and others:
        return [_one_failed(others, _summary(errors, [])), verdict]
    return [*([] if has_failed else _each_kind(others, None, "")), verdict]


def _matching(pattern: str, lines: list[str]) -> list[str]:
    return list(filter(re.compile(pattern).search, lines))


def _each_kind(checks: Sequence[tuple[CheckKind, str]], passed: bool | None, summary: str) -> list[Verdict]:
    return [Verdict(kind, command, passed, summary) for kind, command in dict(reversed(checks)).items()]


def _one_failed(checks: Sequence[tuple[CheckKind, str]], summary: str) -> Verdict:
    """The verdict that one of several checks failed. The output does not say which, so all are named."""
    return Verdict(checks[0][0], "; ".join(command for _, command in checks), False, summary)


def _ends_with(command: str, check: str) -> bool:
    """Whether the line's exit code is this check's."""
    return not re.search(r"&&|[;\n|]", command.rpartition(check)[2].strip())


def _summary(troubles: list[str], tallies: list[str]) -> str:
    counts = [line for line in tallies if line[0].isdigit()] or tallies
    if troubles:  # beside a failure, the packages that were fine are no news
        counts = [line for line in counts if not line.startswith("ok ")]
    return "; ".join(clipped(line.strip("=- "), 160) for line in dict.fromkeys([*troubles[:2], *counts[-2:]]))


def _exit_code(lines: list[str]) -> int | None:
    stated = re.search(_EXIT_CODE, "\n".join(lines[:6] + lines[-2:]))
    return int(stated[1]) if stated else None


@functools.lru_cache(_COMMANDS_REMEMBERED)
def _checks_in(command: str) -> Sequence[tuple[CheckKind, str]]:
    """The kind of each check that a command line runs, and the part that runs it, in order."""
    script = command.partition("<<")[0]
    checks = []
    for part in re.finditer(_COMMAND, shell.with_quotes_blanked(script)):
        if kind := kind_of(part[0]):
            checks.append((kind, script[part.start() : part.end()].strip("({ \t").removesuffix("2>&1").strip()))
    return checks


@functools.lru_cache(_COMMANDS_REMEMBERED)
def kind_of(command: str) -> CheckKind | None:
    """The kind of check that one command runs, if any."""
    words = _program_words(re.sub(_PREFIX, "", shell.with_quotes_blanked(command), count=1))
    return next((kind for kind, names in _NAMES_OF_CHECKS.items() if not names.isdisjoint(words)), None)


def _program_words(part: str) -> list[str]:
    """The words that say what is run: the program's name, and for a runner such as npm its first arguments."""
    words = [word.rpartition("/")[2] for word in part.split()[:6] if not word.startswith("-")]
    if not words or words[0] == "test" or {"install", "add", "--version", "--help"}.intersection(part.split()[:4]):
        return []
    if words[0] not in _RUNNERS:
        words = words[:1]
    elif words[0] in _TASK_RUNNERS:  # a task's first word says what it is, as in `test-fast` or `testDebug`
        words = [re.sub(r"^:?(?:[\w-]+:)*?(test|lint|build)(?:[_-]|(?=[A-Z]))[\w:-]*$", r"\1", word) for word in words]
        words = [word.rpartition(":")[2] if word.startswith(":") else word for word in words]  # Gradle's `:app:test`
    return [word.partition(":")[0].removesuffix(".py").removesuffix(".sh") for word in words]
