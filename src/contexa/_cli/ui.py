"""`contexa ui`."""

import click

from contexa._cli.common import command, current_memory, note, pinned_branch
from contexa.errors import NotFound


@command("ui", shared="branch")
@click.option(
    "--port", default=8740, show_default=True, type=click.IntRange(0, 65535), help="0 takes any that is free."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(port: int, no_browser: bool) -> None:
    """Look through memory in a browser: this project's or, outside one, all of them.

    Only you can: its address holds a new token at each start.
    """
    import contextlib
    import secrets

    from contexa import _clients, _http_guard
    from contexa._operations import everywhere, projects
    from contexa._web.access import opened_in_browser
    from contexa._web.app import build

    token = secrets.token_urlsafe(16)
    is_agents = _clients.is_run_by_an_agent()  # whoever starts it has the token, and could lift the user's rules
    shows_others = not is_agents or everywhere.is_open_to_agents()
    try:
        memory = current_memory()
    except NotFound:
        if pinned_branch() or not (shows_others and projects.listing()):
            raise
        memory = None
    app = build(memory, token, is_pinned=bool(pinned_branch()), shows_others=shows_others, only_reads=is_agents)
    listener = _http_guard.listen("127.0.0.1", port)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
    note(f"Open {address} (Ctrl-C stops it)")
    if not memory:
        note("This folder has no memory of yours, so it shows all your projects.")
    with contextlib.nullcontext() if no_browser else opened_in_browser(address):
        _http_guard.serve(app, listener)
