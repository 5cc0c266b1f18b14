"""Turns a conversation, told one message at a time, into the events that memory keeps."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

from contexa._calls import tool_calls
from contexa._calls.tool_use import REFUSED, ToolUse, arguments_of
from contexa._format.record_text import derived_id
from contexa._format.records import ToolCall
from contexa._history.speakers import refusal_id
from contexa._text.host_text import notice_in, without_injected, words_at_refusal
from contexa._text.message_text import action_text, is_own_call
from contexa._transcripts.ids import digest_of, ending_key, event_id, event_key, next_id, text_key
from contexa._transcripts.turn_tree import TurnTree

Json = Any
_MOST_HELD = 200  # events that wait behind a call with no result, before it is handed on without one


@dataclass
class Event:
    """What becomes one step or commit.

    `reply` is an answer given without work; `turn` is the one that ends a turn of work.
    """

    kind: Literal["request", "step", "reply", "turn", "summary"]
    id: str
    time: str
    observation: str = ""
    thought: str = ""
    action: str = ""
    pending: bool = False  # a call whose result has not come
    live: bool = False  # from a hook
    unseen_at: str = ""  # if no hook ran for it, and a later one took it from the transcript: its time there
    mid_turn: bool = False  # a request or a notice that came while the agent worked, and that no hook reports
    taken_back: bool = False  # the user rewound the conversation to before its turn
    speaker: str = ""  # of a message that its client marked as not the user's
    headless: bool = False  # a request to a client that ran with no screen
    call: str = ""  # the provider's id for a call
    tool_call: ToolCall | None = None  # as its client classified it
    failed: bool = False  # of a call that no client classified: its result was marked as an error
    leads_to: str = ""  # of what older versions did not store apart, such as reasoning: the id of the reply after it
    old_digest: str = ""  # of a reply together with its reasoning, which is how version 2.0.0 stored it


@dataclass
class Run:
    """A session or a subagent's work. What it says of itself is complete once `stream` has been read to the end."""

    events: list["Event | Run"] = field(default_factory=list)  # a nested run is a subagent's
    agent: str = ""  # the host's id for a subagent
    session: str = ""  # the client's id; a subagent's run has its parent's, where the transcript gives it
    client: str = ""  # empty for a format that no client owns
    folder: str = ""  # where the session started, on the machine that it ran on
    first_git_branch: str = ""
    last_git_branch: str = ""
    ids_match_hooks: bool = True  # whether its events have the ids that the client's hooks give them
    turns: TurnTree = field(default_factory=TurnTree)
    purpose: str = ""
    format: str = ""
    warnings: list[str] = field(default_factory=list)
    reader: "Iterator[Event | Run] | None" = None  # gives the events in place of `events`, reading as it goes
    count: int = 0  # of the events that a reader has found so far
    share_read: Callable[[], float] = lambda: 1

    def stream(self) -> "Iterator[Event | Run]":
        """Its events in order, once. A call that was handed on without its result comes again with it."""
        if self.reader is None:
            self.count = sum(isinstance(event, Event) for event in self.events)
        return self.reader or iter(self.events)


def iso_time(value: Json) -> str:
    """A time in UTC. It is empty for any other value, so that a transcript's text never reaches a record's header."""
    try:
        if isinstance(value, int | float):
            moment = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        else:
            moment = datetime.fromisoformat(value)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat("T", "microseconds")
    except (ValueError, TypeError, OverflowError, OSError):
        return ""


def opening_events(id: str, time: str, text: str, words: str, speaker: str = "") -> list[Event]:
    """The event for a message that starts a turn: a request, the client's notice, or none for its boilerplate."""
    if words.strip():
        return [Event("step" if speaker in ("host", "hook") else "request", id, time, words, speaker=speaker)]
    notice = notice_in(text)
    return [Event("step", id, time, observation=notice)] if notice else []


class Recorder:
    """Makes events of a conversation, and gives them ids.

    Ids come from the host's own where it gives them, so that a longer transcript repeats the same ids.

    Without a `session`, an event's id depends on the `salt` and on all that came before it.
    """

    def __init__(self, session: str = "", *, salt: str = "", tools: tool_calls.ClientTools | None = None) -> None:
        self.run = Run(session=session)
        self._tools = tools
        self._uses: dict[str, ToolUse] = {}  # of the calls that wait for a result, by their events' ids
        self._shell_folder = self._project = ""
        self.session = session
        self.time = ""
        self.chain = salt
        self._counts: dict[str, int] = {}
        self._words: list[tuple[bool, str]] = []  # since the last call; true where it was said aloud
        self._waiting: dict[str, deque[Event]] = {}
        self._latest_calls: deque[Event] = deque()
        self._worked = self._unfinished = self._written = False
        self._said_with_call = ""
        self._anchor = ""  # the latest request, which names the replies to it
        self.knows_requests = True  # false where a hook would not have seen them
        self.is_headless = False
        self._recalls: set[str] = set()
        self._taken_early: set[str] = set()  # the ids of calls that were handed on before their results came

    def take_settled(self) -> list[Event | Run]:
        """Hand on the events that will not change. The last one stays, since a reader may look back at it."""
        events, count = self.run.events, 0
        for event in events[:-1]:
            if isinstance(event, Event) and event.pending:
                if len(events) - count <= _MOST_HELD:
                    break
                self._taken_early.add(event.id)
            count += 1
        return self._take(count)

    def take_all(self) -> list[Event | Run]:
        return self._take(len(self.run.events))

    def _take(self, count: int) -> list[Event | Run]:
        taken = self.run.events[:count]
        del self.run.events[:count]
        self.run.count += sum(isinstance(event, Event) for event in taken)
        return taken

    def at(self, time: Json) -> None:
        was_known, self.time = bool(self.time), iso_time(time) or self.time
        if self.time and not was_known:  # or an undated request would be dated at its import, after its reply
            for event in self.run.events:
                if isinstance(event, Event):
                    event.time = event.time or self.time

    def in_folder(self, folder: Json) -> None:
        """Note where the agent's shell is.

        The first folder is the session's own. Later ones only say where relative paths start.
        """
        if folder and isinstance(folder, str):
            self._shell_folder = folder
            if not self.run.folder:
                self.run.folder, self._project = folder, tool_calls.project_folder(folder)

    def on_git_branch(self, name: Json) -> None:
        if name and isinstance(name, str) and name != "HEAD":
            self.run.first_git_branch = self.run.first_git_branch or name
            self.run.last_git_branch = name

    def _id(self, kind: str, host_id: str, text: str = "") -> str:
        key = (
            event_key(kind, self.session, host_id or text_key(text))
            if self.session
            else derived_id(kind, self.chain, host_id, text)
        )
        self.chain = key
        return next_id(self._counts, key)

    def request(self, text: str, host_id: str = "", words: str | None = None, speaker: str = "") -> None:
        """A message that starts a turn. If not all of `text` is the user's, `words` is the part that is."""
        if text.strip():
            self.end_turn()
            id, self._worked = self._id("request", host_id, text), False
            self._anchor = id if self.knows_requests else ""
            self._latest_calls.clear()
            events = opening_events(id, self.time, text, text if words is None else words, speaker)
            self.run.events += [replace(each, headless=self.is_headless and each.kind == "request") for each in events]
            if events and events[0].kind == "request":
                self.run.turns.add(id)

    def interject(self, text: str, host_id: str) -> None:
        """What the user typed while the agent worked. The turn goes on, and its reply answers its first request."""
        if text.strip():
            id = self._id("request", host_id, text)
            self.run.events.append(Event("request", id, self.time, text, mid_turn=True))
            self.run.turns.add(id)

    def think(self, text: str) -> None:
        if text.strip() and (False, text) not in self._words[-2:]:
            self._words.append((False, text))

    def say(self, text: str, *, more_follows: bool = False) -> None:
        if text.strip():
            self._words.append((True, text))
            self._unfinished = more_follows

    def say_more(self) -> None:
        """What was said so far leads up to a call."""
        self._unfinished = bool(self._words)

    def call(self, host_id: Json, tool: str, arguments: Json, *, written: bool = False, key: str = "") -> None:
        """The result of a call that was `written` in the model's text comes back as a user message."""
        action, host_id = action_text(tool, arguments), str(host_id or "")
        if is_own_call(action) and host_id:
            self._recalls.add(host_id)
            self.say_more()
            return
        self._recalls.discard(host_id)
        thought = "\n\n".join(text for _, text in self._words)
        id = self._id("call", key or host_id, thought + action)
        step = Event("step", id, self.time, thought=thought, action=action or "(a call with no name)")
        step.pending, step.call = True, host_id
        if self._tools:
            self._uses[id] = self._tools.use_of(tool, arguments_of(arguments))
            step.tool_call = tool_calls.begun(tool, self._uses[id], self._shell_folder, self._project)
        if self._words:
            self._latest_calls.clear()
        self._said_with_call = "\n\n".join(text for aloud, text in self._words if aloud) or thought
        self._words, self._worked, self._written = [], True, written
        self._waiting.setdefault(host_id, deque()).append(step)
        self._latest_calls.append(step)
        self.run.events.append(step)

    @property
    def expects_written_result(self) -> bool:
        return self._written and bool(self._latest_calls) and not self._words

    def result(self, host_id: Json, text: str, *, is_error: bool = False, refused: bool = False) -> None:
        """Record a call's result. Without an id, it answers the first open call of the latest message."""
        if str(host_id) in self._recalls:
            return
        waiting = self._waiting.get(str(host_id)) if host_id else self._latest_calls
        if not waiting:
            self.notice(text)
            return
        step = waiting.pop() if host_id else waiting.popleft()  # some hosts use one id again and again
        self._latest_calls = deque(other for other in self._latest_calls if other is not step)
        if host_id and not waiting:
            del self._waiting[str(host_id)]
        if step.id in self._taken_early:
            self.run.events.append(step := replace(step))
        step.observation, step.pending = without_injected(text), False
        if self._tools and step.tool_call and (use := self._uses.pop(step.id, None)):
            outcome = REFUSED if refused else tool_calls.outcome_of(self._tools, use, text, is_error)
            step.tool_call = tool_calls.ended(step.tool_call, outcome)
        else:
            step.failed = is_error
        if not self.session:
            self.chain = derived_id(self.chain, text)
        elif is_error and step.tool_call and (words := words_at_refusal(step.tool_call.tool, step.observation)):
            reply = event_id(ending_key(self.session, self._anchor))
            self.run.events.append(
                Event("request", refusal_id(step.id), self.time, words, mid_turn=True, leads_to=reply)
            )
            self.run.turns.add(refusal_id(step.id))

    def notice(self, text: str, *, mid_turn: bool = False) -> None:
        """Something that the model was shown, and that neither the user nor a call of its own produced."""
        if text.strip():
            self.run.events.append(Event("step", self._id("notice", "", text), self.time, text, mid_turn=mid_turn))

    def summary(self, text: str, host_id: str = "") -> None:
        """Record a compaction's summary.

        A host may log the model's summary as a message first. It is no reply to the user.
        """
        if not self._unfinished:
            text = "\n\n".join([text, *(words for _, words in self._words if words not in text)])
            self._words = []
        if text.strip():
            self.run.events.append(Event("summary", self._id("summary", host_id, text), self.time, thought=text))

    def hand_in(self, outcome: str = "") -> None:
        """End a run that a harness ended at its last call. What was said with that call is the reply."""
        last = next((event for event in reversed(self.run.events) if isinstance(event, Event)), None)
        if last and last.kind == "step" and (last.action or not last.thought) and not self._words:
            last.pending = False
            self.say("\n\n".join(filter(None, [self._said_with_call, outcome])))

    def interrupt(self) -> None:
        self._unfinished = True
        self.end_turn()

    def end_turn(self) -> None:
        said = "\n\n".join(text for aloud, text in self._words if aloud)
        is_commit = self._worked and said and not self._unfinished
        rest = "\n\n".join(text for aloud, text in self._words if not (aloud and is_commit))
        if said or rest:
            key = ending_key(self.session, self._anchor) if self.session else derived_id(self.chain, said, rest)
            id = (
                next_id(self._counts, key)
                if said and not self._unfinished
                else self._id("aside", "", self._anchor + rest)
            )
            if said and not self._unfinished:
                self._reply(id, said, rest)
            else:  # it only thought, or was cut off
                self.run.events.append(Event("step", id, self.time, thought=rest))
        self._words, self._unfinished = [], False

    def _reply(self, id: str, said: str, rest: str) -> None:
        """Record a reply. The user never saw the reasoning, so that is a step of its own."""
        if reasoning := "\n\n".join(text for aloud, text in self._words if not aloud):
            self.run.events.append(Event("step", derived_id(id), self.time, thought=reasoning, leads_to=id))
        if self._worked:
            self.run.events.append(Event("turn", id, self.time, thought=said))
        else:
            self.run.events.append(Event("reply", id, self.time, thought=said, old_digest=digest_of(thought=rest)))
        self._worked = False

    def finish(self, *, may_grow: bool = False) -> Run:
        """End the last turn, unless its words are still to become the thought of a live session's next action."""
        said = "".join(text for aloud, text in self._words if aloud).rstrip()
        if not (self._unfinished or said.endswith(":")) and (said or not may_grow):
            self.end_turn()
        return self.run
