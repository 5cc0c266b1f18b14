"""The branches as a graph, newest first, for the terminal and the viewer to draw."""

from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from contexa._format.records import Commit
from contexa._history import commit_corrections, coverage, reads
from contexa._history.record_lines import prose
from contexa._sessions import stored_sessions
from contexa._store import MAIN, Transaction
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import flat
from contexa.models import BranchMetadata

RowKind = Literal["tip", "commit", "merge", "abandoned", "fork", "earlier"]

_COMMITS_OF_A_SIDE_BRANCH, _DEAD_ENDS_KEPT = 3, 2
_FEW_BRANCHES = 12
_TICK = timedelta(microseconds=1)  # puts a row just before or after another
_MARKS = {"tip": "○", "commit": "●", "merge": "●", "abandoned": "✕", "fork": "◇", "earlier": "┆"}


class GraphRow(NamedTuple):
    kind: RowKind
    lane: int
    branch: str
    ref: str
    time: datetime
    text: str
    other: int | None = None  # the lane that it merges in, or forks from
    above: frozenset[int] = frozenset()  # the lanes that carry on above the row
    below: frozenset[int] = frozenset()


class Graph(NamedTuple):
    rows: list[GraphRow]
    lanes: int
    left_out: int  # branches


def graph(tx: Transaction, current: str, most_branches: int, most_commits: int) -> Graph:
    """The newest branches, each in a lane. A subagent's branch is left to its session."""
    known = own_branches(tx, current)
    names = _chosen(known, current, most_branches)
    rows = []
    for name in names:
        most = most_commits if name in (MAIN, current) else _COMMITS_OF_A_SIDE_BRANCH
        rows += _rows(tx, name, known[name], names, most)
    rows.sort(key=lambda row: (not _is_the_root(row), row.time))
    rows.reverse()

    extents = [_extent(rows, lane) for lane in range(len(names))]
    columns = _columns(extents)
    placed = [_placed(row, index, extents, columns) for index, row in enumerate(rows)]
    return Graph(placed, max(columns, default=0) + 1, len(known) - len(names))


def own_branches(tx: Transaction, current: str) -> dict[str, BranchMetadata]:
    """The metadata of the branches that are not subagents', of which a project may have thousands."""
    names = [name for name in tx.branches() if name == current or not stored_sessions.is_subagent_branch(name)]
    known = (
        tx.all_metadata() if len(names) > _FEW_BRANCHES else {name: reads.stored_metadata(tx, name) for name in names}
    )
    return {name: metadata for name in names if (metadata := known.get(name))}


def _chosen(known: dict[str, BranchMetadata], current: str, most: int) -> list[str]:
    """The branches to draw: main, and then the others from the oldest."""
    newest = sorted(known, key=lambda name: known[name].created_at, reverse=True)
    dead_ends = [name for name in newest if known[name].status == "abandoned"]
    by_importance = dict.fromkeys([MAIN, current, *dead_ends[:_DEAD_ENDS_KEPT], *newest])
    chosen = [name for name in by_importance if name in known][:most]
    return sorted(chosen, key=lambda name: (name != MAIN, known[name].created_at))


def _is_the_root(row: GraphRow) -> bool:
    return row.kind == "fork" and row.branch == MAIN


class _Extent(NamedTuple):
    """The indexes of the first and last rows that a lane's line touches."""

    top: int
    bottom: int


def _extent(rows: list[GraphRow], lane: int) -> _Extent:
    touched = [index for index, row in enumerate(rows) if lane in (row.lane, row.other)]
    return _Extent(touched[0], touched[-1])


def _columns(extents: list[_Extent]) -> list[int]:
    """A column for each lane. The first is main's alone, and a branch that has ended gives up its own."""
    columns: list[int] = []
    for lane, own in enumerate(extents):
        earlier = zip(columns, extents, strict=False)
        taken = {column for column, other in earlier if other.top <= own.bottom and own.top <= other.bottom}
        columns.append(min(set(range(1, lane + 1)) - taken) if lane else 0)
    return columns


def _placed(row: GraphRow, index: int, extents: list[_Extent], columns: list[int]) -> GraphRow:
    lines = list(zip(columns, extents, strict=True))
    return row._replace(
        lane=columns[row.lane],
        other=None if row.other is None else columns[row.other],
        above=frozenset(column for column, extent in lines if extent.top < index <= extent.bottom),
        below=frozenset(column for column, extent in lines if extent.top <= index < extent.bottom),
    )


def _time(text: str) -> datetime:
    """A time away from the ends of the calendar, so that a tick can be added or taken."""
    return min(max(reads.moment(text), datetime(1970, 1, 2, tzinfo=UTC)), datetime(9999, 1, 1, tzinfo=UTC))


def _rows(tx: Transaction, name: str, metadata: BranchMetadata, names: list[str], most: int) -> list[GraphRow]:
    """One branch's rows: its last commits, where it forked, and how it stands now."""
    rows: list[GraphRow] = []

    def add(kind: RowKind, ref: str, time: datetime, text: str, linked_branch: str = "") -> None:
        other = names.index(linked_branch) if linked_branch in names and linked_branch != name else None
        rows.append(GraphRow(kind, names.index(name), name, ref, time, shortened(flat(prose(text[:2000])), 220), other))

    for commit in reads.last_commits(tx, name, most):
        source, text = _source_and_text(commit)
        if commit_corrections.latest(tx, commit).id != commit.id:
            text = f"(corrected) {text}"
        add("merge" if source else "commit", commit.id, _time(commit.time), text, source)

    # Imported work is older than the branch that it landed on.
    first_and_last = [*reads.steps(tx, name, range(1)), *reads.last_steps(tx, name, 1)]
    times = [row.time for row in rows] + [_time(step.time) for step in first_and_last if not step.merged_at]
    created = _time(metadata.created_at)
    start, end = min([*times, created]), max(times, default=created)

    if (earlier := tx.head(reads.commits_of(name)).length - len(rows)) > 0:
        add("earlier", f"{name}/commits", rows[0].time - _TICK, counted(earlier, "earlier commit"))
    add("fork", f"{name}/", start - 2 * _TICK, metadata.purpose, metadata.created_from)
    if metadata.status == "abandoned":
        reason = reads.abandon_reason(tx, name, metadata.status)
        add("abandoned", f"{name}/", end + _TICK, reason or "No reason was given.")
    elif metadata.status == "active" and first_and_last and coverage.uncovered(tx, name):
        last = first_and_last[-1]
        add("tip", f"{name}/log", end + _TICK, last.thought or last.action or last.observation)
    return rows


def _source_and_text(commit: Commit) -> tuple[str, str]:
    """The branch that a commit merged, if any, and what to say of it. Other ports name that only in the text."""
    source, text = commit.merged_branch, commit.contribution
    if text.startswith("Merged branch `") and "). Contributions: " in text:
        source, text = source or text.split("`")[1], text.partition("). Contributions: ")[2]
    return source, f"Merged {source}: {text}" if source else text


def as_text(drawn: Graph, width: int) -> list[str]:
    room = width - 2 * drawn.lanes
    return [_drawing(row, drawn.lanes) + shortened(f"{_label(row)} {row.text}", room) for row in drawn.rows]


def _drawing(row: GraphRow, lanes: int) -> str:
    """Two characters for each lane."""
    cells = ["│ " if lane in row.above & row.below else "  " for lane in range(lanes)]
    if row.other is not None:
        for lane in range(min(row.lane, row.other), max(row.lane, row.other)):
            cells[lane] = "┼─" if cells[lane] == "│ " else "──"
        cells[row.other] = _corner(row, row.other) + cells[row.other][1]
    cells[row.lane] = _MARKS[row.kind] + cells[row.lane][1]
    return "".join(cells)


def _corner(row: GraphRow, other: int) -> str:
    """Where a row's link meets the other lane."""
    starts, passes, ends = "╭├╰" if other < row.lane else "╮┤╯"
    if other not in row.above:
        return starts
    return passes if other in row.below else ends


def _label(row: GraphRow) -> str:
    if row.kind in ("commit", "merge"):
        return row.ref[:8]
    state = {"tip": ", latest", "abandoned": ", abandoned"}.get(row.kind, "")
    return f"{flat(row.branch)}{state}:"
