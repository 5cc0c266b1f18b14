"""Cleans the copies that a pull or an import has brought, and that were made before their records were cleaned."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from contexa._forgetting.targets import FORGOTTEN
from contexa._format.merge_records import Standing, standing
from contexa._format.records import Commit, Record, Step
from contexa._history import reads
from contexa._refs.documents import CLEANED
from contexa._store import SHARED, Stream, Transaction
from contexa._store.record_entries import to_entry

SEEN = "cleaned-through.json"  # under `.local/`


class Place(NamedTuple):
    """How a stream stood when it was last examined."""

    stamp: int
    epoch: int
    length: int


Seen = dict[str, Place]  # by stream


def clean(tx: Transaction, seen: Seen) -> tuple[bool, Seen]:
    """Examine what has come since `seen`. Returns whether anything was cleaned, and what has now been seen."""
    lists = tx.documents(SHARED, CLEANED)
    if not lists:
        return False, seen
    count = Place(len(lists), 0, 0)
    now = dict(seen) if seen.get(CLEANED) == count else {CLEANED: count}  # a new list may name any record
    news = {}
    for stream, stamp in tx.stream_stamps().items():
        old_stamp, old_epoch, old_length = now.get(key := "/".join(stream), Place(-1, -1, 0))
        if stamp != old_stamp:
            head = tx.head(stream)
            news[stream] = old_length if head.epoch == old_epoch else 0
            now[key] = Place(stamp, head.epoch, head.length)
    texts = tx.get_many(SHARED, [f"{CLEANED}/{name}" for name in lists]).values() if news else []
    ids = {id for text in texts for id in re.findall("[0-9a-f]{16}", text)}
    if any(_may_have_copies(tx, stream, start, ids) for stream, start in news.items()):
        return _clean_copies(tx, ids), now
    return False, now


def _may_have_copies(tx: Transaction, stream: Stream, start: int, ids: set[str]) -> bool:
    last = max(tx.locate(stream, ids).values(), default=None)
    if last is None or stream.kind != "commits":
        return last is not None and last >= start
    # A commit repeats the one before it, which is the last one of its own clone.
    return last + 1 >= start or any(position >= start for position in tx.breaks(stream))


def _clean_copies(tx: Transaction, ids: set[str]) -> bool:
    """Give each copy of these records the text of its highest revision."""
    copies = {stream: list(reads.with_ids(tx, stream, ids)) for stream in reads.all_streams(tx)}
    every_copy = [copy for found in copies.values() for copy in found]
    best = {copy.id: copy for copy in sorted(every_copy, key=_standing)}
    cleaned_any = False
    for stream, found in copies.items():
        forgotten = {copy.id for copy in found if isinstance(copy, Commit) and best[copy.id].is_forgotten}
        mended: dict[str, Record] = {commit.id: commit for commit in _repeating(tx, stream, forgotten)}
        for copy in found:
            if best[copy.id].revision and _standing(copy) < _standing(best[copy.id]):
                mended[copy.id] = _raised_to(copy, best[copy.id])
        if mended:
            tx.replace(stream, list(mended.values()))
            cleaned_any = True
    return cleaned_any


def _standing(record: Record) -> Standing:
    return standing(to_entry(record))


def _raised_to(copy: Record, best: Record) -> Record:
    copy = replace(copy, revision=best.revision, is_forgotten=best.is_forgotten, unknown=best.unknown)
    if isinstance(copy, Step) and isinstance(best, Step):
        copy = replace(copy, call=best.call, is_pending=best.is_pending)
        return replace(copy, observation=best.observation, thought=best.thought, action=best.action)
    if isinstance(copy, Commit) and isinstance(best, Commit):
        copy = replace(copy, purpose=best.purpose, files=best.files, warning=best.warning)
        return replace(copy, previous_summary=best.previous_summary, contribution=best.contribution)
    return copy


def _repeating(tx: Transaction, stream: Stream, forgotten: set[str]) -> Iterator[Commit]:
    """The next revisions of commits that took a forgotten one's text as their previous summary, in another clone."""
    if not forgotten:
        return
    following = {position + 1 for position in tx.locate(stream, forgotten).values()}
    for position in sorted({*following, *tx.breaks(stream)} - {tx.head(stream).length}):
        commit = reads.commit_at(tx, stream.branch, position)
        is_copied = commit.previous in forgotten and not (commit.has_summary or commit.merged_branch)
        if is_copied and commit.previous_summary != FORGOTTEN:
            yield replace(commit, previous_summary=FORGOTTEN, revision=commit.revision + 1)
