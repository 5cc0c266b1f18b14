"""What a memory holds, and what hooks have told agents from it."""

import contextlib
import os
import time
from collections import Counter
from dataclasses import dataclass

from contexa._briefing import told
from contexa._history import reads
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


@retried
def stats(memory: Memory, days: int = told.KEPT_DAYS) -> Stats:
    clients = Counter(entry.client for entry in reversed(sessions.listing(memory).entries))
    with memory.transaction() as tx:
        steps = [tx.head(reads.steps_of(branch)) for branch in tx.branches()]
        commits = [tx.head(reads.commits_of(branch)) for branch in tx.branches()]
        notes = notebook.read_all(tx).current
    since = time.time() - days * 86400
    logs, counts = told.all_logs(memory.gcc_dir, since=since), stops.counts(memory.gcc_dir, since)
    standing = [*notes, *user_wide.in_force(memory.gcc_dir)]
    rules = [RuleStats(note.ref, note.text, *counts[note.ref]) for note in standing if note.ref in counts]
    entries = [entry for log in logs for entry in log]
    return Stats(
        sessions=clients.total(),
        sessions_by_client=dict(clients.most_common()),
        steps=sum(head.length for head in steps),
        commits=sum(head.length for head in commits),
        notes=len(notes),
        record_bytes=sum(head.size for head in steps + commits),
        disk_bytes=_size_of(memory.gcc_dir),
        local_bytes=_size_of(f"{memory.gcc_dir}/{LOCAL}"),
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


def _size_of(top: str) -> int:
    size = 0
    for folder, _, names in os.walk(top):
        for name in names:
            with contextlib.suppress(OSError):  # hooks make and remove files meanwhile
                size += os.lstat(os.path.join(folder, name)).st_size
    return size
