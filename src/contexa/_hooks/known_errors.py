"""Tells an agent, once, what mended an error that has come back."""

import contextlib

from contexa._home import cache
from contexa._hooks.visit import Visit
from contexa._learning.lessons import reminders
from contexa.errors import ContexaError


def lessons_for(visit: Visit, text: str, action: str | None = None, *, is_fresh: bool = False) -> str:
    """The lessons for the errors in a text.

    `text` is the output of a call with this action, or else a request. With no known error, it costs one read.
    """
    found = reminders.for_error(cache.for_url(visit.gcc_dir, visit.store_url), text, action)
    if not found:
        return ""
    from contexa._briefing import lesson_lines
    from contexa._hooks.listener import Listener

    # A lesson that was in the briefing comes once more here, since it was evidently missed.
    listener = Listener(visit)
    telling = lesson_lines.reminder(found, {ref for entry in listener.log.in_context() for ref in entry.refs})
    if telling and visit.store_url and not is_fresh:  # another machine may have forgotten it
        from contexa._hooks import stored_memory

        with contextlib.suppress(ContexaError, OSError):
            stored_memory.refresh(visit)
        return lessons_for(visit, text, action, is_fresh=True)
    return listener.tell(telling)
