"""What a hook does at each kind of event. Every hook imports this, so a handler imports what only it needs."""

import os

from contexa._calls.tool_use import was_stopped
from contexa._capture import spool
from contexa._clients.hooks import Answer
from contexa._home import cache
from contexa._hooks import corrections, known_errors
from contexa._hooks.visit import Visit
from contexa._secrets.known_values import KnownSecrets
from contexa._secrets.scrubber import scrub
from contexa._text.message_text import is_own_call
from contexa.errors import Damaged

_SECONDS_AT_THE_END = 2.5  # Codex gives this hook three
_ENDING_A_TURN = "end_turn"  # the action of the step that records a turn which was sent back


def _at_start(visit: Visit) -> Answer:
    """Brief the agent, even if its session cannot be recorded."""
    visit.connect()
    try:
        visit.record()
    except Exception as error:
        visit.warning = scrub(f"this session is not being recorded: {error}")[:500]
        spool.note_failure(visit.gcc_dir, scrub(f"A session could not be recorded: {error}"))
    event = visit.event
    if event.source != "resume" and visit.has_stops:
        visit.stops.note_context_lost()
    if event.source in ("fork", "resume"):  # some clients call a fork that
        KnownSecrets(visit.gcc_dir, event.session).inherit()
    event.warning_for_user = visit.project.problem()
    visit.warning = f"{visit.warning} {event.warning_for_user}".strip()
    if not event.accepts_context:
        visit.owe_briefing()
        return Answer()
    text = _briefing(visit, "compact" if visit.take_owed_briefing() else event.source)
    return Answer(text, warning=event.warning_for_user or (_news(visit) if text else ""))


def _news(visit: Visit) -> str:
    """The weekly line for the user, in a client that can show it to them alone."""
    from contexa._home.news_state import NewsState

    if not visit.hooks.shows_system_message or visit.event.source not in ("startup", "clear") or visit.event.agent:
        return ""
    try:
        return NewsState(visit.gcc_dir).take_line()
    except (OSError, Damaged):
        return ""


def _at_request(visit: Visit) -> Answer:
    """Recall what bears on the request."""
    visit.connect()
    from contexa._hooks import briefing

    if not visit.hooks.awaits_start:
        briefing.wait_for_start(visit)
    visit.record()
    owed = _owed_briefing(visit)
    words = visit.event.users_words if visit.settings.recall else ""
    recall = f"{briefing.at_request(visit, words)}\n{briefing.for_error(visit, words)}".strip()
    hint = corrections.at_request(visit) if words else ""
    return Answer("\n\n".join(filter(None, [owed, recall, hint])), warning=visit.event.warning_for_user)


def _before_call(visit: Visit) -> Answer:
    """Stop a call that meets a rule. In most clients no hook follows such a call, so it is recorded here."""
    from contexa._hooks import guard

    reason = guard.refusal(visit)
    if reason and not visit.event.is_reported_if_stopped:
        _record_stop(visit, reason)
    return Answer(reason, refuses=True)


def _after_call(visit: Visit) -> Answer:
    """Give the notes about its files, and the lesson of its error. A call on this memory is never recorded."""
    event = visit.event
    if is_own_call(event.action):
        owed = _owed_briefing(visit)
        visit.told.add_opened(event.action)
        return Answer(owed)
    if visit.has_stops and not was_stopped(event.text):
        visit.stops.note_call(*visit.keys_of_call())
    visit.record()
    owed, notes = _owed_briefing(visit), ""
    if event.accepts_context:
        notes = f"{_path_notes(visit)}\n{_lessons(visit)}".strip()
    hint = corrections.after_call(visit) if event.accepts_context and visit.settings.recall else ""
    return Answer("\n\n".join(filter(None, [owed, notes, hint])), warning=event.warning_for_user)


def _path_notes(visit: Visit) -> str:
    """The notes about the files that a call named."""
    files, event = visit.cache, visit.event
    if not files.read(cache.PATH_NOTES):
        return ""
    from contexa._notes import triggered_notes

    named, written = event.use.files(os.path.realpath(event.cwd or visit.worktree), visit.worktree)
    if not triggered_notes.about(files, named):
        return ""
    from contexa._hooks import briefing

    if not (telling := briefing.after_call(visit, named, written)):
        return ""
    visit.stops.note_told(list(telling.refs))
    return telling.text


def _lessons(visit: Visit) -> str:
    """The lessons for the errors in a call's output."""
    if not known_errors.lessons_in(visit, visit.event.text, visit.event.action):
        return ""
    from contexa._hooks import briefing

    return briefing.for_error(visit, visit.event.text, visit.event.action)


def _at_turns_end(visit: Visit) -> Answer:
    """Store the turn, and send the agent back if a rule asks for more."""
    from contexa._hooks import guard

    if visit.has_stops:
        visit.stops.note_turn_end()
    visit.record()  # first, so that it is kept even if the store cannot be loaded
    if visit.may_defer and not (visit.event.can_go_on and guard.may_ask_for_more(visit)):
        from contexa._hooks import background

        if background.start(visit.gcc_dir, lambda: _store(visit)):
            return Answer()
    _store(visit)
    reason = guard.more_work(visit) if visit.event.can_go_on else ""
    if reason:
        event = visit.event
        event.tool = event.action = _ENDING_A_TURN
        event.call = os.urandom(8).hex()
        _record_stop(visit, reason)
    return Answer(reason, refuses=True)


def _after_compaction(visit: Visit) -> Answer:
    if visit.has_stops:
        visit.stops.note_context_lost()
    visit.record()
    _store(visit)
    return Answer()


def _before_compaction(visit: Visit) -> Answer:
    """Leave the briefing for the next event that can carry it."""
    visit.record()
    if visit.has_stops:
        visit.stops.note_context_lost()
    visit.owe_briefing()
    return Answer()


def _at_end(visit: Visit) -> Answer:
    """Wait until the last turn is stored, since a container may go with its client."""
    from contexa._hooks import background

    visit.record()
    background.wait(visit.gcc_dir, _SECONDS_AT_THE_END)
    return Answer()


BY_KIND = {
    "start": _at_start,
    "request": _at_request,
    "before": _before_call,
    "call": _after_call,
    "stop": _at_turns_end,
    "summary": _after_compaction,
    "compacting": _before_compaction,
    "end": _at_end,
}


def _store(visit: Visit) -> None:
    """Store all that waits."""
    from contexa._hooks import stored_memory

    stored_memory.at_turns_end(visit)


def _record_stop(visit: Visit, reason: str) -> None:
    """Record what was stopped as a call that was refused. The stop holds even if that fails."""
    event = visit.event
    event.kind, event.text, event.failed = "call", reason, True
    try:
        visit.record()
    except Exception as error:
        spool.note_failure(visit.gcc_dir, scrub(f"A stop could not be recorded: {error}"))


def _briefing(visit: Visit, source: str) -> str:
    from contexa._hooks import briefing

    return briefing.at_start(visit, source)


def _owed_briefing(visit: Visit) -> str:
    """The briefing that no hook could give after a compaction or at the agent's start, if one is owed."""
    is_owed = visit.event.accepts_context and visit.take_owed_briefing()
    return _briefing(visit, "compact") if is_owed else ""
