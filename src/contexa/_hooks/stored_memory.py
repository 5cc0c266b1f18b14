"""The slow half of a hook: all that opens the store."""

import contextlib

from contexa import _opener
from contexa._briefing import told
from contexa._briefing.told import Telling
from contexa._home import cache
from contexa._home.news_state import NewsState
from contexa._hooks.visit import Visit
from contexa._operations import enforcement, recalls
from contexa._operations.memory import Memory
from contexa._rules import in_force, stops
from contexa._rules.rule import Rule
from contexa._secrets.scrubber import scrub
from contexa.errors import Unreachable

_INDEXING_SECONDS, _HURRIED_SECONDS = 2, 0.05
_SECONDS_FOR_A_SERVER = 1  # that is away: the agent is waiting, and the spool can wait instead


def _opened(visit: Visit, drain_until: float = 0) -> Memory:
    memory = _opener.memory_at(visit.worktree)
    memory.embeddings = ""  # there is no time to load a model
    if server := memory.store.server:
        server.patience = _SECONDS_FOR_A_SERVER - (visit.probe.seconds_lost if visit.probe else 0)
        if server.patience < 0:
            raise Unreachable(f"Cannot use {server.name}: no answer came in time. Check the server and the URL.")
    _opener.resume(memory, visit.event.agent or visit.event.session, until=drain_until)
    _name_store(visit, memory)
    return memory


def _name_store(visit: Visit, memory: Memory) -> None:
    """Say which cache is the URL's. Do it again after an update, which deletes one that held something forgotten."""
    if memory.store.server:
        with contextlib.suppress(OSError):
            cache.name_url(memory.gcc_dir, visit.store_url, memory.store.name)


def refresh(visit: Visit, drain_until: float = 0, seconds: float = _HURRIED_SECONDS) -> None:
    """Bring the catalogue up to date."""
    memory = _opened(visit, drain_until)
    recalls.refresh(memory, seconds)
    _name_store(visit, memory)


def at_turns_end(visit: Visit) -> None:
    """Drain the spool, and bring the catalogue up to date."""
    refresh(visit, visit.drain_until, _INDEXING_SECONDS)
    with contextlib.suppress(OSError):
        told.drop_old(visit.gcc_dir)
    if NewsState(visit.gcc_dir).is_time_to_look():
        from contexa._operations import news

        news.look(_opened(visit))


def at_start(visit: Visit, source: str) -> Telling:
    """The briefing for a session's start."""
    from contexa._operations import briefings

    memory = _opened(visit, visit.drain_until)
    if memory.store.server:  # whose rules may have been changed from another machine
        enforcement.refresh(memory)
    earlier, is_subagent = visit.told.in_context(), bool(visit.event.agent)
    page = briefings.at_start(memory, visit.reader(), source, earlier, is_subagent=is_subagent, warning=visit.warning)
    _name_store(visit, memory)
    return page


def rule_lines(visit: Visit) -> list[str]:
    """Write the file of the rules in force anew. While a database is away, those last read from it hold."""
    try:
        return enforcement.refresh(_opened(visit))
    except Unreachable as error:
        stops.note_failure(visit.gcc_dir, scrub(f"The rules could not be read: {error}"))
        files = visit.cache
        return in_force.save(files, in_force.stamp(visit.gcc_dir), in_force.parsed(in_force.last_lines(files)))


def rules_due(visit: Visit, rules: list[Rule]) -> tuple[str, list[Rule]]:
    return enforcement.due(_opened(visit, visit.drain_until), visit.event.session, rules)
