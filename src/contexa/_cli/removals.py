"""Commands that take text out of a workspace."""

import sys
from dataclasses import asdict
from datetime import UTC, datetime

import click

from contexa import _clients
from contexa._cli.common import command, current_memory, memory_if_any, note, say
from contexa._cli.progress_line import progress
from contexa._cli.users_only import require_user
from contexa._forgetting import targets
from contexa._forgetting.erasure import Removal
from contexa._forgetting.old_outputs import Pruning
from contexa._notes import user_wide
from contexa._operations import everywhere_rules, removals
from contexa._store import MAIN
from contexa._text import typed_times
from contexa._text.encoding import decode
from contexa._text.excerpts import counted, in_bytes
from contexa._text.safe_text import clean
from contexa.errors import BadInput

_DRY_RUN = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
_YES = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@command("forget")
@click.argument("ref")
@_DRY_RUN
@_YES
def forget(ref: str, dry_run: bool, yes: bool) -> None:
    """Remove the text of a record, note, session or branch.

    It goes from every place that it was copied to. This cannot be undone.
    """
    if (rule := user_wide.named(ref)) and not memory_if_any():
        require_user("forget their rule")
        return _report(everywhere_rules.forget(None, rule, dry_run=dry_run))
    memory = current_memory()
    target = removals.target_of(memory, ref)
    if not dry_run and _clients.is_run_by_an_agent() and removals.lifts_a_rule(memory, target):
        require_user("forget their rule")
    if not (dry_run or yes) and target.is_whole:
        if sys.stdin.isatty():
            click.confirm(f"Forget {counted(len(target.ids), 'record')} for good?", abort=True, err=True)
        elif MAIN in target.branches:
            raise BadInput("That would forget all the work on main. If you mean it, add --yes.")
    with progress("Forgetting"):
        removal = removals.forget(memory, ref, dry_run=dry_run)
    return _report(removal)


@command("redact", shared="json")
@click.option("--pattern", is_flag=True, help="The input is a regular expression.")
@_DRY_RUN
def redact(pattern: bool, dry_run: bool) -> None:
    """Remove a string everywhere. This cannot be undone.

    It is read from standard input, so that it stays out of the shell's history.
    """
    memory = current_memory()
    if sys.stdin.isatty():
        text = click.prompt("Text to remove", hide_input=True, err=True)
    else:
        text = decode(sys.stdin.buffer.read(), "surrogateescape").rstrip("\r\n")
    target = targets.of_text(text, is_pattern=pattern)
    if not dry_run and _clients.is_run_by_an_agent() and removals.lifts_a_rule(memory, target):
        require_user("redact this, since one of their rules holds it")
    with progress("Redacting"):
        removal = removals.redact(memory, text, pattern=pattern, dry_run=dry_run)
    _report(removal)


def _report(removal: Removal) -> None:
    verb = "Would clean" if removal.dry_run else "Cleaned"
    rows = [f"{verb} {counted(len(removal.records), 'record')} and {counted(len(removal.files), 'other file')}."]
    rows += [f"  {name}" for name in (*removal.records[:20], *removal.files[:20])]
    rows += ["Out of reach:", *(f"  {place}" for place in removal.unreached)]
    say(clean("\n".join(rows)), asdict(removal))


@command("prune", shared="json")
@click.option("--older-than", "age", required=True, metavar="AGE", help="Such as 12h, 90d, 8w, 6mo, 1y or a date.")
@_DRY_RUN
@_YES
def prune(age: str, dry_run: bool, yes: bool) -> None:
    """Free the disk of old tool outputs. This cannot be undone.

    Commands, requests, replies, commits, notes and sessions' digests stay. It first shows what would go, and asks.
    """
    memory, before = current_memory(), _time_at(age)
    if dry_run or not yes:
        with progress("Looking for old outputs"):
            preview = removals.prune(memory, before, dry_run=True)
        if dry_run or not preview.steps or not sys.stdin.isatty():
            hint = "\nNothing has changed. To go ahead, add --yes." if preview.steps and not dry_run else ""
            say(_pruned(preview, before) + hint, asdict(preview))
            return
        note(_pruned(preview, before))
        click.confirm("Drop them for good?", abort=True, err=True)
    with progress("Pruning"):
        result = removals.prune(memory, before)
    say(_pruned(result, before), asdict(result))


def _time_at(age: str) -> datetime:
    """The moment that an age or a date names. A bare number is of days."""
    try:
        time, _ = typed_times.period(f"{age}d" if age.strip().isdigit() else age, UTC)
    except BadInput:
        raise BadInput(f"{age[:40]!r} is no age. Write one such as 12h, 90d, 8w, 6mo, 1y or 2026-03-01.") from None
    if time > datetime.now(UTC):
        raise BadInput(f"{age} is in the future. To drop every output, give --older-than 0d.")
    return time


def _pruned(result: Pruning, before: datetime) -> str:
    when = f"from before {before:%Y-%m-%d %H:%M %Z}"
    if not result.steps:
        return f"There is no output {when}."
    verb = "Would drop" if result.dry_run else "Dropped"
    rows = [f"{verb} the output of {counted(sum(result.steps.values()), 'step')} {when}: {in_bytes(result.size)}."]
    largest = sorted(result.steps, key=lambda branch: -result.steps[branch])
    rows += [f"  {branch}: {counted(result.steps[branch], 'step')}" for branch in largest[:20]]
    if len(largest) > 20:
        rows.append(f"  and {len(largest) - 20:,} more")
    return clean("\n".join([*rows, result.notice]).rstrip())
