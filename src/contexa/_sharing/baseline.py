"""What the shared copy held when this clone last saw it, which tells whose side of a difference is the new one.

It is kept as hashes, so it holds no text that `forget` would have to clean. Without it nothing is lost: both
sides of every difference are kept, and nothing counts as removed.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain

from contexa._format.record_text import derived_id
from contexa._format.records import Record
from contexa._history import reads
from contexa._refs import documents
from contexa._store import Store


@dataclass
class Baseline:
    records: dict[str, str] = field(default_factory=dict)  # by id, a hash of its texts
    documents: dict[str, list[str]] = field(default_factory=dict)  # by path, a hash of each line
    deleted: list[str] = field(default_factory=list)  # the fingerprints of documents that a clone had deleted

    def fingerprint(self, path: str) -> str:
        return derived_id(path, *self.documents[path])

    def learn_deletions(self, store: Store, deleted: list[str]) -> None:
        """Count as once shared what this clone has had by another way, and another clone has deleted since."""
        if news := set(deleted) - set(self.deleted):
            own = Baseline(documents=_document_hashes(store))
            self.documents |= {path: lines for path, lines in own.documents.items() if own.fingerprint(path) in news}

    def after(self, changed: Collection[str], store: Store, deleted: Iterable[str]) -> "Baseline":
        """The baseline of the same store, once the records with these ids have been added or changed."""
        with store.transaction() as tx:
            news = _record_hashes(
                each for stream in reads.all_streams(tx) for each in reads.with_ids(tx, stream, changed)
            )
        return Baseline(self.records | news, _document_hashes(store), list(deleted))

    def has_record(self, record: Record) -> bool:
        return self.records.get(record.id) == derived_id(*record.texts)

    def has_text(self, path: str, text: str) -> bool:
        as_written = [derived_id(line) for line in text.splitlines(keepends=True)]  # as version 2.1.0 hashed a note
        return self.documents.get(path) in (_line_hashes(path, text), as_written)

    def text(self, path: str, *versions: str) -> str:
        """A document as it was, without the lines that none of these later versions has kept."""
        lines = {derived_id(line): line for version in versions for line in version.splitlines(keepends=True)}
        return "".join(lines.get(hashed, "") for hashed in self.documents.get(path, ()))


def _line_hashes(path: str, text: str) -> list[str]:
    return [derived_id(line) for line in documents.as_shared(path, text).splitlines(keepends=True)]


def _document_hashes(store: Store) -> dict[str, list[str]]:
    with store.transaction() as tx:
        shared = (document for document in documents.all_documents(tx) if documents.kind_of(document).travels)
        return {document.path: _line_hashes(document.path, tx.get(*document) or "") for document in shared}


def _record_hashes(records: Iterable[Record]) -> dict[str, str]:
    return {record.id: derived_id(*record.texts) for record in records}


def of(store: Store, deleted: Iterable[str] = (), records: Iterable[Record] | None = None) -> Baseline:
    """A store's baseline. `records` are all of the store's, if the caller has read them already."""
    with store.transaction() as tx:
        streams = (reads.all_records(tx, stream) for stream in reads.all_streams(tx))
        hashes = _record_hashes(chain.from_iterable(streams) if records is None else records)
    return Baseline(hashes, _document_hashes(store), list(deleted))
