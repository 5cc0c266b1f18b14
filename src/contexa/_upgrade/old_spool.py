"""Gives the events and batches that version 2.0.0 left in the spool the fields that they have today."""

import contextlib
import json
from typing import Any

from contexa._calls import tool_calls
from contexa._calls.tool_use import ToolUse
from contexa._capture import spool
from contexa._home.folder import Folder
from contexa._home.lock import Lock

_LISTED_FIELDS = "do", "branch", "agent", "parent", "worktree", "event"  # it saved a change as a list


def convert(folder: Folder) -> None:
    if not folder.is_directory(spool.SPOOL):
        return
    with Lock(folder, spool.LOCK):
        for path in (f"{spool.SPOOL}/{name}" for name in folder.names(spool.SPOOL)):
            # The drain sets aside what cannot be read.
            with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError, IsADirectoryError):
                old = json.loads(folder.read(path) or b"")
                if (new := _batch(old) if "changes" in old else _event(old)) != old:
                    folder.replace(path, json.dumps(new).encode(), flush=True)


def _event(old: dict[str, Any]) -> dict[str, Any]:
    """An event with its call classified, by a guess from its text."""
    if "use" in old:
        return old
    call = tool_calls.guessed(old.get("action", ""), old["text"])
    use = ToolUse("edit" if call.changed else call.kind, list(call.changed or call.paths))
    use = ToolUse("run", command=call.command) if call.command else use
    return {"source": old["text"] if old["kind"] == "start" else ""} | old | {"tool": call.tool, "use": vars(use)}


def _batch(old: dict[str, Any]) -> dict[str, Any]:
    return old | {"changes": [_change(each) if isinstance(each, list) else each for each in old["changes"]]}


def _change(values: list[Any]) -> dict[str, Any]:
    """A change as an object. It did not name its session, so a subagent's becomes a session of its own."""
    change = dict(zip(_LISTED_FIELDS, values, strict=True))
    return change | {"origin": {"session": change["agent"]}}
