"""What the viewer can change. Each function takes a form's fields, and returns what to tell the person."""

from collections.abc import Mapping
from typing import NamedTuple

from contexa._history import reads
from contexa._operations import inbox, notes, removals
from contexa._operations.memory import Memory
from contexa._refs import refs
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import flat
from contexa.errors import BadInput


class FormAnswer(NamedTuple):
    message: str
    details: tuple[str, ...] = ()
    ref: str = ""  # of the note that was kept
    subject: str = ""  # the words by which the person knows what would be forgotten


def keep_note(memory: Memory, fields: Mapping[str, str]) -> FormAnswer:
    edited = next((each for each in notes.current(memory) if each.ref == fields.get("replaces")), None)
    is_users_rule = edited and edited.is_users and fields.get("kind", "rule") == "rule"
    note, replaced = notes.remember(
        memory,
        fields.get("text", ""),
        kind=fields.get("kind", "rule"),
        paths=[line.strip() for line in fields.get("paths", "").splitlines() if line.strip()],
        replaces=fields.get("replaces"),
        **(edited.enforcement() if edited and is_users_rule else {}),  # the form has no fields for that
    )
    in_place_of = f", in place of {', '.join(old.ref for old in replaced)}" if replaced else ""
    details = [
        f"{notes.ALSO_STANDS}: {other}. If it no longer holds, edit or remove it below."
        for other in notes.similar(memory, note)
    ]
    if note.is_users_rule and (warning := notes.crowding_warning(memory)):
        details.append(warning)
    return FormAnswer(f"Kept as note {note.ref}{in_place_of}.", tuple(details), note.ref)


def decide(memory: Memory, fields: Mapping[str, str]) -> FormAnswer:
    """Keep or dismiss something that waits in the inbox, or dismiss a lesson."""
    ref, decision = fields.get("ref", ""), fields.get("decision")
    if decision == "dismiss":
        inbox.dismiss(memory, ref)
        return FormAnswer("Dismissed. It will not come back.")
    if decision not in ("keep", "everywhere"):
        raise BadInput("A decision is keep, everywhere or dismiss.")
    note = inbox.accept(memory, ref, fields.get("text"), everywhere=decision == "everywhere")
    if not note:
        return FormAnswer("It is done here too.")
    warning = notes.crowding_warning(memory) if note.is_users_rule else ""
    where = ", for every project" if note.is_everywhere else ""
    return FormAnswer(f"Kept as note {note.ref}{where}.", (warning,) if warning else ())


def forget(memory: Memory, fields: Mapping[str, str]) -> FormAnswer:
    """Forget a ref or, until that has been confirmed, only tell what would go."""
    ref = fields.get("ref", "")
    if fields.get("confirmed") == "yes":
        return FormAnswer("It is forgotten.", tuple(removals.forget(memory, ref).unreached))
    removal, target = removals.forget(memory, ref, dry_run=True), removals.target_of(memory, ref)
    if target.notes:
        note, *earlier = sorted(target.notes, key=lambda each: bool(each.replaced_by))
        subject, what = note.text, "removes it from every project" if note.is_everywhere else "removes it"
        what += f", with {counted(len(earlier), 'earlier version')}" if earlier else ""
    else:
        subject = target.session.task if target.session else _words_of(memory, ref)
        what = f"cleans {counted(len(removal.records), 'record')}"
    message = f"This {what}, and cannot be undone."
    return FormAnswer(message, tuple(removal.unreached), subject=shortened(flat(subject[:2000]), 300))


def _words_of(memory: Memory, ref: str) -> str:
    with memory.transaction() as tx:
        found = refs.look_up(tx, ref, memory.branch)
        return " ".join(reads.record_at(tx, *found).texts[::-1]) if isinstance(found, refs.One) else ref
