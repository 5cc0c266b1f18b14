"""Commands for notes."""

import os

import click

from contexa import _clients, _current
from contexa._briefing import note_lines
from contexa._cli.common import TEXT, command, current_memory, make_memory_if_missing, say
from contexa._notes.note import Note
from contexa._notes.note_files import KINDS
from contexa._operations import notes


@command("remember", shared="json")
@click.argument("text", type=TEXT)
@click.option("--kind", type=click.Choice(KINDS), default="rule", show_default=True)
@click.option("--path", "paths", multiple=True, help="A file, folder or glob that it is about. May be repeated.")
@click.option("--replaces", metavar="REF", help="A note that no longer holds.")
def remember(text: str, kind: str, paths: tuple[str, ...], replaces: str | None) -> None:
    """Keep a rule, decision, dead end or fact for later sessions.

    Rules are in every briefing. A note with a path comes when an agent first touches that path, and any other when a
    request bears on it.
    """
    make_memory_if_missing()
    memory, by_agent = current_memory(), _clients.is_run_by_an_agent()
    if by_agent:
        _current.sign_as(memory, _clients.session_of_server())
    kept, replaced = notes.remember(
        memory, text, kind=kind, paths=map(_from_here, paths), replaces=replaces, by_agent=by_agent
    )
    rows = [f"Kept: {kept}", *(f"It replaces: {old}" for old in replaced)]
    similar = notes.similar(memory, kept)
    for other in similar:
        rows += [f"{notes.ALSO_STANDS}: {other}", f"If it no longer holds, run this again with --replaces {other.ref}."]
    refs = {"replaces": [old.ref for old in replaced], "similar": [other.ref for other in similar]}
    if warning := notes.crowding_warning(memory) if kept.is_users_rule else "":
        rows.append(f"Warning: {warning}")
    say("\n".join(rows), _as_data(kept) | refs | {"warning": warning})


@command("notes", shared="json")
@click.option("--path", help="Only those about this file or folder.")
def list_notes(path: str | None) -> None:
    """List the notes, oldest first.

    Each is a Markdown file in the memory's notes/ folder, which you can edit. `contexa forget REF` removes one.
    """
    memory = current_memory()
    found = notes.current(memory, path and _from_here(path))
    unbriefed = {rule.ref for rule in notes.unbriefed_rules(memory)}
    leads = dict.fromkeys(unbriefed, "Rule, not in the briefing: ")
    rows = [f"- {leads.get(note.ref, 'Rule: ' if note.is_users_rule else '')}{note}" for note in found]
    if unbriefed and not path:
        rows.append(f"Warning: {note_lines.crowding_warning(len(unbriefed))}")
    nothing = (
        f"No note is about {path}." if path else 'There are no notes yet. Try: contexa remember "Never force-push"'
    )
    say("\n".join(rows) or nothing, [_as_data(note) | {"is_crowded_out": note.ref in unbriefed} for note in found])


def _from_here(path: str) -> str:
    return os.path.join(os.getcwd(), path)


def _as_data(note: Note) -> dict[str, object]:
    keys = "ref", "text", "kind", "paths", "author", "time", "source", "is_users", "changed", "gone"
    return {key: getattr(note, key) for key in keys}
