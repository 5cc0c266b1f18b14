"""What waits for the user's decision: suggestions, agents' and teammates' rules, and other clones' changes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from contexa._history import reads, validation
from contexa._learning import decisions
from contexa._learning.suggestion import Suggestion
from contexa._notes import note_files, notebook
from contexa._notes.note import LONGEST_TEXT, Note, bare_ref
from contexa._operations import lessons, notes, recalls, removals, rules, suggestions
from contexa._operations.memory import Memory
from contexa._operations.past_calls import past_calls
from contexa._rules import patterns, triggers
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
    kind: str  # `suggestion`, a teammate's `note`, an `agent`'s rule, or another clone's `change`, `forget` or `redact`
    text: str  # one line, for the user
    accept: Callable[..., object]  # with a `note`, it takes other words or None, and whether to keep it everywhere
    dismiss: Callable[[], object]
    note: Note | None = None  # as it would stand if it were accepted
    suggestion: Suggestion | None = None


def waiting(memory: Memory) -> list[Item]:
    """Other clones' changes, suggestions with the best first, and then teammates' and agents' rules."""
    suggested = [_suggested(memory, each) for each in suggestions.current(memory)]
    return [*changes(memory), *suggested, *written_rules(memory)]


def from_others(memory: Memory) -> list[Item]:
    """Other clones' changes, and then teammates' rules."""
    return [*changes(memory), *(item for item in written_rules(memory) if item.kind == "note")]


def written_rules(memory: Memory) -> list[Item]:
    """Teammates' rules, and agents' own."""
    return [item for item in _written_notes(memory) if item.note and item.note.kind == "rule"]


def effects(memory: Memory, items: list[Item]) -> dict[str, list[str]]:
    """By the ref of each rule among the items, lines on what would set it off, and how often that happened so far."""
    worktree = os.path.realpath(memory.worktree)
    found = {item.ref: triggers.rule_of(item.note, worktree) for item in items if item.note}
    stopping = {ref: rule for ref, rule in found.items() if rule and (rule.before or rule.guarded_paths)}
    calls = past_calls(memory) if stopping else []
    lines = {ref: [str(rule or "It would be briefed, and stop no call.")] for ref, rule in found.items()}
    for ref, rule in stopping.items() if calls else ():
        lines[ref].append(str(rules.past_stops(rule, calls, worktree)))
    return lines


def accept(memory: Memory, ref: str | Item, text: str | None = None, *, everywhere: bool = False) -> Note | None:
    """Make a rule the user's own, or make another clone's change here too. Returns the note, if any."""
    item = ref if isinstance(ref, Item) else find(memory, ref)
    if not item.note and (text is not None or everywhere):
        raise BadInput(f"{item.ref} is another clone's change, which can only be accepted as it is, or dismissed.")
    result = item.accept(text, everywhere) if item.note else item.accept()
    recalls.refresh(memory)
    return result if isinstance(result, Note) else None


def dismiss(memory: Memory, ref: str | Item) -> None:
    """Turn down something that waits, or a lesson."""
    if isinstance(ref, str) and (lesson := lessons.with_ref(memory, ref)):
        lessons.dismiss(memory, lesson)
    else:
        (ref if isinstance(ref, Item) else find(memory, ref)).dismiss()
    recalls.refresh(memory)


def find(memory: Memory, ref: str) -> Item:
    """What waits under a ref."""
    validation.filled(ref, "A ref", 1000)
    for item in _items(memory):
        if item.ref == bare_ref(ref):
            return item
    raise NotFound(f"Nothing with the ref {ref[:40]!r} waits for a decision. `contexa learn` lists what does.")


def _items(memory: Memory) -> Iterator[Item]:
    """All that waits, with what costs least to find first."""
    yield from (*changes(memory), *_written_notes(memory))
    yield from (_suggested(memory, each) for each in suggestions.current(memory))


def _suggested(memory: Memory, each: Suggestion) -> Item:
    keep, drop = partial(suggestions.accept, memory, each), partial(suggestions.dismiss, memory, each)
    return Item(each.ref, "suggestion", flat(each.text), keep, drop, suggestions.as_note(each), each)


def _written_notes(memory: Memory) -> list[Item]:
    others = (note for note in notes.current(memory) if not note.is_users)
    return [_written(memory, note) for note in others if note.is_teammates or note.kind == "rule"]


def _written(memory: Memory, note: Note) -> Item:
    """The item for a note that a teammate or an agent wrote.

    Only the user makes a rule stronger than stopping once, so adopting one does not.
    """
    before = tuple(pattern for pattern in note.before if not patterns.problem_with(pattern))
    adopted = Note(note.ref, note.text, note.kind, note.paths, before)
    kind = "note" if note.is_teammates else "agent"
    return Item(
        note.ref, kind, str(note), partial(_adopt, memory, note, adopted), partial(_drop, memory, note), adopted
    )


@retried
def changes(memory: Memory) -> list[Item]:
    """What other clones have changed or removed, and this one has kept as it was."""
    if memory.is_remote:
        return []
    proposed, items = Proposals(memory.gcc_dir), []
    with memory.transaction() as tx:
        found = notebook.read_all(tx)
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
        for record in reads.with_ids(tx, stream, [target]):
            if not record.is_forgotten:
                text = record.texts[-1] if stream.kind == "commits" else " ".join(record.texts)
                return f"record {record.ref}, {_quoted(text)}"
    return ""


def _adopt(memory: Memory, old: Note, new: Note, text: str | None, everywhere: bool) -> Note:
    keep = partial(notes.remember, memory, new.text if text is None else text, kind=new.kind, paths=new.paths)
    kept, _ = keep(before=new.before, everywhere=everywhere, replaces=None if everywhere else old.ref)
    if everywhere:
        _drop(memory, old)
    return kept


def _drop(memory: Memory, note: Note) -> None:
    if note.is_teammates:
        notes.dismiss(memory, note.ref)
        return
    with memory.transaction(durable=True) as tx:
        decisions.add(tx, decisions.ref_of_rule(note.text))
    removals.forget(memory, f"note {note.ref}")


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
        notebook.save(tx, note)
    return note


def _never_again(memory: Memory, ref: str) -> None:
    proposed = Proposals(memory.gcc_dir)
    proposed.dismissed.append(ref)
    proposed.save()
