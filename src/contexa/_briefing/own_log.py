"""The steps that a briefing is about, as one log: those of a session, or those of a branch that has no sessions."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from contexa._briefing.evidence import LoggedStep
from contexa._calls import tool_calls
from contexa._format.records import Commit, Record, Step
from contexa._history import coverage, reads
from contexa._history.record_lines import trimmed
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Transaction
from contexa.models import BranchMetadata

_FIRST_REQUESTS, _LAST_REQUESTS = 20, 400
_FIRST_STEPS, _SAMPLED_STEPS = 10, 20
_STEPS_A_READ = 50
_MOST_PASSED_OVER = 5  # steps read for each one wanted, where other sessions' lie between


class _Stretch(NamedTuple):
    branch: str
    positions: range  # in that branch's log
    start: int  # the position of its first step in the joined log
    counts: bool  # False on a branch that was set aside, where only the requests still count
    is_unstamped: bool = False  # its steps were stored before steps named their session


class OwnLog:
    """Joins the stretches of log in which the work lies, and passes over what others wrote there.

    Given no session, it takes that of the branch's latest request, together with the steps that belong to none.
    """

    def __init__(
        self,
        tx: Transaction,
        lineage: list[str],
        all_metadata: dict[str, BranchMetadata],
        session: Session | None,
        longest: int,
    ) -> None:
        self._tx, self._lineage, self._longest = tx, lineage, longest
        self._refs = coverage.StepRefs(tx)
        self._takes_unowned = session is None
        self.session = session or self._session_asked_last()
        self._stretches: list[_Stretch] = []
        self.length = 0
        for branch, positions, is_unstamped in self._places():
            is_merged = branch in all_metadata and all_metadata[branch].status == "merged"
            self._stretches.append(
                _Stretch(branch, positions, self.length, branch in lineage or is_merged, is_unstamped)
            )
            self.length += len(positions)

    def _session_asked_last(self) -> Session | None:
        requests = (reads.latest_request(self._tx, branch) for branch in self._lineage)
        latest = next(filter(None, requests), None)
        if not latest or not latest.session or (latest.kind == "task" and not latest.merged_at):
            return None  # a subagent's branch is briefed by itself
        return stored_sessions.with_id(self._tx, latest.session)

    def _places(self) -> list[tuple[str, range, bool]]:
        branch = self._lineage[0]
        session = self.session or Session(id="")
        spans = [span for span in session.spans if span.kind == "steps" and span.branch not in session.subagents]
        places = [(span.branch, stored_sessions.positions_of(self._tx, span), span.is_unstamped) for span in spans]
        if self._takes_unowned:
            start = max((positions.stop for name, positions, _ in places if name == branch), default=0)
            places.append((branch, range(start, self._tx.head(reads.steps_of(branch)).length), True))
        return places

    def is_own(self, record: Record, stretch: _Stretch | None = None) -> bool:
        if record.is_taken_back or not self.session:
            return not record.is_taken_back
        if not record.session:
            return self._takes_unowned or bool(stretch and stretch.is_unstamped)
        # A merge's copy is passed over, since the step is read where it was written.
        return record.session == self.session.id and not (isinstance(record, Step) and record.merged_at)

    def has_branch(self, branch: str) -> bool:
        return branch == self._lineage[0] or any(each.counts and each.branch == branch for each in self._stretches)

    def position_of(self, commit: Commit) -> int:
        """How many of the steps came before a commit."""
        if not reads.is_branch(self._tx, commit.branch):
            return 0
        length = reads.log_length_at(self._tx, commit.branch, commit)
        on_its_branch = [stretch for stretch in self._stretches if stretch.branch == commit.branch]
        for stretch in reversed(on_its_branch):
            if stretch.positions.start < length:
                return stretch.start + min(length - stretch.positions.start, len(stretch.positions))
        return on_its_branch[0].start if on_its_branch else self.length

    def last_steps(self, count: int) -> list[LoggedStep]:
        candidates = islice(self._backwards(), count * _MOST_PASSED_OVER)
        own = islice(((position, step) for stretch, position, step in candidates if self.is_own(step, stretch)), count)
        return [self._logged(position, step) for position, step in own][::-1]

    def _backwards(self) -> Iterator[tuple[_Stretch, int, Step]]:
        for stretch in reversed(self._stretches):
            for stop in range(len(stretch.positions) if stretch.counts else 0, 0, -_STEPS_A_READ):
                start = max(0, stop - _STEPS_A_READ)
                steps = reads.steps(self._tx, stretch.branch, stretch.positions[start:stop])
                yield from reversed([(stretch, at, step) for at, step in enumerate(steps, stretch.start + start)])

    def steps_before(self, stop: int, latest_request: int) -> list[LoggedStep]:
        """The first steps, which set the scene, and an even sample of the others before a position.

        The step before the latest request is among them, since it may be the reply which that request answers.
        """
        rest = range(_FIRST_STEPS, stop)
        positions = {*range(_FIRST_STEPS), *rest[:: len(rest) // _SAMPLED_STEPS + 1], latest_request - 1}
        found = []
        for position in sorted(each for each in positions if 0 <= each < stop):
            stretch = next(each for each in reversed(self._stretches) if each.start <= position)
            step = reads.step_at(self._tx, stretch.branch, stretch.positions[position - stretch.start])
            if stretch.counts and self.is_own(step, stretch):
                found.append(self._logged(position, step))
        return found

    def requests(self) -> list[LoggedStep]:
        """The first and the latest requests. A branch that was asked nothing is at work on what its parent was."""
        found = self._requests_in(self._stretches)
        for parent in self._lineage[1:] if not self.session else ():
            whole = range(self._tx.head(reads.steps_of(parent)).length)
            inherited = self._requests_in([_Stretch(parent, whole, -len(whole), counts=True)])
            found = inherited[:1] + found if found else inherited
        return found

    def _requests_in(self, stretches: list[_Stretch]) -> list[LoggedStep]:
        marks = [(stretch, self._request_indexes(stretch)) for stretch in stretches]
        first = islice(((stretch, index) for stretch, indexes in marks for index in indexes), _FIRST_REQUESTS)
        last = islice(((stretch, index) for stretch, indexes in marks[::-1] for index in indexes[::-1]), _LAST_REQUESTS)
        found: list[LoggedStep] = []
        for stretch, index in sorted({*first, *last}, key=lambda mark: (mark[0].start, mark[1])):
            position = self._tx.bookmark(reads.steps_of(stretch.branch), index)
            step = reads.step_at(self._tx, stretch.branch, position)
            if not self.is_own(step, stretch) or (step.merged_at and step.kind == "task"):
                continue
            found.append(self._logged(stretch.start + position - stretch.positions.start, step))
            # A merge appends its copies, but a request among them may be older than the one before it.
            if step.merged_at and len(found) > 1 and reads.moment(step.time) < reads.moment(found[-2].step.time):
                found[-2:] = found[-1]._replace(position=found[-2].position), found[-2]
        return found

    def _request_indexes(self, stretch: _Stretch) -> range:
        stream = reads.steps_of(stretch.branch)
        indexes = range(self._tx.head(stream).bookmarks if stretch.positions else 0)
        start, stop = (
            bisect_left(indexes, position, key=lambda index: self._tx.bookmark(stream, index))
            for position in (stretch.positions.start, stretch.positions.stop)
        )
        return range(start, stop)

    def _logged(self, position: int, step: Step) -> LoggedStep:
        step = self._refs.checked(trimmed(step, self._longest * (3 if step.is_request else 1)))
        return LoggedStep(position, step, tool_calls.of(step))
