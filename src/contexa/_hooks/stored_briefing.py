"""The slow half of a hook, which opens the store: a turn's end, and a start that the index alone cannot answer."""

import contextlib

from contexa import _opener
from contexa._briefing import told
from contexa._briefing.told import Telling
from contexa._home import cache
from contexa._hooks.briefing import Listener
from contexa._operations import recalls
from contexa._operations.memory import Memory

_INDEXING_SECONDS, _HURRIED_SECONDS = 2, 0.05


def _opened(listener: Listener, drain_until: float) -> Memory:
    memory = _opener.memory_at(listener.worktree)
    memory.embeddings = ""  # there is no time to load a model
    if server := memory.store.server:
        server.patience = 1  # the agent is waiting, and the spool can wait for the server
    _opener.resume(memory, listener.agent or listener.session, until=drain_until)
    _name_store(listener, memory)
    return memory


def _name_store(listener: Listener, memory: Memory) -> None:
    if memory.store.server:
        with contextlib.suppress(OSError):
            cache.name_url(memory.gcc_dir, listener.store_url, memory.store.name)


def refresh(listener: Listener, drain_until: float = 0, seconds: float = _HURRIED_SECONDS) -> None:
    """Bring the recall index up to date."""
    memory = _opened(listener, drain_until)
    recalls.refresh(memory, seconds, listener.session)
    _name_store(listener, memory)  # again, since the name goes with a cache that held something forgotten


def at_turns_end(listener: Listener, drain_until: float) -> None:
    """Drain the spool, and bring the recall index up to date."""
    refresh(listener, drain_until, _INDEXING_SECONDS)
    with contextlib.suppress(OSError):
        told.drop_old(listener.gcc_dir)


def at_start(listener: Listener, source: str, drain_until: float, warning: str) -> Telling:
    """The briefing for a session's start, from the store."""
    from contexa._operations import briefings

    memory, earlier = _opened(listener, drain_until), listener.log.in_context()
    return briefings.at_start(
        memory, listener.reader(), source, earlier, is_subagent=bool(listener.agent), warning=warning
    )
