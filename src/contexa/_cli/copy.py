"""`contexa copy`."""

import os

import click

from contexa import _opener
from contexa._cli.common import command, say
from contexa._cli.progress_line import progress
from contexa._operations import branch_moves, scopes
from contexa._operations.memory import Memory
from contexa._store import MAIN
from contexa._text.excerpts import counted
from contexa.errors import BadInput


@command("copy", shared="json")
@click.argument("source")
@click.argument("destination")
def copy(source: str, destination: str) -> None:
    """Copy a workspace and its scopes between a project's folder and a database.

    Each is a folder, a postgresql:// URL, or - for the URL in CONTEXA_STORE. Run it again to resume.
    """

    def opened(place: str) -> Memory:
        if place == "-" and not (place := os.environ.get("CONTEXA_STORE", "")):
            raise BadInput("- stands for CONTEXA_STORE, which is not set.")
        return _opener.for_library(".", place) if "://" in place else _opener.for_library(place, None)

    memory = _opener.caught_up(opened(source))
    branch_moves.switch(memory, MAIN)
    with progress("Copying") as report:
        added = scopes.copy_with_scopes(memory, opened(destination), report)
    say(f"Copied {counted(added, 'record')}.", {"records": added})
