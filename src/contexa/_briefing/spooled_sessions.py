"""What the spool adds to the catalogue: which sessions have ended, and what the running ones are doing.

To store their events first would make a new session wait four times as long. So a session that is at work this very
minute is told by its request and its files, and not by what it has said or tested in this turn.
"""

import json
import os
import re
import time
from collections.abc import Iterator

from contexa._capture import spool
from contexa._catalogue import entries
from contexa._catalogue.digest_wording import short_names, source_of, with_full_stop, worth_naming
from contexa._catalogue.entries import ChangedFile, Digest, Text
from contexa._catalogue.project_entry import Progress
from contexa._catalogue.tables import Catalogue
from contexa._clients.hooks import HookEvent
from contexa._sessions import CLIENTS_WORKTREE, STEPS_OF_A_START, ref_of
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat

_MOST_EVENTS, _MOST_BYTES = 400, 3_000_000  # more are quicker to store than to read at each start
_ACTIVE_SECONDS = 60  # one that has been still for longer may have been killed, and is to be told in full
_USERS_SOURCES = "", "user", "sdk"  # of a prompt. Any other may be a host's, a schedule's or a hook's


class Spooled:
    """The spool's events, by session."""

    def __init__(self) -> None:
        self.ended: set[str] = set()
        self.turns: dict[str, list[HookEvent]] = {}  # the requests and calls of each

    def are_all_active(self) -> bool:
        is_recent = all(0 <= time.time() - turn[-1].time < _ACTIVE_SECONDS for turn in self.turns.values())
        return is_recent and self.ended.isdisjoint(self.turns)


def read(gcc_dir: str) -> Spooled | None:
    """The spool's events, or None if it holds something that only the store can make sense of."""
    folder, found, room = spool.folder(gcc_dir), Spooled(), _MOST_BYTES
    names = os.listdir(folder) if os.path.isdir(folder) else []
    if len(names) > _MOST_EVENTS:
        return None
    for name in sorted(names):
        with open(f"{folder}/{name}", "rb") as file:
            if (room := room - os.fstat(file.fileno()).st_size) < 0:
                return None
            event = HookEvent.from_json(json.load(file))
        if event.kind == "end":
            found.ended.add(event.session)
        elif event.kind == "start":
            found.ended.discard(event.session)
        elif event.kind in ("request", "call") and not event.branch and event.source in _USERS_SOURCES:
            found.turns.setdefault(event.session, []).append(event)
        else:
            return None
    for session, turn in found.turns.items():
        _scrub_again(gcc_dir, session, turn)
    return found


def _scrub_again(gcc_dir: str, session: str, turn: list[HookEvent]) -> None:
    """Take out of a turn's requests what a later call has shown to be a secret, as storing them would."""
    from contexa._home.settings import Settings
    from contexa._secrets.scrubber import Scrubber

    scrubber = Scrubber(Settings(), "", gcc_dir, session)
    for event in turn:
        if event.kind == "request":
            event.text = scrubber.repeats(event.text)


class WithTurns(Catalogue):
    """The catalogue, with the unfinished turns of running sessions in their digests."""

    def __init__(self, stored_only: Catalogue, turns: dict[str, list[HookEvent]]) -> None:
        super().__init__(stored_only.database)
        stored = {id: stored_only.with_id(id) for id in turns}
        digests = (_with_turn(stored[id], turn) for id, turn in turns.items())
        self._running = {digest.id: digest for digest in digests if digest}
        self._new_count = sum(not stored[id] for id in self._running)

    def size(self) -> int:
        return super().size() + self._new_count

    def progress(self) -> Progress:
        stored = super().progress()
        return stored._replace(session_count=stored.session_count + self._new_count)

    def with_id(self, id: str) -> Digest | None:
        return self._running.get(id) or super().with_id(id)

    def latest(self, git_branch: str | None = None) -> Iterator[Digest]:
        running = [each for each in self._running.values() if git_branch in (None, each.git_branch)]
        return self._merged(running, super().latest(git_branch))

    def open_since(self, time: float) -> Iterator[Digest]:
        return self._merged(list(self._running.values()), super().open_since(time))

    def _merged(self, running: list[Digest], stored: Iterator[Digest]) -> Iterator[Digest]:
        running.sort(key=lambda each: each.ended)
        for digest in stored:
            while running and running[-1].ended >= digest.ended:
                yield running.pop()
            if digest.id not in self._running:
                yield digest
        yield from reversed(running)


def _with_turn(stored: Digest | None, turn: list[HookEvent]) -> Digest | None:
    """A session's digest with its unfinished turn, or None for a new one that has done nothing worth telling."""
    own = [event for event in turn if not event.agent]
    last, calls = (own or turn)[-1], [event for event in turn if event.kind == "call"]
    requests = [words for event in own if event.kind == "request" and (words := flat(event.users_words[:2000]))]
    paths = _changed_by(calls)
    if not (stored or requests or paths):
        return None
    ref = stored.ref if stored else ref_of(last.session)
    day = time.strftime("%Y-%m-%d", time.gmtime(turn[-1].time))
    details = [_counted(f"It is in the middle of a turn, and `show {ref}` has its latest steps.")]
    if stored and stored.asked:
        gist, asked = stored.gist, stored.asked
    else:
        task = requests.pop(0) if requests else ""
        gist = _counted(with_full_stop(shortened(task, 120)))
        asked = [_counted(f"Asked: {shortened(task, length)}") for length in (140, 300) if task]
    if requests:
        details.insert(0, _counted(f"Asked last, with no reply: {shortened(requests[-1], 180)}"))
    earlier = {file.path.text: file for file in stored.files if file.path.text not in paths} if stored else {}
    names = short_names([*paths, *earlier])
    files = [earlier.get(path) or ChangedFile(_counted(path), _counted(name), "") for path, name in names.items()]
    return Digest(
        ref=ref,
        id=last.session,
        ended=turn[-1].time,
        is_open=True,
        git_branch=last.git_branch,
        worktree=last.worktree,
        source=_counted(f"{source_of(day, last.git_branch, last.client)} (ref {ref})"),
        gist=gist,
        asked=asked,
        answered=stored.answered if stored else [],
        handoff=[],  # what is stored of this and of its details, such as its last test, may no longer hold
        details=details,
        files=files,
        file_count=len(paths) + len(earlier) + (stored.file_count - len(stored.files) if stored else 0),
        is_work=bool(paths or len(calls) > STEPS_OF_A_START or (stored and stored.is_work)),
    )


def _changed_by(calls: list[HookEvent]) -> list[str]:
    """The files of the project that these calls changed, the latest first."""
    paths = []
    for call in reversed(calls):
        if not (call.failed or call.refused):
            paths += call.use.files(call.cwd or call.worktree, call.worktree)[1]
    return worth_naming(re.sub(CLIENTS_WORKTREE, "", path) for path in paths)


def _counted(text: str) -> Text:
    """A text with a generous guess at its tokens, since the tokenizer is slow to load."""
    return (entries.plain if text.isascii() else entries.verbatim)(flat(text))
