"""Takes in the shared copy. What arrives is marked with who sent it, and what began here stays as it is.

The one exception is a redaction of a record that this clone has shared. Anything more is put to the user.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from contexa._format.records import FROM_TEAMMATE, FROM_USER, Record, Step
from contexa._history import reads, roadmap
from contexa._notes import note_files, notebook
from contexa._refs import documents
from contexa._refs.documents import Document
from contexa._sessions import session_document, stored_sessions
from contexa._sharing import record_versions, shared_notes, transfer
from contexa._sharing.baseline import Baseline
from contexa._sharing.proposals import Proposals
from contexa._sharing.record_versions import is_cleaning
from contexa._sharing.seals import Seals
from contexa._sharing.transfer import Changes, Transfer
from contexa._store import SHARED, Stream, Transaction
from contexa._store.files.store import FileStore

Offers = list[tuple[Stream, list[Record]]]  # all of the shared copy's records


@dataclass
class Incoming:
    shared: Transaction
    own: FileStore
    known: Baseline
    seals: Seals
    proposals: Proposals
    shares_documents: bool  # if not, this clone's side of a clash was never meant for the others, and stays

    def take_in(self, offers: Offers, changes: Changes) -> None:
        offered = {record.id: record for _, records in offers for record in records}
        with self.own.transaction(durable=True) as tx:
            by_stream = {
                stream: {record.id: record for record in reads.with_ids(tx, stream, offered)}
                for stream in reads.all_streams(tx)
            }
            held = {id: record for records in by_stream.values() for id, record in records.items()}
            self._propose(tx, held, offered)
            kept = {document for document in documents.all_documents(tx) if self._stays(tx, document)}
            self._mark_roadmap(tx)
            own_sessions = {session.id for session in stored_sessions.listing(tx) if not session.received}
        shared_notes.receive(self.shared, self.own, self.known, self.seals, self.proposals.dismissed, changes)
        incoming = Transfer(self.shared, self.own, self.known, True, changes, self._labelled)
        incoming.branches()
        incoming.documents(lambda document: document not in kept and documents.kind_of(document).name != "note")
        for stream, records in offers:
            here = by_stream.get(stream, {})
            differing = (each for each in self._admitted(records, held, own_sessions) if each != here.get(each.id))
            incoming.records([(stream, differing)])
        with self.own.transaction() as tx:
            self.proposals.drop_settled(tx)
        self.proposals.save()

    def _propose(self, tx: Transaction, held: dict[str, Record], offered: dict[str, Record]) -> None:
        """Save the incoming changes that must wait for the user.

        Saved before anything is taken in, since a cleaned record no longer tells what was taken out of it.
        """
        living = [record for record in held.values() if not record.is_forgotten]
        for text in {text for record in living for text in record_versions.redacted(record, offered[record.id])}:
            self.proposals.add_redaction(tx, text)
        here = {
            stored_sessions.document_name(each.ref): each
            for each in stored_sessions.listing(tx)
            if "forgotten" not in each.state
        }
        gone = [
            here[path]
            for path, text in self.shared.get_many(SHARED, list(here)).items()
            if session_document.is_forgotten(session_document.parse(text, path))
            and not _follows(here[path].received, self.seals.sender(path, text))
        ]
        whole = {session.id for session in gone}
        self.proposals.to_forget = [f"session {session.ref}" for session in gone] + [
            record.id
            for record in living
            if offered[record.id].is_forgotten
            and record.session not in whole
            and not _follows(record.received, self.seals.sender_of(offered[record.id]))
        ]
        self.proposals.save()

    def _stays(self, tx: Transaction, document: Document) -> bool:
        """Whether the shared version of a document must be passed over."""
        path, text = document.path, tx.get(*document) or ""
        if documents.kind_of(document).name != "session":
            return bool(document.branch) and not (self.shares_documents or self.known.has_text(path, text))
        received, offered = session_document.parse(text, path).received, self.shared.get(*document)
        if offered is None or session_document.is_forgotten(session_document.parse(offered, path)):
            return not _follows(received, self.seals.sender(path, offered or ""))
        if received == FROM_TEAMMATE or self.seals.sender(path, offered) == FROM_USER:
            return False
        return not (self.known.has_text(path, text) and is_cleaning(documents.as_shared(path, text), offered))

    def _mark_roadmap(self, tx: Transaction) -> None:
        text = self.shared.get(SHARED, roadmap.NAME) or ""
        if self.seals.sender(roadmap.NAME, text) == FROM_TEAMMATE and not self.known.has_text(roadmap.NAME, text):
            before = roadmap.read(tx) + "\n" + self.known.text(roadmap.NAME, text)
            roadmap.mark_as_teammates(tx, set(roadmap.without_title(text).splitlines()) - set(before.splitlines()))

    def _labelled(self, document: Document, held: str | None, text: str) -> str:
        path = document.path
        if documents.kind_of(document).name != "session":
            return text
        received = self.seals.sender(path, self.shared.get(*document) or "")
        if held is not None and (before := session_document.parse(held, path).received) != FROM_TEAMMATE:
            received = before
        return session_document.dump(session_document.as_received(session_document.parse(text, path), received))

    def _admitted(self, records: Iterable[Record], held: dict[str, Record], own_sessions: set[str]) -> Iterator[Record]:
        """Each record as it may enter. One of the user's that may not change is offered as it is, for its ties."""
        for record in records:
            own, sender = held.get(record.id), self.seals.sender_of(record)
            if not own or own.is_teammates:
                # A digest is made from its session's records, and would give this one as the user's.
                is_intruder = sender == FROM_TEAMMATE and record.session in own_sessions
                yield replace(record, received=sender, session="" if is_intruder else record.session)
            elif self._may_change(own, record, sender):
                yield replace(record, received=own.received)
            else:
                yield replace(record_versions.in_place(own, record, record), received=own.received)

    def _may_change(self, own: Record, offered: Record, sender: str) -> bool:
        if _follows(own.received, sender):
            return True
        if offered.is_forgotten:
            return own.is_forgotten
        if own.session != offered.session or (isinstance(own, Step) and own.kind != getattr(offered, "kind", "")):
            return False
        if self.known.has_record(own) or own.texts == offered.texts:
            return all(map(is_cleaning, own.texts, offered.texts))
        # If both have cleaned it, only what both have kept will stay.
        return bool(own.id in self.known.records and own.revision and offered.revision)


def _follows(received: str, sender: str) -> bool:
    """Whether a thing goes as the shared copy says: it is a teammate's, or the user sent both it and the change."""
    return received == FROM_TEAMMATE or received == sender == FROM_USER


def mark_by_authors(own: FileStore, paths: Collection[str], own_names: Collection[str]) -> None:
    """Mark the teammates' notes and sessions among documents that came unmarked, as with a `git pull`."""
    with own.transaction(durable=True) as tx:
        came = (each for each in stored_sessions.listing(tx) if stored_sessions.document_name(each.ref) in paths)
        theirs = [each for each in came if each.author not in own_names]
        unmarked = {session.id: session for session in theirs if not session.received}
        for session in unmarked.values():
            stored_sessions.save(tx, session_document.as_received(session, FROM_TEAMMATE))
        for stream, records in transfer.everything(tx) if unmarked else ():
            if marked := [replace(each, received=FROM_TEAMMATE) for each in records if each.session in unmarked]:
                tx.replace(stream, marked)
        refs = {session.ref for session in theirs}
        for note in notebook.read_files(tx)[0]:
            is_theirs = note.source in refs or (note.is_persons and note.author not in own_names)
            if is_theirs and not note.received and f"{note_files.FOLDER}/{note.ref}.md" in paths:
                notebook.save(tx, note._replace(received=FROM_TEAMMATE))
