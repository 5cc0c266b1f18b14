"""Makes the `ToolCall` that is stored with a step, and reads it back.

A client says what a call sets out to do, as a `ToolUse` with the paths as they were typed. `begun` and `ended` make of
that what it did, to which of the project's files. Patterns serve only for `log_ota` and older records.
"""

import functools
import os
import re
from dataclasses import replace
from typing import Protocol, cast

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._format.records import CallKind, Step, ToolCall
from contexa._home import locations
from contexa._text import actions, host_text
from contexa._text.actions import PATCHED, Action

_CHARACTERS_READ, LONGEST_COMMAND = 20_000, 500
_MOST_PATHS, _LONGEST_PATH = 200, 500
_EDITING_TOOL = re.compile(r"edit|(?<!todo)write(?!_?(?:stdin|todos))|replace|patch|^create|insert", re.IGNORECASE)
_REDIRECTED = re.compile(r"(?:(?<![=<>-])>>? ?|\btee (?:-a )?|\bsed -i\b.{0,400} )([\w./-]+\.[a-z]{1,5})(?![\w(./-])")
_REFUSED = re.compile(
    r"(?i)\W*(?:output\W+)?(?:tool_use_error|error|permission denied|the user doesn't want|apply_patch verification"
    r"|an error occurred while running the tool|tool execution (?:was not approved|blocked)|command blocked by)"
)
_ASKS_GIT = re.compile(r"git status|git diff(?: --[\w-]+)*(?: -- |\s*(?:$|[|&;>]))|^(?:submit|cat \S+\.patch)$")
_MODIFIED = re.compile(r"(?m)^(?:diff --git a/| M |\tmodified: +)(\S{1,200})")


class ClientTools(Protocol):
    """What a client knows about its own tools."""

    def use_of(self, tool: str, arguments: dict[str, object]) -> ToolUse:
        """What a call sets out to do."""

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        """`DONE`, `FAILED` or `REFUSED`. `is_error` is the client's own mark on the result."""


def project_folder(start: str) -> str:
    """The top of the project that a session started in. On another machine, its first folder has to do."""
    found = locations.locate(start) if os.path.isabs(start) and os.path.isdir(start) else None
    return spelled_like(start, found.worktree) if found and found.exists else start


def spelled_like(folder: str, project: str) -> str:
    """A project's real path, written through the same symbolic links as a folder in it."""
    try:
        below = os.path.relpath(os.path.realpath(folder), project)
    except ValueError:  # on Windows, they are on different drives
        return project
    spelled = folder if below == "." else folder.removesuffix(os.sep + below)
    return spelled if os.path.realpath(spelled) == project else project


def begun(tool: str, use: ToolUse, shell_folder: str, project: str) -> ToolCall:
    """The call as it would be if it went well. Its command is whole, since it must be scrubbed before it is cut."""
    named, written = (
        tuple(path for path in paths[:_MOST_PATHS] if len(path) <= _LONGEST_PATH)
        for paths in use.files(shell_folder, project)
    )
    return ToolCall(tool, cast(CallKind, use.kind), named, written, use.command)


def outcome_of(tools: ClientTools, use: ToolUse, output: str, is_error: bool) -> str:
    """How a call ended. One that a rule stopped never ran, whatever its client makes of that."""
    return tool_use.REFUSED if tool_use.was_stopped(output) else tools.outcome_of(use, output, is_error)


def ended(call: ToolCall, outcome: str) -> ToolCall:
    """A call after its outcome. A command that fails has usually written its files by then, and an edit has not."""
    if outcome == tool_use.DONE:
        return call
    refused = outcome == tool_use.REFUSED
    wrote_nothing = refused or (call.kind == "edit" and not call.command)
    return replace(call, failed=True, refused=refused, changed=() if wrote_nothing else call.changed)


def of(step: Step) -> ToolCall:
    """The step's call as its client classified it, or else as its text suggests.

    One that has no result may never have been allowed to run, so it has changed nothing yet.
    """
    call = step.call or guessed(step.action, step.observation)
    return replace(call, changed=()) if step.is_pending else call


def guessed(action_text: str, output: str) -> ToolCall:
    return _guessed(action_text[:_CHARACTERS_READ], output[:_CHARACTERS_READ])


@functools.lru_cache(maxsize=256)  # a briefing asks about each of its steps several times
def _guessed(action_text: str, output: str) -> ToolCall:
    action = actions.parse(action_text)
    failed = bool(_REFUSED.match(output))
    changed = () if failed else tuple(_changed_files(action, output))
    command = "" if action.path else action.command or (action.text[2:] if action.tool == "$" else "")
    kind: CallKind = "other"
    if command:
        kind = "run"
    elif changed or (_EDITING_TOOL.search(action.tool) and action.command != "view"):
        kind = "edit"
    elif action.path:
        kind = "read"
    return ToolCall(
        action.tool, kind, (action.path,) if action.path else changed, changed, command[:LONGEST_COMMAND], failed
    )


def _changed_files(action: Action, output: str) -> list[str]:
    if patched := PATCHED.findall(action.text):
        return patched
    if _EDITING_TOOL.search(action.tool):
        if action.arguments:
            return [action.path] if action.path and action.command != "view" and len(action.path.split()) < 4 else []
        return re.findall(r"[\w./-]{1,200}\.[a-z]{1,5}\b", action.text[:300])[:1]
    # Only the first line: what follows is usually the body of a here-document.
    line = (action.command if action.arguments else action.text).partition("\n")[0][:1000]
    line = re.sub(r"'[^']*[ >][^']*'|\"[^\"]*[ >][^\"]*\"", "''", line)
    if _ASKS_GIT.search(line):  # git also knows of the files that scripts edited
        return _MODIFIED.findall(output)[:8] + _REDIRECTED.findall(line)
    return _REDIRECTED.findall(line)


def is_stop(step: Step) -> bool:
    """Whether a rule stopped this call, or sent the agent back from the end of its turn."""
    is_sent_back = step.observation.startswith(host_text.SENT_BACK)
    return bool(step.action) and (is_sent_back or tool_use.was_stopped(step.observation))
