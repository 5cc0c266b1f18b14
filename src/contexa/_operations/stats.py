"""What a memory holds, and what hooks have told agents from it."""

import contextlib
import os
import time
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from contexa._briefing import told
from contexa._catalogue.session_list import SessionList
from contexa._home.folder import LOCAL
from contexa._notes import notebook, user_wide
from contexa._operations import sessions
from contexa._operations.memory import Memory
from contexa._rules import stops
from contexa._store.retries import retried


@dataclass(frozen=True, slots=True)
class RuleStats:
    ref: str
    text: str
    stopped: int  # calls that it stopped, or turns that it sent back
    changed: int  # how often the agent then did something else, and did not just go on as it was


@dataclass(frozen=True, slots=True, kw_only=True)
class Stats:
    sessions: int
    sessions_by_client: dict[str, int]  # the most used first; "" stands for a program that named no client
    steps: int  # a merge's copies count too
    commits: int
    notes: int
    record_bytes: int  # of steps and commits, in whichever store
    disk_bytes: int  # all that `.GCC/` holds on this machine
    local_bytes: int  # the part of that which is indexes and other machine state

    # The rest is what hooks have told agents on this machine, in the last so many days.
    days: int
    sessions_told: int
    tokens_injected: int  # an upper bound, since each client counts in its own way
    briefings: int
    requests: int  # how often recall was asked
    recalls: int  # how often it spoke
    recalls_opened: int  # how often the agent then opened what it offered
    path_notes: int
    rules: list[RuleStats]  # those that stand and have stopped an agent, the busiest first


class Sizes(NamedTuple):
    """The figures that take a look at every branch and every file."""

    steps: int
    commits: int
    record_bytes: int
    disk_bytes: int
    local_bytes: int


@retried
def sizes(memory: Memory) -> Sizes:
    with memory.transaction() as tx:
        (steps, step_bytes), (commits, commit_bytes) = tx.total("steps"), tx.total("commits")
    local_bytes = _size_of(os.path.join(memory.gcc_dir, LOCAL))
    disk_bytes = local_bytes + _size_of(memory.gcc_dir, without=LOCAL)
    return Sizes(steps, commits, step_bytes + commit_bytes, disk_bytes, local_bytes)


@retried
def stats(
    memory: Memory, days: int = told.KEPT_DAYS, *, listing: SessionList | None = None, measured: Sizes | None = None
) -> Stats:
    """Count it all. A caller that already has the list of sessions, or the sizes, passes them in."""
    clients = Counter(entry.client for entry in reversed((listing or sessions.listing(memory)).entries))
    with memory.transaction() as tx:
        notes = notebook.read_all(tx).current
    since = time.time() - days * 86400
    logs, counts = told.all_logs(memory.gcc_dir, since=since), stops.counts(memory.gcc_dir, since)
    standing = [*notes, *user_wide.in_force(memory.gcc_dir)]
    rules = [RuleStats(note.ref, note.text, *counts[note.ref]) for note in standing if note.ref in counts]
    entries = [entry for log in logs for entry in log]
    return Stats(
        sessions=clients.total(),
        sessions_by_client=dict(clients.most_common()),
        notes=len(notes),
        **(measured or sizes(memory))._asdict(),
        days=days,
        sessions_told=sum(map(bool, logs)),
        tokens_injected=sum(each.tokens for each in entries),
        briefings=sum(each.kind in (told.PROJECT, told.OWN_WORK) for each in entries),
        requests=sum(each.kind == told.RECALL for each in entries),
        recalls=sum(each.kind == told.RECALL and bool(each.refs) for each in entries),
        recalls_opened=sum(map(_recalls_opened, logs)),
        path_notes=sum(len(each.refs) for each in entries if each.kind == told.PATH_NOTE),
        rules=sorted(rules, key=lambda rule: -rule.stopped),
    )


def _recalls_opened(log: list[told.Telling]) -> int:
    count, opened_later = 0, set[str]()
    for entry in reversed(log):
        if entry.kind == told.OPENED:
            opened_later.update(entry.refs)
        elif entry.kind == told.RECALL and opened_later.intersection(entry.refs):
            count += 1
    return count


def _size_of(folder: str, without: str = "") -> int:
    """The bytes of all files below a folder. Hooks make and remove some meanwhile."""
    size = 0
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                try:
                    size += entry.stat(follow_symlinks=False).st_size
                except OSError:
                    continue
            elif entry.name != without:
                size += _size_of(entry.path)
    return size
