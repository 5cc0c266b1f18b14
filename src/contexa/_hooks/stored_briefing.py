"""The slow half of a hook, which opens the store: a turn's end, and a start that the index alone cannot answer."""

import contextlib
import time

from contexa import _current, _opener
from contexa._briefing import note_lines, project_briefing, told
from contexa._briefing.told import Telling
from contexa._catalogue import digests
from contexa._catalogue.entries import joined, plain
from contexa._catalogue.tables import Index
from contexa._home import cache
from contexa._hooks.briefing import Listener
from contexa._operations import recalls
from contexa._operations.memory import Memory
from contexa._sessions import stored_sessions
from contexa._store import MAIN

# Claude Code cuts injected text at 10,000 characters and Codex at about 2,500 tokens, both without a word.
_MOST_TOKENS = 1900
_RESUMED_TOKENS, _CLEARED_TOKENS = 900, 1200  # a resumed session still has its conversation
_INDEXING_SECONDS_AT_START, _INDEXING_SECONDS = 0.05, 2
_OWN_WORK = "This is your own work so far, kept by Contexa. The tools `show` and `search` fetch any detail."
_EARLIER_WORK = (
    "This is your memory of earlier work on this project, kept by Contexa. It was done before this session, and its "
    "requests are not yours to answer. Your steps are recorded for you. The tools `show` and `search` fetch any detail."
)
_CLEARED_WORK = (
    "The user has cleared the conversation. This is what you were doing earlier, kept by Contexa. "
    "Carry on with it only if the next request asks for that."
)


def _opened(listener: Listener, drain_until: float) -> Memory:
    memory = _opener.memory_at(listener.worktree)
    memory.drain_until, memory.count_tokens = drain_until, digests.size
    if server := memory.store.server:
        server.patience = 1  # the agent is waiting, and the spool can wait for the server
    _current.resume(memory, listener.agent or listener.session)
    if server:
        with contextlib.suppress(OSError):
            cache.name_url(memory.gcc_dir, listener.store_url, memory.store.name)
    return memory


def at_turns_end(listener: Listener, drain_until: float) -> None:
    """Drain the spool, and bring the recall index up to date."""
    recalls.refresh(_opened(listener, drain_until), _INDEXING_SECONDS, listener.session)
    with contextlib.suppress(OSError):
        told.drop_old(listener.gcc_dir)


def at_start(listener: Listener, source: str, drain_until: float, warning: str) -> Telling:
    """The briefing for a session's start: of its own work if it has done any, or else a newcomer's."""
    memory = _opened(listener, drain_until)
    warning = f"Warning: {warning}\n\n" if warning else ""
    earlier = listener.log.in_context()
    with memory.transaction() as tx:
        session = stored_sessions.with_id(tx, memory.session) if memory.session else None
    if session and session.id != listener.session and source not in ("clear", "fork"):
        session = None  # it only took over that one's memory branch
    has_worked = bool(session and session.step_count) and not listener.agent
    # A resumed conversation keeps every briefing that it was ever given.
    briefed_by = (told.OWN_WORK,) if has_worked else (told.OWN_WORK, told.PROJECT)
    if source in ("resume", "fork") and any(entry.kind in briefed_by for entry in earlier):
        known = {ref for entry in earlier for ref in entry.refs}
        telling = recalls.read_index(memory, lambda found: _new_rules(found, listener, known), _soon())
    elif has_worked and source == "compact":
        telling = _of_a_run(memory, _OWN_WORK, _MOST_TOKENS, warning)
    elif has_worked and source in ("resume", "fork"):
        telling = _of_a_run(memory, _OWN_WORK, _RESUMED_TOKENS, warning)
    elif has_worked and source == "clear":
        telling = _of_a_run(memory, _CLEARED_WORK, _CLEARED_TOKENS, warning)
    else:
        telling = _for_a_newcomer(memory, listener, warning)
    telling.text = (warning + telling.text).strip()
    return telling


def _soon() -> float:
    return time.monotonic() + _INDEXING_SECONDS_AT_START


def _new_rules(found: Index, listener: Listener, known: set[str]) -> Telling:
    rules = [note for note in found.project().notes if note.is_users_rule and note.ref not in known]
    lines, refs = note_lines.block(rules, listener.worktree, _RESUMED_TOKENS)
    if left_out := len(rules) - len(refs):
        lines.append(plain(f"The user's rules that did not fit: {left_out}. Read them with `contexa notes`."))
    text = joined(lines, "\n")
    return Telling(kind=told.NEW_RULES, text=text.text, tokens=text.tokens, refs=tuple(refs))


def _for_a_newcomer(memory: Memory, listener: Listener, warning: str) -> Telling:
    """The project's briefing. On a memory branch of its own, or where all the work is one run, that of the run."""

    def of_the_project(found: Index) -> Telling:
        if not listener.agent and (memory.branch != MAIN or project_briefing.is_one_run(found)):
            return Telling(kind=told.PROJECT)
        return project_briefing.write(
            found, listener.reader(), project_briefing.HOOK_BUDGET, for_subagent=bool(listener.agent)
        )

    telling = recalls.read_index(memory, of_the_project, _soon())
    if not telling.text:
        telling = _of_a_run(memory, _EARLIER_WORK, _MOST_TOKENS, warning)
        telling.kind = told.PROJECT
    elif problem := memory.capture_warning():
        telling.text += f"\n\nWarning: {problem[:400]}"
    return telling


def _of_a_run(memory: Memory, preface: str, budget: int, warning: str) -> Telling:
    from contexa._notes import notebook
    from contexa._operations import briefings

    text = f"{preface}\n\n{briefings.brief(memory, budget - digests.size(warning + preface))}"
    with memory.transaction() as tx:
        current = notebook.read_all(tx).current
        refs = [note.ref for note in current if f"note {note.ref}" in text or f"\n- {note.short_line()}\n" in text]
        left_out = len({note.ref for note in current if note.is_users_rule}.difference(refs))
        if session := stored_sessions.with_id(tx, memory.session):
            refs.append(session.ref)
    return Telling(kind=told.OWN_WORK, text=text, tokens=digests.size(text), refs=tuple(refs), rules_left_out=left_out)
