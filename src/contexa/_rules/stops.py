"""The local log of which rules stopped which agent, and of what it did next. It holds no text, only refs and keys.

A session has a log from its first stop on. The hook reads it to stop a call only once, and `stats` to count.
"""

import contextlib
import json
import os
import time

from contexa._home.folder import APPEND, LOCAL, STOPS, Folder, write_all
from contexa._text.short_keys import short_key
from contexa.errors import Damaged

_FAILURE = "guard-failure"
_KEPT_SECONDS = 90 * 86400
_TAIL_BYTES = 1 << 18
# After so many calls, an agent needs to hear a rule again. One that stopped it is in its own conversation and was acted
# on, so it lasts through a piece of work, with its edits, tests and retries; by 80 calls it cannot be counted on.
# This is half of that, since a needless stop costs one retry and a missing one may cost the rule.
CALLS_IN_MIND = 40
# No client says which calls the model made in one go. An edit may come long after its neighbour, as it is streamed.
_SECONDS_OF_A_BATCH = {"edit": 60}
_SECONDS_OF_OTHER_BATCHES = 2

# The kinds of entry.
STOPPED = "stopped"
SENT_BACK = "sent back"  # at the end of a turn; its target is the turn's request
RETRIED = "retried"  # a stopped call came again, and was let through
TOLD = "told"  # the rules came with the result of a call
RAN = "ran"
TURN_ENDED = "turn ended"
CONTEXT_LOST = "context lost"


class StopEntry:
    """A line of the log.

    `target` is a key of a call's command or paths, and `call` one that also covers what an edit writes.
    """

    def __init__(self, at: float, agent: str, kind: str, refs: list[str], target: str, call: str) -> None:
        self.at, self.agent, self.kind, self.refs, self.target, self.call = at, agent, kind, refs, target, call


class StopLog:
    """One agent's entries. A subagent has not read what its parent was told."""

    def __init__(self, gcc_dir: str, session: str, agent: str = "") -> None:
        self._folder, self._path, self._agent = Folder(gcc_dir), f"{STOPS}/{short_key(session)}", agent

    def exists(self) -> bool:
        return os.path.exists(f"{self._folder.root}/{self._path}")

    def add(self, kind: str, refs: list[str] | None = None, target: str = "", call: str = "") -> None:
        if not self.exists():
            self._folder.remove_older(STOPS, _KEPT_SECONDS)
        line = json.dumps([time.time(), self._agent, kind, refs or [], target, call])
        with self._folder.open_local(self._path, APPEND) as file:
            write_all(file.fileno(), f"\n{line}".encode())  # a torn line spoils only itself

    def follow(self, kind: str, target: str = "", call: str = "") -> None:
        """Add what an agent did, if its session has a log and the disk has room."""
        if self.exists():
            with contextlib.suppress(OSError, Damaged):
                self.add(kind, [], target, call)

    def note_call(self, target: str, call: str) -> None:
        self.follow(RAN, target, call)

    def note_turn_end(self) -> None:
        self.follow(TURN_ENDED)

    def note_context_lost(self) -> None:
        self.follow(CONTEXT_LOST)

    def note_told(self, refs: list[str]) -> None:
        with contextlib.suppress(OSError, Damaged):
            self.add(TOLD, refs)

    def recent(self) -> list[StopEntry]:
        """The latest entries, oldest first."""
        if not self.exists():
            return []
        with self._folder.open(self._path) as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            return [entry for entry in _entries(file.readall()) if entry.agent == self._agent]


def has_read(entries: list[StopEntry], ref: str, target: str, kind_of_call: str) -> bool:
    """Whether the agent had read a rule, and not long ago, when it made this call.

    Another call that comes right after a stop was made in the same go, and so before the agent read the rule.
    """
    seconds = _SECONDS_OF_A_BATCH.get(kind_of_call, _SECONDS_OF_OTHER_BATCHES)
    calls, has_gone_on = 0, False
    for entry in reversed(entries):
        calls += entry.kind == RAN
        if entry.kind == CONTEXT_LOST or calls > CALLS_IN_MIND:
            return False
        is_of_same_go = not has_gone_on and entry.target != target and time.time() - entry.at <= seconds
        if ref in entry.refs and (entry.kind == TOLD or (entry.kind == STOPPED and not is_of_same_go)):
            return True
        has_gone_on = has_gone_on or entry.kind in (RAN, RETRIED, TURN_ENDED)
    return False


def counts(gcc_dir: str, since: float) -> dict[str, tuple[int, int]]:
    """By a rule's ref: how often it stopped an agent, and how often the agent then changed course."""
    folder, found = Folder(gcc_dir), dict[str, tuple[int, int]]()
    for name in folder.names(STOPS):
        entries = _entries(folder.read(f"{STOPS}/{name}") or b"")
        for at, stop in enumerate(entries):
            if stop.kind in (STOPPED, SENT_BACK) and stop.at >= since:
                has_changed = _has_changed_course(entries, at)
                for ref in stop.refs:
                    stopped, changed = found.get(ref, (0, 0))
                    found[ref] = stopped + 1, changed + has_changed
    return found


def _has_changed_course(entries: list[StopEntry], at: int) -> bool:
    """Whether the agent did something else before it made the stopped call again, or before it ended its turn again."""
    stop = entries[at]
    batch = {each.call for each in entries[max(0, at - 20) : at + 20] if each.kind == STOPPED}
    for entry in (entries[later] for later in range(at + 1, len(entries)) if entries[later].agent == stop.agent):
        if stop.kind == STOPPED and entry.call == stop.call:
            return False
        if entry.kind == TURN_ENDED:
            return stop.kind == STOPPED
        if entry.kind == RAN and (stop.kind == SENT_BACK or entry.call not in batch):
            return True
    return False


def _entries(data: bytes) -> list[StopEntry]:
    found = []
    for line in data.splitlines():
        with contextlib.suppress(ValueError, TypeError):
            found.append(StopEntry(*json.loads(line)))
    return found


def note_failure(gcc_dir: str, problem: str) -> None:
    """Leave word for `doctor` that rules were not enforced."""
    line = f"{time.strftime('%Y-%m-%d %H:%M', time.gmtime())} UTC: {' '.join(problem.split())[:500]}"
    Folder(gcc_dir).write_local(_FAILURE, line.encode(errors="replace"))


def last_failure(gcc_dir: str) -> str:
    return (Folder(gcc_dir).read(f"{LOCAL}/{_FAILURE}") or b"").decode(errors="replace")


def clear_failure(gcc_dir: str) -> None:
    Folder(gcc_dir).remove_file(f"{LOCAL}/{_FAILURE}")
