"""`contexa merge-driver`. Git starts it anew for each file, so it loads no other command."""

import sys
from pathlib import Path

import click

from contexa._cli.common import command
from contexa._sharing import git_merges


@command("merge-driver", shared="", hidden=True)
@click.argument("versions", nargs=3, type=click.Path(exists=True, path_type=Path))
@click.argument("path")
def merge_driver(versions: tuple[Path, Path, Path], path: str) -> None:
    """Run by git, with the base, our and their version of a file."""
    merged, conflicts = git_merges.merge(path, *(version.read_bytes() for version in versions))
    versions[1].write_bytes(merged)
    sys.exit(bool(conflicts))
