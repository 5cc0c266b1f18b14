"""`contexa why`."""

from pathlib import Path

import click

from contexa._cli import completion
from contexa._cli.common import command, current_memory, say
from contexa._operations import provenance
from contexa._sessions.origins import Link
from contexa._views import origin_lines as views


@command("why", shared="json")
@click.argument("target", metavar="FILE:LINE|HASH", shell_complete=completion.files)
def why(target: str) -> None:
    """Find the session and the request behind a line or a git commit, and what the agent said of it.

    It holds after a rebase, an amend or a squash, and for lines that are not committed. Each link is called certain,
    likely or possible, with the reason.
    """
    origin = provenance.why(current_memory(), target, Path.cwd())
    title, lines = views.account(origin)
    subject = origin.revision.subject if origin.revision else ""
    data = {"place": origin.place, "hash": origin.hash, "subject": subject, "links": list(map(_as_data, origin.links))}
    say("\n".join([title, *lines]), data)


def _as_data(link: Link) -> dict[str, object]:
    changes = [exchange.as_data(step, reply) for exchange, step, reply in link.causes]
    session = {"session": link.session.ref, "session_id": link.session.id}
    return session | {"sureness": link.sureness, "reason": link.reason, "changes": changes}
