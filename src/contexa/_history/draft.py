"""Adding steps and commits to a branch."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from contexa._format.records import Commit, LogEnd, Step, StepRun
from contexa._history import coverage, reads, validation
from contexa._store import Transaction

NO_COMMITS = "Initial state — no prior commits."

# The positions of the steps that a commit on a branch, by a session, would cover. Only `_sessions` can tell.
Uncovered = Callable[[Transaction, str, str], list[range]]


def new_id() -> str:
    return os.urandom(8).hex()


class Draft:
    """The records that one transaction adds to one branch. `save` hands them to the store.

    A transaction does not see its own writes, so this keeps the little that the next record depends on.
    """

    def __init__(self, tx: Transaction, branch: str) -> None:
        tx.lock(branch)
        validation.branch(tx, branch)
        self._tx, self.branch, self._log = tx, branch, reads.steps_of(branch)
        head = tx.head(self._log)
        self._length, self._last_id = head.length, head.last_id
        self._committed_length = head.length  # steps from here on are this draft's, and in none of its commits
        self._steps: list[Step] = []
        self._commits: list[Commit] = []

    def add_step(self, step: Step) -> Step:
        """Give a step the next place in the log, and an id and a time if it has none."""
        self._length += 1
        step = replace(
            step,
            id=step.id or new_id(),
            time=step.time or reads.now(),
            branch=self.branch,
            previous=self._last_id or "",
            number=self._length,
        )
        self._last_id = step.id
        self._steps.append(step)
        return step

    def copy_steps(self, source: str, positions: Sequence[int], last_id: str, time: str) -> None:
        """Take steps from another branch, in ascending order. They keep their ids, numbers and origin."""
        assert not self._steps

        def copies(previous: str) -> Iterator[Step]:
            wanted, stretch = set(positions), range(positions[0], positions[-1] + 1)
            for position, step in enumerate(reads.steps(self._tx, source, stretch), stretch.start):
                if position in wanted:
                    yield replace(step, previous=previous, merged_at=time)
                    previous = step.id

        self._tx.append(self._log, copies(self._last_id or ""), merge=(source, time))
        self._length, self._last_id = self._length + len(positions), last_id

    def add_commit(self, commit: Commit, uncovered: Uncovered, previous_summary: str | None = None) -> Commit:
        """Make a commit cover the draft's own steps, and the stored ones that `uncovered` finds for its session.

        By default its summary repeats the commit before it.
        """
        last = self._commits[-1] if self._commits else reads.last_commit(self._tx, self.branch)
        if previous_summary is None:
            before = last or self._commit_at_fork()
            previous_summary = before.contribution if before else NO_COMMITS
        id = commit.id or new_id()
        commit = replace(
            commit,
            id=id,
            short_id=id[:8],
            time=commit.time or reads.now(),
            branch=self.branch,
            previous=last.id if last else "",
            purpose=self._purpose,
            previous_summary=previous_summary,
            log_end=LogEnd(self._length, self._last_id),
            commits_before=self._tx.head(reads.commits_of(self.branch)).length + len(self._commits),
            covers=self._uncovered_runs(commit.session, uncovered),
        )
        self._commits.append(commit)
        self._committed_length = self._length
        return commit

    def save(self) -> None:
        if self._steps:
            self._tx.append(self._log, self._steps)
        if self._commits:
            self._tx.append(reads.commits_of(self.branch), self._commits)

    def _uncovered_runs(self, session: str, uncovered: Uncovered) -> tuple[StepRun, ...]:
        runs, at_the_end = [], self._length - self._committed_length
        if not self._commits:
            stretches = uncovered(self._tx, self.branch, session)
            runs = coverage.as_runs(self._tx, self.branch, stretches)
            if stretches and stretches[-1].stop == self._committed_length:  # the draft's own steps carry that run on
                at_the_end += runs.pop().length
        if at_the_end and self._last_id:
            runs.append(StepRun(self._last_id, at_the_end))
        return tuple(runs)

    @cached_property
    def _purpose(self) -> str:
        return reads.metadata(self._tx, self.branch).purpose

    def _commit_at_fork(self) -> Commit | None:
        parent, count = reads.inherited_commits(self._tx, self.branch)
        return reads.commit_at(self._tx, parent, count - 1) if count else None
