"""Which of two clones' versions of a record holds, and where another clone's records go."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from contexa._format.merge_records import Standing, cleaned_by_both, standing
from contexa._format.records import Commit, Record, Step
from contexa._history import reads
from contexa._secrets.scrubber import MARK
from contexa._sharing.baseline import Baseline
from contexa._store import Stream, Transaction
from contexa._store.record_entries import to_entry, to_record

_LENGTHS_SOUGHT = range(6, 10_000)  # a shorter string may be what a pattern matched only in its context


def best_version(held: Record, offered: Record, baseline: Baseline) -> Record | None:
    """The version whose text holds, or None if both clones edited it by hand."""
    lower, higher = sorted((offered, held), key=_standing)
    if lower.texts == higher.texts or higher.is_forgotten or baseline.has_record(lower):
        return higher
    if _standing(lower) == _standing(higher) and baseline.has_record(higher):
        return lower
    if lower.revision and not baseline.has_record(higher):
        stream = Stream(higher.branch, "commits" if isinstance(higher, Commit) else "steps")
        merged = to_record(stream, cleaned_by_both(to_entry(higher), to_entry(lower)))
        return replace(merged, call=None) if isinstance(merged, Step) else merged
    return higher if _standing(lower) != _standing(higher) else None


def _standing(record: Record) -> Standing:
    return standing(to_entry(record))


def redacted(held: Record, cleaned: Record) -> Iterator[str]:
    """The strings that a later revision of a record has had taken out, if they are long enough to seek elsewhere."""
    if cleaned.revision > held.revision:
        for old, new in zip(held.texts, cleaned.texts, strict=True):
            yield from (text for text in _under_marks(old, new) if len(text.strip()) in _LENGTHS_SOUGHT)


def _under_marks(old: str, new: str) -> list[str]:
    """What stood in the old text where the new one has a mark. Nothing, if that does not explain the new one."""
    if MARK not in new:
        return []
    first, *middle, last = new.split(MARK)
    rest, found = old.removeprefix(first).removesuffix(last), []
    for between in filter(None, middle):
        text, _, rest = rest.partition(between)
        found.append(text)
    texts = [text for text in dict.fromkeys([*found, rest]) if text and MARK not in text]
    for text in texts:
        old = old.replace(text, MARK)
    return texts if old == new else []


def is_cleaning(old: str, new: str) -> bool:
    """Whether the new text is the old one, but for marks in the place of some parts."""
    if old == new:
        return True
    first, *others = re.split(r"\[REDACTED(?:: [a-z ]+)?\]", new)
    if not (others and old.startswith(first)):
        return False
    at = len(first)
    for between in others[:-1]:
        if (at := old.find(between, at)) < 0:
            return False
        at += len(between)
    return old[at:].endswith(others[-1])


def in_place(best: Record, held: Record, offered: Record) -> Record:
    """The best version, tied to its neighbours as the held one is; or as the offered one, if that brings its log."""
    best = replace(best, received=held.received and (offered.received or held.received))
    if isinstance(best, Step) and isinstance(held, Step):
        return replace(best, previous=held.previous, number=held.number, merged_at=held.merged_at)
    assert isinstance(best, Commit) and isinstance(held, Commit) and isinstance(offered, Commit)
    tied = offered if held.unshared_steps and offered.log_end else held
    return replace(
        best,
        previous=held.previous,
        commits_before=held.commits_before,
        covers=tied.covers,
        log_end=tied.log_end,
        unshared_steps=tied.unshared_steps,
    )


def positions(tx: Transaction, stream: Stream, new: list[Record]) -> Iterator[tuple[int, list[Record]]]:
    """New records in turns, each with the position that it goes before.

    Turns stay whole and go by the time of their end, so whoever worked last comes last in every clone.
    """
    head = tx.head(stream)
    if stream.kind == "steps":
        starts = {*tx.breaks(stream), *(tx.bookmark(stream, index) for index in range(head.bookmarks))}
        ends = sorted({0, *starts, head.length})
    else:
        ends = list(range(head.length + 1))

    def time_before(end: int) -> tuple[datetime, str]:
        return _order(reads.record_at(tx, stream, end - 1))

    turns = list(_turns(new))
    anchors = tx.locate(stream, {id for turn in turns if reads.is_id(id := turn[0].previous or "")})
    index = 0
    for turn in turns:
        after_previous = bisect_left(ends, anchors.get(turn[0].previous or "", -1) + 1)
        by_time = bisect_right(ends, _order(turn[-1]), lo=1, key=time_before) - 1
        index = max(index, after_previous, by_time)
        yield ends[index], turn


def _order(record: Record) -> tuple[datetime, str]:
    time = record.merged_at if isinstance(record, Step) and record.merged_at else record.time
    return reads.moment(time), record.id


def _turns(records: list[Record]) -> Iterator[list[Record]]:
    """Group records into turns. A commit stands alone, and steps stay together until the next request or a gap."""
    turn: list[Record] = []
    for record in records:
        if turn and (isinstance(record, Commit) or record.is_request or record.previous not in (None, turn[-1].id)):
            yield turn
            turn = []
        turn.append(record)
    if turn:
        yield turn
