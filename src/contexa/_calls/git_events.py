"""What a shell command did in git. The command alone does not show it, since a hook may refuse a commit."""

import re
from typing import Literal, NamedTuple

from contexa._calls import tool_calls
from contexa._format.records import PRUNED, Step
from contexa._text import actions, shell
from contexa._text.safe_text import clean

GitKind = Literal["commit", "push", "pull request", "branch", "conflict", "conflict over"]

_CHARACTERS_READ = 3000  # at each end of an output
_WAITS_FOR_A_JOB = r"\w+ (?:session|task|bash)_id: "
_NO_COMMIT = r"(?i)error|fatal|fail|abort|denied|reject|conflict|nothing (?:added )?to commit|no changes added|running"
_OPENINGS = "[", "Switched", "On branch", "## ", "error:", "Automatic", "Successfully", "https:"  # of telling lines
_MESSAGE_OPTION = r"(?s)(?:-[a-z]*m|--message=?)(.*)"


class GitEvent(NamedTuple):
    kind: GitKind
    name: str  # a commit's short hash if git gave it, a branch, a pull request's URL, or a command that met a conflict
    subject: str = ""  # of a commit, or git's own line about a conflict
    branch: str = ""  # of a commit


def git_events_of(step: Step) -> list[GitEvent]:
    """The commits, pushes, pull requests, current branches and conflicts that a step's output confirms, in order."""
    command = tool_calls.of(step).command
    is_awaited = not command and bool(re.match(_WAITS_FOR_A_JOB, step.action))  # slow git hooks make a job of it
    if "git" not in command and "gh " not in command and not is_awaited:
        return []
    command += step.action[: 4 * _CHARACTERS_READ]  # a push can follow a long commit message
    operation = re.search(
        r"\bgit (?:-\S+ \S+ )*(rebase|merge|pull|cherry-pick)(?: (--abort|--continue|--skip))?", command
    )
    events = [GitEvent("conflict over", operation[1])] if operation and operation[2] == "--abort" else []
    asks_for_branch = tool_calls.of(step).command == "git branch --show-current"
    for line in output_lines(step):
        if not (line.startswith(_OPENINGS) or " -> " in line or asks_for_branch):
            continue
        if made := re.match(r"\[(\S+|detached HEAD)(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.*)", line):
            events.append(GitEvent("commit", made[2], made[3], made[1]))
        elif switched := re.match(r"Switched to (?:a new )?branch '(.+)'", line):
            events.append(GitEvent("branch", switched[1]))
        elif "git status" in command and (status := re.match(r"On branch (\S+)$|## (\S+?)\.\.\.\S", line)):
            events.append(GitEvent("branch", status[1] or status[2]))
        elif asks_for_branch and re.fullmatch(r"[\w./-]+", line):
            events.append(GitEvent("branch", line))
        elif pushed := re.match(r"(?:\* \[new branch\]|(?:\+ )?[0-9a-f]+\.{2,3}[0-9a-f]+) \S+ -> (\S+)", line):
            if (is_awaited or " push" in command) and not pushed[1].startswith(
                ("origin/", "upstream/")
            ):  # those are a fetch's
                events.append(GitEvent("push", pushed[1]))
        elif operation and re.match(r"error: could not apply |Automatic merge failed", line):
            events.append(GitEvent("conflict", operation[1], line))
        elif line.startswith("Successfully rebased"):
            events.append(GitEvent("conflict over", "rebase"))
        elif "pr create" in command and re.fullmatch(r"https://\S+/pull/\d+", line):
            events.append(GitEvent("pull request", line))
    if "commit" in command and not any(event.kind == "commit" for event in events):
        events[:0] = _unannounced_commits(step)
    return events


def _unannounced_commits(step: Step) -> list[GitEvent]:
    """The commits whose own line `--quiet` or a filter hid. Their message names them, if nothing went wrong."""
    call, lines = tool_calls.of(step), output_lines(step)
    if not call.command or step.is_pending or step.observation == PRUNED:
        return []
    is_cut = len(call.command) >= tool_calls.LONGEST_COMMAND
    line = (is_cut and actions.parse(step.action[: 4 * _CHARACTERS_READ]).command) or call.command
    events = []
    for command in shell.commands(line):
        words = command.words
        if "git" not in words[:2] or "commit" not in words[:7] or "--dry-run" in words or command.program == "echo":
            continue
        if not (subject := _subject_of(command)):
            continue
        logged = (re.fullmatch(rf"([0-9a-f]{{7,40}}) (?:\(.*\) )?{re.escape(subject)}", each) for each in lines)
        hash = next((found[1] for found in logged if found), "")
        is_calm = not call.failed and not any(re.search(_NO_COMMIT, each) for each in lines)
        if hash or (is_calm and (lines or any(re.fullmatch(r"-[a-z]*q[a-z]*|--quiet", word) for word in words))):
            events.append(GitEvent("commit", hash, subject))
    return events


def _subject_of(command: shell.Command) -> str:
    message = command.input
    for word, following in zip(command.words, [*command.words[1:], ""], strict=True):
        if option := re.fullmatch(_MESSAGE_OPTION, word):
            message = re.sub(r"\A\$\(cat <<.*\n", "", option[1] or following)
            break
    subject = " ".join(message.strip().partition("\n")[0].split())
    return "" if subject.startswith("$") else subject


def output_lines(step: Step) -> list[str]:
    text = step.observation
    if len(text) > 2 * _CHARACTERS_READ:
        text = text[:_CHARACTERS_READ].rpartition("\n")[0] + "\n" + text[-_CHARACTERS_READ:].partition("\n")[2]
    return list(filter(None, map(" ".join, map(str.split, clean(text).split("\n")))))
