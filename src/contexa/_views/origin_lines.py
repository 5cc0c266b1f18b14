"""The answer of `why`, as text."""

from contexa._sessions.origins import Link, Origin
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa._views import sessions

_WIDTH = 600


def account(origin: Origin) -> tuple[str, list[str]]:
    """A title that says what git knows, and lines that say what memory adds."""
    commit = f"git commit {origin.hash[:8]}"
    if revision := origin.revision:
        commit += f" of {revision.authored.astimezone():%Y-%m-%d}: {shortened(revision.subject, 120)}"
    else:
        commit += ", which this clone does not have"
    title = (
        f"Why {origin.place}, {f'from {commit}' if origin.hash else 'not committed'}"
        if origin.place
        else f"Why {commit}"
    )
    lines = [line for link in origin.links for line in ("", *_rows(link))]
    nothing = "No recorded session is linked to it. A person or a script may have written it, or an unrecorded agent."
    return flat(f"# {title}"), lines or [nothing]


def _rows(link: Link) -> list[str]:
    sureness = f"  Link: {link.sureness}, since {flat(link.reason)}."
    if not link.causes:
        heading, *rows = sessions.digest(link.session, _WIDTH)
        return [heading, sureness, *rows]
    rows = [sessions.heading(link.session, link.causes[-1].step.time), sureness]
    for exchange, step, reply in link.causes:
        rows += sessions.exchange_rows(exchange, f"in step {step.ref}", reply, _WIDTH)
    return rows
