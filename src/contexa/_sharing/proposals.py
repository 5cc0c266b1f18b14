"""What another clone has forgotten or redacted, and this one still has. The user decides whether it goes here too.

A redacted string is kept only as the places where it stands, so this file holds nothing that `forget` must clean.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from contexa._format import state_files
from contexa._format.record_text import derived_id
from contexa._history import reads
from contexa._refs import documents
from contexa._sharing import transfer
from contexa._store import Transaction

FILE = "proposals.json"


class Redaction(NamedTuple):
    length: int
    offsets: dict[str, int]  # by a record's id or a document's path


@dataclass
class _Stored:
    forget: list[str] = field(default_factory=list)  # what `forget` takes
    redact: dict[str, Redaction] = field(default_factory=dict)  # by a hash of the string
    dismissed: list[str] = field(default_factory=list)


class Proposals:
    def __init__(self, gcc_dir: str) -> None:
        self._gcc_dir, stored = gcc_dir, state_files.load(gcc_dir, FILE, _Stored)
        self.to_forget, self.to_redact, self.dismissed = stored.forget, stored.redact, stored.dismissed

    def save(self) -> None:
        state_files.save(self._gcc_dir, FILE, _Stored(self.to_forget, self.to_redact, self.dismissed), flush=True)

    def add_redaction(self, tx: Transaction, text: str) -> None:
        offsets = {name: at for name, whole in _all_texts(tx) if (at := whole.find(text)) >= 0}
        self.to_redact[derived_id(text)] = Redaction(len(text), offsets)

    def drop_settled(self, tx: Transaction) -> None:
        waiting = {ref for ref, _, _ in self.redactions(tx)}
        self.to_redact = {hashed: each for hashed, each in self.to_redact.items() if hashed[:8] in waiting}

    def redactions(self, tx: Transaction) -> Iterator[tuple[str, str, int]]:
        """The ref and the string of each redaction that waits, and how many records and documents still hold it."""
        for hashed, (length, offsets) in self.to_redact.items():
            if hashed[:8] not in self.dismissed:
                texts = dict(_texts_named(tx, set(offsets)))
                pieces = _pieces(texts, offsets, length)
                if text := next((piece for piece in pieces if derived_id(piece) == hashed), ""):
                    yield hashed[:8], text, sum(text in whole for whole in texts.values())


def _pieces(texts: dict[str, str], offsets: dict[str, int], length: int) -> Iterator[str]:
    """What stands where the string stood, and then everywhere else, since another redaction may have moved it."""
    yield from (whole[offsets[name] : offsets[name] + length] for name, whole in texts.items())
    yield from (whole[at : at + length] for whole in texts.values() for at in range(len(whole) - length + 1))


def ref_to_forget(target: str) -> str:
    return derived_id("forget", target)[:8]


def _all_texts(tx: Transaction) -> Iterator[tuple[str, str]]:
    yield from ((record.id, "\n".join(record.texts)) for _, records in transfer.everything(tx) for record in records)
    yield from ((document.path, tx.get(*document) or "") for document in documents.all_documents(tx))


def _texts_named(tx: Transaction, names: set[str]) -> Iterator[tuple[str, str]]:
    ids = set(filter(reads.is_id, names))
    for stream in reads.all_streams(tx):
        yield from ((record.id, "\n".join(record.texts)) for record in reads.with_ids(tx, stream, ids))
    yield from ((each.path, tx.get(*each) or "") for each in documents.all_documents(tx) if each.path in names)
