"""Who may use the viewer, and how the user's own browser gets in."""

import contextlib
import html
import secrets
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

_NO_TOKEN = "Open the address with a token that `contexa ui` printed. Each start makes a new one."


class TokenOnly:
    """Answers only those who have the token. An address that holds it earns a cookie, with which a browser reads.

    A browser sends a cookie to every port of its host. So the cookie is another secret, and a change needs the token
    itself, in a header that no browser adds unasked.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token, self._cookie = app, token, secrets.token_urlsafe(16)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._answer(HTTPConnection(scope)) if scope["type"] != "lifespan" else None
        await (answer or self._app)(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """A refusal or a welcome, or None to let the request through."""
        if _is_equal(request.headers.get("authorization", ""), f"Bearer {self._token}"):
            return None
        if request.scope.get("method") not in ("GET", "HEAD"):
            return JSONResponse({"message": _NO_TOKEN, "details": []}, 403)
        name = f"contexa-{request.scope['server'][1]}"  # viewers on two ports must not overwrite each other's
        if _is_equal(request.query_params.get("token", ""), self._token):
            # The page's script takes the token from the fragment, and then clears the address.
            address = request.url.remove_query_params("token").replace(fragment=f"token={self._token}")
            welcome = RedirectResponse(address, 303, {"Cache-Control": "no-store"})
            # With "strict", a browser that comes from the file of `opened_in_browser` would hold the cookie back.
            welcome.set_cookie(name, self._cookie, httponly=True, samesite="lax")
            return welcome
        if _is_equal(request.cookies.get(name, ""), self._cookie):
            return None
        return PlainTextResponse(_NO_TOKEN, 401, {"WWW-Authenticate": "Bearer"})


def _is_equal(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


@contextlib.contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Open an address by way of a file that only this user can read, since anyone can see a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="contexa-ui-") as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">', "utf-8")
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
