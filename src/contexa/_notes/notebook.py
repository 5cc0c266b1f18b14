"""The notes of a workspace. One displaces another only if it names it, or is the same note."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from contexa._notes import note_files, note_lists
from contexa._notes.note import Note, bare_ref
from contexa._notes.note_files import FOLDER
from contexa._store import SHARED, Transaction
from contexa.errors import BadInput, BrokenFile, NotFound

_LEAST_LIKENESS, _LEAST_RELATION = 0.5, 0.25
_NAME = r"[^./\\\0][^/\\\0]{0,200}"
REVIVED = f"{FOLDER}/revived"  # lists the notes that stand although an earlier release marked them as replaced


class Notes(NamedTuple):
    current: list[Note]  # oldest first
    replaced: list[Note]
    broken: list[BrokenFile]  # one file that cannot be read must not hide the others


def read_files(tx: Transaction) -> tuple[list[Note], list[BrokenFile]]:
    """Each file as one note, even if it is a list, and those that cannot be read."""
    notes, broken = [], []
    for name in tx.documents(SHARED, FOLDER):
        try:
            note_files.check_name(f".GCC/{FOLDER}/{name}")
            if name.endswith(".md") and (note := load(tx, name.removesuffix(".md"))) and note.text:
                notes.append(note)
        except BrokenFile as error:
            broken.append(error)
    return notes, broken


def read_all(tx: Transaction) -> Notes:
    files, broken = read_files(tx)
    notes = [note for file in files for note in note_lists.notes_in(file)]
    notes = sorted((note for note in notes if not note.is_forgotten), key=lambda note: (note.time, note.ref))
    return Notes([note for note in notes if not note.replaced_by], [note for note in notes if note.replaced_by], broken)


def load(tx: Transaction, ref: str) -> Note | None:
    note = as_stored(tx, ref)
    is_revived = note and note.replaced_by and not note.replaced_at and ref in revived(tx)
    return note._replace(replaced_by="") if note and is_revived else note


def revived(tx: Transaction) -> list[str]:
    return (tx.get(SHARED, REVIVED) or "").splitlines()


def as_stored(tx: Transaction, ref: str) -> Note | None:
    if not re.fullmatch(rf"{_NAME}(?:/{_NAME})*", ref):
        return None
    text = tx.get(SHARED, f"{FOLDER}/{ref}.md")
    if text is not None:
        return note_files.parse(text, f".GCC/{FOLDER}/{ref}.md")
    holder = as_stored(tx, note_lists.holder_of(ref))
    return next((item for item in note_lists.notes_in(holder) if item.ref == ref), None) if holder else None


def save(tx: Transaction, note: Note) -> None:
    """Write a note's file. An item of a list leaves the list for it."""
    holder = as_stored(tx, note_lists.holder_of(note.ref))
    if holder and any(item.ref == note.ref for item in note_lists.notes_in(holder)):
        save(tx, note_lists.without(holder, note.ref))
    tx.put(SHARED, f"{FOLDER}/{note.ref}.md", note_files.dump(note))


def add(
    tx: Transaction,
    note: Note,
    replaces: str | None,
    teammates: Collection[str],
    repeated: Callable[[Note, Note], Note],
) -> tuple[Note, list[Note]]:
    """Keep a note. Returns the one that now stands, and those that it replaced.

    If the same note is there already, that one stands. An agent's own word never replaces a person's, and the
    notes with the refs in `teammates` are left alone. `repeated` gives a note what it keeps of the same one before it.
    """
    tx.lock(SHARED)
    current = [old for old in read_all(tx).current if old.ref not in teammates]
    outdated = [old for old in current if old.is_same_as(note)]
    for old in outdated:
        if old.is_users == note.is_users and old.ref != bare_ref(replaces or ""):
            note = repeated(note, old)
    if replaces:
        named = _current_note(current, replaces)
        if named.is_users and not note.is_users:
            raise BadInput(
                f"Note {named.ref} is in the user's own words. To replace it, quote their new request exactly, "
                "or ask them to."
            )
        outdated = [named, *(old for old in outdated if old is not named)]
    else:
        for old in outdated:
            if old.is_users and not note.is_users:
                return old, []
            if (old.files, old.is_users) == (note.files, note.is_users) and not note.adds_to(old):
                return old, []
    outdated = [old for old in outdated if note.is_users or not old.is_users]
    for old in outdated:
        save(tx, old._replace(replaced_by=note.ref, replaced_at=note.time))
    save(tx, note)
    return note, outdated


def _current_note(current: list[Note], ref: str) -> Note:
    for note in current:
        if note.ref == bare_ref(ref):
            return note
    raise NotFound(f"No current note has the ref {ref[:40]!r}. Search, or `contexa notes`, gives their refs.")


def with_earlier_versions(tx: Transaction, note: Note) -> list[Note]:
    """A note, and all that it replaced."""
    replaced, found = read_all(tx).replaced, [note]
    for each in found:
        found += [old for old in replaced if old.replaced_by == each.ref and old not in found]
    return found


def similar(current: list[Note], note: Note) -> list[Note]:
    """The other notes that read much like this one, the closest first. Whether they agree, only a reader can tell."""
    found = []
    for other in reversed(current):
        likeness = _likeness(note, other)
        if other.ref != note.ref and likeness >= _LEAST_LIKENESS:
            found.append((likeness, other))
    return [other for _, other in sorted(found, key=lambda pair: -pair[0])]


def is_related(note: Note, other: Note) -> bool:
    """Whether they read enough alike to be on one subject."""
    return _likeness(note, other) >= _LEAST_RELATION


def _likeness(note: Note, other: Note) -> float:
    own, theirs = _trigrams(note.text), _trigrams(other.text)
    return 2 * len(own & theirs) / (len(own) + len(theirs))


def _trigrams(text: str) -> set[str]:
    """Runs of three characters, which need no knowledge of the language or of where its words end."""
    padded = f" {' '.join(text.casefold().split()).rstrip('.!。')} "
    return {padded[at : at + 3] for at in range(max(1, len(padded) - 2))}
