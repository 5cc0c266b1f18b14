"""The project's briefing from the catalogue alone, for callers that cannot afford to open the store."""

import os

from contexa._briefing import choice, project_briefing, spooled_sessions
from contexa._briefing.session_lines import Reader
from contexa._briefing.told import Telling
from contexa._capture import spool
from contexa._catalogue import tables
from contexa._home.cache import Cache


def write(
    cache: Cache, reader: Reader, *, budget: int | None = None, is_subagent: bool = False, may_sketch: bool = False
) -> Telling | None:
    """The project's briefing, from the catalogue alone.

    It is None unless the catalogue is known to lack nothing, and the reader is due that briefing.

    A caller that asks gives a `budget`. With `may_sketch`, other sessions' unfinished turns are told from the spool.
    Whether a database has changed, the caller must ask.
    """
    gcc_dir = cache.gcc_dir
    if os.environ.get("CONTEXA_BRANCH") or spool.failures(gcc_dir):
        return None
    try:
        if not (spooled := spooled_sessions.read(gcc_dir)):
            return None
        if spooled.turns and not (may_sketch and spooled.are_all_active() and reader.session not in spooled.turns):
            return None
        with tables.reading(cache) as stored:
            # With an open memory branch, only the store can tell which one the reader is on.
            if stored.progress().file_stamp != tables.file_stamp(gcc_dir) or stored.project().has_open_branches:
                return None
            found = spooled_sessions.WithTurns(stored, spooled.turns)
            if budget is None:
                is_one_run = project_briefing.is_one_run(found)
            else:  # a caller may be carrying on a run, if it has logged steps or there is only one session
                is_one_run = found.size() < 2 or bool(found.project().loose_work)
            chosen = choice.choose(choice.Situation(budget, is_subagent=is_subagent, is_one_run=is_one_run))
            if chosen.briefing == choice.PROJECT:
                reader = reader._replace(ended_sessions=frozenset(spooled.ended))
                telling = project_briefing.write(found, reader, chosen.budget, for_subagent=is_subagent)
                in_files = () if cache.is_of_a_database else telling.refs + telling.listed
                return None if any(stored.is_edited(gcc_dir, ref) for ref in in_files) else telling
    except (tables.Unavailable, OSError, ValueError, KeyError, TypeError):
        pass
    return None
