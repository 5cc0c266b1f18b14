"""Keeps web pages from reaching our servers through a visitor's browser."""

import contextlib
import ipaddress
import socket
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from contexa.errors import BadInput


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


class OwnHostOnly:
    """Refuses a request for a host name that is not ours.

    An attacker's name can be pointed at us, so names must be known. A bare address cannot.
    """

    def __init__(self, app: ASGIApp, hosts: list[str], *, any_address: bool = False) -> None:
        self._app, self._hosts, self._any_address = app, [host.lower() for host in hosts], any_address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] != "lifespan" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> PlainTextResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if "@" in host or not (is_loopback(name) or name in self._hosts or (self._any_address and _address(name))):
            return PlainTextResponse("This server does not answer to that host name.", 421)
        if origin is not None and origin.lower().partition("://")[2] != host:
            return PlainTextResponse("Requests from other sites are refused.", 403)
        return None


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BadInput(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port.") from None


def serve(app: ASGIApp, listener: socket.socket) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)).run([listener])
