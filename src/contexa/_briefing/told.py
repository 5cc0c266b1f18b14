"""The local log of what each agent was told. It keeps hooks from repeating themselves, and shows what memory costs.

An entry has only refs and numbers. Its text and reason lie apart, in the folder that forgetting deletes.
"""

import contextlib
import json
import os
import re
import time

from contexa._home.cache import RECALL_CACHE
from contexa._home.folder import LOCAL, Folder, write_all
from contexa._text.short_keys import short_key
from contexa.errors import Damaged

_ENTRIES, _TEXTS = f"{LOCAL}/told", f"{RECALL_CACHE}/told"
KEPT_DAYS = 90

# The kinds of entry.
PROJECT = "project briefing"
OWN_WORK = "own briefing"
NEW_RULES = "new rules"  # for a resumed session that has had its briefing
RECALL = "recall"  # one for each request, with no tokens if recall was silent
PATH_NOTE = "path note"
LESSON = "lesson"  # one that an error brought up
HINT = "hint"
OPENED = "opened"  # the agent asked for these refs by itself
CONTEXT_LOST = "context lost"  # what it was told before this is no longer in its context


class Telling:
    """Something to tell an agent. It is a plain class, since the hook after every call cannot afford `typing`."""

    # In the log, it also has these.
    time = 0.0
    session = ""
    agent = ""  # the subagent that was told; empty for the session's main agent

    def __init__(
        self,
        kind: str,
        text: str = "",
        tokens: int = 0,
        refs: tuple[str, ...] = (),  # the sessions and notes that it tells in full
        listed: tuple[str, ...] = (),  # the sessions that it gives a line to
        reason: str = "",
        rules_left_out: int = 0,  # how many of the user's rules found no room
    ) -> None:
        self.kind, self.text, self.tokens, self.refs, self.listed = kind, text, tokens, refs, listed
        self.reason, self.rules_left_out = reason, rules_left_out


def _name(session: str) -> str:
    return f"{short_key(session)}.jsonl"


class Log:
    """What one agent has been told."""

    def __init__(self, gcc_dir: str, session: str, agent: str = "") -> None:
        self._folder, self._session, self._agent = Folder(gcc_dir), session, agent

    def in_context(self) -> list[Telling]:
        """The entries since the agent last lost its context, without their texts."""
        entries = [each for each in _entries(self._folder, _name(self._session)) if each.agent == self._agent]
        lost = [at + 1 for at, each in enumerate(entries) if each.kind == CONTEXT_LOST]
        return entries[max(lost, default=0) :]

    def add(self, telling: Telling) -> None:
        """A disk that takes no more does not stop the agent from being told."""
        now = time.time()
        entry = {"time": now, "session": self._session, "agent": self._agent, "kind": telling.kind}
        with contextlib.suppress(OSError, Damaged):
            self._append(_ENTRIES, entry | {"tokens": telling.tokens, "refs": telling.refs, "listed": telling.listed})
            if telling.text or telling.reason:
                self._append(
                    _TEXTS, {"time": now, "kind": telling.kind, "text": telling.text, "reason": telling.reason}
                )

    def has_entries(self) -> bool:
        """Whether any hook has answered this session yet."""
        return os.path.exists(self._folder.full(f"{_ENTRIES}/{_name(self._session)}"))

    def add_opened(self, action: str) -> None:
        """Note the refs in a call of `show` or `context`."""
        if re.search(r"contexa\W?_*(?:show|context)\b", action) and (refs := re.findall(r"\b[0-9a-f]{8}\b", action)):
            self.add(Telling(kind=OPENED, refs=tuple(refs[:3])))

    def _append(self, path: str, values: dict[str, object]) -> None:
        _append(self._folder, path, _name(self._session), values)


def _append(folder: Folder, path: str, name: str, values: dict[str, object]) -> None:
    if not folder.is_directory(path):
        folder.make_private_directory(LOCAL)
        folder.make_directory(path)
    with folder.open(f"{path}/{name}", os.O_WRONLY | os.O_APPEND | os.O_CREAT) as file:
        write_all(file.fileno(), b"\n" + json.dumps(values).encode())  # a torn line spoils only itself


def _lines(folder: Folder, path: str) -> list[dict[str, object]]:
    found = []
    for line in (folder.read(path) or b"").splitlines():
        with contextlib.suppress(ValueError):
            found.append(json.loads(line))
    return [values for values in found if isinstance(values, dict) and "time" in values and "kind" in values]


def _entries(folder: Folder, name: str) -> list[Telling]:
    entries = []
    for values in _lines(folder, f"{_ENTRIES}/{name}"):
        if "session" in values and "agent" in values:
            entries.append(Telling(""))
            vars(entries[-1]).update(values)
    return entries


def of_session(gcc_dir: str, session_id: str) -> list[Telling]:
    """All that a session and its subagents were told, oldest first. Texts and reasons are empty after forgetting."""
    folder = Folder(gcc_dir)
    texts = {(each["time"], each["kind"]): each for each in _lines(folder, f"{_TEXTS}/{_name(session_id)}")}
    entries = _entries(folder, _name(session_id))
    for entry in entries:
        vars(entry).update(texts.get((entry.time, entry.kind), {}))
    return entries


def texts(gcc_dir: str) -> dict[str, list[dict[str, object]]]:
    """The stored texts and reasons, by their file's name."""
    folder = Folder(gcc_dir)
    return {name: _lines(folder, f"{_TEXTS}/{name}") for name in folder.names(_TEXTS)}


def restore_texts(gcc_dir: str, name: str, entries: list[dict[str, object]]) -> None:
    """Put back some of what `texts` gave, after the cache was emptied."""
    with contextlib.suppress(OSError, Damaged):
        for values in entries:
            _append(Folder(gcc_dir), _TEXTS, name, values)


def all_logs(gcc_dir: str, since: float = 0) -> list[list[Telling]]:
    """The entries of each session on this machine, from a time in seconds since the epoch."""
    folder = Folder(gcc_dir)
    return [[each for each in _entries(folder, name) if each.time >= since] for name in folder.names(_ENTRIES)]


def drop_old(gcc_dir: str) -> None:
    """Delete the logs of sessions that have been idle for ninety days. It looks at most once a day."""
    folder, today = Folder(gcc_dir), time.strftime("%Y-%m-%d").encode()
    if not folder.is_directory(_ENTRIES) or folder.read(f"{LOCAL}/told-checked") == today:
        return
    for path in _ENTRIES, _TEXTS:
        folder.remove_older(path, KEPT_DAYS * 86400)
    folder.write_local("told-checked", today)
