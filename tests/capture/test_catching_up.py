"""Opening writes nothing that a reader needs, and catching up brings in what hooks and earlier releases left."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from session_scripts import Live

from contexa import GCCWorkspace
from contexa._operations import privacy
from contexa._operations.memory import memory_of

# Each command in a process of its own, and then the library. A NUL on both streams parts their outputs.
READER = """
import os, sys
import contexa._cli, contexa.__main__

for command in ["context"], ["search", "cent"], ["show", "main:1"], ["sessions"], ["notes"]:
    if not os.fork():
        sys.argv[1:] = command
        sys.exit(contexa.__main__.main())
    assert os.wait()[1] == 0
    os.write(1, b"\\0"), os.write(2, b"\\0")
ws = contexa.GCCWorkspace(".")
ws.load()
print(ws.brief(), ws.search("cent"), ws.show("main:1"), ws.sessions(), ws.notes(), ws.recall("totals"))
"""


def paths_in(folder):
    return [folder, *folder.rglob("*")]


@pytest.fixture
def place(tmp_path, monkeypatch):
    """A project, and a home with the data folder."""
    (tmp_path / "shop").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CONTEXA_HOME", str(tmp_path / "data"))
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    yield tmp_path
    for path in paths_in(tmp_path):
        path.chmod(0o700)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="It needs file modes")
@pytest.mark.parametrize("kind", ["private", "in-repo"])
def test_a_user_who_cannot_write_reads_memory_and_hears_what_it_lacks(place, kind):
    project = place / "shop"
    privacy.create_private(str(project)) if kind == "private" else GCCWorkspace(project).init()
    ws, agent = GCCWorkspace(project), Live(project, "one")
    agent.ask("Totals are a cent off")
    agent.reply("They are rounded twice.")
    ws.remember("Keep money in a cent count.")
    agent.edit("late.py")
    shutil.rmtree(ws.gcc_dir / ".local/cache", ignore_errors=True)
    (ws.gcc_dir / ".local/version").unlink()
    # No mode stops root, until it gives up that power.
    as_user = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("As root, it needs setpriv")
    for path in paths_in(place):
        path.chmod(0o500 if path.is_dir() else 0o400)
    done = subprocess.run([*as_user, sys.executable, "-c", READER], cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [("a cent" in out, "late.py" in out) for out in done.stdout.split("\0")] == [(True, False)] * 6
    assert [err.count("captured but not stored yet") for err in done.stderr.split("\0")] == [1] * 6


def test_a_transaction_leaves_the_spool_alone_and_an_open_workspace_takes_it_in(files, tmp_path):
    Live(tmp_path, "one").edit("late.py")
    with memory_of(files).transaction():
        assert list(files.gcc_dir.glob(".local/spool/*.json"))
    assert "late.py" in files.steps()[-1].action


def test_what_2_0_0_left_in_the_spool_is_stored(files, tmp_path):
    Live(tmp_path, "one").edit("late.py")
    for path in files.gcc_dir.glob(".local/spool/*.json"):
        event = json.loads(path.read_text())
        path.write_text(
            json.dumps({key: event[key] for key in event.keys() - {"source", "git_branch", "thought", "use"}})
        )
    change = [
        "record",
        "main",
        "one",
        "",
        "",
        {"kind": "request", "id": "1" * 16, "time": "", "observation": "Totals are a cent off"},
    ]
    (files.gcc_dir / ".local/spool/batch").write_text(json.dumps({"names": [], "changes": [change], "sessions": {}}))
    (files.gcc_dir / ".local/version").unlink(missing_ok=True)
    [session] = files.sessions()
    assert (session.task, session.files) == ("Totals are a cent off", ("late.py",))


def test_redact_reaches_the_caches_of_earlier_releases_in_scopes_too(files):
    folders = files.gcc_dir, files.scope("ada").gcc_dir
    for path in (
        folder / ".local" / name for folder in folders for name in ("recall/told", "search.sqlite", "a.lines")
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("hunter22")
    (files.gcc_dir / ".local/version").unlink(missing_ok=True)
    files.redact("hunter22")
    assert not [path for path in files.gcc_dir.rglob("*") if path.is_file() and b"hunter22" in path.read_bytes()]
