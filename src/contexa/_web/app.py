"""The viewer's routes. Templates escape everything, and the policy below would stop a script that got past them."""

import json
import mimetypes
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from contexa import _opener
from contexa._capture import agent_state
from contexa._history import reads
from contexa._http_guard import OwnHostOnly
from contexa._operations.memory import Memory
from contexa._store import MAIN
from contexa._store.retries import retried
from contexa._web import forms, memory_pages, record_pages, session_pages, templates_setup
from contexa._web.access import TokenOnly
from contexa._web.catalogue import Catalogue
from contexa._web.visit import Page, Visit
from contexa.errors import BadInput, ContexaError, NotFound

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_SECONDS_FOR_A_DATABASE = 1  # a page would rather say that it is away, and ask again
_LARGEST_FORM = 100_000
Change = Callable[[Memory, Mapping[str, str]], forms.Answer]


def build(memory: Memory, token: str, *, is_pinned: bool = False) -> ASGIApp:
    """Pages follow the branch that the work is on, unless one is pinned. Only a holder of the token is answered."""
    if memory.store.server:
        memory.store.server.patience = _SECONDS_FOR_A_DATABASE
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and a browser then runs no module
    viewer = _Viewer(replace(memory), is_pinned)
    routes = [
        viewer.page("/", session_pages.overview),
        viewer.page("/sessions", session_pages.session_list),
        viewer.page("/files", session_pages.file_list),
        viewer.page("/file", session_pages.file_history),
        viewer.page("/ref/{ref:path}", record_pages.by_ref),
        viewer.page("/search", memory_pages.search),
        viewer.page("/briefing", memory_pages.next_briefing),
        viewer.page("/recall", memory_pages.recall),
        viewer.page("/notes", memory_pages.note_list),
        viewer.page("/stats", memory_pages.Figures().page),
        viewer.change("/notes", forms.keep_note),
        viewer.change("/forget", forms.forget),
        Mount("/static", _CheckedFiles(directory=Path(__file__).parent / "static")),
    ]
    handlers = dict.fromkeys((ContexaError, OSError, HTTPException), viewer.refused)
    return OwnHostOnly(TokenOnly(Starlette(routes=routes, exception_handlers=handlers), token), [])


class _CheckedFiles(StaticFiles):
    """A browser must ask before it reuses one, or an upgrade would leave it with the old script."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


class _Viewer:
    """Turns the functions for pages and changes into routes, and gives each request its own handle on the memory."""

    def __init__(self, memory: Memory, is_pinned: bool) -> None:
        self._memory, self._is_pinned = memory, is_pinned
        self._catalogue, self._templates = Catalogue(memory.store), templates_setup.environment()

    def _current(self) -> Memory:
        """A handle for one request."""
        memory = _opener.caught_up(replace(self._memory))  # the spool says where sessions are
        with memory.transaction() as tx:
            if not self._is_pinned:
                branch = agent_state.latest_branch(memory.gcc_dir, str(memory.worktree))
                memory.branch = branch if reads.is_branch(tx, branch) else MAIN
        return memory

    def _rendered(self, visit: Visit, page: Page, status: int = 200) -> Response:
        text = self._templates.get_template(f"{page[0]}.html").render(
            page[1], visit=visit, project=self._memory.worktree.name
        )
        return HTMLResponse(text.encode(errors="replace"), status, _HEADERS)

    def page(self, path: str, view: Callable[[Visit], Page]) -> Route:
        @retried
        def respond(request: Request) -> Response:
            visit = Visit(self._current(), request, self._catalogue)
            return self._rendered(visit, view(visit))

        return Route(path, respond)

    def change(self, path: str, change: Change) -> Route:
        async def respond(request: Request) -> Response:
            fields = await _fields(request)
            return _as_json(await run_in_threadpool(lambda: change(self._current(), fields)))

        return Route(path, respond, methods=["POST"])

    def refused(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.status_code, error.detail
        elif isinstance(error, NotFound):
            status, message = 404, str(error)
        elif isinstance(error, BadInput):
            status, message = 400, str(error)
        else:
            status, message = 503, str(error)
        if request.method == "POST":
            return _as_json(forms.Answer(message), status)
        return self._rendered(Visit(self._memory, request, self._catalogue), ("error", {"message": message}), status)


async def _fields(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_FORM:
            raise HTTPException(413, "That is too long to be a note.")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not (isinstance(fields, dict) and all(isinstance(value, str) for value in fields.values())):
        raise BadInput("Send a JSON object whose values are strings.")
    return fields


def _as_json(answer: forms.Answer, status: int = 200) -> Response:
    return Response(json.dumps(answer._asdict()), status, _HEADERS, "application/json")
