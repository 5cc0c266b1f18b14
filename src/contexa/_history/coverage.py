"""Which steps each commit covers.

After two clones merge, a commit's steps need not lie together or just before it. So it records them as runs,
each a last id and a count, to be walked back through each step's `previous`. A break is a step whose `previous`
is not the step before it in the log; a log that one clone wrote has none.
"""

import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from contexa._format.records import Step, StepRun
from contexa._history import reads
from contexa._store import Transaction

_BREAKS_EXAMINED = 200


def covered_by(tx: Transaction, branch: str, position: int, breaks: list[int] | None = None) -> list[range]:
    """The positions of the steps that the commit at this position covers. Pass the log's breaks to ask of many."""
    *before, commit = reads.commits(tx, branch, range(max(0, position - 1), position + 1))
    if commit.covers is not None:
        breaks = tx.breaks(reads.steps_of(branch)) if breaks is None else breaks
        return sorted(_walked(tx, branch, commit.covers, breaks), key=lambda steps: steps.start)
    start = reads.log_length_at(tx, branch, before[0]) if before else 0  # another port's goes by time
    steps = range(start, reads.log_length_at(tx, branch, commit))
    return [steps] if steps else []


def _walked(tx: Transaction, branch: str, runs: Iterable[StepRun], breaks: list[int]) -> Iterator[range]:
    log = reads.steps_of(branch)
    for last_id, count in runs:
        found = reads.find_id(tx, log, last_id)
        while found and count > 0:
            stop = found[0] + 1
            breaks_before = bisect_right(breaks, found[0])
            start = max(breaks[breaks_before - 1] if breaks_before else 0, stop - count)
            yield range(start, stop)
            if count := count - (stop - start):
                found = reads.find_id(tx, log, reads.step_at(tx, branch, start).previous)
                if not found and start:  # someone deleted that step
                    found, count = [start - 1], count - 1


def uncovered(tx: Transaction, branch: str) -> list[range]:
    """The positions of the steps that no commit covers.

    It starts from the latest commit that still has all that it had before it, which is usually the last.
    """
    start, runs = 0, list[StepRun]()
    for position in reversed(range(tx.head(reads.commits_of(branch)).length)):
        commit = reads.commit_at(tx, branch, position)
        if commit.covers is None or (commit.commits_before == position and reads.log_is_as_at(tx, branch, commit)):
            start = reads.log_length_at(tx, branch, commit)
            break
        runs += commit.covers
    elsewhere = _walked(tx, branch, runs, tx.breaks(reads.steps_of(branch))) if runs else []
    gaps = []
    for steps in sorted(elsewhere, key=lambda steps: steps.start):
        gaps.append(range(start, steps.start))
        start = max(start, steps.stop)
    return [gap for gap in (*gaps, range(start, tx.head(reads.steps_of(branch)).length)) if gap]


def as_runs(tx: Transaction, branch: str, stretches: list[range]) -> list[StepRun]:
    """Positions of steps as a commit stores them: for each unbroken run, its last id and its length."""
    breaks = tx.breaks(reads.steps_of(branch)) if stretches else []
    return [
        StepRun(reads.step_at(tx, branch, stop - 1).id, stop - start)
        for steps in stretches
        for start, stop in pairwise([steps.start, *(at for at in breaks if at in steps[1:]), steps.stop])
    ]


class StepRefs:
    """Gives steps a `ref` that names them alone, also where two clones wrote the same number."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._doubtful: dict[str, list[range]] = {}

    def checked(self, step: Step) -> Step:
        if step.branch not in self._doubtful:
            self._doubtful[step.branch] = self._doubtful_numbers(step.branch)
        if any(step.number in numbers for numbers in self._doubtful[step.branch]):
            return replace(step, shares_number=True)
        return step

    def _doubtful_numbers(self, branch: str) -> list[range]:
        """The step numbers that two clones may both have used.

        The other clone's steps start at a break, and were numbered as if those before it were not there.
        """
        breaks = self._tx.breaks(reads.steps_of(branch)) if reads.is_branch(self._tx, branch) else []
        recent = breaks[-_BREAKS_EXAMINED:]
        if len(breaks) > len(recent):
            return [range(sys.maxsize)]
        # A request that came by `sync` without its steps has a number beyond its position.
        numbers = {at: reads.step_at(self._tx, branch, at).number for at in recent}
        return [range(number, max(at, number) + 1) for at, number in numbers.items()]
