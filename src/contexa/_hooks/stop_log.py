"""An agent's log of stops. It lies apart from `guard`, since the hook after every call writes to it."""

from contexa._clients.hooks import HookEvent
from contexa._hooks.visit import Visit
from contexa._rules import stops
from contexa._text.short_keys import short_key


def log_of(visit: Visit) -> stops.Log:
    return stops.Log(visit.gcc_dir, visit.event.session, visit.event.agent)


def note_call(visit: Visit) -> None:
    """Note that a call has run. It must not have been scrubbed yet."""
    log_of(visit).follow(stops.RAN, *keys_of(visit.event))


def keys_of(event: HookEvent) -> tuple[str, str]:
    target = short_key("\0".join([event.use.command.strip(), *event.use.paths]))
    return target, target if event.use.command else short_key(event.action)
