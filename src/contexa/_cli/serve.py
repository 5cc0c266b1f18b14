"""`contexa serve`, and the tokens that it accepts."""

import contextlib
import json
import os
import secrets
import socket
import tempfile
from pathlib import Path

import click

from contexa._cli.common import command, current_memory, note
from contexa._operations import branch_moves
from contexa._store import MAIN
from contexa._text.encoding import decode
from contexa.errors import BadInput

_SHORTEST_TOKEN = 16


@command("serve", shared="")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs CONTEXA_TOKEN.")
@click.option("--port", default=8750, show_default=True, type=click.IntRange(0, 65535))
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="A name that clients reach this server by.")
def serve(host: str, port: int, names: tuple[str, ...]) -> None:
    """Serve the memory tools over HTTP, at /mcp.

    Bearer tokens come from CONTEXA_TOKEN and, for read-only ones, CONTEXA_READ_TOKEN; commas separate several.
    CONTEXA_SCOPE_TOKENS is a JSON object from tokens to the names of the scopes that they are bound to.
    With none of these, the token is in a file that only you can read, whose path is printed.
    """
    import threading

    from contexa import _http_guard
    from contexa._mcp import over_http
    from contexa._operations import index_keeper

    tokens = {
        token.strip(): over_http.Grant(may_write)
        for name, may_write in (("CONTEXA_TOKEN", True), ("CONTEXA_READ_TOKEN", False))
        for token in os.environ.get(name, "").split(",")
        if token.strip()
    }
    for token, scope in _scope_tokens().items():
        if token in tokens:
            raise BadInput("A token in CONTEXA_SCOPE_TOKENS is also one for the whole workspace. Give each its own.")
        tokens[token] = over_http.Grant(scope=scope)
    is_local = _http_guard.is_loopback(host)
    if not (tokens or (is_local and not names)):
        raise BadInput("Other machines could reach this server, so it needs a token. Set CONTEXA_TOKEN.")
    token_file = None if tokens else _token_file()
    if token_file:
        tokens[decode(token_file.read_bytes()).strip()] = over_http.Grant()
    if any(len(token) < _SHORTEST_TOKEN for token in tokens):
        raise BadInput(f"A token needs at least {_SHORTEST_TOKEN} characters. Make one with `openssl rand -hex 24`.")
    memory = branch_moves.on(current_memory(), MAIN)
    app = over_http.build(
        memory, tokens, [*names, *([] if is_local else [host, socket.gethostname()])], any_address=not is_local
    )
    listener = _http_guard.listen(host, port)
    note(f"Serving http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/mcp")
    if token_file:
        note(f"Clients send the header `Authorization: Bearer TOKEN`, with the token in {token_file}")
    threading.Thread(target=index_keeper.keep_indexes_up, args=(memory,), daemon=True).start()
    _http_guard.serve(app, listener)


def _token_file() -> Path:
    """The file with this user's own token. It is made once, so that clients keep working after a restart."""
    path = Path(click.get_app_dir("contexa"), "serve-token")
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # A temporary file is its owner's alone, and the link lets two first starts agree on one token.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, contextlib.suppress(FileExistsError):
            print(secrets.token_hex(24), file=draft, flush=True)
            os.link(draft.name, path)
    if path.stat().st_size < _SHORTEST_TOKEN or (os.name == "posix" and path.stat().st_mode & 0o077):
        raise BadInput(f"The token in {path} is too short, or open to other users. Delete the file to get a new one.")
    return path


def _scope_tokens() -> dict[str, str]:
    try:
        bound = json.loads(os.environ.get("CONTEXA_SCOPE_TOKENS") or "{}")
    except ValueError:
        bound = None
    if not (isinstance(bound, dict) and all(isinstance(name, str) for name in bound.values())):
        raise BadInput('CONTEXA_SCOPE_TOKENS must be a JSON object such as {"TOKEN": "alice"}.')
    return bound
