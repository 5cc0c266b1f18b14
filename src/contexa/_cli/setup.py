"""`contexa setup`."""

import os
from pathlib import Path

import click

from contexa import _clients, _opener
from contexa._cli import sharing
from contexa._cli.common import can_ask, command, say
from contexa._cli.past_transcripts import import_all, warn
from contexa._clients.transcripts import PastTranscript
from contexa._git import in_repo as in_repo_git
from contexa._home import data_folder, locations, registry, repositories
from contexa._operations import branch_moves, privacy, writes
from contexa._operations.memory import Memory, open_memory
from contexa._setup import config_files, one_project, programs, settings_edits, transcript_finder, wiring
from contexa._setup.settings_edits import Edits
from contexa._store import MAIN
from contexa._text.excerpts import counted
from contexa.errors import BadInput, NotFound

_NOTHING = "There was nothing to change."


@command("setup", shared="json")
@click.argument("client", type=click.Choice(_clients.NAMES))
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Take the hooks and the server out again. Memory stays.")
@click.option("--in-repo", is_flag=True, help="Make memory for git to track with the code, and not a private one.")
@click.option("--share-logs", is_flag=True, help="Like --in-repo, and let git track the raw logs too.")
@click.option(
    "--import/--no-import", "wants_import", default=None, help="Import this project's past transcripts, or do not ask."
)
def setup(client: str, dry_run: bool, remove: bool, in_repo: bool, share_logs: bool, wants_import: bool | None) -> None:
    """Connect one client to this project alone."""
    if remove:
        _disconnect(client, dry_run)
        return
    memory = _memory_to_connect()
    programs.refuse_temporary_install()
    project, is_new = memory.worktree, not memory.store.exists()
    if not is_new:
        branch_moves.switch(memory, MAIN)
    if memory.is_private and not memory.is_remote and (in_repo or share_logs):
        raise BadInput("This project's memory is private. Share it with `contexa sync`, or `contexa sync --logs`.")
    is_in_repo = not (memory.is_remote or memory.is_private) and (in_repo or share_logs or not is_new)
    planned = one_project.plan(client, project, remove=False)
    if is_in_repo and (share_logs or not is_new):
        planned |= settings_edits.for_logs(Path(memory.gcc_dir), share=share_logs)
    rows: list[str] = []
    if not dry_run:
        config_files.refuse_read_only(planned)
    if is_new:
        memory, rows = _create(memory, dry_run, is_private=not (is_in_repo or memory.is_remote))
    rows += _make(planned, project, dry_run)
    if not dry_run:
        one_project.hide_personal_files(client, project, wanted=True)
        rows += _prepare_git(memory, share_logs) if is_in_repo else []
    rows = rows or [_NOTHING]
    past, imported = transcript_finder.of_project(client, project, warn), 0
    if past and not dry_run:
        transcripts = counted(len(past), "past transcript")
        if wants_import is None and can_ask():
            wants_import = click.confirm(f"Import this project's {transcripts}?", True, err=True)
        imported = import_all(memory, past, "Importing transcripts") if wants_import else 0
        offer = f"To import {transcripts}: contexa setup {client} --import"
        rows.append(f"Imported {counted(imported, 'step')}." if wants_import else offer)
    if not wiring.is_installed(client):
        rows += one_project.limits(client, project)
    approvals = _clients.setup_of(client).approvals
    say("\n".join([*rows, approvals]).strip(), _as_data(planned, dry_run, approvals, imported, past))


def _disconnect(client: str, dry_run: bool) -> None:
    try:
        memory = _opener.caught_up_at(os.getcwd())
    except NotFound:
        memory = _opener.new_memory_at(os.getcwd())
    project = memory.worktree
    planned = one_project.plan(client, project, remove=True)
    if not dry_run:
        config_files.refuse_read_only(planned)
    rows = _make(planned, project, dry_run)
    if not dry_run:
        one_project.hide_personal_files(client, project, wanted=False)
        if not _serves_another_client(project) and sharing.unregister_driver(memory):
            rows.append("Removed git's merge driver for .GCC/")
    say("\n".join(rows) or _NOTHING, _as_data(planned, dry_run, "", 0, []))


def _memory_to_connect() -> Memory:
    """This project's memory, which need not exist yet.

    It is never the home folder's: a client's settings there are those for all projects, which would then share it.
    """
    try:
        memory = _opener.caught_up_at(os.getcwd())
    except NotFound:
        if (found := locations.locate(os.getcwd())) and found.kind != locations.NEW:
            raise
        memory = _opener.new_memory_at(os.getcwd())
    if not repositories.is_home(str(memory.worktree)):
        return memory
    if repositories.is_home(os.path.realpath(os.getcwd())):
        raise BadInput(
            "This is your home folder. Run `contexa setup` in a project, or `contexa install` to give every "
            "repository a memory of its own."
        )
    return _opener.new_memory_at(os.getcwd())


def _create(memory: Memory, dry_run: bool, *, is_private: bool) -> tuple[Memory, list[str]]:
    """Make a new memory. Returns it, and what to tell the user."""
    if is_private and not dry_run:
        memory = open_memory(privacy.create_private(memory.worktree))
    elif not dry_run:
        writes.init(memory)
    place = data_folder.of_projects() if is_private and dry_run else memory.store.name
    rows = [f"{'Would create' if dry_run else 'Created'} a memory in {place}"]
    if is_private:
        rows.append("It is private: it lies outside the project, and only `contexa sync` shares it.")
    return memory, rows


def _make(planned: Edits, project: Path, dry_run: bool) -> list[str]:
    """Make the edits, and return a line on each. A dry run only gives their diffs."""
    if dry_run:
        return [config_files.difference(path, content) for path, content in planned.items()]
    for path, content in planned.items():
        config_files.write(path, content)
        config_files.remove_empty_folders(path, project)
    return [f"{'Removed' if content is None else 'Wrote'} {path}" for path, content in planned.items()]


def _prepare_git(memory: Memory, share_logs: bool) -> list[str]:
    """Choose an in-repo memory, and set git up for it. Returns what to tell the user."""
    registry.choose(locations.locate_exactly(str(memory.worktree)))
    in_repo_git.protect(memory.gcc_dir, str(memory.worktree))
    rows = [] if share_logs else sharing.warnings_about_logs(memory)
    if sharing.needs_driver(memory):
        sharing.register_driver(memory)
        rows.append("Registered git's merge driver for .GCC/")
    return rows


def _serves_another_client(project: Path) -> bool:
    try:
        return any(settings_edits.for_client(client, project, remove=True) for client in _clients.NAMES)
    except BadInput:  # settings that we cannot read may name us
        return True


def _as_data(planned: Edits, dry_run: bool, approvals: str, imported: int, past: list[PastTranscript]) -> object:
    data = {"changed": list(map(str, planned)), "dry_run": dry_run, "to_approve": approvals, "imported_steps": imported}
    return data | {"past_transcripts": [str(each.path) for each in past]}
