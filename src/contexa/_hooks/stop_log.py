"""An agent's log of stops."""

from contexa._clients.hooks import HookEvent
from contexa._hooks.visit import Visit
from contexa._rules import stops
from contexa._text.short_keys import short_key


def log_of(visit: Visit) -> stops.Log:
    return visit.stops


def keys_of(event: HookEvent) -> tuple[str, str]:
    target = short_key("\0".join([event.use.command.strip(), *event.use.paths]))
    return target, target if event.use.command else short_key(event.action)
