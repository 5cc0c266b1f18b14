"""Gives what a hook captured the ids that an import of the transcript would give it, so that neither doubles it."""

from dataclasses import replace

from contexa import _clients
from contexa._calls import tool_calls
from contexa._calls.tool_use import REFUSED
from contexa._capture.agent_state import AgentState
from contexa._capture.transcript_tail import RecentEvents
from contexa._clients.hooks import HookEvent
from contexa._format.records import ToolCall
from contexa._text import host_text
from contexa._text.short_keys import short_key
from contexa._transcripts.ids import ending_key, event_id, event_key, hook_key, next_id, text_key
from contexa._transcripts.run import Event, iso_time, opening_events

_MOST_SEEN = 200
_SPEAKER_BY_SOURCE = {"loop_wakeup": "schedule", "schedule_wakeup": "schedule", "system": "host", "poll_event": "host"}


class Turns:
    """One agent's turns. `key` is the id of its session, or its own if it is a subagent."""

    def __init__(self, key: str, session: AgentState, recent: RecentEvents) -> None:
        self._key, self._session, self._recent = key, session, recent

    def events(self, spooled: HookEvent) -> list[Event]:
        if spooled.kind == "compacting":
            self._session.compacted_at = spooled.time
            return []
        return [*self._awaited_summary(), *self._skipped_request(spooled), *self._own_events(spooled)]

    def hooks_request(self, stop: HookEvent) -> str:
        """The id of the latest request, if this stop shows that it was a hook's reason to send the agent back."""
        session, prompt = self._session, stop.prompt
        was_answered, session.answered_prompt = prompt == session.answered_prompt, prompt
        return session.request if prompt and was_answered and session.prompt not in ("", prompt) else ""

    def rewind(self, spooled: HookEvent) -> dict[str, bool]:
        """Whether each request was taken back, if that may have changed."""
        session, standing_turns = self._session, _clients.transcripts_of(spooled.client).standing_turns
        if standing_turns and (standing := standing_turns(spooled.session)) is not None:
            turns = {id: turn not in standing for turn, id in session.turns.items()}
            sign = short_key(" ".join(filter(turns.get, turns)))
        else:
            turns, sign = {}, self._recent.last_rewind()
        if sign in ("", session.last_rewind):
            return {}
        session.last_rewind = sign
        return turns or self._recent.turns()

    def _awaited_summary(self) -> list[Event]:
        if not self._session.compacted_at:
            return []
        began = iso_time(self._session.compacted_at)
        summaries = [_found_now(event) for event in self._recent.of_kind("summary")[-1:] if event.time >= began]
        if summaries:
            self._session.compacted_at = 0
        return summaries

    def _skipped_request(self, spooled: HookEvent) -> list[Event]:
        """The transcript's request, in a session for whose prompt no hook ran."""
        session, has_begun = self._session, spooled.kind in ("call", "end")
        if session.request or not has_begun or not _clients.hooks_of(spooled.client).may_skip_turn_hooks:
            return []
        requests = [_found_now(event) for event in self._recent.of_kind("request")[-1:]]
        if requests:
            session.request, session.seen = requests[0].id, [requests[0].id]
        return requests

    def _own_events(self, spooled: HookEvent) -> list[Event]:
        kind = spooled.kind
        if kind == "start" and spooled.source != "compact":  # a new process may count its prompts anew
            self._session.answered_prompt = ""
        if kind == "end" and _clients.hooks_of(spooled.client).may_skip_turn_hooks:
            return self._stop(spooled)
        if kind == "request":
            return self._request(spooled)
        if kind == "call":
            return self._call(spooled)
        if kind == "stop":
            return self._stop(spooled)
        if kind == "summary":
            return self._summary(spooled)
        return []

    def _next_id(self, key: str) -> str:
        return next_id(self._session.counts, key)

    def _request(self, spooled: HookEvent) -> list[Event]:
        text, turn = host_text.text_for_id(spooled.text), spooled.turn
        if not text.strip():
            return []
        session, prompt = self._session, spooled.prompt
        is_sent_back = spooled.source == "unsubmitted" and prompt and prompt == session.answered_prompt
        if is_sent_back or host_text.has_id_of_notice(text):
            return [Event("step", self._next_id(event_key("notice", self._key, _key_of(spooled))), "", text)]
        key = event_key("request", self._key, turn + _key_of(spooled))
        session.prompt = prompt
        session.request = event_id(key) if turn else self._next_id(key)
        session.worked, session.reply, session.seen = False, "", [session.request]
        if _clients.transcripts_of(spooled.client).standing_turns:
            session.turns = dict([*session.turns.items(), (turn, session.request)][-_MOST_SEEN:])
        marked = self._recent.message(session.request)  # a transcript marks who spoke better than a hook does
        speaker = (marked and marked.speaker) or _SPEAKER_BY_SOURCE.get(spooled.source, "")
        events = opening_events(session.request, "", text, host_text.users_words(text), speaker)
        return [replace(event, headless=bool(marked and marked.headless)) for event in events]

    def _call(self, spooled: HookEvent) -> list[Event]:
        call_id = self._call_id(spooled)
        if call_id:
            id = event_id(event_key("call", self._key, call_id))
        else:
            id = self._next_id(event_key("call", self._key, _key_of(spooled)))
        step = Event("step", id, "", spooled.text, spooled.thought, spooled.action)
        if known := self._recent.call(id, call_id, step.action):
            step.thought, step.action, step.tool_call = known.thought, known.action, known.tool_call
            if call_id and not known.pending:
                step.observation = known.observation
        if not known or known.pending:
            step.tool_call = _classified(spooled)
        task = [] if self._session.seen else self._untold_task(spooled)
        return task + self._unseen([*self._recent.calls_before(id, self._session.seen), step])

    def _untold_task(self, spooled: HookEvent) -> list[Event]:
        return self._recent.of_kind("request")[:1] if spooled.agent and not self._session.request else []

    def _call_id(self, spooled: HookEvent) -> str:
        """The client's id of a call. If it reports the parts of one apart, the first takes the transcript's id."""
        outer = spooled.outer_call
        if not outer or outer in self._session.counts:
            return spooled.call
        self._session.counts[outer] = 1
        return outer

    def _unseen(self, steps: list[Event]) -> list[Event]:
        """The steps from the transcript that have not been taken yet.

        No hook fires for some, such as a refused edit.
        """
        session = self._session
        steps = [_found_now(step) for step in steps if step.id not in session.seen]
        session.seen = [*session.seen, *(step.id for step in steps)][-_MOST_SEEN:]
        if steps:
            session.worked, session.reply = True, ""
        return steps

    def _stop(self, spooled: HookEvent) -> list[Event]:
        session, text = self._session, spooled.text
        events = self._unseen(self._recent.calls_after(session.seen))
        reply = _key_of(spooled)
        if not (text.strip() or session.reply) and _clients.hooks_of(spooled.client).stop_lacks_reply:
            text = self._recent.reply_after(session.seen)
            reply = text_key(text)
        if not (text.strip() or session.worked):
            return events
        events = self._untold_task(spooled) + events
        if session.worked and _clients.hooks_of(spooled.client).stop_has_whole_turn:
            text = self._recent.last_words(text)
        id = self._next_id(ending_key(self._key, session.request))
        if reply != session.reply:
            words = text or "The turn ended without a reply."
            events.append(Event("turn" if session.worked else "reply", id, "", thought=words))
        session.worked, session.reply = False, reply
        return events

    def _summary(self, spooled: HookEvent) -> list[Event]:
        text, turn = spooled.text, spooled.turn
        if not text.strip():  # it may be in the transcript
            return self._recent.of_kind("summary")[-1:]
        id = self._next_id(event_key("summary", self._key, turn or _key_of(spooled)))
        return [Event("summary", id, "", thought=text)]


def _found_now(event: Event) -> Event:
    """An event from the transcript, which is to have its hook's time so that the log stays in order."""
    return replace(event, time="", unseen_at=event.time)


def _key_of(spooled: HookEvent) -> str:
    """The part of an event's id that comes from its text. A hook that scrubbed the text has worked it out."""
    return spooled.key or hook_key(spooled.kind, spooled.text, spooled.action, spooled.failed)


def _classified(spooled: HookEvent) -> ToolCall:
    """The call as its hook saw it."""
    folder = spooled.cwd or spooled.worktree
    call = tool_calls.begun(spooled.tool, spooled.use, folder, tool_calls.spelled_like(folder, spooled.worktree))
    outcome = tool_calls.outcome_of(_clients.hooks_of(spooled.client), spooled.use, spooled.text, spooled.failed)
    return tool_calls.ended(call, REFUSED if spooled.refused else outcome)
