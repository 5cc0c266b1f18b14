"""Reading memory: records as they are, and pages of anything that has a ref."""

from pathlib import Path
from typing import Any, NamedTuple

from contexa._format.records import Commit, Record, Step
from contexa._history import coverage, reads, roadmap, segments, validation
from contexa._operations.memory import Memory
from contexa._refs import refs
from contexa._store import Stream, Transaction
from contexa._store.retries import retried
from contexa.errors import NotFound
from contexa.models import CommitRecord, ContextResult, OTARecord, defer_steps, public_commit, public_step

_SMALL_LOG = 1 << 20  # in bytes; `context` reads one of this size at once


class Scroll(NamedTuple):
    """Which records to take: those between two refs, and of them the first or last few."""

    last: int | None = None
    first: int | None = None
    before: str | None = None
    after: str | None = None


class Status(NamedTuple):
    steps: int
    uncommitted: int
    commits: int
    request: Step | None
    last_commit: Commit | None


@retried
def steps(memory: Memory, branch: str | None, scroll: Scroll) -> list[OTARecord]:
    branch = memory.branch_or_current(branch)
    with memory.transaction() as tx:
        positions = _scrolled(tx, reads.steps_of(branch), scroll)
        return list(map(public_step, reads.steps(tx, branch, positions)))


@retried
def commits(memory: Memory, branch: str | None, scroll: Scroll) -> list[CommitRecord]:
    branch = memory.branch_or_current(branch)
    with memory.transaction() as tx:
        positions = _scrolled(tx, reads.commits_of(branch), scroll)
        return list(map(public_commit, reads.commits(tx, branch, positions)))


@retried
def positions(memory: Memory, stream: Stream, scroll: Scroll) -> tuple[range, int]:
    """Where the records of a scroll lie, and how many the stream has in all."""
    with memory.transaction() as tx:
        return _scrolled(tx, stream, scroll), tx.head(stream).length


def _scrolled(tx: Transaction, stream: Stream, scroll: Scroll) -> range:
    validation.at_least(scroll.last or 0, 0, "last")
    validation.at_least(scroll.first or 0, 0, "first")
    validation.branch(tx, stream.branch)
    found = refs.positions_between(tx, stream, scroll.after, scroll.before)[: scroll.first]
    return found if scroll.last is None else found[max(0, len(found) - scroll.last) :]


@retried
def context(memory: Memory, branch: str | None = None, k: int = 1) -> ContextResult:
    """The roadmap, the last `k` commits and the steps. Those of a large log are read on first use."""
    validation.at_least(k, 1, "k")
    name = memory.branch_or_current(branch)
    with memory.transaction() as tx:
        validation.branch(tx, name)
        head = tx.head(reads.steps_of(name))
        result = ContextResult(
            name,
            k,
            list(map(public_commit, reads.last_commits(tx, name, k))),
            list(map(public_step, reads.last_steps(tx, name, head.length if head.size < _SMALL_LOG else 5))),
            roadmap.read(tx),
            reads.stored_metadata(tx, name),
        )
    if len(result.ota_records) < head.length:
        defer_steps(result, head.length, lambda: steps(memory, name, Scroll(first=head.length)))
    return result


@retried
def status(memory: Memory) -> Status:
    branch = memory.branch
    with memory.transaction() as tx:
        validation.branch(tx, branch)
        return Status(
            steps=tx.head(reads.steps_of(branch)).length,
            uncommitted=sum(map(len, coverage.uncovered(tx, branch))),
            commits=tx.head(reads.commits_of(branch)).length,
            request=reads.latest_request(tx, branch),
            last_commit=reads.last_commit(tx, branch),
        )


@retried
def record(memory: Memory, ref: str) -> Record | None:
    """The step or commit that a ref names, or None if it names something else."""
    with memory.transaction() as tx:
        found = refs.look_up(tx, ref, memory.branch)
        return reads.record_at(tx, *found) if isinstance(found, refs.One) else None


@retried
def get_metadata(memory: Memory, segment: str) -> Any:
    validation.name(segment, "Segment name")
    with memory.transaction() as tx:
        return segments.get(tx, memory.branch, segment)


@retried
def segment_names(memory: Memory) -> list[str]:
    with memory.transaction() as tx:
        return list(segments.owners(tx, reads.lineage(tx, memory.branch)))


@retried
def show(memory: Memory, ref: str, offset: int = 0, budget: int = 2000, start: Path | None = None) -> str:
    """A page of what a ref names, or of why a line or a git commit is there. A path is tried from `start` first."""
    from contexa._notes import user_wide
    from contexa._views import pages, show

    validation.at_least(budget, pages.SMALLEST_PAGE, "A page's budget")
    if not memory.parent and isinstance(ref, str) and (rule := user_wide.named(ref)):
        return f"{rule}\nIts file is {user_wide.path_of(rule)}"
    try:
        with memory.transaction() as tx:
            view = show.view(tx, ref, memory.branch, offset, budget)
    except NotFound:
        from contexa._operations import lessons, provenance
        from contexa._views.origin_lines import account

        if lesson := lessons.with_ref(memory, ref):
            view = show.lesson_view(lesson)
        elif origin := provenance.if_asked(memory, ref, start):
            title, lines = account(origin)
            near = pages.window(len(lines), offset, budget)
            view = pages.Listing(title, lines[near.start : near.stop], near.start, len(lines))
        else:
            raise
    return pages.page(view, ref, offset, budget, memory.token_counter())
