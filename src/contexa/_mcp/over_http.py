"""The tools over streamable HTTP. Every request stands alone, so several servers can share one database."""

import hmac
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from contexa import __version__
from contexa._format.record_text import derived_id
from contexa._http_guard import OwnHostOnly
from contexa._mcp import server
from contexa._operations import branch_moves, scopes
from contexa._operations.memory import Memory
from contexa._store import SHARED
from contexa._tools import dispatch
from contexa._tools.definitions import INSTRUCTIONS, READ_ONLY
from contexa.errors import BadInput, ContexaError

Context = ServerRequestContext[Any, Any]
LARGEST_BODY = 4 << 20
_ABOUT_SESSIONS = "\nGive all calls one `session` to keep your branch."
_NO_SESSION = " Calls without a `session` start on `main`; give one, or name the `branch` in each."


class Grant(NamedTuple):
    """What a token allows."""

    may_write: bool = True
    scope: str | None = None  # the name of the only scope that it reaches; without one, the workspace itself


def build(memory: Memory, tokens: dict[str, Grant], hosts: list[str], *, any_address: bool) -> ASGIApp:
    """Every request but that for `/health` needs one of the `tokens`."""

    def run(context: Context, name: str, arguments: dict[str, Any], session: str) -> str:
        assert context.request
        grant: Grant = context.request.scope["grant"]
        if name not in READ_ONLY and not grant.may_write:
            raise BadInput(f"This token is read-only. It can call {', '.join(READ_ONLY)}.")
        handle = replace(memory) if grant.scope is None else scopes.open_scope(memory, grant.scope)
        if not session:
            text = dispatch.call(handle, name, arguments)
            return text if handle.branch == memory.branch else text + _NO_SESSION
        return (_in_shared_session if memory.is_remote else server.in_session)(handle, name, arguments, session)

    def health(request: Request) -> PlainTextResponse:
        try:
            return PlainTextResponse("ok") if memory.store.exists() else PlainTextResponse("no workspace", 503)
        except ContexaError:
            return PlainTextResponse("the store cannot be reached", 503)

    app = _protocol(run, INSTRUCTIONS + _ABOUT_SESSIONS).streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=LARGEST_BODY,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # OwnHostOnly does it
        custom_starlette_routes=[Route("/health", health)],
    )
    return OwnHostOnly(_with_tokens(app, tokens), hosts, any_address=any_address)


def _protocol(run: Callable[[Context, str, dict[str, Any], str], str], instructions: str) -> Server[Any]:
    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": server.listed_tools()})

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        runner, meta = partial(run, context), dict[str, Any](context.meta or {})
        try:
            result = await anyio.to_thread.run_sync(server.call_tool, runner, params.name, params.arguments or {}, meta)
        except server.ProtocolError as error:
            raise MCPError(error.code, str(error)) from None
        return types.CallToolResult.model_validate(result)

    return Server(
        "contexa", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _in_shared_session(memory: Memory, name: str, arguments: dict[str, Any], session: str) -> str:
    place = f"sessions/{derived_id(session)}"
    with memory.transaction() as tx:
        before = (tx.get(SHARED, place) or memory.branch).removesuffix("\n")
    branch_moves.switch(memory, before)
    text = dispatch.call(memory, name, arguments)
    if memory.branch != before:
        with memory.transaction() as tx:
            tx.put(SHARED, place, memory.branch + "\n")
    return text


def _with_tokens(app: ASGIApp, tokens: dict[str, Grant]) -> Callable[[Scope, Receive, Send], Any]:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] != "/health":
            scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            grants = [grant for token, grant in tokens.items() if hmac.compare_digest(token.encode(), given)]
            if not (grants and scheme.lower() == b"bearer"):
                refusal = PlainTextResponse("Send a valid bearer token.", 401, {"WWW-Authenticate": "Bearer"})
                return await refusal(scope, receive, send)
            scope["grant"] = grants[0]
        return await app(scope, receive, send)

    return guarded
