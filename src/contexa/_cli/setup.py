"""`contexa setup`."""

import os
from pathlib import Path

import click

from contexa import _clients, _opener
from contexa._cli.common import can_ask, command, say
from contexa._cli.past_transcripts import import_all, warn
from contexa._git import in_repo as in_repo_git
from contexa._home import data_folder, locations, registry, repositories
from contexa._operations import branch_moves, privacy, writes
from contexa._operations.memory import Memory, open_memory
from contexa._store import MAIN
from contexa._text.excerpts import counted
from contexa.errors import BadInput, NotFound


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
    from contexa._cli import sharing
    from contexa._setup import config_files, one_project, programs, settings_edits, wiring
    from contexa._setup.transcript_finder import of_project

    try:
        memory = _opener.caught_up_at(os.getcwd())
    except NotFound:
        if not remove and (found := locations.locate(os.getcwd())) and found.kind != locations.NEW:
            raise
        memory = _opener.new_memory_at(os.getcwd())
    if repositories.is_home(str(memory.worktree)) and not remove:
        memory = _outside_home()
    if not remove:
        programs.refuse_temporary_install()
    project, is_new = memory.worktree, not remove and not memory.store.exists()
    if not is_new and not remove:
        branch_moves.switch(memory, MAIN)
    if memory.is_private and not memory.is_remote and (in_repo or share_logs) and not remove:
        raise BadInput("This project's memory is private. Share it with `contexa sync`, or `contexa sync --logs`.")
    is_in_repo = not (memory.is_remote or memory.is_private) and (in_repo or share_logs or not is_new)
    planned = one_project.plan(client, project, remove=remove)
    if is_in_repo and not remove and (share_logs or not is_new):
        planned |= settings_edits.for_logs(Path(memory.gcc_dir), share=share_logs)
    if not dry_run:
        config_files.refuse_read_only(planned)
    rows = []
    if is_new:
        stays_private = not (is_in_repo or memory.is_remote)
        if stays_private and not dry_run:
            memory = open_memory(privacy.create_private(project))
        elif not dry_run:
            writes.init(memory)
        place = data_folder.of_projects() if stays_private and dry_run else memory.store.name
        rows.append(f"{'Would create' if dry_run else 'Created'} a memory in {place}")
        if stays_private:
            rows.append("It is private: it lies outside the project, and only `contexa sync` shares it.")
    for path, content in planned.items():
        rows.append(config_files.difference(path, content) if dry_run else _written(path, content, project))
    if not dry_run:
        one_project.hide_personal_files(client, project, wanted=not remove)
    if is_in_repo and not remove and not dry_run:
        registry.choose(locations.locate_exactly(str(project)))
        in_repo_git.protect(memory.gcc_dir, str(project))
        rows += [] if share_logs else sharing.warnings_about_logs(memory)
        if sharing.needs_driver(memory):
            sharing.register_driver(memory)
            rows.append("Registered git's merge driver for .GCC/")
    if remove and not dry_run and not _serves_another_client(project) and sharing.unregister_driver(memory):
        rows.append("Removed git's merge driver for .GCC/")
    rows = rows or ["There was nothing to change."]
    past = [] if remove else of_project(client, project, warn)
    imported = 0
    if past and not dry_run:
        if wants_import is None and can_ask():
            wants_import = click.confirm(
                f"Import this project's {counted(len(past), 'past transcript')}?", True, err=True
            )
        imported = import_all(memory, past, "Importing transcripts") if wants_import else 0
        offer = f"To import {counted(len(past), 'past transcript')}: contexa setup {client} --import"
        rows.append(f"Imported {counted(imported, 'step')}." if wants_import else offer)
    if not remove and not wiring.is_installed(client):
        rows += one_project.limits(client, project)
    approvals = "" if remove else _clients.setup_of(client).approvals
    data = {"changed": list(map(str, planned)), "dry_run": dry_run, "to_approve": approvals, "imported_steps": imported}
    say("\n".join([*rows, approvals]).strip(), data | {"past_transcripts": [str(each.path) for each in past]})


def _outside_home() -> Memory:
    """A new memory in this folder, in place of the home folder's, whose settings are those for all projects."""
    if repositories.is_home(os.path.realpath(os.getcwd())):
        raise BadInput(
            "This is your home folder. Run `contexa setup` in a project, or `contexa install` to give every "
            "repository a memory of its own."
        )
    return _opener.new_memory_at(os.getcwd())


def _serves_another_client(project: Path) -> bool:
    from contexa._setup import settings_edits

    try:
        return any(settings_edits.for_client(client, project, remove=True) for client in _clients.NAMES)
    except BadInput:  # settings that we cannot read may name us
        return True


def _written(path: Path, content: bytes | None, project: Path) -> str:
    from contexa._setup import config_files

    config_files.write(path, content)
    config_files.remove_empty_folders(path, project)
    return f"{'Removed' if content is None else 'Wrote'} {path}"
