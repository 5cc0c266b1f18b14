"""What a hook does once its event is captured. Every hook imports this, so anything slow is imported where used."""

import os

from contexa._clients.hooks import HookEvent
from contexa._home import cache
from contexa._hooks import unbriefed
from contexa._text.message_text import is_own_call


def context_for(event: HookEvent, gcc_dir: str, worktree: str, drain_until: float, warning: str) -> str:
    """The text to put before the model, or nothing.

    The event is scrubbed and in the spool by now, unless it is a call on this memory, which is never recorded.
    """
    store_url = os.environ.get("CONTEXA_STORE", "")
    if event.kind == "compacting" or (event.kind == "start" and not event.accepts_context):
        unbriefed.mark(gcc_dir, event)
        return ""
    if not event.accepts_context and not is_own_call(event.action):
        return ""
    if event.kind in ("start", "request", "call") and event.accepts_context and unbriefed.take_mark(gcc_dir, event):
        from contexa._hooks import briefing

        own_work = briefing.at_start(
            briefing.Listener(event, gcc_dir, worktree, store_url), "compact", drain_until, warning
        )
        more = "" if event.kind == "start" else context_for(event, gcc_dir, worktree, drain_until, warning)
        return f"{own_work}\n\n{more}".strip()
    is_plain_call = event.kind == "call" and not is_own_call(event.action)
    if event.kind == "end" or (is_plain_call and not cache.for_url(gcc_dir, store_url).read(cache.PATH_NOTES)):
        return ""
    from contexa._hooks import briefing

    listener = briefing.Listener(event, gcc_dir, worktree, store_url)
    if is_plain_call:
        named, written = event.use.files(os.path.realpath(event.cwd or worktree), worktree)
        return briefing.after_call(listener, named, written)
    if event.kind == "request":
        return briefing.at_request(listener, event.users_words)
    if event.kind == "start":
        return briefing.at_start(listener, event.source, drain_until, warning)
    if event.kind == "call":
        listener.log.add_opened(event.action)
    else:
        from contexa._hooks import stored_briefing

        stored_briefing.at_turns_end(listener, drain_until)
    return ""
