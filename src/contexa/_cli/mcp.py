"""`contexa mcp`."""

import os

import click

from contexa._cli.common import command, pinned_branch
from contexa._home import locations


@command("mcp", shared="branch")
@click.option(
    locations.ALL_PROJECTS, is_flag=True, help="Make memory in a git repository that has none, as `install` does."
)
def mcp(all_projects: bool) -> None:
    """Serve the memory tools to the MCP client that starts this command."""
    from contexa._clients import variables
    from contexa._mcp import over_stdio

    variables.adopt_relayed()
    if os.path.isdir(folder := os.environ.get("CONTEXA_FOLDER", "")):  # from a client that starts servers elsewhere
        os.chdir(folder)
    over_stdio.serve(pinned_branch(), all_projects=all_projects)
