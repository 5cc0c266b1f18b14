"""Copies a workspace from one store to another. The destination's own length is the cursor, so it can be resumed."""

from collections.abc import Callable
from itertools import groupby

from contexa._format.records import Record, Step
from contexa._history import reads
from contexa._home.folder import Folder
from contexa._store import MAIN, SHARED, Store, Stream, Transaction
from contexa._store.files import free_text
from contexa.errors import AlreadyExists

_BATCH_RECORDS, _BATCH_CHARACTERS = 2000, 16 << 20
_FREE_TEXT = "free-text.md"


def _documents(tx: Transaction, branch: str) -> dict[str, str]:
    return {name: tx.get(branch, name) or "" for name in tx.all_documents(branch)}


def _add_free_text(folder: Folder, stream: Stream, documents: dict[str, str]) -> None:
    """Put what a person typed between records into a document, since a database has no room for it there."""
    for text in free_text.of_stream(folder, stream):
        documents[_FREE_TEXT] = documents.get(_FREE_TEXT, "") + f"{text}\n\n"


def copy(source: Store, destination: Store, progress: Callable[[int, int], None]) -> int:
    """Add to the destination what it lacks, and return how many records that was."""
    with source.transaction() as tx:
        documents = {branch: _documents(tx, branch) for branch in (SHARED, *tx.branches())}
        lengths = {stream: tx.head(stream).length for stream in reads.all_streams(tx)}
        if not source.server:
            for stream in lengths:
                _add_free_text(Folder(source.name), stream, documents[stream.branch])
    if not destination.exists():
        destination.create(
            {(branch, name): text for branch in (SHARED, MAIN) for name, text in documents[branch].items()}
        )
    with destination.transaction() as tx:
        heads = {stream: tx.head(stream) for stream in reads.all_streams(tx)}
        # A document has no history to tell which side is newer, so one that differs is never overwritten.
        held = {branch: _documents(tx, branch) for branch in (SHARED, *tx.branches())}
        is_copy = all(texts.items() <= documents.get(branch, {}).items() for branch, texts in held.items())
    with source.transaction() as tx:
        for stream, head in heads.items():
            same_place = next(tx.read(stream, head.length - 1, head.length), None) if head.length else None
            if not is_copy or (same_place and same_place.id) != head.last_id:
                raise AlreadyExists("The destination differs from the source. Copy to a new place.")
    starts = {stream: heads[stream].length if stream in heads else 0 for stream in lengths}
    done, total = 0, sum(lengths.values()) - sum(starts.values())
    for branch, texts in documents.items():
        with destination.transaction(durable=True) as tx:
            if branch and not tx.has_branch(branch):
                tx.add_branch(branch, texts)
            else:
                for name in (name for name in texts if name not in held.get(branch, {})):
                    tx.put(branch, name, texts[name])
    for stream, start in starts.items():
        while start < lengths[stream] and (batch := _batch(source, stream, start, lengths[stream])):
            _append(destination, stream, start, batch)
            start, done = start + len(batch), done + len(batch)
            progress(done, total)
    return done


def _batch(source: Store, stream: Stream, start: int, stop: int) -> list[Record]:
    with source.transaction() as tx:
        return reads.batch(tx, stream, range(start, stop)[:_BATCH_RECORDS], _BATCH_CHARACTERS)


def _merge_of(record: Record) -> tuple[str, str] | None:
    return (record.branch, record.merged_at) if isinstance(record, Step) and record.merged_at else None


def _append(destination: Store, stream: Stream, start: int, batch: list[Record]) -> None:
    for merge, group in groupby(batch, _merge_of):
        with destination.transaction(durable=True) as tx:
            tx.lock(stream.branch)
            if tx.head(stream).length != start:
                raise AlreadyExists("Something else is writing to the destination. Copy to a new place.")
            tx.append(stream, records := list(group), merge)
        start += len(records)
