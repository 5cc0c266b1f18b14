"""The tools on standard input and output: JSON-RPC, one message a line.

This does not use the `mcp` package, whose import is most of a server's start. A client does not wait for a slow
server, and sends its first request without our tools. The tests compare these answers with that package's.
"""

import json
import os
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from contexa import __version__, _clients, _opener
from contexa._home import locations
from contexa._mcp import server
from contexa._mcp.server import INVALID_PARAMS, Json, ProtocolError, Runner
from contexa._operations.memory import Memory
from contexa._tools.definitions import INSTRUCTIONS
from contexa.errors import NotFound

_HANDSHAKE_REVISIONS = "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"
_STATELESS_REVISION = "2026-07-28"  # which has no handshake: each request names it
_META = "io.modelcontextprotocol/"
_PARSE_ERROR, _INVALID_REQUEST, _NO_METHOD, _INTERNAL_ERROR, _WRONG_REVISION = -32700, -32600, -32601, -32603, -32022
_IDENTITY = {"name": "contexa", "version": __version__}
_OFFER = {"capabilities": {"tools": {"listChanged": False}}, "instructions": INSTRUCTIONS}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}


def serve(pinned: str | None, *, all_projects: bool = False) -> None:
    """Serve until the input ends, and the calls that were read are answered."""
    output, writing = sys.stdout.buffer, threading.Lock()
    sys.stdout = sys.stderr  # a stray print would spoil the stream

    def run(name: str, arguments: Json, session: str) -> str:
        if reason := _why_no_memory(all_projects):
            raise NotFound(f"{reason} Carry on without it.")
        memory = _memory_here(all_projects)
        return server.in_session(memory, name, arguments, session or _clients.session_of_server(), pinned)

    def answer(line: bytes) -> None:
        if response := respond(line, run, has_tools=not _why_no_memory(all_projects)):
            with writing:
                output.write(json.dumps(response).encode() + b"\n")
                output.flush()

    with ThreadPoolExecutor(16) as threads:  # a long search must not hold up a ping
        for line in sys.stdin.buffer:
            if line.strip():
                threads.submit(answer, line)


def _why_no_memory(all_projects: bool) -> str:
    """Why this session is not to have a memory. It is then offered no tools, which would only cost it tokens."""
    try:
        project = locations.locate(os.getcwd(), all_projects=all_projects)
    except OSError:
        return "This session's folder is gone, and so is its memory."
    if locations.is_off_for_session() or (project and project.is_off):
        return "The user has switched memory off here."
    if project and project.awaits_choice(all_projects=all_projects):
        return "The user has not chosen to use this project's .GCC/."
    return (
        "Memory is kept only in git repositories, and this folder is in none." if all_projects and not project else ""
    )


def _memory_here(all_projects: bool) -> Memory:
    project = locations.locate(os.getcwd(), all_projects=all_projects)
    if all_projects and project and project.kind == locations.NEW:
        from contexa._operations import privacy

        privacy.create_private(project.worktree)
    return _opener.memory_at(project.worktree if project else os.getcwd())


def respond(line: bytes, run: Runner, *, has_tools: bool = True) -> Json | list[Json] | None:
    """The response to a line: one message, or a batch, which revision 2025-03-26 allows. Notifications get none."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return _failure(None, ProtocolError(_PARSE_ERROR, "The line is not JSON."))
    if message and isinstance(message, list):
        return [response for each in message if (response := _response(each, run, has_tools))] or None
    return _response(message, run, has_tools)


def _response(message: object, run: Runner, has_tools: bool) -> Json | None:
    if not isinstance(message, dict):
        return _failure(None, ProtocolError(_INVALID_REQUEST, "Send one request on each line, as a JSON object."))
    if "id" not in message or "method" not in message:
        return None
    try:
        result = _result(message["method"], _object(message, "params"), run, has_tools)
    except ProtocolError as error:
        return _failure(message["id"], error)
    except Exception:
        traceback.print_exc()
        return _failure(message["id"], ProtocolError(_INTERNAL_ERROR, "Contexa failed. Its standard error says why."))
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def _result(method: object, params: Json, run: Runner, has_tools: bool) -> Json:
    """The result of one request, in the revision of the protocol that the client speaks."""
    offer = _OFFER if has_tools else {"capabilities": _OFFER["capabilities"]}
    meta = _object(params, "_meta")
    revision = meta.get(f"{_META}protocolVersion")
    if method == "initialize":
        asked = params.get("protocolVersion")
        agreed = asked if asked in _HANDSHAKE_REVISIONS else _HANDSHAKE_REVISIONS[-1]
        return {**offer, "protocolVersion": agreed, "serverInfo": _IDENTITY}
    if revision not in (None, _STATELESS_REVISION):
        revisions = {"supported": [_STATELESS_REVISION], "requested": revision}
        raise ProtocolError(_WRONG_REVISION, "Unsupported protocol version", revisions)
    result: Json
    if method == "server/discover" and revision:
        result = {**offer, **_NOT_CACHED, "supportedVersions": [_STATELESS_REVISION]}
    elif method == "tools/list":
        result = {"tools": server.listed_tools() if has_tools else [], **(_NOT_CACHED if revision else {})}
    elif method == "tools/call":
        result = server.call_tool(run, str(params.get("name")), _object(params, "arguments"), meta)
    elif method == "ping" and not revision:
        result = {}
    else:
        raise ProtocolError(_NO_METHOD, "Method not found", method)
    return {**result, "resultType": "complete", "_meta": {f"{_META}serverInfo": _IDENTITY}} if revision else result


def _object(holder: Json, key: str) -> Json:
    value: Any = holder.get(key)
    if not (value is None or isinstance(value, dict)):
        raise ProtocolError(INVALID_PARAMS, f"`{key}` must be a JSON object.")
    return value or {}


def _failure(id: object, error: ProtocolError) -> Json:
    details = {"code": error.code, "message": str(error)} | ({} if error.data is None else {"data": error.data})
    return {"jsonrpc": "2.0", "id": id, "error": details}
