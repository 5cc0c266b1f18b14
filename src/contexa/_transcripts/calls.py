"""Turns what a client says of a tool call into the `ToolCall` that is stored with its step."""

import os
from dataclasses import replace
from typing import Protocol, cast

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._format.records import CallKind, ToolCall
from contexa._home import locations

_MOST_PATHS, _LONGEST_PATH = 200, 500


class Tools(Protocol):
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


def outcome_of(tools: Tools, use: ToolUse, output: str, is_error: bool) -> str:
    """How a call ended. One that a rule stopped never ran, whatever its client makes of that."""
    return tool_use.REFUSED if tool_use.was_stopped(output) else tools.outcome_of(use, output, is_error)


def ended(call: ToolCall, outcome: str) -> ToolCall:
    """A command that fails has usually written its files by then. An edit that fails has not."""
    if outcome == tool_use.DONE:
        return call
    refused = outcome == tool_use.REFUSED
    wrote_nothing = refused or (call.kind == "edit" and not call.command)
    return replace(call, failed=True, refused=refused, changed=() if wrote_nothing else call.changed)
