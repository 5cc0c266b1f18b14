"""Keeps an index in step with the workspace, which is locked only while a few hundred records are read."""

from collections.abc import Callable, Iterator, Mapping

from contexa._history import reads
from contexa._search import postings, sources
from contexa._search.index import Cursor, DamagedIndex, Index, IndexChange, IndexSource
from contexa._store import Store, Stream, Transaction

Progress = Callable[[int, int], None]
_RECORDS_A_READ, _CHARACTERS_A_READ = 500, 4 << 20
_CHARACTERS_A_WRITE = 12 << 20


class FarBehind(Exception):
    """The index lacks more than the caller would wait for."""


def catch_up(store: Store, index: Index, progress: Progress | None = None, most: int | None = None) -> None:
    """Index whatever was in the workspace when this was called. Raises FarBehind if that is over `most` texts."""
    known = index.cursors()
    with store.transaction() as tx:
        stamps = sources.stamps(tx)
        behind = [source for source, stamp in stamps.items() if source not in known or known[source].stamp != stamp]
        total = sum(_unindexed(tx, source, known.get(source)) for source in behind) if progress or most else 0
    if most and total > most:
        raise FarBehind
    if gone := [IndexChange(source, cursor, None) for source, cursor in known.items() if source not in stamps]:
        index.apply(gone)
    done, has_replaced = 0, False
    while behind:
        changes = _next_batch(store, behind, known, stamps)
        index.apply(changes)
        known = index.cursors()
        finished = {change.source for change in changes if _is_finished(change, known.get(change.source))}
        behind = [source for source in behind if source not in finished]
        has_replaced |= any(before and after and before.epoch != after.epoch for _, before, after, _ in changes)
        done += sum(len(change.texts) for change in changes)
        if progress and total:
            progress(min(done, total) if behind else total, total)
    if (gone or has_replaced) and index.is_mostly_dead():
        index.drop_dead()


def _unindexed(tx: Transaction, source: IndexSource, cursor: Cursor | None) -> int:
    if not (stream := sources.stream_of(source)):
        return 1
    head = tx.head(stream)
    return head.length - (cursor.length if cursor and cursor.epoch == head.epoch else 0)


def _is_finished(change: IndexChange, now: Cursor | None) -> bool:
    """Whether a change reached its source's end, and it or another process's is in the index."""
    after = change.after
    return bool(after and after.stamp and now and now.epoch == after.epoch and now.length >= after.length)


def _next_batch(
    store: Store, behind: list[IndexSource], known: Mapping[IndexSource, Cursor], stamps: Mapping[IndexSource, int]
) -> list[IndexChange]:
    """As many changes as fit one block of postings."""
    changes, texts, characters = [], 0, 0
    for source in behind:
        for change in _changes(store, source, known.get(source), stamps[source]):
            changes.append(change)
            texts += len(change.texts)
            characters += sum(len(text.said) + len(text.seen) for text in change.texts)
            if texts + _RECORDS_A_READ > postings.BLOCK or characters > _CHARACTERS_A_WRITE:
                return changes
    return changes


def _changes(store: Store, source: IndexSource, cursor: Cursor | None, stamp: int) -> Iterator[IndexChange]:
    """Changes up to the source's end, or up to where it was rewritten meanwhile."""
    stream, is_first = sources.stream_of(source), True
    while True:
        with store.transaction() as tx:
            change = _of_stream(tx, stream, cursor, stamp) if stream else _of_document(tx, source, cursor, stamp)
        assert change.after
        if not is_first and cursor and cursor.epoch != change.after.epoch:
            return
        yield change
        if change.after.stamp:
            return
        cursor, is_first = change.after, False


def _of_stream(tx: Transaction, stream: Stream, before: Cursor | None, stamp: int) -> IndexChange:
    source, head = IndexSource(*stream), tx.head(stream)
    start = before.length if before and before.epoch == head.epoch else 0
    if start > head.length:
        raise DamagedIndex("it holds records that the workspace does not")
    records = reads.batch(tx, stream, range(start, head.length)[:_RECORDS_A_READ], _CHARACTERS_A_READ)
    stop = start + len(records)
    after = Cursor(head.epoch, stop, 0 if records and stop < head.length else stamp or 1)
    return IndexChange(source, before, after, [sources.text_of_record(source, record) for record in records])


def _of_document(tx: Transaction, source: IndexSource, before: Cursor | None, stamp: int) -> IndexChange:
    """The change that indexes a document. A document has a new epoch whenever it changes."""
    text = sources.text_of_document(tx, source)
    after = Cursor(text.digest ^ int(text.time or 0), 1, stamp or 1) if text else Cursor(0, 0, stamp or 1)
    is_new = text and not (before and before.epoch == after.epoch)
    return IndexChange(source, before, after, [text] if text and is_new else [])
