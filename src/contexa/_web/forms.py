"""What the viewer can change. Each function takes a form's fields, and returns what to tell the person."""

from collections.abc import Mapping
from typing import NamedTuple

from contexa._operations import notes, removals
from contexa._operations.memory import Memory
from contexa._text.excerpts import counted


class Answer(NamedTuple):
    message: str
    details: tuple[str, ...] = ()


def keep_note(memory: Memory, fields: Mapping[str, str]) -> Answer:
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
    return Answer(f"Kept as note {note.ref}{in_place_of}.", tuple(details))


def forget(memory: Memory, fields: Mapping[str, str]) -> Answer:
    """It only tells what would go, unless that has been confirmed."""
    is_confirmed = fields.get("confirmed") == "yes"
    removal = removals.forget(memory, fields.get("ref", ""), dry_run=not is_confirmed)
    counts = (len(removal.records), "record"), (len(removal.files), "document")
    what = " and ".join(counted(*each) for each in counts if each[0]) or "nothing"
    message = f"It is forgotten: {what} cleaned." if is_confirmed else f"This cleans {what}, and cannot be undone."
    return Answer(message, tuple(removal.unreached))
