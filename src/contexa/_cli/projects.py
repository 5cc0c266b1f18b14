"""`contexa projects`."""

import os

import click

from contexa import _opener
from contexa._cli.common import can_ask, command, say
from contexa._home import data_folder, locations
from contexa._operations import privacy, project_moves, projects, recalls
from contexa._operations.projects import ListedProject
from contexa._text.excerpts import in_bytes
from contexa._text.safe_text import clean
from contexa.errors import BadInput


@command("projects", shared="json")
@click.option("--relink", metavar="NAME", help="Use that project's memory in this folder.")
@click.option("--join", metavar="NAME", help="Move all of that project's memory into this one's.")
@click.option("--detach", is_flag=True, help="Give this clone a new memory of its own, as for a copy of a template.")
@click.option("--remove", metavar="NAME", help="Delete that project's memory for good.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before deleting.")
def list_projects(relink: str | None, join: str | None, detach: bool, remove: str | None, yes: bool) -> None:
    """List your projects' private memories, or relink, join or remove one."""
    if sum(map(bool, (relink, join, detach, remove))) > 1:
        raise click.UsageError("Give only one of --relink, --join, --detach and --remove.")
    found = locations.locate(os.getcwd(), all_projects=True) or locations.locate_exactly(os.getcwd())
    here = _opener.settled(found)
    if relink:
        project = projects.named(relink)
        project_moves.relink(project, here)
        left = f" It used {here.name} before; --join takes that in." if here.name not in ("", project.name) else ""
        say(f"{here.worktree} now uses the memory of {project.name}.{left}", {"project": project.name})
    elif join:
        project = projects.named(join)
        project_moves.join(project, here)
        recalls.refresh(_opener.caught_up_at(here.worktree))
        say(f"All of {project.name} is now in {here.name}.", {"project": here.name, "joined": project.name})
    elif detach:
        project_moves.detach(here)
        name = privacy.create_private(here.worktree).name
        say(f"{here.worktree} now has an empty memory of its own, {name}.", {"project": name})
    elif remove:
        _remove(projects.named(remove), yes)
    else:
        _list(here.name)


def _remove(project: ListedProject, yes: bool) -> None:
    what = f"{project.name}, with {in_bytes(project.size())} of memory"
    if not (yes or can_ask()):
        raise BadInput(f"This deletes {what}, for good. Add --yes to do so.")
    if yes or click.confirm(f"Delete {what}, for good?", err=True):
        project_moves.remove(project)
        say(f"Deleted the memory of {project.name}.", {"removed": project.name})


def _list(current: str) -> None:
    listed = [(project, project.size()) for project in projects.listing()]
    rows = [f"Private memories, in {data_folder.of_projects()}:" if listed else "No project has a private memory yet."]
    for project, size in listed:
        marks = {"this one": project.name == current, "off": project.is_off, "project is gone": project.is_gone}
        rows.append(", ".join([f"{project.name}  {in_bytes(size)}", *(mark for mark in marks if marks[mark])]))
        rows += [f"    {place}" for place in dict.fromkeys([*project.folders, *project.remotes])]
    say(clean("\n".join(rows)), [project._asdict() | {"bytes": size} for project, size in listed])
