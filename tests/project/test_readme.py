"""The README's commands. `test_demo.py` checks the output that it quotes, and `test_docs.py` its Python and links."""

import re
import shlex

import click
import pytest
from helpers import REPOSITORY

from contexa import _cli

COMMANDS = re.findall(r"(?m)(?:^|`|\$ )contexa ([^`#\n]+)", (REPOSITORY / "README.md").read_text())


@pytest.mark.parametrize("line", sorted({each.strip() for each in COMMANDS}))
def test_each_command_exists_and_takes_its_arguments(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "past.jsonl").touch()
    name, *arguments = shlex.split(line)
    command = _cli.cli.get_command(click.Context(_cli.cli), name)
    assert command.make_context(name, arguments).args == []
