"""What the commands share that look in every project."""

import os
import re
from typing import Any

from contexa import _clients, _opener
from contexa._cli.common import note
from contexa._operations import everywhere
from contexa._operations.everywhere import Everywhere, OpenProject, Results
from contexa.errors import NotFound


def opened() -> Everywhere:
    """The user's projects. An agent is refused, unless the user lets agents see them."""
    try:
        here = _opener.memory_at(os.getcwd())
    except NotFound:
        here = None
    return Everywhere(_opener.caught_up, here, for_agent=_clients.is_run_by_an_agent())


def holder(ref: str, not_here: NotFound) -> tuple[OpenProject, str]:
    """The project of a ref that this one lacks, and the ref within it. Raises `not_here` if it can be of no other."""
    if re.search(r".@[^\s/:@]+$", ref.strip()):
        return opened().holder(ref)
    if re.fullmatch("[0-9a-f]{8,16}", ref) and (not _clients.is_run_by_an_agent() or everywhere.is_open_to_agents()):
        try:
            return opened().holder(ref)
        except NotFound:
            pass
    raise not_here


def name_those_left_out(results: Results[Any]) -> None:
    for name, reason in results.left_out.items():
        note(f"Warning: project {name} is left out, since it cannot be read. {reason}")


def as_data(project: OpenProject, ref: str) -> dict[str, object]:
    return {"ref": project.ref(ref), "project": project.name, "project_folder": str(project.memory.worktree)}
