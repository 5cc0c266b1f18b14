"""The end of a live session's transcript, which knows things that its hooks do not."""

import contextlib
from collections import deque
from pathlib import Path

from contexa import _clients
from contexa._secrets.scrubber import Scrubber
from contexa._transcripts import source
from contexa._transcripts.ids import call_key
from contexa._transcripts.run import Event, Run, iso_time
from contexa.errors import ContexaError


class RecentEvents:
    """The events at the end of one transcript, read only as far back as needed. An unreadable file has none."""

    def __init__(self, client: str, path: Path, agent: str, scrubber: Scrubber) -> None:
        self._transcripts, self._path, self._agent = _clients.transcripts_of(client), path, agent
        self._has_call_ids = _clients.hooks_of(client).gives_call_ids
        self._scrubber = scrubber
        self._start: int | None = None
        self._events: list[Event] = []
        self._last_rewind = ""
        self._positions: dict[str, int] = {}
        self._subagents: dict[Path, tuple[str, list[Event]]] = {}

    def _read_back_to(self, call_id: str = "") -> None:
        with contextlib.suppress(OSError, ValueError):  # an empty file cannot be mapped
            if not self._path.is_file():
                return
            # Of an id that we put together, the transcript has only the first word.
            start = source.tail_start(self._path, call_id.partition(" ")[0] if self._has_call_ids else None)
            if self._start is None or start < self._start:
                run = self._transcripts.read(source.load_tail(self._path, start))
                self._start, self._events = start, self._own_events(run)
                self._last_rewind = run.turns.last_rewind
                self._positions = {event.id: position for position, event in enumerate(self._events)}

    def _own_events(self, run: Run) -> list[Event]:
        """This agent's events. A subagent's may be in its session's file."""
        items = list(run.stream())
        own = next((item for item in items if isinstance(item, Run) and item.agent == self._agent), None)
        return [event for event in (own.stream() if own else items) if isinstance(event, Event)]

    def call(self, id: str, call_id: str, action: str) -> Event | None:
        """The step for a call, with the reasoning before it and its result as the model received it."""
        if id not in self._positions and (call_id or self._start is None):
            self._read_back_to(call_id)
        if id in self._positions:
            return self._events[self._positions[id]]
        return None if call_id else next((event for event in reversed(self._events) if event.action == action), None)

    def message(self, id: str) -> Event | None:
        """The request or notice with this id."""
        self._read_back_to()
        return self._events[self._positions[id]] if id in self._positions else None

    def calls_before(self, id: str, seen: list[str]) -> list[Event]:
        """The finished calls of a turn between the last one that was seen and the event with this id."""
        position = self._positions.get(id, 0)
        return self._calls_until_seen(self._events[:position][::-1], seen)[::-1]

    def calls_after(self, seen: list[str]) -> list[Event]:
        """The finished calls of a turn after the last of its events that was seen."""
        return self._calls_until_seen(self._after(seen), seen)

    def reply_after(self, seen: list[str]) -> str:
        """The words that ended the turn to which the events that were seen belong."""
        reply = ""
        for event in self._after(seen):
            if event.kind == "turn":
                return event.thought
            if event.kind == "request" and not event.mid_turn:
                break
            reply = event.thought if event.kind == "reply" else reply
        return reply

    def _after(self, seen: list[str]) -> list[Event]:
        self._read_back_to()
        position = max((self._positions[id] for id in seen if id in self._positions), default=len(self._events))
        return self._events[position + 1 :]

    def _calls_until_seen(self, events: list[Event], seen: list[str]) -> list[Event]:
        if self._start and not self._has_call_ids:  # such ids count equal calls, so they need the whole file
            return []
        calls = []
        for event in events:
            if event.id in seen or (event.kind in ("request", "turn") and not event.mid_turn):
                break
            if event.mid_turn or (event.action and not event.pending):
                calls.append(event)
        return calls

    def last_rewind(self) -> str:
        """The latest sign that the user went back, if there is one near the end."""
        self._read_back_to()
        return self._last_rewind

    def turns(self) -> dict[str, bool]:
        """Whether each request was taken back. This reads the whole file, since the user may have gone far back."""
        with contextlib.suppress(OSError, ContexaError):
            run = self._transcripts.read(source.load_tail(self._path, 0))
            deque(run.stream(), maxlen=0)
            return run.turns.taken_back()
        return {}

    def of_kind(self, kind: str) -> list[Event]:
        self._read_back_to()
        return [event for event in self._events if event.kind == kind]

    def last_words(self, whole_turn: str) -> str:
        """The reply that ended a turn, out of all that was said in it."""
        replies = (self._scrubber.text(event.thought).strip() for event in self.of_kind("turn"))
        return max(filter(whole_turn.rstrip().endswith, replies), key=len, default=whole_turn)

    def is_subagents_call(self, session: str, action: str, time: float) -> bool:
        """Whether a call that a hook gave as the session's own was made by a subagent that was running then."""
        key = call_key(action, False)
        for path in self._transcripts.unnamed_subagents(self._path, session):
            if path.stat().st_mtime >= time - 1:
                _, events = self._subagent(path)
                was_running = bool(events) and events[0].time <= iso_time(time)
                if was_running and any(call_key(event.action, False) == key for event in events):
                    return True
        return False

    def unnamed_subagents(self, session: str, known: list[str]) -> dict[str, tuple[str, list[Event]]]:
        """The id and events of each subagent that no hook tells of, by its file's name, except the known ones."""
        paths = self._transcripts.unnamed_subagents(self._path, session)
        return {path.name: self._subagent(path) for path in paths if path.name not in known}

    def _subagent(self, path: Path) -> tuple[str, list[Event]]:
        if path not in self._subagents:
            self._subagents[path] = path.stem, []
            with contextlib.suppress(OSError, ContexaError):
                run = self._transcripts.read(source.load(path, []))
                events = [event for event in run.stream() if isinstance(event, Event)]
                self._subagents[path] = run.agent or path.stem, events
        return self._subagents[path]
