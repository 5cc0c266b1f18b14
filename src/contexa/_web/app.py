"""The viewer's routes. Templates escape everything, and the policy below would stop a script that got past them."""

import json
import mimetypes
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from contexa._http_guard import OwnHostOnly
from contexa._operations.memory import Memory
from contexa._store.retries import retried
from contexa._web import (
    file_pages,
    forms,
    learning_pages,
    memory_pages,
    project_pages,
    record_pages,
    session_pages,
    templates_setup,
)
from contexa._web.access import TokenOnly
from contexa._web.page_visit import Page, PageVisit, UrlQuery
from contexa._web.served_projects import Projects, ServedProject
from contexa.errors import BadInput, ContexaError, NotFound

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LARGEST_FORM = 4 << 20
Change = Callable[[Memory, Mapping[str, str]], forms.FormAnswer]


def build(
    memory: Memory | None, token: str, *, is_pinned: bool = False, shows_others: bool = True, only_reads: bool = False
) -> ASGIApp:
    """The viewer of a memory or, without one, of all projects. Only a holder of the token is answered.

    That memory's pages lie at the top, and those of the user's other projects below `/p/NAME`.
    """
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and a browser then runs no module
    viewer = _Viewer(
        Projects(ServedProject(memory, "", is_pinned=is_pinned) if memory else None, shows_others), only_reads
    )
    of_a_project = [
        viewer.page("/", session_pages.overview),
        viewer.page("/sessions", session_pages.session_list),
        viewer.page("/files", file_pages.file_list),
        viewer.page("/file", file_pages.file_history),
        viewer.page("/why", file_pages.why),
        viewer.page("/ref/{ref:path}", record_pages.by_ref),
        viewer.page("/search", memory_pages.search),
        viewer.page("/briefing", memory_pages.next_briefing),
        viewer.page("/recall", memory_pages.recall, takes_long_text=True),
        viewer.page("/notes", memory_pages.note_list),
        viewer.page("/stats", memory_pages.figures),
        viewer.page("/inbox", learning_pages.waiting),
        viewer.page("/rules", learning_pages.rule_list, takes_long_text=True),
        viewer.page("/stops", learning_pages.stop_list),
        viewer.page("/lessons", learning_pages.lesson_list),
        viewer.change("/notes", forms.keep_note),
        viewer.change("/inbox", forms.decide),
        viewer.change("/forget", forms.forget),
    ]
    routes = [
        *([] if memory else [Route("/", lambda request: RedirectResponse("/projects", headers=_HEADERS))]),
        viewer.page_of_all("/projects", project_pages.project_list),
        viewer.page_of_all("/projects/search", project_pages.search),
        *of_a_project,
        Mount("/p/{project}", routes=of_a_project),
        Mount("/static", _CheckedFiles(directory=Path(__file__).parent / "static")),
    ]
    handlers = dict.fromkeys((ContexaError, OSError, HTTPException), viewer.refused)
    return OwnHostOnly(TokenOnly(Starlette(routes=routes, exception_handlers=handlers), token), [])


class _CheckedFiles(StaticFiles):
    """Static files that a browser must ask about before it reuses one, or an upgrade would leave it the old script."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


class _Viewer:
    """Turns the functions for pages and changes into routes, and gives each request its own handle on the memory."""

    def __init__(self, projects: Projects, only_reads: bool) -> None:
        self._projects, self._only_reads = projects, only_reads

    def _project(self, request: Request) -> ServedProject:
        return self._projects.named(request.path_params.get("project"))

    def _rendered(self, query: UrlQuery, project: ServedProject | None, page: Page, status: int = 200) -> Response:
        choices = self._projects.choices()
        label = next((each.label for each in choices if each.project is project), "")
        template = templates_setup.environment(project.root if project else "").get_template(f"{page[0]}.html")
        text = template.render(page[1], visit=query, project=project, label=label, choices=choices)
        return HTMLResponse(text.encode(errors="replace"), status, _HEADERS)

    def page(self, path: str, view: Callable[[PageVisit], Page], *, takes_long_text: bool = False) -> Route:
        """A query that is too long for an address may come as the body of a POST."""

        @retried
        def rendered(request: Request, values: Mapping[str, str]) -> Response:
            project = self._project(request)
            visit = PageVisit(request, values, project.current(), project)
            return self._rendered(visit, project, view(visit))

        async def respond(request: Request) -> Response:
            posted = dict(parse_qsl((await _body(request)).decode(errors="replace")))
            return await run_in_threadpool(rendered, request, {**request.query_params, **posted})

        return Route(path, respond, methods=["GET", "POST"] if takes_long_text else ["GET"])

    def page_of_all(self, path: str, view: Callable[[UrlQuery, Projects], Page]) -> Route:
        def respond(request: Request) -> Response:
            query = UrlQuery(request, request.query_params)
            return self._rendered(query, None, view(query, self._projects))

        return Route(path, respond)

    def change(self, path: str, change: Change) -> Route:
        async def respond(request: Request) -> Response:
            if self._only_reads:
                raise HTTPException(403, "An agent started this viewer, so it only reads. Run `contexa ui` yourself.")
            fields = await _fields(request)
            return _as_json(await run_in_threadpool(lambda: change(self._project(request).current(), fields)))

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
        if request.method == "POST" and "text/html" not in request.headers.get("accept", ""):
            return _as_json(forms.FormAnswer(message), status)
        try:
            project = None if request.url.path.startswith("/projects") else self._project(request)
        except NotFound:
            project = None
        return self._rendered(UrlQuery(request, request.query_params), project, ("error", {"message": message}), status)


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_FORM:
            raise HTTPException(413, f"The viewer takes at most {_LARGEST_FORM >> 20} MB of text. Send less.")
    return bytes(body)


async def _fields(request: Request) -> dict[str, str]:
    body = await _body(request)
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not (isinstance(fields, dict) and all(isinstance(value, str) for value in fields.values())):
        raise BadInput("Send a JSON object whose values are strings.")
    return fields


def _as_json(answer: forms.FormAnswer, status: int = 200) -> Response:
    return Response(json.dumps(answer._asdict()), status, _HEADERS, "application/json")
