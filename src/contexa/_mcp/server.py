"""What the MCP server offers, whichever way it is reached.

The protocol is stateless, so the current branch is kept under a session key and never on the connection.
"""

from collections.abc import Callable, Mapping
from typing import Any

from contexa import _opener
from contexa._operations.memory import Memory
from contexa._text.safe_text import clean
from contexa._tools import dispatch
from contexa._tools.definitions import READ_ONLY
from contexa.errors import BadInput, ContexaError

Json = dict[str, Any]
# Runs a tool, from its name, its arguments and the session key.
Runner = Callable[[str, Json, str], str]
INVALID_PARAMS = -32602


class ProtocolError(Exception):
    """A request that is wrong in itself. A tool that fails is no such error: the model is told, and can try again."""

    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data


def listed_tools() -> list[Json]:
    return [_listed(tool) for tool in dispatch.tools()]


def _listed(tool: dispatch.Tool) -> Json:
    schema = {**tool.parameters, "properties": {**tool.parameters["properties"], "session": {"type": "string"}}}
    hints = {"readOnlyHint": True} if tool.name in READ_ONLY else {"destructiveHint": False}
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": schema,
        "annotations": {**hints, "openWorldHint": False},  # so Codex asks for no approval
        "_meta": {"anthropic/alwaysLoad": True},  # without this, Claude Code hides a tool behind a search
    }


def call_tool(run: Runner, name: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Json:
    """The result of a `tools/call`."""
    names = [tool.name for tool in dispatch.tools()]
    if name not in names:
        raise ProtocolError(INVALID_PARAMS, f"There is no tool {name[:40]!r}. The tools are {', '.join(names)}.")
    own = dict(arguments)
    session = str(own.pop("session", None) or meta.get("threadId") or meta.get("sessionId") or "")
    try:
        text, failed = run(name, own, session), False
    except (ContexaError, OSError) as error:
        text, failed = clean(str(error))[:1000], True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def in_session(memory: Memory, name: str, arguments: Json, session: str, pinned: str | None = None) -> str:
    """Call a tool on a session's memory branch, and remember where the call leaves that session."""
    if len(session) > 200:
        raise BadInput("session must be at most 200 characters.")
    _opener.resume(memory, session, pinned)
    before = memory.branch
    text = dispatch.call(memory, name, arguments)
    if memory.branch != before:
        _opener.save_branch(memory, session)
    return text
