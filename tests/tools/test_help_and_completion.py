import os
import re
import shutil
import subprocess
import sys

import in_process
import pytest
from helpers import PROGRAMS, missing

from contexa import Tools
from contexa._cli import listing


def test_the_help_leads_with_the_everyday_commands_and_lists_each_command_on_one_line(cli):
    text = cli("--help").out
    assert re.findall(r"(?m)^  ([a-z]+)  ", text) == listing.NAMES
    everyday = text.partition("Every day:\n")[2].partition("\n\n")[0]
    assert {"install", "context", "remember", "learn"} < {line.split()[0] for line in everyday.splitlines()}
    assert len(everyday.splitlines()) <= 14
    assert text.index("Every day") < text.index("  commit ") < text.index("  prune ") < text.index("Options")
    for name in listing.NAMES:
        assert f"Usage: contexa {name} " in cli(name, "--help").out


def test_the_help_imports_no_command():
    script = "import sys, contexa._cli as c; c.cli(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "contexa._cli.listing" in loaded
    assert not {f"contexa._cli.{module}" for module in listing.MODULES.values()} & set(loaded)


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("serach x", "no command 'serach'. Did you mean `contexa search`?"),
        ("Status", "Did you mean `contexa status`?"),
        ("rem x", "Did you mean `contexa remember`?"),
        ("xyzzy", "`contexa --help` lists them."),
        ("--verison", "Did you mean --version?"),
        ("context --budegt=9", "no option '--budegt'. Did you mean --budget?"),
        ("status -json", "no option '-json'. Did you mean --json?"),
        ("roadmap --typo", "`contexa roadmap` takes --append, --branch, --json, --help."),
        ("log -5", "Put -- before text that starts with a hyphen."),
    ],
)
def test_a_mistake_is_answered_with_the_next_step(cli, typed, advice):
    assert cli(*typed.split(), code=2).err.rstrip().endswith(advice)


def offered(folder, line, shell="bash"):
    words = f"contexa {line}".split(" ")
    at = words[-1] if shell == "fish" else str(len(words) - 1)
    variables = {"_CONTEXA_COMPLETE": f"{shell}_complete", "COMP_WORDS": f"contexa {line}", "COMP_CWORD": at}
    done = in_process.run("contexa", [], folder, os.environ | variables)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def test_commands_branches_and_refs_are_completed(ws):
    note, commit = ws.remember("Never push\nto main"), ws.commit("Parsed it")
    ws.branch("side", "Try")
    ws.branch("s;ls", "Try more")
    assert offered(ws.root, "sea").split() == ["plain,search"]
    assert offered(ws.root, "switch s").split() == offered(ws.root, "log -b s").split() == ["plain,side"]
    assert {f"plain,{ref}" for ref in (note.ref, commit.ref, "main")} < set(offered(ws.root, "show ").split())
    assert offered(ws.root, f"commit --corrects {commit.ref[:6]}").split() == [f"plain,{commit.ref}"]
    for shell in "zsh", "fish":
        assert "Never push to main" in offered(ws.root, f"forget {note.ref[:-1]}", shell)


def test_a_command_is_offered_only_what_it_takes(files):
    note = files.remember("Never push")
    Tools(files).call("remember", {"text": "Use tabs."})
    [waiting] = [each.ref for each in files.notes() if each.ref != note.ref]
    files.commit("Parsed it")
    for line in "learn --accept ", "learn --dismiss ":
        assert offered(files.root, line).split() == [f"plain,{waiting}"]
    assert set(offered(files.root, "rule ").split()) == {f"plain,{note.ref}", f"plain,{waiting}"}
    for line in "why", "sessions --file", "notes --path", "remember x --path":
        assert offered(files.root, f"{line} src/a").split() == ["file,src/a"]
    assert offered(files.root, "config exclude_p").split() == ["plain,exclude_paths"]


def test_without_memory_nothing_is_offered_or_made(tmp_path):
    assert offered(tmp_path, "show ").strip() == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.posix("it needs bash")
def test_the_documented_line_makes_bash_complete(files):
    script = """eval "$(_CONTEXA_COMPLETE=bash_source contexa)"
    COMP_WORDS=(contexa show ma) COMP_CWORD=2; _contexa_completion contexa; echo "${COMPREPLY[@]}" """
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    command = [shutil.which("bash") or missing("bash"), "-c", script]
    assert subprocess.check_output(command, cwd=files.root, env=environment) == b"main\n"
