"""The command line. Only this layer prints, or reads the environment."""

import errno
import io
import sys
from importlib import import_module

import click

from contexa import __version__
from contexa._cli.common import SHARED_OPTIONS, fail
from contexa.errors import ContexaError

# A command's module is imported when it runs, so that each starts quickly.
_COMMANDS = {
    "Connect": {"install": "install", "uninstall": "install", "setup": "agents", "off": "switches", "on": "switches"},
    "Record": {
        "init": "record",
        "log": "record",
        "run": "run",
        "commit": "record",
        "import": "record",
        "roadmap": "record",
        "metadata": "record",
    },
    "Explore": {"branch": "explore", "switch": "explore", "merge": "explore", "abandon": "explore"},
    "Recall": {
        "status": "sessions",
        "sessions": "sessions",
        "context": "read",
        "show": "read",
        "search": "read",
        "recall": "recall",
        "stats": "stats",
        "ui": "read",
    },
    "Notes": {"remember": "notes", "notes": "notes", "learn": "learn"},
    "Serve": {"mcp": "agents", "serve": "fleet"},
    "Share": {"sync": "team", "untrack": "team"},
    "Code": {"diff": "code", "restore": "code"},
    "Upkeep": {
        "doctor": "doctor",
        "config": "config",
        "projects": "projects",
        "forget": "upkeep",
        "redact": "upkeep",
        "prune": "upkeep",
        "resolve": "team",
        "copy": "fleet",
        "demo": "demo",
    },
}
_MODULES = {name: module for area in _COMMANDS.values() for name, module in area.items()} | {"merge-driver": "team"}


class _Commands(click.Group):
    """Lists the commands by area, and imports a command's module only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for area in _COMMANDS.values() for name in area]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            return None
        found = vars(import_module(f"contexa._cli.{_MODULES[name]}")).values()
        return next(value for value in found if isinstance(value, click.Command) and value.name == name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for area, names in _COMMANDS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(area):
                formatter.write_dl([(f"{command.name:9}", command.get_short_help_str(70)) for command in commands])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (ContexaError, OSError) as error:
            if getattr(error, "errno", None) == errno.EPIPE:
                raise
            fail(" ".join([str(error), *getattr(error, "__notes__", ())]))


@click.group(
    "contexa",
    cls=_Commands,
    params=[*SHARED_OPTIONS.values()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Versioned memory for AI agents.

    Try `contexa demo`. Or run `contexa install` once, work as usual, and read a project's briefing with
    `contexa context`. Wherever a command takes text, - reads it from standard input.
    """


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # on Windows too
    cli(prog_name="contexa")
