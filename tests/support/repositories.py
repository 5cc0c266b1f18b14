"""Real repositories, and agents' turns that go through the hook's own code without a process each."""

import contextlib
import io
import json
import os
import shutil
import sys
from unittest import mock

import pytest
from click.testing import CliRunner
from helpers import away_from_home, git

from contexa import GCCWorkspace, _hooks
from contexa._cli import cli
from contexa._home import locations
from contexa._operations import project_moves


def repository(folder, *options):
    """A repository on `trunk` with one commit, which the branch `old` has too."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-b", "trunk", *options)
    commit_file(folder, "a.py", "one\n")
    git(folder, "branch", "old")
    return folder


def commit_file(folder, name, text):
    (folder / name).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "-m", f"Change {name}")


def teammates_clone(folder, source, name):
    """A clone that does not share its private memory with the others, as if it were on another machine."""
    git(folder, "clone", source, name)
    project_moves.detach(locations.locate(str(folder / name)))
    return folder / name


def clones_of_a_hub(tmp_path, count):
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), "hub")
    for number in range(count):
        teammates_clone(tmp_path, "hub", str(number))
    return [tmp_path / str(number) for number in range(count)]


class Prepared:
    """A folder with a data folder in it, built once and put back for each test. Clones name its path, so that stays."""

    def __init__(self, folder, build):
        self._saved, self._folder = folder / "saved", folder / "in-use"
        self._folder.mkdir()
        with pytest.MonkeyPatch.context() as patch:
            self._use(patch)
            self._built = build(self._folder)
        self._folder.rename(self._saved)

    def restored(self, monkeypatch):
        """Returns what `build` did."""
        if self._folder.exists():
            self._folder.rename(self._folder.with_name(f"used-{os.urandom(4).hex()}"))
        shutil.copytree(self._saved, self._folder)
        self._use(monkeypatch)
        return self._built

    def _use(self, monkeypatch):
        for name in [name for name in os.environ if name.startswith("CONTEXA_")]:  # a test's fixtures have not yet run
            monkeypatch.delenv(name)
        monkeypatch.setenv("CONTEXA_HOME", str(self._folder / "data"))


def contexa(folder, *arguments, input=None, code=0):
    """Run a command in this process, and return all that it printed."""
    with contextlib.chdir(folder):
        result = CliRunner().invoke(cli, list(arguments), input=input, env=away_from_home(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def workspace(folder):
    return GCCWorkspace(folder)


def event(folder, name, session="one", **fields):
    payload = {"session_id": session, "cwd": str(folder), "hook_event_name": name, **fields}
    stdin = io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode()))
    with (
        mock.patch.multiple(sys, argv=["contexa-hook", "claude-code"], stdin=stdin),
        mock.patch.object(_hooks, "DEADLINE_SECONDS", 0, create=True),  # an alarm would outlive the call
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        _hooks.main()
    return output.getvalue()


def turn(folder, tag, session="one", **fields):
    """A request, one tool call and a reply, which say `request-TAG.`, `output-TAG.` and `reply-TAG.`"""
    event(folder, "UserPromptSubmit", session, prompt=f"Do request-{tag}.", prompt_id=os.urandom(8).hex(), **fields)
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": os.urandom(12).hex()}
    event(folder, "PostToolUse", session, tool_response={"stdout": f"output-{tag}."}, **call, **fields)
    event(folder, "Stop", session, last_assistant_message=f"Found reply-{tag}.", **fields)


def remembered(folder):
    """The text of every step and commit."""
    ws = workspace(folder)
    return "\n".join(repr(ws.steps(branch)) + repr(ws.commits(branch)) for branch in ws.list_branches())


def has_turns(folder, *tags):
    text = remembered(folder)
    return all(f"{part}-{tag}." in text for tag in tags for part in ("request", "output", "reply"))


def files_holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def every_object(repository):
    """All that a repository holds, reachable or not."""
    blobs = git(repository, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)").splitlines()
    names = [row.split()[1] for row in blobs if not row.startswith("tree")]
    return git(repository, "show", *names)


def shared_text(hub):
    """What the remote's copy of memory holds now."""
    return git(hub, "grep", "-a", "", "refs/contexa-memory/root")
