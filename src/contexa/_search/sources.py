"""What is searched: every stream of records, and the documents whose kind says so."""

from hashlib import blake2b
from typing import Literal, cast
from zlib import crc32

from contexa._format.record_text import derived_id
from contexa._format.records import Commit, Record
from contexa._history import reads
from contexa._notes import notebook
from contexa._notes.note import Note
from contexa._refs import documents
from contexa._search.index import IndexedText, IndexEntry, IndexSource
from contexa._store import Stream, Transaction
from contexa.errors import BrokenFile

KINDS = ("step", "request", "commit", *(kind.name for kind in documents.KINDS if kind.searched))
_LONGEST_REMARK = 500


def stamps(tx: Transaction) -> dict[IndexSource, int]:
    """Every source, with a number that changes when it does."""
    found = {IndexSource(*stream): stamp for stream, stamp in tx.stream_stamps().items()}
    for kind in documents.KINDS:
        if kind.searched:
            of_kind = tx.document_stamps(kind.pattern, on_branch=kind.on_branch)
            found |= {IndexSource(branch, kind.name, name): stamp for (branch, name), stamp in of_kind.items()}
    return found


def stream_of(source: IndexSource) -> Stream | None:
    if source.name:
        return None
    return Stream(source.branch, cast(Literal["steps", "commits", "roadmaps"], source.kind))


def document_of(source: IndexSource) -> documents.Document:
    return documents.Document(source.branch, source.name)


def session_key(id: str) -> str:
    """What the index calls a session. A client's own id may hold anything."""
    return id and derived_id("session", id)


def record_of(tx: Transaction, entry: IndexEntry) -> Record | None:
    """Read an entry's record. None for a document, and for a record that has moved since it was indexed."""
    stream = stream_of(entry.source)
    record = next(tx.read(stream, entry.position, entry.position + 1), None) if stream else None
    return record if record and record.id == entry.id else None


def note_of(tx: Transaction, source: IndexSource) -> Note | None:
    try:
        return notebook.load(tx, document_of(source).stem) if source.kind == "note" else None
    except BrokenFile:
        return None


def time_of(tx: Transaction, source: IndexSource) -> str:
    """When a document was written. Only a note says so."""
    note = note_of(tx, source)
    return note.time if note else ""


def text_at(tx: Transaction, entry: IndexEntry) -> IndexedText | None:
    if not stream_of(entry.source):
        return text_of_document(tx, entry.source)
    record = record_of(tx, entry)
    return text_of_record(entry.source, record) if record else None


def text_of_record(source: IndexSource, record: Record) -> IndexedText:
    """What is indexed of a record. What the agent or user said is kept apart from what a tool showed."""
    seen, is_remark, name = "", False, record.id
    if isinstance(record, Commit):  # unless it was given, the previous summary repeats the commit before
        kind, said = "commit", f"{record.contribution}\n{record.previous_summary if record.has_summary else ''}"
    elif source.kind == "roadmaps":  # a version that is still the current roadmap is the same text as that
        kind, said, name = "roadmap", record.observation, "roadmap"
    else:
        kind, said = "request" if record.is_request else "step", record.observation
        is_remark = not record.action and len(record.observation) + len(record.thought) <= _LONGEST_REMARK
        if record.thought or record.action:
            said, seen = f"{record.thought}\n{record.action}", record.observation
    digest, shape = _digest_and_shape(name, said, seen)
    time = reads.moment(record.time).timestamp()
    return IndexedText(digest, said, seen, record.id, kind, time, session_key(record.session), is_remark, shape)


def text_of_document(tx: Transaction, source: IndexSource) -> IndexedText | None:
    """What is indexed of a document, or None if it is blank."""
    document = document_of(source)
    kind, said = documents.kind_of(document), documents.text_of(tx, document)
    if not said.strip():
        return None
    if source.kind == "metadata":  # a person chose its name
        said = f"{document.stem}\n{said}"
    digest, shape = _digest_and_shape(kind.ref_of(document), said, "")
    time = time_of(tx, source)
    seconds = reads.moment(time).timestamp() if time else None
    return IndexedText(digest, said, "", "", source.kind, seconds, "", False, shape)


def _digest_and_shape(name: str, said: str, seen: str) -> tuple[int, int]:
    data = f"{said}\0{seen}".encode(errors="replace")
    digest = blake2b(name.encode(errors="replace") + b"\0" + data, digest_size=8).digest()
    return int.from_bytes(digest) >> 1, crc32(data.translate(None, b"0123456789"))
