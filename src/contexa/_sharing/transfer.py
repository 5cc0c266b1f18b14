"""Gives one store what another has. Nothing conflicts, and doing it twice changes nothing more."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from contexa._format.document_text import encode_document
from contexa._format.record_text import encode
from contexa._format.records import Record
from contexa._history import reads
from contexa._refs import documents
from contexa._refs.documents import Document
from contexa._secrets.scrubber import MARK
from contexa._sharing import record_versions
from contexa._sharing.baseline import Baseline
from contexa._store import METADATA, Stream, Transaction, layout_of
from contexa._store.files.paths import stream_path
from contexa._store.files.store import FileStore, FileTransaction
from contexa._store.record_entries import to_entry
from contexa.errors import BrokenFile

_RECORDS_A_READ = 200


@dataclass
class Changes:
    """What a transfer did to its destination."""

    added: list[Record] = field(default_factory=list)
    updated: list[Record] = field(default_factory=list)
    written: dict[str, str] = field(default_factory=dict)  # the text of each document, by its path
    removed: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)  # where the destination's side of a clash is kept

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.written or self.removed)


def everything(source: Transaction) -> Iterator[tuple[Stream, Iterable[Record]]]:
    return ((stream, reads.all_records(source, stream)) for stream in reads.all_streams(source))


@dataclass
class Transfer:
    source: Transaction
    destination: FileStore
    baseline: Baseline
    source_wins: bool  # a clash: both changed a thing that cannot be merged
    changes: Changes = field(default_factory=Changes)
    # From a document, its old text and its new one, the text to store.
    labelled: Callable[[Document, str | None, str], str] = lambda document, held, text: text

    def branches(self) -> None:
        """Give the destination the source's branches. Call this first, since documents and records need them."""
        with self.destination.transaction(durable=True) as tx:
            for branch in self.source.branches():
                if not tx.has_branch(branch):
                    metadata = self.source.get(branch, METADATA)
                    tx.add_branch(branch, {METADATA: metadata} if metadata else {})
                    self.changes.written[Document(branch, METADATA).path] = metadata or ""

    def documents(self, is_wanted: Callable[[Document], bool] = lambda document: True) -> None:
        with self.destination.transaction(durable=True) as tx:
            for document in sorted({*documents.all_documents(self.source), *documents.all_documents(tx)}):
                if documents.kind_of(document).travels and is_wanted(document):
                    self._document(tx, document)

    def _document(self, tx: FileTransaction, document: Document) -> None:
        path, held, offered = document.path, tx.get(*document), self.source.get(*document)
        if offered and not self.source_wins:
            offered = documents.as_shared(path, offered)
        if None in (held, offered) and documents.kind_of(document).is_removable and path in self.baseline.documents:
            if held is not None:
                if not self.baseline.has_text(path, held):
                    self._set_aside(tx, path, encode_document(held))
                os.unlink(tx.folder.full(path))
                self.changes.removed.append(path)
            return
        if offered is None or offered == held or (held is not None and self.baseline.has_text(path, offered)):
            return
        text = offered
        # Taking theirs whole would lose what never left this machine.
        if held is not None and (not self.baseline.has_text(path, held) or documents.as_shared(path, held) != held):
            text = self._merged(tx, document, held, offered)
        text = self.labelled(document, held, text)
        if text != held:
            documents.check(document, text, f".GCC/{path}")  # a broken one must not spread
            tx.put(*document, text)
            self.changes.written[path] = text

    def _merged(self, tx: FileTransaction, document: Document, held: str, offered: str) -> str:
        path = document.path
        if merge := documents.kind_of(document).merge:
            # What is left of the baseline's lines may not be a whole document.
            for base in self.baseline.text(path, held, offered), "":
                with contextlib.suppress(BrokenFile):
                    return merge(path, base, held, offered)
        text = offered if self.source_wins else held
        if marks(held) != marks(offered):  # the other side may show what this one has had redacted
            text = max(held, offered, key=marks)
        if text != held:
            self._set_aside(tx, path, encode_document(held))
        return text

    def records(self, offers: Iterable[tuple[Stream, Iterable[Record]]]) -> None:
        for stream, offered in offers:
            with self.destination.transaction(durable=True) as tx:
                new = self._update(tx, stream, offered)
            if new:
                with self.destination.transaction(durable=True) as tx:
                    self._add(tx, stream, new)

    def _update(self, tx: FileTransaction, stream: Stream, offered: Iterable[Record]) -> list[Record]:
        """Bring the records that both have up to date, and return the others."""
        new: dict[str, Record] = {}
        updated = []
        for record, held in _with_held(tx, stream, offered):
            if not held:
                new.setdefault(record.id, record)
            if not held or held == record:
                continue
            best = record_versions.best_version(held, record, self.baseline)
            if best is None and self.source_wins:
                self._set_aside(tx, stream_path(stream), encode(layout_of(stream), to_entry(held)))
                best = record
            if best and (merged := record_versions.in_place(best, held, record)) != held:
                updated.append(merged)
        if updated:
            tx.replace(stream, updated)
        self.changes.updated += updated
        return list(new.values())

    def _add(self, tx: FileTransaction, stream: Stream, new: list[Record]) -> None:
        present = tx.locate(stream, [record.id for record in new])  # an import may have come in between
        by_position: dict[int, list[Record]] = defaultdict(list)
        for position, turn in record_versions.positions(tx, stream, [each for each in new if each.id not in present]):
            by_position[position] += turn
            self.changes.added += turn
        if by_position:
            tx.insert(stream, by_position)

    def _set_aside(self, tx: FileTransaction, path: str, data: bytes) -> None:
        if self.source_wins:  # otherwise the destination is only a copy
            self.changes.set_aside.append(tx.folder.set_aside(path, [data]))


def _with_held(tx: Transaction, stream: Stream, offered: Iterable[Record]) -> Iterator[tuple[Record, Record | None]]:
    """Each record with the stream's own version of it. Most come in the stream's order, so it reads ahead."""
    positions = {id: position for position, id in enumerate(tx.ids(stream))}
    records = iter(offered)
    while some := list(islice(records, _RECORDS_A_READ)):
        stretches = reads.as_ranges(sorted({positions[each.id] for each in some if each.id in positions}))
        held = {each.id: each for stretch in stretches for each in tx.read(stream, stretch.start, stretch.stop)}
        yield from ((each, held.get(each.id)) for each in some)


def marks(text: str) -> int:
    """How often something was redacted or forgotten in a text."""
    return text.count(MARK.removesuffix("]"))
