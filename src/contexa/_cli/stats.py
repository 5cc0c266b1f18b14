"""`contexa stats`."""

from dataclasses import asdict

import click

from contexa._briefing.told import KEPT_DAYS
from contexa._cli.common import command, current_memory, say
from contexa._cli.progress_line import progress
from contexa._operations.stats import Stats, stats
from contexa._text.excerpts import counted, in_bytes, shortened
from contexa._text.safe_text import flat


@command("stats", shared="json")
@click.option(
    "--days",
    type=click.IntRange(1, KEPT_DAYS),
    default=KEPT_DAYS,
    show_default=True,
    help="How far back to count what agents were told.",
)
def show_stats(days: int) -> None:
    """Count what memory holds, and what it has told agents."""
    memory = current_memory(pinned=False)
    with progress("Counting"):
        found = stats(memory, days)
    say("\n".join([*_held(found, memory.is_remote), "", *_told(found), *_stops(found)]), asdict(found))


def _held(found: Stats, is_remote: bool) -> list[str]:
    clients = ", ".join(f"{flat(name) or 'no client'} {count:,}" for name, count in found.sessions_by_client.items())
    rows = [
        "# In memory",
        counted(found.sessions, "session") + (f": {clients}" if clients else ""),
        f"{counted(found.steps, 'step')}, {counted(found.commits, 'commit')} and {counted(found.notes, 'note')}",
        f"{in_bytes(found.disk_bytes)} on disk, of which {in_bytes(found.local_bytes)} is indexes and machine state",
    ]
    return [*rows, f"{in_bytes(found.record_bytes)} of steps and commits in the database"] if is_remote else rows


def _told(found: Stats) -> list[str]:
    heading = f"# Told to agents on this machine in the last {counted(found.days, 'day')}"
    if not found.sessions_told:
        return [heading, "Nothing. `contexa doctor` says which clients are connected."]
    return [
        heading,
        f"At most {counted(found.tokens_injected, 'token')}, in {counted(found.sessions_told, 'session')}",
        f"{counted(found.briefings, 'briefing')}, and {counted(found.path_notes, 'note')} at the touch of a file",
        f"Recall spoke at {found.recalls:,} of {counted(found.requests, 'request')}",
        f"Agents opened what it offered {counted(found.recalls_opened, 'time')}",
    ]


def _stops(found: Stats) -> list[str]:
    rows = [
        flat(f"Stopped {rule.stopped:,}, then changed {rule.changed:,}: {shortened(rule.text, 80)} (note {rule.ref})")
        for rule in found.rules
    ]
    return ["", "# Rules that stopped an agent, and how often it then changed course", *rows] if rows else []
