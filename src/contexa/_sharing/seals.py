"""Tells what the user sent from another machine of theirs from what a teammate sent.

`sync` leaves a seal for each thing of the user's that it sends: a hash of the sender's git name and email, the thing's
name and its text. So it fits no other text, and what a file says of its author counts for nothing.
"""

from dataclasses import dataclass

from contexa._format.record_text import derived_id
from contexa._format.records import FROM_TEAMMATE, FROM_USER, Record
from contexa._history import reads, roadmap
from contexa._refs import documents
from contexa._refs.documents import Document
from contexa._sessions import session_document
from contexa._sharing.transfer import Changes
from contexa._store import SHARED, Transaction


@dataclass
class Seals:
    senders: list[str]  # all that the user has been known as here. The last one seals
    by_key: dict[str, str]  # the shared copy's, by a hash of a record's id or a document's path

    def has(self, name: str) -> bool:
        return derived_id(name) in self.by_key

    def sender(self, name: str, *texts: str) -> str:
        """Who sent a thing with these texts: FROM_USER or FROM_TEAMMATE."""
        is_users = self.by_key.get(derived_id(name), "") in (derived_id(each, name, *texts) for each in self.senders)
        return FROM_USER if is_users else FROM_TEAMMATE

    def sender_of(self, record: Record) -> str:
        return self.sender(record.id, *record.texts)

    def put(self, name: str, *texts: str) -> None:
        self.by_key[derived_id(name)] = derived_id(self.senders[-1], name, *texts)

    def drop(self, name: str) -> None:
        self.by_key.pop(derived_id(name), None)

    def renew(self, own: Transaction, shared: Transaction, sent: Changes) -> None:
        """Seal the user's records, sessions and roadmap that have just been sent, or that have no seal."""
        for name in *(record.id for record in sent.updated), *sent.written, *sent.removed:
            if not name.startswith("notes/"):
                self.drop(name)
        for stream in reads.all_streams(shared):
            ids = [id for id in shared.ids(stream) if not self.has(id)]
            unsealed = {record.id: record for record in reads.with_ids(shared, stream, ids)}
            if unsealed and (not stream.branch or own.has_branch(stream.branch)):
                for record in reads.with_ids(own, stream, unsealed):
                    if not record.is_teammates and record.texts == unsealed[record.id].texts:
                        self.put(record.id, *record.texts)
        for document in documents.all_documents(shared):
            if not self.has(document.path) and _is_users(own, document, text := shared.get(*document) or ""):
                self.put(document.path, text)


def _is_users(own: Transaction, document: Document, shared_text: str) -> bool:
    if document == (SHARED, roadmap.NAME):
        return own.get(*document) == shared_text and not roadmap.has_teammates_lines(own)
    if documents.kind_of(document).name != "session" or (text := own.get(*document)) is None:
        return False
    is_same = documents.as_shared(document.path, text) == shared_text
    return is_same and not session_document.parse(text, document.path).is_teammates
