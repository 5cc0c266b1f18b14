"""Commands that connect clients to every project."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path

import click

from contexa import _clients, _opener
from contexa._cli.common import can_ask, command, note, say, tell, wants_json
from contexa._cli.past_transcripts import import_all, warn
from contexa._home import locations
from contexa._operations import privacy
from contexa._setup import config_files, installation, programs, wiring
from contexa._setup.settings_edits import Edits
from contexa._text.excerpts import counted
from contexa.errors import ContexaError, NotFound

_CLIENTS = click.argument("clients", nargs=-1, type=click.Choice(_clients.NAMES), metavar="[CLIENT]...")
_DRY_RUN = click.option("--dry-run", is_flag=True, help="Show the changes line by line, and make none.")
_YES = click.option("--yes", "-y", is_flag=True, help="Ask nothing, as when there is no terminal.")
_MOST_LISTED = 10


@command("install", shared="json", epilog=f"The clients are {', '.join(_clients.NAMES)}.")
@_CLIENTS
@_DRY_RUN
@_YES
@click.option("--import/--no-import", "wants_import", default=None, help="Import past transcripts, or do not offer to.")
def install(clients: tuple[str, ...], dry_run: bool, yes: bool, wants_import: bool | None) -> None:
    """Give your coding agents a memory in every git repository.

    It connects each client that has a folder of settings, or those that you name.
    """
    programs.refuse_temporary_install()
    chosen = list(dict.fromkeys(clients)) or installation.found_clients()
    if not chosen:
        raise NotFound(
            "No client's settings were found. Start your coding agent once and try again, "
            f"or name it: contexa install {' | '.join(_clients.NAMES)}"
        )
    by_plugin = [] if clients else [client for client in chosen if _clients.setup_of(client).has_plugin()]
    for client in by_plugin:
        tell(f"{_title(client)} is connected already, by the plugin.")
    to_change = [client for client in chosen if client not in by_plugin]
    changes = _Changes(to_change, remove=False, dry_run=dry_run, may_ask=can_ask() and not yes)
    changes.make(installation.install)
    connected = [client for client in chosen if client not in changes.refused]
    if connected and not dry_run:
        tell(f"\nConnected: {', '.join(map(_title, connected))}.")
        tell("Each git repository gets a private memory when a session next starts in it.")
    approvals = {client: _clients.setup_of(client).approvals_everywhere for client in changes.planned}
    approvals = {client: text for client, text in approvals.items() if text and changes.planned[client]}
    for client in [] if dry_run else changes.planned:
        for what, advice in wiring.switched_off(client, None):
            approvals[client] = f"{what}, so nothing is recorded yet. {advice} {approvals.get(client, '')}".strip()
    past = {} if wants_import is False else _offer_import(connected, wants_import, dry_run, can_ask() and not yes)
    if imported := [folder for folder, counts in past.items() if counts["imported_steps"]]:
        _tell_what_was_learned(imported)
    if approvals and not dry_run:
        tell("\nLeft for you to do:")
        tell("\n".join(f"  {_title(client)}: {text}" for client, text in approvals.items()))
    changes.finish({"clients": connected, "to_approve": approvals, "projects": past})


@command("uninstall", shared="json")
@_CLIENTS
@_DRY_RUN
@_YES
def uninstall(clients: tuple[str, ...], dry_run: bool, yes: bool) -> None:
    """Put the clients' settings back. Every project's memory stays."""
    changes = _Changes(list(clients or _clients.NAMES), remove=True, dry_run=dry_run, may_ask=can_ask() and not yes)
    changes.make(installation.uninstall)
    if not any(changes.planned.values()) and not changes.refused:
        tell("There was nothing to change. What `contexa setup` wrote in a project is removed there, with --remove.")
    elif any(changes.planned.values()) and not dry_run:
        whose = f"The settings of {', '.join(_title(client) for client, edits in changes.planned.items() if edits)}"
        tell(f"\n{whose} are put back. Every memory stays, as `contexa projects` lists them.")
    for client in changes.planned:
        if _clients.setup_of(client).has_plugin():
            tell(f"The Contexa plugin is still on in {_title(client)}. Remove it there.")
    changes.finish({})


class _Changes:
    """The changes to several clients' settings. If one client's are refused, the others' are still made."""

    def __init__(self, clients: list[str], *, remove: bool, dry_run: bool, may_ask: bool) -> None:
        self._remove, self._dry_run, self._may_ask = remove, dry_run, may_ask
        self.refused: dict[str, str] = {}
        self.planned = self._for_each(clients, lambda client: installation.plan(client, remove=remove))

    def make(self, change: Callable[[str], Edits]) -> None:
        for client, edits in self.planned.items():
            if edits or not self._remove:
                tell(_title(client) if edits else f"{_title(client)} is connected already.")
            for path, content in edits.items():
                tell(config_files.difference(path, content) if self._dry_run else self._row(path, content))
        if self._dry_run:
            return
        if self._may_ask and any(self.planned.values()):
            click.confirm("Make these changes?", True, abort=True, err=True)
        # This reads the files again, since a running client may have written to them while we asked.
        self.planned = self._for_each(list(self.planned), change)

    def finish(self, data: dict[str, object]) -> None:
        changed = [str(path) for edits in self.planned.values() for path in edits]
        say("", data | {"changed": changed, "dry_run": self._dry_run, "refused": self.refused})
        for client, reason in self.refused.items():
            note(f"Error: {_title(client)} was left as it is. {reason}")
        if self.refused:
            sys.exit(1)

    def _for_each(self, clients: list[str], work: Callable[[str], Edits]) -> dict[str, Edits]:
        done = {}
        for client in clients:
            try:
                done[client] = work(client)
            except (ContexaError, OSError) as error:
                self.refused[client] = str(error)
        return done

    def _row(self, path: Path, content: bytes | None) -> str:
        verb = "delete" if content is None else "edit" if path.exists() else "create"
        return f"  {verb:6} {_short(path)}"


def _offer_import(clients: list[str], wanted: bool | None, dry_run: bool, may_ask: bool) -> dict[str, dict[str, int]]:
    """Import past transcripts if the user wants that. Returns each project's counts."""
    from contexa._setup import transcript_finder

    found = dict(sorted(transcript_finder.by_project(clients, warn).items(), key=lambda item: (-len(item[1]), item[0])))
    counts = {str(folder): {"transcripts": len(each), "imported_steps": 0} for folder, each in found.items()}
    if not found:
        return counts
    total = counted(sum(map(len, found.values())), "past transcript")
    tell(f"\nFound {total} in {counted(len(found), 'project')}:")
    if dry_run or not wanted:
        for folder in list(found)[:_MOST_LISTED]:
            tell(f"  {_short(folder)}: {len(found[folder]):,}")
        if len(found) > _MOST_LISTED:
            tell(f"  and {len(found) - _MOST_LISTED:,} more")
    if dry_run or not (wanted or (may_ask and click.confirm("Import each into its own project?", True, err=True))):
        tell("To import them: contexa install --import")
        return counts
    for folder, transcripts in found.items():
        try:
            if locations.locate_exactly(str(folder)).kind == locations.NEW:
                privacy.create_private(folder)
            steps = import_all(_opener.caught_up_at(str(folder)), transcripts, f"  {_short(folder)}")
        except (ContexaError, OSError) as error:
            note(f"Warning: nothing was imported into {folder}. {error}")
            continue
        counts[str(folder)]["imported_steps"] = steps
        outcome = f"imported {counted(steps, 'step')} from" if steps else "nothing new in"
        tell(f"  {_short(folder)}: {outcome} {counted(len(transcripts), 'transcript')}")
    return counts


def _tell_what_was_learned(folders: list[str]) -> None:
    from contexa._clients import one_shots
    from contexa._operations import lessons, suggestions

    rows = []
    for folder in [] if wants_json() else folders:
        with contextlib.suppress(ContexaError, OSError):  # the import has worked all the same
            memory = _opener.memory_at(folder)
            told, waiting = len(lessons.current(memory)), suggestions.count_here(memory)
            if told or waiting:
                things = f"{counted(told, 'lesson')} for agents, and {counted(waiting, 'thing')} that you keep saying"
                rows.append(f"  {_short(Path(folder))}: {things}")
    tell("\n".join(["\nLearned:", *rows]) if rows else "\nNothing has recurred often enough to be learned yet.")
    tell("To turn what you keep saying into rules, run `contexa learn` in a project.")
    if clients := one_shots.installed():
        tell(f"`contexa learn --with {clients[0]}` finds more, with that client's model. It asks before it sends.")


def _title(client: str) -> str:
    return _clients.setup_of(client).title


def _short(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
