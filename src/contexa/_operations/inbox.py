"""What waits for the user's decision: teammates' rules, and what other clones would change or remove here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from contexa._history import reads, validation
from contexa._notes import note_files
from contexa._notes import notebook as stored_notes
from contexa._notes.note import LONGEST_TEXT, Note
from contexa._operations import notes, recalls, removals
from contexa._operations.memory import Memory
from contexa._rules import patterns
from contexa._sessions import stored_sessions
from contexa._sharing import proposals, shared_notes
from contexa._sharing.proposals import Proposals
from contexa._store import SHARED, Transaction
from contexa._store.retries import retried
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import flat
from contexa.errors import BadInput, NotFound


@dataclass(frozen=True)
class Item:
    ref: str
    kind: str  # `note`, `change`, `forget` or `redact`
    text: str  # one line, for the user
    accept: Callable[[], object]
    dismiss: Callable[[], object]
    note: Note | None = None  # that a teammate wrote


def waiting(memory: Memory) -> list[Item]:
    """Other clones' changes, and then teammates' rules."""
    return [item for item in _items(memory) if not item.note or item.note.kind == "rule"]


def accept(memory: Memory, ref: str, text: str | None = None) -> Note | None:
    """Make a teammate's note the user's own, or make another clone's change here too. Returns the note, if any."""
    item = _find(memory, ref)
    if text is not None:
        if not item.note:
            raise BadInput(f"{item.ref} is another clone's change, which cannot be reworded. Accept or dismiss it.")
        return _adopt(memory, item.note, text)
    result = item.accept()
    recalls.refresh(memory)
    return result if isinstance(result, Note) else None


def dismiss(memory: Memory, ref: str) -> None:
    _find(memory, ref).dismiss()
    recalls.refresh(memory)


def _find(memory: Memory, ref: str) -> Item:
    validation.filled(ref, "A ref", 1000)
    for item in _items(memory):
        if item.ref == ref.strip().removeprefix("note "):
            return item
    raise NotFound(f"Nothing with the ref {ref[:40]!r} waits for a decision. `contexa learn` lists what does.")


def _items(memory: Memory) -> list[Item]:
    theirs = [
        Item(note.ref, "note", str(note), partial(_adopt, memory, note), partial(notes.dismiss, memory, note.ref), note)
        for note in notes.current(memory)
        if note.is_teammates
    ]
    return [*changes(memory), *theirs]


@retried
def changes(memory: Memory) -> list[Item]:
    """What other clones have changed or removed, and this one has kept as it was."""
    if memory.is_remote:
        return []
    proposed, items = Proposals(memory.gcc_dir), []
    with memory.transaction() as tx:
        found = stored_notes.read_all(tx)
        for note in (each for each in (*found.current, *found.replaced) if each.proposed):
            new, ref = note_files.parse(note.proposed, f"{note.ref}.md"), shared_notes.proposal_ref(note)
            take, keep = partial(_take_change, memory, note, new), partial(_keep_note, memory, note, ref)
            items.append(Item(ref, "change", _change_line(note, new), take, keep))
        for target in proposed.to_forget:
            if (ref := proposals.ref_to_forget(target)) not in proposed.dismissed and (what := _named(tx, target)):
                forget, keep = partial(removals.forget, memory, target), partial(_never_again, memory, ref)
                items.append(Item(ref, "forget", f"Another clone forgot your {what}", forget, keep))
        for ref, text, count in proposed.redactions(tx):
            line = f"Another clone redacted {_quoted(text)}, which you still have in {counted(count, 'place')}"
            redact, keep = partial(removals.redact, memory, text), partial(_never_again, memory, ref)
            items.append(Item(ref, "redact", line, redact, keep))
    return items


def _quoted(text: str, length: int = 200) -> str:
    return f'"{shortened(flat(text), length)}"'


def _change_line(old: Note, new: Note) -> str:
    lead = f"your note {old.ref}, {_quoted(old.text)}"
    if new.is_forgotten or new.replaced_by:
        return f"Another clone {'removed' if new.is_forgotten else 'replaced'} {lead}"
    about = f", about {flat(', '.join(new.paths)) or 'everything'}" if new.paths != old.paths else ""
    about += ", and changed what it stops or how strongly" if new.enforcement() != old.enforcement() else ""
    return f"Another clone changed {lead}, to the {new.kind} {_quoted(new.text, LONGEST_TEXT)}{about}"


def _named(tx: Transaction, target: str) -> str:
    """A session or a record in a few words. Nothing, if it is forgotten here by now."""
    if target.startswith("session "):
        session = stored_sessions.load(tx, target.removeprefix("session "))
        return f"{target}, {_quoted(session.task)}" if session and "forgotten" not in session.state else ""
    for stream in reads.all_streams(tx):
        for at in tx.locate(stream, [target]).values():
            if not (record := reads.record_at(tx, stream, at)).is_forgotten:
                text = record.texts[-1] if stream.kind == "commits" else " ".join(record.texts)
                return f"record {record.ref}, {_quoted(text)}"
    return ""


def _adopt(memory: Memory, note: Note, text: str | None = None) -> Note:
    words = note.text if text is None else text
    before = [pattern for pattern in note.before if not patterns.problem_with(pattern)]
    return notes.remember(memory, words, kind=note.kind, paths=note.paths, before=before, replaces=note.ref)[0]


def _take_change(memory: Memory, old: Note, new: Note) -> Note | None:
    if new.is_forgotten:
        removals.forget(memory, f"note {old.ref}")
        return None
    return _save(memory, new._replace(ref=old.ref, received=old.received))


def _keep_note(memory: Memory, note: Note, ref: str) -> None:
    _never_again(memory, ref)
    _save(memory, note._replace(proposed=""))


def _save(memory: Memory, note: Note) -> Note:
    with memory.transaction(durable=True) as tx:
        tx.lock(SHARED)
        stored_notes.save(tx, note)
    return note


def _never_again(memory: Memory, ref: str) -> None:
    proposed = Proposals(memory.gcc_dir)
    proposed.dismissed.append(ref)
    proposed.save()
