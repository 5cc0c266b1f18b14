"""A caller's history, read once, message by message, into groups that a fold never splits."""

import copy
import sys
from dataclasses import dataclass, field

from contexa._text.message_text import content_text
from contexa._transcripts.messages import read_message
from contexa._transcripts.run import Event, Recorder
from contexa._window import message_parts
from contexa._window.histories import History
from contexa._window.message_parts import Message
from contexa.errors import BadInput

SERVER_STATE = (
    "The window needs the whole history in every request, so it cannot work with a conversation that the provider "
    "keeps (`previous_response_id` or a conversation's id). Leave that option out, and keep the messages yourself."
)


@dataclass
class Group:
    """A user's message, or one answer of the model's with the results of all its calls."""

    start: int
    messages: list[Message] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    waiting: set[str] = field(default_factory=set)  # the calls that the program has yet to answer
    running: set[str] = field(default_factory=set)  # the provider's own calls that are open at its end
    witness: str = ""  # a hash of all the history up to its end
    sent: list[Message | None] | None = None  # each message as it goes out; None if it does not
    size: int = 0  # of `sent`

    @property
    def stop(self) -> int:
        return self.start + len(self.messages)

    @property
    def is_models(self) -> bool:
        return message_parts.is_models(self.messages[0])

    @property
    def server_calls(self) -> set[str]:
        return {id for message in self.messages for id in message_parts.server_calls_in(message)}

    @property
    def server_results(self) -> set[str]:
        return {id for message in self.messages for id in message_parts.server_results_in(message)}

    @property
    def can_follow_a_fold(self) -> bool:
        """Whether the history may be cut just before this group.

        It cannot if its calls are made by code that the provider began to run in an earlier group.
        """
        return all(message_parts.callers_in(message) <= self.server_calls for message in self.messages)


class Conversation:
    def __init__(self, start: int) -> None:
        self.start = self.length = start  # `start` is the number of leading system messages
        self.groups: list[Group] = []  # since the last fold
        self.key = ""  # the id of its first event
        self.opening: list[Event] = []  # its first events, up to `opening_length`
        self.opening_length = sys.maxsize  # until its session says
        self.own_results: list[str] = []  # what our own tools answered, until the fitter takes it
        self._first: Message | None = None
        self._recorder, self._unstored = Recorder(), list[Event]()

    def continues(self, history: History, start: int) -> bool:
        """Whether this is the history read so far, or more. It looks only at what is still sent, to cost no more."""
        if start != self.start or len(history) < self.length:
            return False
        if self._first and not _say_the_same([history.read(start)], [self._first]):
            return False
        for group in self.groups:
            now = [history.read(index) for index in range(group.start, group.stop)]
            if now != group.messages:
                if not _say_the_same(now, group.messages):
                    return False
                group.messages, group.sent = now, None  # a cache mark has moved
        return True

    def read(self, history: History) -> None:
        """Take in the new messages."""
        fresh = [history.read(index) for index in range(self.length, len(history))]
        if fresh and self.length == self.start and message_parts.results_in(fresh[0]):
            raise BadInput(f"The messages start with the result of a call that they do not hold. {SERVER_STATE}")
        for message in fresh:
            self._add(message)

    def ready(self) -> list[Event]:
        """The events that are complete and not stored yet."""
        waiting = [event for event in self.groups[-1].events if event.pending] if self.groups else []
        stop = next((at for at, event in enumerate(self._unstored) if waiting and event is waiting[0]), None)
        return self._unstored[:stop]

    def unfinished(self, answer: str = "") -> list[Event]:
        """What follows the `ready` events if the run ends here: open calls, last words, and the run's `answer`.

        The recorder itself is left as it is, so that a history gives the same ids wherever it was paused.
        """
        ending = copy.deepcopy(self._recorder)
        ending.say(answer)
        ending.end_turn()
        return [*self._unstored[len(self.ready()) :], *_take_events(ending)]

    def stored(self, count: int) -> None:
        """Note that this many of the `ready` events are in the workspace."""
        del self._unstored[:count]

    def _add(self, message: Message) -> None:
        last, results = self.groups[-1] if self.groups else None, message_parts.results_in(message)
        if last and not message_parts.is_models(message) and not results:
            self._recorder.end_turn()
            self._collect(last)
        if last and (results or _goes_on(last, message)):
            group = last
        else:
            group = Group(self.length, running=last.running if last and message_parts.is_models(message) else set())
            self.groups.append(group)
        if message_parts.is_system(message):
            self._recorder.notice(content_text(message.get("content")))
        else:
            read_message(self._recorder, message)
        if results - {event.call for event in group.events}:  # calls on memory are no events
            self.own_results += message_parts.said_in(message)
        group.waiting = (group.waiting | message_parts.calls_in(message)) - results
        group.running = (group.running | message_parts.server_calls_in(message)) - message_parts.server_results_in(
            message
        )
        # Only in the Responses form may a call follow the model's words as a message of its own.
        if message.get("role") == "assistant" and "type" not in message and not (group.waiting or group.running):
            self._recorder.end_turn()
        group.messages.append(message)
        group.sent, self._first, self.length = None, self._first or message, self.length + 1
        self._collect(group)

    def _collect(self, group: Group) -> None:
        events = _take_events(self._recorder)
        group.events += events
        group.witness = self._recorder.chain
        self._unstored += events
        self.opening += events[: max(0, self.opening_length - len(self.opening))]
        self.key = self.key or (events[0].id if events else "")


def _goes_on(group: Group, message: Message) -> bool:
    """Whether a message of the model's is more of the same answer.

    After a pause in the provider's own calls it is not: the paused part has been sent, and must not be cut anew.
    """
    if not message_parts.is_models(message):
        return False
    return bool(group.waiting) or (message_parts.is_models(group.messages[-1]) and not group.running)


def _take_events(recorder: Recorder) -> list[Event]:
    events = [event for event in recorder.run.events if isinstance(event, Event)]
    recorder.run.events.clear()
    return events


def _say_the_same(messages: list[Message], others: list[Message]) -> bool:
    return list(message_parts.said_in(messages)) == list(message_parts.said_in(others))
