"""What a hook tells its agent. It answers from the local catalogue where it can, since opening the store is slow."""

import contextlib
import time
from collections.abc import Callable

from contexa._briefing import told
from contexa._briefing.told import Telling
from contexa._hooks import known_errors
from contexa._hooks.visit import Visit
from contexa.errors import ContexaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._home.probe import Probe

_SECONDS_FOR_A_TURN = 1  # that has just ended, and is being stored
_SECONDS_FOR_A_START = 4
_REBUILDING_SECONDS = 1
_NO_CATALOGUE = "The catalogue is missing, busy or damaged."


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
    stamp = visit.cache.stamp()
    briefing = ready_briefing.write(visit.cache, visit.reader(), is_subagent=is_subagent, may_sketch=may_defer)
    if briefing and visit.store_url and not ((probe := visit.connect()) and probe.is_unchanged(stamp)):
        return None
    return briefing


def wait_for_start(visit: Visit) -> None:
    """Wait for the start's hook. A request that overtook it would be taken for the latest work."""
    log, deadline = visit.told, time.monotonic() + _SECONDS_FOR_A_START
    with contextlib.suppress(OSError, ContexaError):
        while not log.has_entries() and time.monotonic() < deadline:
            time.sleep(0.02)


def at_request(visit: Visit, request: str) -> str:
    """The sessions and notes that bear on a request, and that the agent has not been told yet."""
    if not request.strip():
        return ""
    from contexa._briefing import request_recall
    from contexa._catalogue import tables

    known, sessions = {ref for entry in visit.told.in_context() for ref in entry.refs}, dict[str, int]()

    def recall() -> Telling:
        try:
            with tables.reading(visit.cache) as found:
                telling = request_recall.recall(request, found, visit.reader(), known=known)
                for ref in telling.refs + telling.listed:
                    if stamp := found.digest_stamp(ref):
                        sessions[f"sessions/{ref}.yaml"] = stamp
        except (tables.Unavailable, OSError, ContexaError):
            return Telling(kind=told.RECALL, reason=_NO_CATALOGUE)
        return telling

    telling = _confirmed(visit, recall, lambda probe, stamp: probe.is_unedited(stamp, sessions))
    if telling and telling.reason == _NO_CATALOGUE and not tables.exists(visit.cache):  # as after a `forget`
        _refresh(visit, _REBUILDING_SECONDS)
        telling = recall()
    return visit.tell(telling)


def after_call(visit: Visit, files: list[str], written: list[str]) -> Telling | None:
    """Tell the notes about these files that the agent has not had at a touch or a request."""
    from contexa._briefing import note_lines
    from contexa._notes import triggered_notes

    # A rule that was in the briefing comes once more here, where it matters.
    earlier = [entry for entry in visit.told.in_context() if entry.kind in (told.PATH_NOTE, told.RECALL)]
    known = {ref for entry in earlier for ref in entry.refs}

    def new_notes() -> Telling | None:
        new = [note for note in triggered_notes.about(visit.cache, files) if note.ref not in known]
        return note_lines.on_touching(new, visit.worktree, written) if new else None

    telling = _confirmed(visit, new_notes, lambda probe, stamp: probe.is_unedited(stamp, {}))
    visit.tell(telling)
    return telling


def for_error(visit: Visit, text: str, action: str | None = None) -> str:
    """Tell, once, what mended an error that has come back in the output of an action, or else in a request."""

    def reminder() -> Telling | None:
        if not (found := known_errors.lessons_in(visit, text, action)):
            return None
        from contexa._briefing import lesson_lines

        # A lesson that was in the briefing comes once more here, since it was evidently missed.
        return lesson_lines.reminder(found, {ref for entry in visit.told.in_context() for ref in entry.refs})

    # Any work elsewhere may have shown that a remedy is gone.
    return visit.tell(_confirmed(visit, reminder, lambda probe, stamp: probe.is_unchanged(stamp)))


def _confirmed(
    visit: Visit, write: Callable[[], Telling | None], still_holds: "Callable[[Probe, str], bool]"
) -> Telling | None:
    """What `write` makes from the cache, made anew unless the database says that it `still_holds`."""
    if not visit.store_url:
        return write()
    stamp, telling = visit.cache.stamp(), write()
    if not (telling and telling.text) or ((probe := visit.connect()) and still_holds(probe, stamp)):
        return telling
    _refresh(visit)
    is_outdated = probe and probe.has_answered and visit.cache.stamp() == stamp  # as when the catalogue was busy
    return None if is_outdated else write()


def _refresh(visit: Visit, seconds: float = 0) -> None:
    from contexa._hooks import stored_memory

    with contextlib.suppress(ContexaError, OSError):  # while the server is away, the catalogue is all there is
        stored_memory.refresh(visit, seconds=seconds)
