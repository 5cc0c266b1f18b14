"""Commands that switch a project's memory off and on."""

import os
from pathlib import Path

import click

from contexa import _opener
from contexa._cli import sharing
from contexa._cli.common import command, say
from contexa._git import in_repo
from contexa._home import locations, registry
from contexa._home.folder import Folder
from contexa._home.locations import Location
from contexa._operations import privacy
from contexa._setup import settings_edits
from contexa.errors import BadInput, NotFound


@command("off", shared="json")
def off() -> None:
    """Stop recording and briefing in this project.

    Its memory stays, and you can still read it. For one session only, start the client with CONTEXA_OFF=1.
    """
    project = _project_here()
    registry.switch_off(project)
    text = f"Memory is off in {project.worktree}. Agents are neither recorded nor briefed there until `contexa on`."
    say(text, {"project": project.worktree, "on": False})


@command("on", shared="json")
@click.option("--private", is_flag=True, help="Leave the .GCC/ that came with the project alone, and keep your own.")
def on(private: bool) -> None:
    """Record and brief in this project.

    Run it after `contexa off`, or to let sessions use a .GCC/ that is not private, such as one that came with a clone.
    """
    project, rows = _project_here(), []
    if private and project.kind == locations.IN_REPO and not in_repo.is_tracked(Path(project.worktree)):
        raise BadInput("Git does not track this .GCC/. To make it private with all it holds, run `contexa untrack`.")
    if not project.exists or (private and (project.kind == locations.IN_REPO or not project.is_trusted)):
        rows = [f"It is private, in {privacy.create_private(project.worktree).gcc_dir}"]
    elif not project.is_trusted:
        registry.choose(project)
        rows = _prepare_in_repo(project) if project.kind == locations.IN_REPO else []
    registry.switch_on(_project_here())
    if locations.is_off_for_session():
        rows.append("CONTEXA_OFF still switches it off for any client that you start from this shell.")
    say("\n".join([f"Memory is on in {project.worktree}.", *rows]), {"project": project.worktree, "on": True})


def _prepare_in_repo(project: Location) -> list[str]:
    """Prepare the memory as `setup` would. Returns what the user should know of it."""
    memory = _opener.caught_up_at(project.worktree)
    for path, content in settings_edits.for_logs(Path(memory.gcc_dir), share=False).items():
        Folder(memory.gcc_dir).replace(path.name, content or b"")
    if sharing.needs_driver(memory):
        sharing.register_driver(memory)
    in_repo.protect(memory.gcc_dir, project.worktree)
    rows = ["It is not private: sessions change the files in .GCC/, and agents are briefed from all that it holds."]
    return rows + sharing.warnings_about_logs(memory)


def _project_here() -> Location:
    if not (project := locations.locate(os.getcwd())):
        raise NotFound("This folder is in no project, so nothing is recorded here. Run this in a git repository.")
    return _opener.settled(project)
