"""Reading a branch: its steps, its commits, its metadata, and where it forked."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from time import time_ns
from typing import cast

from contexa._format.document_text import load_metadata
from contexa._format.record_text import moment as moment
from contexa._format.records import Commit, Record, Step
from contexa._history import branch_state
from contexa._store import MAIN, METADATA, SHARED, Stream, Transaction
from contexa.models import BranchMetadata

_OWN_REQUESTS_COMPARED, _MOST_REQUESTS_COMPARED = 20, 500


def now() -> str:
    digits = f"{time_ns()}"
    return f"{_to_the_second(digits[:-9])}.{digits[-9:-3]}+00:00"


@lru_cache(maxsize=1)
def _to_the_second(seconds: str) -> str:
    """A time in ISO form. It is cached, since formatting a date would be a tenth of logging a step."""
    return f"{datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%dT%H:%M:%S}"


def steps_of(branch: str) -> Stream:
    return Stream(branch, "steps")


def commits_of(branch: str) -> Stream:
    return Stream(branch, "commits")


def all_streams(tx: Transaction) -> list[Stream]:
    return [Stream(SHARED, "roadmaps"), *(of(branch) for branch in tx.branches() for of in (steps_of, commits_of))]


def record_at(tx: Transaction, stream: Stream, position: int) -> Record:
    return next(tx.read(stream, position, position + 1))


def step_at(tx: Transaction, branch: str, position: int) -> Step:
    return cast(Step, record_at(tx, steps_of(branch), position))


def commit_at(tx: Transaction, branch: str, position: int) -> Commit:
    return cast(Commit, record_at(tx, commits_of(branch), position))


def steps(tx: Transaction, branch: str, positions: range) -> Iterator[Step]:
    return cast(Iterator[Step], tx.read(steps_of(branch), positions.start, positions.stop))


def commits(tx: Transaction, branch: str, positions: range) -> Iterator[Commit]:
    return cast(Iterator[Commit], tx.read(commits_of(branch), positions.start, positions.stop))


def all_records(tx: Transaction, stream: Stream) -> Iterator[Record]:
    return tx.read(stream, 0, tx.head(stream).length)


def all_steps(tx: Transaction, branch: str) -> Iterator[Step]:
    return cast(Iterator[Step], all_records(tx, steps_of(branch)))


def all_commits(tx: Transaction, branch: str) -> Iterator[Commit]:
    return cast(Iterator[Commit], all_records(tx, commits_of(branch)))


def with_ids(tx: Transaction, stream: Stream, ids: Collection[str]) -> Iterator[Record]:
    """The stream's records that have these ids, in its order. Neighbours are read together."""
    for stretch in as_ranges(sorted(tx.locate(stream, ids).values())):
        yield from tx.read(stream, stretch.start, stretch.stop)


def as_ranges(positions: Iterable[int]) -> list[range]:
    """Ascending positions, with those that follow each other joined."""
    ranges: list[range] = []
    for position in positions:
        if ranges and ranges[-1].stop == position:
            ranges[-1] = range(ranges[-1].start, position + 1)
        else:
            ranges.append(range(position, position + 1))
    return ranges


def last_positions(tx: Transaction, stream: Stream, count: int) -> range:
    length = tx.head(stream).length
    return range(max(0, length - count), length)


def last_steps(tx: Transaction, branch: str, count: int) -> list[Step]:
    return list(steps(tx, branch, last_positions(tx, steps_of(branch), count)))


def last_commits(tx: Transaction, branch: str, count: int) -> list[Commit]:
    return list(commits(tx, branch, last_positions(tx, commits_of(branch), count)))


def last_commit(tx: Transaction, branch: str) -> Commit | None:
    return next(iter(last_commits(tx, branch, 1)), None)


def commit_with_id(tx: Transaction, branch: str, id: str) -> Commit | None:
    found = find_id(tx, commits_of(branch), id)
    return commit_at(tx, branch, found[0]) if found else None


def latest_request(tx: Transaction, branch: str) -> Step | None:
    """The request that was made last. A branch that has none gives that of the branch it started from."""
    seen = set()
    while branch and branch not in seen:
        if requests := _last_requests(tx, branch):
            return max(requests, key=lambda request: moment(request.time))
        seen.add(branch)
        branch = parent_of(tx, branch)
    return None


def _last_requests(tx: Transaction, branch: str) -> list[Step]:
    """The requests at the log's end. Merges and imports add older ones there, so the last need not be the latest."""
    log, requests, written_here = steps_of(branch), [], 0
    for index in reversed(range(tx.head(log).bookmarks)[-_MOST_REQUESTS_COMPARED:]):
        if (step := step_at(tx, branch, tx.bookmark(log, index))).speaker != "hook":  # which may be learnt later
            requests.append(step)
            written_here += not step.merged_at
        if written_here == _OWN_REQUESTS_COMPARED:
            break
    return requests


def batch(tx: Transaction, stream: Stream, positions: range, characters: int) -> list[Record]:
    """Records from these positions, until they hold about so many characters."""
    records = []
    for record in tx.read(stream, positions.start, positions.stop):
        records.append(record)
        characters -= sum(map(len, record.texts))
        if characters < 0:
            break
    return records


def stored_metadata(tx: Transaction, branch: str) -> BranchMetadata | None:
    text = tx.get(branch, METADATA)
    return BranchMetadata(**load_metadata(text, f".GCC/branches/{branch}/{METADATA}")) if text else None


def metadata(tx: Transaction, branch: str) -> BranchMetadata:
    return stored_metadata(tx, branch) or _inferred_metadata(tx, branch)


def _inferred_metadata(tx: Transaction, branch: str) -> BranchMetadata:
    """Blank metadata for a branch that has lost its file, as when a git checkout leaves only its ignored log.

    It has no purpose or parent, and is active unless `main` has a copy of its last step.
    """
    if branch != MAIN and is_branch(tx, branch) and find_id(tx, steps_of(MAIN), tx.head(steps_of(branch)).last_id):
        return BranchMetadata(branch, "", "", "", status="merged", merged_into=MAIN)
    return BranchMetadata(branch, "", "", "")


def branches_by_age(tx: Transaction) -> list[BranchMetadata]:
    """Every branch, oldest first, under its folder's name."""
    stored = tx.all_metadata()
    found = [replace(stored.get(name) or _inferred_metadata(tx, name), name=name) for name in tx.branches()]
    return sorted(found, key=lambda branch: moment(branch.created_at))


def abandon_reason(tx: Transaction, branch: str, status: str) -> str:
    return branch_state.load(tx, branch).abandoned if status == "abandoned" else ""


def lineage(tx: Transaction, branch: str, known: dict[str, BranchMetadata] | None = None) -> list[str]:
    """The branch, its parent, and so on."""
    known, names = known or tx.all_metadata(), [branch]
    while names[-1] in known and (parent := known[names[-1]].created_from) in known and parent not in names:
        names.append(parent)
    return names


def is_branch(tx: Transaction, name: str) -> bool:
    """Whether a branch has this name, which may come from a file that someone edited."""
    return "/" not in name and name not in ("", ".", "..") and tx.has_branch(name)


def parent_of(tx: Transaction, branch: str) -> str:
    """The branch that this one started from, or an empty string if that is gone."""
    parent = metadata(tx, branch).created_from
    return parent if parent != branch and is_branch(tx, parent) else ""


def inherited_commits(tx: Transaction, branch: str) -> tuple[str, int]:
    """The nearest ancestor that had commits at the fork, and how many it had."""
    seen = {branch}
    while (parent := parent_of(tx, branch)) and parent not in seen:
        if count := _commits_before_fork(tx, branch, parent):
            return parent, count
        seen.add(branch := parent)
    return "", 0


def _commits_before_fork(tx: Transaction, branch: str, parent: str) -> int:
    forked_after = branch_state.load(tx, branch).forked_after
    if forked_after == "":
        return 0
    if found := find_id(tx, commits_of(parent), forked_after):
        return found[0] + 1
    return count_until(tx, commits_of(parent), metadata(tx, branch).created_at)


def find_id(tx: Transaction, stream: Stream, id: object) -> list[int]:
    """The positions of a record. An id from a file that people edit may be anything."""
    return tx.find(stream, str(id)) if is_id(id) else []


def is_id(value: object) -> bool:
    return isinstance(value, str) and len(value) == 16 and not value.strip("0123456789abcdef")


def count_until(tx: Transaction, stream: Stream, time: str) -> int:
    """How many records a stream had at a time. Other ports leave nothing better to go by."""

    def arrival(position: int) -> datetime:
        record = record_at(tx, stream, position)
        return moment(record.merged_at if isinstance(record, Step) and record.merged_at else record.time)

    return bisect_right(range(tx.head(stream).length), moment(time), key=arrival)


def log_is_as_at(tx: Transaction, branch: str, commit: Commit) -> bool:
    """Whether the log still starts with just the steps that it had at the commit."""
    end = commit.log_end
    if not end or not 0 <= end.length <= tx.head(steps_of(branch)).length:
        return False
    return not end.length or step_at(tx, branch, end.length - 1).id == end.last_id


def log_length_at(tx: Transaction, branch: str, commit: Commit) -> int:
    """Where in the log a commit stands."""
    if commit.log_end:
        if log_is_as_at(tx, branch, commit):
            return commit.log_end.length
        if found := find_id(tx, steps_of(branch), commit.log_end.last_id):
            return found[0] + 1
    return count_until(tx, steps_of(branch), commit.time)
