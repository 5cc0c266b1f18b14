"""The `contexa` command: it finds the command that was typed, and turns an error into a message."""

import errno
import io
import sys
from importlib import import_module

import click

from contexa import __version__
from contexa._cli import listing
from contexa._cli.common import SHARED_OPTIONS, CliCommand, fail, nearest
from contexa.errors import ContexaError


class _Commands(CliCommand, click.Group):
    """Imports a command's module only when it is asked for, so that each starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return listing.NAMES

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in listing.MODULES:
            return None
        found = vars(import_module(f"contexa._cli.{listing.MODULES[name]}")).values()
        return next(value for value in found if isinstance(value, click.Command) and value.name == name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in listing.MODULES and not ctx.resilient_parsing:
            meant = nearest(args[0], listing.NAMES)
            advice = f"Did you mean `contexa {meant}`?" if meant else "`contexa --help` lists them."
            ctx.fail(f"There is no command {args[0]!r}. {advice}")
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Writes the commands first, and then the options."""
        for heading, rows in listing.SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{name:9}", summary) for name, _, summary in rows])
        click.Command.format_options(self, ctx, formatter)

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
    epilog="`contexa COMMAND --help` says more. Wherever a command takes text, - reads it from standard input, and "
    "text that looks like an option goes after --.",
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Versioned memory for AI agents.

    Run `contexa install` once, and work as usual. Or first try `contexa demo`.
    """


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # on Windows too
    cli(prog_name="contexa")
