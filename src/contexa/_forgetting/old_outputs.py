"""Drops the outputs of old tool calls, which are most of a workspace's size.

A pruned step keeps its revision. To a merge it is an edit by hand, so it never outranks a redaction.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from contexa._format.records import PRUNED, Step
from contexa._history import reads
from contexa._history.draft import new_id
from contexa._refs.documents import CLEANED
from contexa._store import SHARED, Store, Transaction


@dataclass
class Pruning:
    """What went or, in a dry run, would go. A merged copy counts as a step of its own, since it takes its own room."""

    steps: dict[str, int] = field(default_factory=dict)  # by branch
    size: int = 0  # of their outputs, in bytes
    notice: str = ""
    dry_run: bool = False


def prune(store: Store, before: datetime, *, dry_run: bool) -> Pruning:
    """Drop the outputs from before a time, a branch at once. Other writers get their turn in between."""
    result = Pruning(dry_run=dry_run)
    with store.transaction() as tx:
        branches = tx.branches()
    for branch in branches:
        with store.transaction(durable=True) as tx:
            if not dry_run:
                tx.lock(branch)
            emptied = []
            for step in _old_calls(tx, branch, before):
                result.size += len(step.observation.encode(errors="replace")) - len(PRUNED)
                emptied.append(replace(step, observation=PRUNED))
            if emptied:
                result.steps[branch] = len(emptied)
            if emptied and not dry_run:
                tx.replace(reads.steps_of(branch), emptied)
                if store.server:  # a new list, even an empty one, makes other machines drop their caches
                    tx.put(SHARED, f"{CLEANED}/{new_id()}", "")
    return result


def _old_calls(tx: Transaction, branch: str, before: datetime) -> Iterator[Step]:
    """The calls from before a time that have an output. Imports and merges put such steps anywhere in the log."""
    for step in reads.all_steps(tx, branch):
        has_output = step.action and len(step.observation) > len(PRUNED) and not step.is_pending
        time = reads.moment(step.time)
        is_dated = time.year > 1
        if step.kind == "step" and has_output and is_dated and time < before:
            yield step
