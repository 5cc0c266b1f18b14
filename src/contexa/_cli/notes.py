"""Commands for notes."""

import os

import click

from contexa import _clients, _opener
from contexa._briefing import note_lines
from contexa._cli import completion
from contexa._cli.common import TEXT, command, current_memory, make_memory_if_missing, memory_if_any, say
from contexa._cli.users_only import require_user
from contexa._home import locations
from contexa._notes import user_wide
from contexa._notes.note import Note
from contexa._notes.note_files import KINDS
from contexa._operations import notes, rules
from contexa._operations.memory import Memory
from contexa._rules import triggers
from contexa._rules.rule import STRENGTHS, TOLD_ONLY
from contexa._setup import wiring
from contexa._text.safe_text import clean

_BEFORE = click.option(
    "--before", multiple=True, metavar="COMMAND", help="A command to stop, such as 'git push * main'. May be repeated."
)
_PATHS = click.option(
    "--path",
    "paths",
    multiple=True,
    shell_complete=completion.files,
    help="A file, folder or glob that it is about. May be repeated.",
)


@command("remember", shared="json")
@click.argument("text", type=TEXT)
@click.option("--kind", type=click.Choice(KINDS), default="rule", show_default=True)
@_BEFORE
@_PATHS
@click.option("--block", is_flag=True, help="Refuse such a call every time, and not only once.")
@click.option("--when-done", is_flag=True, help="Send the agent back once, at the end of a turn that changed files.")
@click.option("--everywhere", is_flag=True, help="Keep the rule for all your projects.")
@click.option("--replaces", metavar="REF", shell_complete=completion.note_refs, help="A note that no longer holds.")
def remember(
    text: str,
    kind: str,
    before: tuple[str, ...],
    paths: tuple[str, ...],
    block: bool,
    when_done: bool,
    everywhere: bool,
    replaces: str | None,
) -> None:
    """Keep a rule, decision, dead end or fact for later sessions.

    Rules are in every briefing, and stop an agent once before it runs their command or writes to their path. A rule
    that is given neither gets those that its words show. Other notes come when a path or a request bears on them.
    """
    everywhere = everywhere or bool(replaces and user_wide.named(replaces))
    if not everywhere:
        make_memory_if_missing()
    memory, by_agent = memory_if_any() if everywhere else current_memory(), _clients.is_run_by_an_agent()
    if by_agent and memory:
        _opener.sign_as(memory, _clients.session_of_server())
    kept, replaced = notes.remember(
        memory,
        text,
        kind=kind,
        paths=paths if everywhere else map(_from_here, paths),
        before=before,
        block=block,
        when_done=when_done,
        everywhere=everywhere,
        replaces=replaces,
        by_agent=by_agent,
    )
    rows = [f"Kept: {kept}", *_effects(memory, kept), *(f"It replaces: {old}" for old in replaced)]
    similar = notes.similar(memory, kept) if memory else []
    for other in similar:
        advice = f"run this again with --replaces {other.ref}"
        advice = advice if other.is_everywhere == kept.is_everywhere else f"run `contexa forget {other.ref}`"
        rows += [f"{notes.ALSO_STANDS}: {other}", f"If it no longer holds, {advice}."]
    refs = {"replaces": [old.ref for old in replaced], "similar": [other.ref for other in similar]}
    if warning := notes.crowding_warning(memory) if memory and kept.is_users_rule else "":
        rows.append(f"Warning: {warning}")
    say(clean("\n".join(rows)), _as_data(memory, kept) | refs | {"warning": warning})


@command("notes", shared="json")
@click.option("--path", shell_complete=completion.files, help="Only those about this file or folder.")
@click.option("--for", "shell_command", type=TEXT, metavar="COMMAND", help="The rules that a command meets, and why.")
@click.option("--everywhere", is_flag=True, help="Only your rules for all projects. It needs no project.")
def list_notes(path: str | None, shell_command: str | None, everywhere: bool) -> None:
    """List the notes, oldest first, with what sets each rule off.

    Each is a Markdown file in the memory's notes/ folder, which you can edit. `contexa forget REF` removes one.
    """
    if (path is not None) + (shell_command is not None) + everywhere > 1:
        raise click.UsageError("Give only one of --path, --for and --everywhere.")
    if shell_command is not None:
        _explain(shell_command)
    elif everywhere:
        _list_user_wide(memory_if_any())
    elif memory := memory_if_any() if user_wide.read_all()[0] else current_memory():
        _list(memory, path)
    else:
        _list_user_wide(None)


def _list(memory: Memory, path: str | None) -> None:
    found = notes.current(memory, path and _from_here(path))
    unbriefed = {rule.ref for rule in notes.unbriefed_rules(memory)}
    leads = dict.fromkeys(unbriefed, "Rule, not in the briefing: ")
    rows = [_entry(memory, note, leads.get(note.ref, "Rule: " if note.is_users_rule else "")) for note in found]
    if unbriefed and not path:
        rows.append(f"Warning: {note_lines.crowding_warning(len(unbriefed))}")
    nothing = (
        f"No note is about {path}." if path else 'There are no notes yet. Try: contexa remember "Never force-push"'
    )
    data = [_as_data(memory, note) | {"is_crowded_out": note.ref in unbriefed} for note in found]
    say("\n".join(rows) or nothing, data)


def _list_user_wide(memory: Memory | None) -> None:
    found, off = notes.user_wide_rules(), user_wide.switched_off(memory.gcc_dir) if memory else []
    rows = [_entry(memory, note, "Rule, off in this project: " if note.ref in off else "Rule: ") for note in found]
    data = [_as_data(memory, note) | {"is_off": note.ref in off, "file": user_wide.path_of(note)} for note in found]
    say("\n".join(rows) or "You have no rule for every project. `contexa remember --everywhere` keeps one.", data)


def _explain(shell_command: str) -> None:
    memory = memory_if_any()
    met = rules.met_by(memory, shell_command, os.getcwd())
    rows = [f"- {note}\n  {'Blocked' if match.rule.block else 'Stopped once'}: {match}." for note, match in met]
    data = [_as_data(memory, note) | {"reason": str(match)} for note, match in met]
    if met and locations.locate_exactly(str(memory.worktree) if memory else os.getcwd()).is_off:
        rows.append("Memory is off here, so nothing is stopped until `contexa on`.")
    say(clean("\n".join(rows)) or "That command meets no rule.", data)


@command("rule", shared="json")
@click.argument("ref", shell_complete=completion.note_refs)
@_BEFORE
@_PATHS
@click.option("--strength", type=click.Choice(STRENGTHS), help=f"How it holds; {TOLD_ONLY} stops nothing.")
@click.option("--clear", is_flag=True, help="Take all its triggers away. It is still briefed.")
@click.option("--on/--off", "on", default=None, help="Switch a rule for every project on or off in this one.")
def change_rule(
    ref: str, before: tuple[str, ...], paths: tuple[str, ...], strength: str | None, clear: bool, on: bool | None
) -> None:
    """Show or change what sets a rule off, and how strongly it holds.

    The commands or paths that you give replace the rule's own.
    """
    if before or paths or strength or clear or on is not None:
        require_user("change a rule")
    if on is not None:
        make_memory_if_missing()
        rules.switch(current_memory(), ref, on=on)
    memory = memory_if_any()
    given = paths if user_wide.named(ref) else map(_from_here, paths)
    note = rules.change(memory, ref, before=before, paths=given, strength=strength or "", clear=clear)
    is_off = bool(memory and note.ref in user_wide.switched_off(memory.gcc_dir))
    rows = ["It is off in this project."] if is_off else _effects(memory, note)
    say(clean("\n".join([str(note), *rows])), _as_data(memory, note) | {"is_off": is_off})


def _effects(memory: Memory | None, note: Note) -> list[str]:
    rule = triggers.rule_of(note, str(memory.worktree) if memory else "")
    stops_calls = rule and (rule.before or rule.guarded_paths)
    gaps = wiring.unguarded(memory.worktree if memory else None) if stops_calls else ()
    return [*rules.description(memory, note), *(f"Warning: {gap}" for gap in gaps)]


def _from_here(path: str) -> str:
    return os.path.join(os.getcwd(), path)


def _entry(memory: Memory | None, note: Note, lead: str) -> str:
    rule = triggers.rule_of(note, str(memory.worktree) if memory else "")
    return f"- {lead}{note}" + (clean(f"\n  {rule}") if rule else "")


def _as_data(memory: Memory | None, note: Note) -> dict[str, object]:
    keys = "ref", "text", "kind", "paths", "author", "time", "source", "is_users", "is_everywhere", "changed", "gone"
    rule = triggers.rule_of(note, str(memory.worktree) if memory else "")
    return {key: getattr(note, key) for key in keys} | {
        "strength": rule.strength if rule else TOLD_ONLY,
        "triggers": {"before": rule.before if rule else [], "paths": rule.paths if rule else []},
    }
