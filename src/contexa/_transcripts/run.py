"""Turns a conversation, told one message at a time, into the events that memory keeps."""

import json
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from contexa._format.records import derived_id

Json = Any


@dataclass
class Event:
    """`reply` is an answer given without work; `turn` is the one that ends a turn of work."""

    kind: Literal["request", "step", "reply", "turn", "summary"]
    id: str
    time: str
    observation: str = ""
    thought: str = ""
    action: str = ""
    pending: bool = False  # a call whose result has not come


@dataclass
class Run:
    events: list["Event | Run"] = field(default_factory=list)  # a nested run is a subagent's
    agent: str = ""  # the host's id for a subagent
    purpose: str = ""
    format: str = ""
    warnings: list[str] = field(default_factory=list)


def action_text(tool: str, arguments: Json) -> str:
    """`tool key: value`, with each further argument on its own line, and text not hidden in JSON escapes."""
    if isinstance(arguments, str):
        try:
            parsed = json.loads(arguments)
        except ValueError:
            parsed = None
        if not isinstance(parsed, dict):
            return f"{tool} {arguments}".strip(" ")
        arguments = parsed
    if not isinstance(arguments, dict):
        return tool if arguments is None else f"{tool} {as_text(arguments)}"
    lines = "\n".join(f"{key}: {as_text(value)}" for key, value in arguments.items())
    return f"{tool} {lines}" if lines else tool


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def content_text(content: Json) -> str:
    """A message's content, in any provider's shape. A part that is not text leaves its name."""
    if content is None:
        return ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(content_text, content)))
    if not isinstance(content, dict):
        return as_text(content)
    for key in "text", "refusal":
        if isinstance(content.get(key), str):
            return str(content[key])
    kind = str(content.get("type") or next(iter(content), ""))
    if any(word in kind for word in ("image", "audio", "file", "document", "inlineData", "screenshot")):
        return f"[{kind}]"
    return as_text(content)


def iso_time(value: Json) -> str:
    """Empty if the value is no time, so that a transcript's text never reaches a record's header."""
    try:
        if isinstance(value, int | float):
            moment = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        else:
            moment = datetime.fromisoformat(value)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat("T", "microseconds")
    except (ValueError, TypeError, OverflowError, OSError):
        return ""


def request_id(turn: str, text: str) -> str:
    """A turn keeps its id when a host copies it into another session, but it may take several requests."""
    return turn and turn + derived_id(text)


class Recorder:
    """Ids come from the host's own where it gives them, so that a longer transcript repeats the same ids.

    Without a `session`, an event's id depends on the `salt` and on all that came before it.
    """

    def __init__(self, session: str = "", *, salt: str = "") -> None:
        self.run = Run()
        self.session = session
        self.time = ""
        self._chain = salt
        self._seen: Counter[str] = Counter()
        self._words: list[tuple[bool, str]] = []  # since the last call; true where it was said aloud
        self._waiting: dict[str, deque[Event]] = {}
        self._latest_calls: deque[Event] = deque()
        self._worked = self._unfinished = self._written = False
        self._said_with_call = ""
        self._anchor = ""  # the latest request or call, which the reply after it is named by

    def at(self, time: Json) -> None:
        self.time = iso_time(time) or self.time

    def _id(self, kind: str, host_id: str, text: str = "") -> str:
        # Long ids are random, and stay the same when a host copies history into a new session.
        scope = "" if self.session and len(host_id) >= 20 else self.session or self._chain
        key = derived_id(kind, scope, host_id, "" if host_id and self.session else text)
        self._seen[key] += 1
        self._chain = key
        return derived_id(key, str(self._seen[key]))

    def request(self, text: str, host_id: str = "") -> None:
        if text.strip():
            self.end_turn()
            self._anchor, self._worked = self._id("request", host_id, text), False
            self._latest_calls.clear()
            self.run.events.append(Event("request", self._anchor, self.time, observation=text))

    def think(self, text: str) -> None:
        if text.strip() and (False, text) not in self._words[-2:]:
            self._words.append((False, text))

    def say(self, text: str, *, more_follows: bool = False) -> None:
        if text.strip():
            self._words.append((True, text))
            self._unfinished = more_follows

    def call(self, host_id: Json, tool: str, arguments: Json, *, written: bool = False) -> Event:
        """The result of a call that was `written` in the model's text comes back as a user message."""
        action, host_id = action_text(tool, arguments), str(host_id or "")
        thought = "\n\n".join(text for _, text in self._words)
        self._anchor = self._id("call", host_id, thought + action)
        step = Event("step", self._anchor, self.time, thought=thought, action=action or "(a call with no name)")
        step.pending = True
        if self._words:
            self._latest_calls.clear()
        self._said_with_call = "\n\n".join(text for aloud, text in self._words if aloud) or thought
        self._words, self._worked, self._written = [], True, written
        self._waiting.setdefault(host_id, deque()).append(step)
        self._latest_calls.append(step)
        self.run.events.append(step)
        return step

    @property
    def expects_written_result(self) -> bool:
        return self._written and bool(self._latest_calls) and not self._words

    def result(self, host_id: Json, text: str) -> None:
        """Without an id, it answers the first open call of the latest message."""
        calls = self._waiting.get(str(host_id)) if host_id else self._latest_calls
        if not calls:
            self.notice(text)
            return
        step = calls.pop() if host_id else calls.popleft()  # some hosts use one id again and again
        self._latest_calls = deque(other for other in self._latest_calls if other is not step)
        step.observation, step.pending = text, False
        self._chain = derived_id(self._chain, text)

    def notice(self, text: str) -> None:
        """Something that the model was shown, and that neither the user nor a call of its own produced."""
        if text.strip():
            self.run.events.append(Event("step", self._id("notice", "", text), self.time, observation=text))

    def summary(self, text: str, host_id: str = "") -> None:
        """A host may log the model's summary as a message first. It is no reply to the user."""
        if not self._unfinished:
            text = "\n\n".join([text, *(words for _, words in self._words if words not in text)])
            self._words = []
        if text.strip():
            self.run.events.append(Event("summary", self._id("summary", host_id, text), self.time, thought=text))

    def hand_in(self, outcome: str = "") -> None:
        """A harness ended the run at its last call, so what was said with that call is the reply."""
        last = next((event for event in reversed(self.run.events) if isinstance(event, Event)), None)
        if last and last.kind == "step" and not self._words:
            last.pending = False
            self.say("\n\n".join(filter(None, [self._said_with_call, outcome])))

    def interrupt(self) -> None:
        self._unfinished = True
        self.end_turn()

    def end_turn(self) -> None:
        said = "\n\n".join(text for aloud, text in self._words if aloud)
        is_commit = self._worked and said and not self._unfinished
        rest = "\n\n".join(text for aloud, text in self._words if not (aloud and is_commit))
        if rest:
            self.run.events.append(Event("reply", self._id("reply", "", self._anchor + rest), self.time, thought=rest))
        if is_commit:
            self.run.events.append(Event("turn", self._id("turn", "", self._anchor + said), self.time, thought=said))
            self._worked = False
        self._words, self._unfinished = [], False

    def finish(self, *, may_grow: bool = False) -> Run:
        """Words that a live session has yet to act on are left to become that action's thought."""
        if not may_grow or (any(aloud for aloud, _ in self._words) and not self._unfinished):
            self.end_turn()
        return self.run
