"""Telling a fresh agent what it needs: finding its situation, and writing the briefing that `choice` picks for it.

The run's briefing is imported only when it is chosen, since it loads slowly.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from contexa._briefing import MATCHES_HEADING, choice, note_lines, project_briefing, told
from contexa._briefing.choice import Choice, Situation
from contexa._briefing.session_lines import Reader
from contexa._briefing.told import Telling
from contexa._capture import agent_state
from contexa._catalogue import digests
from contexa._catalogue.tables import Catalogue
from contexa._history import reads, validation
from contexa._operations import recalls
from contexa._operations.memory import Memory
from contexa._sessions import stored_sessions
from contexa._store import MAIN
from contexa._store.retries import retried

_SMALLEST_BUDGET = 20
_INDEXING_SECONDS_AT_START = 0.05


def brief(
    memory: Memory,
    budget: int = 2000,
    branch: str | None = None,
    query: str | None = None,
    *,
    session: str | None = None,
    explain: bool = False,
) -> str:
    """The briefing for a caller that asks. To name a session, or ask for reasons, is to ask for a run's."""
    validation.at_least(budget, _SMALLEST_BUDGET, "A briefing's budget")
    if session or explain or choice.choose(_of_caller(memory, budget, branch)).briefing == choice.RUN:
        from contexa._operations import run_briefings

        return run_briefings.brief(memory, budget, branch, query, session=session, explain=explain).text
    rest = [f"Warning: {warning[:300]}"] if (warning := memory.capture_warning()) else []
    if query and query.strip():
        rest.append(_matches(memory, query, budget // 4))
    room, reader = budget - sum(memory.token_counter()(text) + 2 for text in rest), recalls.reader_of(memory)

    def write(found: Catalogue) -> Telling:
        return recalls.within(memory, room, lambda tokens: project_briefing.write(found, reader, tokens))

    page = recalls.read_catalogue(memory, write, time.monotonic() + recalls.REFRESHING_SECONDS)
    return "\n\n".join([page.text, *rest])


@retried
def _of_caller(memory: Memory, budget: int, branch: str | None) -> Situation:
    """A caller's situation. One that logs its own steps, or has only one session to hear of, carries on that run."""
    if memory.branch_or_current(branch) != MAIN:
        return Situation(budget, is_on_main=False)
    with memory.transaction() as tx:
        last = reads.last_steps(tx, MAIN, 1)
        if last and not last[0].session:
            return Situation(budget, is_one_run=True)
        own = stored_sessions.with_id(tx, memory.session) if memory.session else None
        # After the last session is forgotten, its run is nothing to carry on from.
        is_project = stored_sessions.are_several(tx) or bool(last and last[0].is_forgotten)
    return Situation(budget, has_worked=bool(own and own.step_count > 1), is_one_run=not is_project)


def _matches(memory: Memory, query: str, budget: int) -> str:
    from contexa._operations.searches import search
    from contexa._text.safe_text import flat

    text = MATCHES_HEADING
    for hit in list(map(str, search(memory, query, limit=max(3, budget // 50)))) or ["Nothing matches."]:
        if memory.token_counter()(longer := f"{text}\n- {flat(hit)}") <= budget:
            text = longer
    return text


def for_new_session(memory: Memory) -> Telling:
    """What the hook would tell a session that started here now. Nothing is logged as told."""
    worktree = str(memory.worktree)
    last = agent_state.load(memory.gcc_dir, agent_state.last_agent(worktree))
    start = agent_state.begin(memory.gcc_dir, worktree, last, carries_on=False)
    with memory.transaction() as tx:
        branch = start.branch if reads.is_branch(tx, start.branch) else MAIN
    newcomer = replace(memory, branch=branch, session=start.follows)
    return at_start(newcomer, recalls.reader_of(memory)._replace(session=""), "startup", seconds=None)


def at_start(
    memory: Memory,
    reader: Reader,
    source: str,
    earlier: Sequence[Telling] = (),
    *,
    is_subagent: bool = False,
    warning: str = "",
    seconds: float | None = _INDEXING_SECONDS_AT_START,
) -> Telling:
    """The briefing for a session's start. `earlier` is what the agent still has in its context.

    After `seconds`, older sessions that the catalogue lacks are left for later.
    """
    warning = f"Warning: {warning}\n\n" if warning else ""
    with memory.transaction() as tx:
        own = stored_sessions.with_id(tx, memory.session) if memory.session else None
    # Otherwise it only took over that session's memory branch.
    has_worked = bool(own and own.step_count and (own.id == reader.session or source in ("clear", "fork")))
    kinds = [entry.kind for entry in earlier]
    situation = Situation(None, source, is_subagent, memory.branch == MAIN, has_worked, told_before=kinds)
    chosen, telling = choice.choose(situation), Telling("")

    def from_catalogue(found: Catalogue) -> Telling:
        nonlocal chosen
        chosen = choice.choose(situation._replace(is_one_run=project_briefing.is_one_run(found)))
        if chosen.briefing == choice.PROJECT:
            return project_briefing.write(found, reader, chosen.budget, for_subagent=is_subagent)
        if chosen.briefing == choice.NEW_RULES:
            known = {ref for entry in earlier for ref in entry.refs}
            return note_lines.new_rules(found.project().notes, reader.worktree, known, chosen.budget)
        return telling

    if chosen.kind != told.OWN_WORK:
        telling = recalls.read_catalogue(memory, from_catalogue, seconds and time.monotonic() + seconds)
    if chosen.briefing == choice.RUN:
        telling = _of_a_run(memory, chosen, warning)
        telling.refs += (own.ref,) if own else ()
    elif chosen.briefing == choice.PROJECT and (problem := memory.capture_warning()):
        telling.text += f"\n\nWarning: {problem[:400]}"
    telling.text = (warning + telling.text).strip()
    return telling


def _of_a_run(memory: Memory, chosen: Choice, warning: str) -> Telling:
    from contexa._operations import run_briefings

    room = chosen.budget - digests.size(warning + chosen.preface)
    telling = run_briefings.brief(replace(memory, count_tokens=digests.size), room)
    telling.kind, telling.text = chosen.kind, f"{chosen.preface}\n\n{telling.text}"
    telling.tokens = digests.size(telling.text)
    return telling
