"""Appends for as long as it can, then folds deeply: a window that slides on every call defeats the prompt cache."""

import copy
import json
import threading
from dataclasses import replace
from typing import Any, NamedTuple

from contexa import _opener
from contexa._capture.event_writer import scrub_event
from contexa._format.record_text import derived_id
from contexa._home import settings
from contexa._home.folder import CACHE, Folder
from contexa._operations.memory import Memory
from contexa._operations.run_briefings import brief_for_fold
from contexa._store.retries import retried
from contexa._transcripts.run import Event
from contexa._window import message_parts, recorder, trims
from contexa._window.groups import Conversation, Group
from contexa._window.histories import History
from contexa._window.message_parts import Message
from contexa._window.sizes import LEAST_ROOM, Room
from contexa.errors import BadInput

_PREFACE = "Earlier messages were folded into memory, and this is its briefing. Carry on from here.\n\n"


class Fold(NamedTuple):
    """A conversation's latest fold. It is saved, so that any process sends the same prefix."""

    cut: int  # the first message that is still sent
    made_at: int  # how many messages there were
    witness: str  # the id of the last event before then, which stands for the whole history
    briefing: str


class Fitter:
    """The work behind a `Window` and every adapter: it records one conversation, and fits it to a budget."""

    def __init__(self, memory: Memory, budget: int) -> None:
        self.memory, self._budget = memory, budget
        self._count = memory.token_counter()
        self._room(0)
        self._lock = threading.Lock()
        self._conversation = Conversation(-1)
        self._session = ""  # its id, once any of the conversation is stored
        self._fold: Fold | None = None
        self._scrubber = memory.scrubber()
        self._fixed: tuple[list[Message], str] = [], ""  # the system messages, and what is sent beside them
        self._fixed_size = self._briefing_size = 0

    def fit(self, history: History, beside: str = "") -> list[Any]:
        """Record what is new, and return the messages to send. Room is left for the text that is sent `beside` them."""
        with self._lock:
            _opener.caught_up(self.memory)
            self._record(history)
            system = [history.read(index) for index in range(self._conversation.start)]
            if (system, beside) != self._fixed:
                self._fixed, self._fixed_size = (system, beside), self._size(system) + self._count(beside)
            room = self._room(self._fixed_size)
            self._prepare(room)
            if self._briefing_size + sum(group.size for group in self._conversation.groups) > room.tokens:
                self._make_fold(room)
                self._prepare(room)
            return [*(history.messages[index] for index in range(len(system))), *self._to_send(history)]

    def record(self, history: History, answer: str = "") -> None:
        """Record a run that has ended. An `answer` is its result, where that is not the model's last words."""
        with self._lock:
            _opener.caught_up(self.memory)
            self._record(history, has_ended=True, answer=answer)

    def _room(self, taken: int) -> Room:
        if self._budget - taken < LEAST_ROOM:
            beside = f" beside the {taken:,} of the system prompt and tools" if taken else ""
            raise BadInput(
                f"A budget of {self._budget:,} tokens is too small to work in{beside}. "
                f"Give at least {taken + LEAST_ROOM:,}."
            )
        return Room(self._budget - taken, self._size)

    def _size(self, value: Any) -> int:
        return message_parts.size(value, self._count, min(1600, self._budget // 8))

    @retried
    def _record(self, history: History, *, has_ended: bool = False, answer: str = "") -> None:
        is_opening = len(self._conversation.opening) < self._conversation.opening_length
        start = next((at for at in range(len(history)) if not message_parts.is_system(history.read(at))), len(history))
        if self._session and self._conversation.continues(history, start):
            self._conversation.read(history)
        else:
            self._read_afresh(history, start)
        with recorder.lock_of(self.memory, self._conversation.key):
            if self._session and is_opening and self._shares_its_session():
                self._read_afresh(history, start)
            conversation = self._conversation
            ready = conversation.ready()
            # An open call is scrubbed as a copy, since its result is judged by the call as it was made.
            events = ready + [replace(event) for event in (conversation.unfinished(answer) if has_ended else [])]
            self._scrub(events)
            if events and self._session:
                recorder.carry_on(self.memory, self._session, events)
            elif events:
                self._begin(events)
        conversation.stored(len(ready))
        if self._session:
            recorder.claim(self.memory, self._session, conversation.own_results)
            conversation.own_results.clear()

    def _scrub(self, events: list[Event]) -> None:
        """Take secrets out of the events, which are what is stored. The messages go to the model as they are."""
        self._scrubber.settings = settings.load(self.memory.gcc_dir)  # a conversation may outlast them
        for event in events:
            scrub_event(event, self._scrubber)

    def _read_afresh(self, history: History, start: int) -> None:
        self._conversation, self._session, self._fold, self._briefing_size = Conversation(start), "", None, 0
        self._conversation.read(history)

    def _shares_its_session(self) -> bool:
        """Whether another conversation, which opened with the same words, has gone another way in this session."""
        with self.memory.transaction() as tx:
            return recorder.holds_more(tx, self._session, self._conversation.opening + self._conversation.unfinished())

    def _begin(self, events: list[Event]) -> None:
        conversation, groups = self._conversation, self._conversation.groups
        session, conversation.opening_length = recorder.begin(self.memory, events)
        del conversation.opening[conversation.opening_length :]
        fold = _load_fold(self.memory, f"{session} {self._budget}")
        if fold and any((group.stop, group.witness) == (fold.made_at, fold.witness) for group in groups):
            self._adopt(fold)
        self._session = session

    def _prepare(self, room: Room) -> None:
        """Cut each group once, when it is new, so that what was sent of it never changes."""
        groups = self._conversation.groups
        for at, group in enumerate(groups):
            if group.sent is not None:
                continue
            said = (event.id[:12] for event in group.events if not event.leads_to)  # thinking is never cut
            first_ref = next(said, f"{self.memory.branch}/log")
            group.sent = room.cut(group, first_ref)
            if self._fold and group.start < self._fold.made_at:
                calls_sent = {id for other in groups[: at + 1] for id in other.server_calls}
                orphans = group.server_results - calls_sent
                group.sent = [trims.without_server_calls(trims.without_thinking(m), orphans) for m in group.sent]
            group.size = self._size(group.sent)

    def _make_fold(self, room: Room) -> None:
        groups = self._conversation.groups
        kept = room.groups_to_keep(groups)
        removed = groups[: len(groups) - kept]
        if groups and _is_needed_whole(groups[-1], removed, is_kept=kept > 0):
            raise BadInput(f"The last messages cannot be cut to fit {self._budget:,} tokens. Give a larger budget.")
        events = [event for group in removed for event in group.events]
        recorder.commit_fold(self.memory, self._session, events, sum(len(group.messages) for group in removed))
        reader = replace(self.memory, session=self._session)
        briefing = _PREFACE + brief_for_fold(reader, room.briefing - self._count(_PREFACE) - 12)
        length = self._conversation.length
        fold = Fold(groups[-kept].start if kept else length, length, groups[-1].witness if groups else "", briefing)
        _save_fold(self.memory, f"{self._session} {self._budget}", fold)
        self._adopt(fold)

    def _adopt(self, fold: Fold) -> None:
        self._fold, self._briefing_size = fold, self._size({"content": fold.briefing})
        self._conversation.groups = [group for group in self._conversation.groups if group.start >= fold.cut]
        for group in self._conversation.groups:
            group.sent = None

    def _to_send(self, history: History) -> list[Any]:
        messages = []
        briefing = self._fold.briefing if self._fold else ""
        for group in self._conversation.groups:
            for index, (message, sent) in enumerate(zip(group.messages, group.sent or (), strict=True), group.start):
                if sent is None:
                    continue
                if briefing and self._fold and sent.get("role") == "user" and index < self._fold.made_at:
                    sent = trims.led_by(briefing, sent)
                elif briefing:
                    messages.append(history.user_message(briefing))
                briefing = ""
                is_unchanged = sent == message
                messages.append(
                    history.messages[index] if is_unchanged else history.rewritten(index, copy.deepcopy(sent))
                )
        return [history.user_message(briefing)] if briefing else messages


def _is_needed_whole(last: Group, removed: list[Group], *, is_kept: bool) -> bool:
    """Whether a fold would take what no briefing can stand for: an open call, or an image not yet looked at."""
    if any(group.server_calls & last.running for group in removed):
        return True
    return not is_kept and (bool(last.waiting) or message_parts.has_media(last.messages))


def _save_fold(memory: Memory, key: str, fold: Fold) -> None:
    """Save a fold in a cache. Losing it costs only one more fold."""
    name, data = f"folds/{derived_id(key)}", json.dumps(fold).encode()
    if server := memory.store.server:  # a conversation's next request may go to a worker on any machine
        from contexa._store.postgres import services

        retried(services.cache)(server, name, data)
        return
    Folder(memory.gcc_dir).write_cache(name, data)


def _load_fold(memory: Memory, key: str) -> Fold | None:
    name, data = f"folds/{derived_id(key)}", None
    if server := memory.store.server:
        from contexa._store.postgres import services

        data = services.cached(server, name)
    try:
        return Fold(*json.loads(data or Folder(memory.gcc_dir).read(f"{CACHE}/{name}") or b""))
    except (ValueError, TypeError, OSError):
        return None
