"""Writes docs/commands.md from the command line's own help. With --check, fails if it is out of date."""

import sys
from pathlib import Path

import click

from contexa._cli import cli

PAGE = Path(__file__).parent.parent / "docs/commands.md"
INTRODUCTION = """\
# Command line

Commands find `.GCC/` upward from the working directory, and remember the current branch between calls. They exit 1 for
a failure and 2 for wrong usage. Colour is only for terminals, and `NO_COLOR` turns it off.
"""

root = click.Context(cli, info_name="contexa", terminal_width=110, max_content_width=110, **cli.context_settings)
sections = [INTRODUCTION, f"```text\n{root.get_help()}\n```\n"]
for name in cli.list_commands(root):
    context = click.Context(cli.get_command(root, name), info_name=name, parent=root)
    sections.append(f"## {name}\n\n```text\n{context.get_help()}\n```\n")
text = "\n".join(sections)
if "--check" in sys.argv:
    sys.exit(PAGE.read_text(encoding="utf-8") != text and "Run python tools/make_command_page.py")
PAGE.write_text(text, encoding="utf-8")
