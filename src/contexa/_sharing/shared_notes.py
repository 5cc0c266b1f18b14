"""How notes travel. Another clone's change to a note that was written here is only ever a proposal."""

import contextlib
import os
from collections.abc import Collection

from contexa._format.document_text import encode_document
from contexa._format.record_text import derived_id
from contexa._format.records import FROM_TEAMMATE, FROM_USER
from contexa._notes import note_files
from contexa._notes.note import Note
from contexa._notes.note_files import FOLDER
from contexa._sharing.baseline import Baseline
from contexa._sharing.record_versions import is_cleaning
from contexa._sharing.seals import Seals
from contexa._sharing.transfer import Changes, marks
from contexa._store import SHARED, Transaction
from contexa._store.files.store import FileStore
from contexa.errors import BrokenFile


def _texts(tx: Transaction) -> dict[str, str]:
    paths = [f"{FOLDER}/{name}" for name in tx.documents(SHARED, FOLDER) if name.endswith(".md")]
    return tx.get_many(SHARED, paths)


def _bare(note: Note) -> Note:
    return note._replace(received="", proposed="")


def _shared_notes(shared: Transaction) -> dict[str, Note | None]:
    """The shared notes by path, without what a sender has no say in. None stands for one that cannot be read."""
    found: dict[str, Note | None] = {}
    for path, text in _texts(shared).items():
        try:
            found[path] = _bare(note_files.parse(text, path))
        except BrokenFile:
            found[path] = None
    return found


def _proposed_redaction(shared: Transaction, path: str, note: Note) -> str:
    """The note as a teammate has asked to redact it, if one has. They have no say in anything but the cuts."""
    with contextlib.suppress(BrokenFile):
        text = note_files.parse(note_files.parse(shared.get(SHARED, path) or "", path).proposed, path).text
        if marks(text) > marks(note.text) and is_cleaning(note.text, text):
            return note_files.dump(_bare(note)._replace(text=text)).strip()
    return ""


def proposal_ref(note: Note) -> str:
    return derived_id(note.ref, note.proposed.strip())[:8]


def receive(
    shared: Transaction, own: FileStore, known: Baseline, seals: Seals, dismissed: Collection[str], changes: Changes
) -> None:
    """Take in the shared notes, each marked with who sent it."""
    offers = _shared_notes(shared)
    with own.transaction(durable=True) as tx:
        texts = _texts(tx)
        for path in sorted({*offers, *(texts.keys() & known.documents.keys())}):
            offered = offers.get(path)
            if (path in offers and not offered) or (path not in texts and path in known.documents):
                continue  # it is broken there, or was deleted here
            held = note_files.parse(texts[path], f".GCC/{path}") if path in texts else None
            if held and held.is_teammates and not offered:
                if not known.has_text(path, texts[path]) and not held.is_forgotten:
                    changes.set_aside.append(tx.folder.set_aside(path, [encode_document(texts[path])]))
                os.unlink(tx.folder.full(path))
                changes.removed.append(path)
                continue
            sender = seals.sender(path, note_files.dump(offered)) if offered else FROM_TEAMMATE
            if offered and not held:
                note = offered._replace(received=sender)
            else:
                assert held
                is_news = not (offered and known.has_text(path, shared.get(SHARED, path) or ""))
                offered = offered or Note(held.ref, "", is_forgotten=True)
                note = _reconciled(held, offered, sender, is_news, known.has_text(path, texts[path]))
            if not (note.proposed or note.is_teammates):
                note = note._replace(proposed=_proposed_redaction(shared, path, note))
            if note.proposed and proposal_ref(note) in dismissed:
                note = note._replace(proposed="")
            if note != held:
                tx.put(SHARED, path, note_files.dump(note))
                if not held or _bare(note) != _bare(held):
                    changes.written[path] = note_files.dump(note)
            if held and path in known.documents and not known.has_text(path, texts[path]) and _overrules(note, held):
                changes.set_aside.append(tx.folder.set_aside(path, [encode_document(texts[path])]))


def _overrules(note: Note, held: Note) -> bool:
    """Whether a note's new version replaces what was held, and not in order to take something back."""
    return _bare(note) != _bare(held) and not note.is_forgotten and marks(note.text) <= marks(held.text)


def _reconciled(held: Note, offered: Note, sender: str, is_news: bool, is_untouched: bool) -> Note:
    """What a note becomes, given its shared version."""
    if _bare(held) == offered:
        return held._replace(
            proposed="", received=FROM_USER if held.received and sender == FROM_USER else held.received
        )
    if held.is_forgotten or not is_news:
        return held
    if not held.received or (held.received == FROM_USER and sender != FROM_USER):
        return held._replace(proposed=note_files.dump(offered).strip())
    if not is_untouched and not offered.is_forgotten:
        if marks(held.text) > marks(offered.text):
            return held
        if held.received == FROM_USER:  # edited on two machines of the user's
            return held._replace(proposed=note_files.dump(offered).strip())
    return offered._replace(received=sender)


def send(own: Transaction, shared: FileStore, seals: Seals, changes: Changes, *, only_cleaning: bool) -> None:
    """Put the user's notes into the shared copy. Of a teammate's, only a redaction goes, as a proposal."""
    texts = _texts(own)
    with shared.transaction() as tx:
        copies = _shared_notes(tx)
        for path in sorted({*texts, *copies}):
            copy = copies.get(path)
            is_users_copy = bool(copy and seals.sender(path, note_files.dump(copy)) == FROM_USER)
            if path not in texts:
                if is_users_copy:
                    os.unlink(tx.folder.full(path))
                    changes.removed.append(path)
                    seals.drop(path)
                continue
            note = note_files.parse(texts[path], f".GCC/{path}")
            if note.is_forgotten:  # what is left of it no longer says whose it was
                is_users = is_users_copy
                leaving = _bare(note) if copy and not note.is_teammates and (is_users or not seals.has(path)) else None
            elif note.is_teammates:
                if copy and (redacted := _redacted_copy(copy, note)):
                    _propose(tx, path, copy, redacted, changes)
                continue
            elif note.proposed or only_cleaning:
                is_users = is_users_copy
                leaving = _redacted_copy(copy, note) if copy else None
            else:
                is_users, leaving = True, _bare(note)
            if leaving and leaving != copy:
                tx.put(SHARED, path, text := note_files.dump(leaving))
                changes.written[path] = text
                seals.drop(path)
            if leaving and is_users and (is_users_copy or not seals.has(path)):  # anew, if the user's email has changed
                seals.put(path, note_files.dump(leaving))


def _propose(shared: Transaction, path: str, copy: Note, redacted: Note, changes: Changes) -> None:
    """Ask a note's owner to redact it. Its text and seal stay, since their other machines take it from here."""
    asked = note_files.parse(_proposed_redaction(shared, path, copy), path)
    if marks(asked.text) < marks(redacted.text):
        shared.put(SHARED, path, note_files.dump(copy._replace(proposed=note_files.dump(redacted).strip())))
        changes.written[path] = note_files.dump(redacted)


def _redacted_copy(copy: Note, note: Note) -> Note | None:
    """The shared version without what was redacted here, and with nothing else that was changed here."""
    if copy.is_forgotten or marks(note.text) <= marks(copy.text):
        return None
    if is_cleaning(copy.text, note.text):
        return copy._replace(text=note.text)
    return None if note.is_teammates or note.proposed else copy._replace(text="[REDACTED]")
