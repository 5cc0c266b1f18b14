"""Keeps an agent from lifting the user's rules with a command in its shell."""

import os

import click

from contexa import _clients, _opener
from contexa.errors import BadInput, NotFound

# The commands that can leave a project without its rules: whatever they are given, or with one of these parameters.
_LIFTING = {
    "off": (),
    "init": (),
    "uninstall": (),
    "on": ("private",),
    "setup": ("remove", "in_repo", "share_logs"),
    "config": ("values", "unset"),
    "projects": ("relink", "detach", "join", "remove"),
}


def require_user(what: str) -> None:
    """Refuse if an agent runs this command. `what` ends the sentence "Only the user can"."""
    if _clients.is_run_by_an_agent():
        raise BadInput(f"Only the user can {what}. Ask them to run the command in a terminal of their own.")


def check(ctx: click.Context) -> None:
    """Refuse an agent's command that could lift a rule of the user's. Where they have none, it may run."""
    name, given = ctx.command.name or "", ctx.params
    if name not in _LIFTING or given.get("dry_run") or not _clients.is_run_by_an_agent():
        return
    if _LIFTING[name] and not any(map(given.get, _LIFTING[name])):
        return
    reaches_others = name == "uninstall" or given.get("everywhere") or given.get("remove") or given.get("join")
    if _has_rules_here() or (reaches_others and _has_rules_elsewhere()):
        require_user(f"run this `contexa {name}`, since it could lift their rules")


def _has_rules_here() -> bool:
    from contexa._operations import notes

    try:
        return any(note.is_users_rule for note in notes.current(_opener.caught_up_at(os.getcwd())))
    except NotFound:
        return click.get_current_context().command.name != "init" and _has_rules_for_every_project()


def _has_rules_for_every_project() -> bool:
    from contexa._home import data_folder

    return bool(data_folder.rule_files())


def _has_rules_elsewhere() -> bool:
    from pathlib import Path

    from contexa._home import data_folder

    return _has_rules_for_every_project() or any(Path(data_folder.of_projects()).glob("*/.GCC/notes/*.md"))
