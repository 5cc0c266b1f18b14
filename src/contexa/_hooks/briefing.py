"""What a hook tells its agent. It answers from the local catalogue where it can, since opening the store is slow."""

import contextlib
import time

from contexa._briefing import told
from contexa._briefing.told import Telling
from contexa._hooks import known_errors
from contexa._hooks.visit import Visit
from contexa.errors import ContexaError

_SECONDS_FOR_A_TURN = 1  # that has just ended, and is being stored
_SECONDS_FOR_A_START = 4
_REBUILDING_SECONDS = 1


def at_start(visit: Visit, source: str) -> str:
    """The briefing for a session's start.

    `source` says why the session starts: it is new, or was cleared, compacted, resumed or forked.
    """
    keeps_context = source in ("resume", "fork") and visit.hooks.resume_keeps_briefing
    if not keeps_context and visit.told.in_context():
        visit.told.add(Telling(kind=told.CONTEXT_LOST))
    is_new = source not in ("resume", "fork", "compact", "clear")
    briefing = _from_the_index(visit) if is_new and not visit.warning else None
    if not briefing:
        from contexa._hooks import stored_memory

        briefing = stored_memory.at_start(visit, source)
    briefing.reason = f"the session's start ({source or 'subagent'})"
    if briefing.rules_left_out and briefing.kind == told.PROJECT and not visit.event.agent:
        from contexa._briefing import note_lines

        visit.event.warning_for_user = note_lines.crowding_warning(briefing.rules_left_out)
    return visit.tell(briefing)


def _from_the_index(visit: Visit) -> Telling | None:
    """The project's briefing, if the store need not be opened for it."""
    from contexa._briefing import ready_briefing

    is_subagent, may_defer = bool(visit.event.agent), visit.may_defer
    if may_defer:
        from contexa._hooks import background

        background.wait(visit.gcc_dir, _SECONDS_FOR_A_TURN)
    return ready_briefing.write(visit.gcc_dir, visit.reader(), is_subagent=is_subagent, may_sketch=may_defer)


def wait_for_start(visit: Visit) -> None:
    """Wait for the start's hook. A request that overtook it would be taken for the latest work."""
    log, deadline = visit.told, time.monotonic() + _SECONDS_FOR_A_START
    with contextlib.suppress(OSError, ContexaError):
        while not log.has_entries() and time.monotonic() < deadline:
            time.sleep(0.02)


def at_request(visit: Visit, request: str, *, is_fresh: bool = False) -> str:
    """The sessions and notes that bear on a request, and that the agent has not been told yet."""
    if not request.strip():
        return ""
    from contexa._briefing import request_recall
    from contexa._catalogue import tables

    earlier = visit.told.in_context()
    known = {ref for entry in earlier for ref in entry.refs}
    try:
        with tables.reading(visit.cache) as found:
            recall, is_missing = request_recall.recall(request, found, visit.reader(), known=known), False
    except (tables.Unavailable, OSError, ContexaError):
        recall = Telling(kind=told.RECALL, reason="The catalogue is missing, busy or damaged.")
        is_missing = not tables.exists(visit.cache)  # as after something was forgotten
    if (is_missing or (recall.text and visit.store_url)) and not is_fresh:
        _refresh(visit, _REBUILDING_SECONDS if is_missing else 0)
        return at_request(visit, request, is_fresh=True)
    return visit.tell(recall)


def after_call(visit: Visit, files: list[str], written: list[str], *, is_fresh: bool = False) -> Telling | None:
    """Tell the notes about these files that the agent has not had at a touch or a request."""
    from contexa._notes import triggered_notes

    notes = triggered_notes.about(visit.cache, files)
    if not notes:
        return None
    from contexa._briefing import note_lines

    # A rule that was in the briefing comes once more here, where it matters.
    earlier = [entry for entry in visit.told.in_context() if entry.kind in (told.PATH_NOTE, told.RECALL)]
    known = {ref for entry in earlier for ref in entry.refs}
    new = [note for note in notes if note.ref not in known]
    if new and visit.store_url and not is_fresh:
        _refresh(visit)
        return after_call(visit, files, written, is_fresh=True)
    telling = note_lines.on_touching(new, visit.worktree, written) if new else None
    visit.tell(telling)
    return telling


def for_error(visit: Visit, text: str, action: str | None = None, *, is_fresh: bool = False) -> str:
    """Tell, once, what mended an error that has come back in the output of an action, or else in a request."""
    if not (found := known_errors.lessons_in(visit, text, action)):
        return ""
    from contexa._briefing import lesson_lines

    # A lesson that was in the briefing comes once more here, since it was evidently missed.
    telling = lesson_lines.reminder(found, {ref for entry in visit.told.in_context() for ref in entry.refs})
    if telling and visit.store_url and not is_fresh:
        _refresh(visit)
        return for_error(visit, text, action, is_fresh=True)
    return visit.tell(telling)


def _refresh(visit: Visit, seconds: float = 0) -> None:
    """Rebuild a missing catalogue, or ask the database before a text is told: another machine may have forgotten it."""
    from contexa._hooks import stored_memory

    with contextlib.suppress(ContexaError, OSError):  # while the server is away, the catalogue is all there is
        stored_memory.refresh(visit, seconds=seconds)
