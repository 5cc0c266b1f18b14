"""The sessions of a workspace that version 2.0.0 wrote.

In the sample, that version imported `IMPORTED`, logged one step by hand, and then captured `ONE` and `TWO` through
its hooks, with their events interleaved. A subagent worked for `ONE` before `TWO` began.
"""

import shutil
from pathlib import Path

import pytest
from session_scripts import Live, edit, shell, transcript

from contexa import GCCWorkspace, _opener
from contexa._history import store_copy
from contexa._operations import sessions
from contexa._operations.memory import memory_of

SAMPLE = Path(__file__).parents[1] / "samples/written-by-2.0.0/GCC"
IMPORTED = [
    ("Upgrade the tax tables", [edit("/home/ada/shop/tax.py")], "The tax tables now have the rates of 2026."),
    ("commit it", [shell("git commit -am x", "[main 1a2b3c4] Upgrade tax tables")], "Committed."),
]
ONE = [("Totals are a cent off", [edit("/home/ada/shop/split.py")], "Fixed the rounding of totals in split.py.")]
TWO = [("Write the CSV export", [edit("/home/ada/shop/export.py")], "Added the CSV export in export.py.")]


@pytest.fixture(params=["files", "postgres"])
def old(request, tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, tmp_path / ".GCC")
    workspace = GCCWorkspace(tmp_path)
    if request.param == "postgres":
        url = request.getfixturevalue("store_url")
        in_files, workspace = workspace, GCCWorkspace(tmp_path, store=url)
        store_copy.copy(memory_of(in_files).store, memory_of(workspace).store, lambda done, total: None)
        monkeypatch.setenv("CONTEXA_STORE", url)
    workspace.load()
    return workspace


def logs(workspace):
    return [(workspace.steps(branch), workspace.commits(branch)) for branch in workspace.list_branches()]


def test_its_sessions_are_found_and_its_records_left_alone(old):
    before = logs(old)
    assert [(session.id, session.task, session.outcome) for session in old.sessions()] == [
        (id, turns[0][0], turns[0][2]) for id, turns in (("imported", IMPORTED), ("one", ONE), ("two", TWO))
    ]
    imported, one, two = old.sessions()
    assert imported.git_commits == (("1a2b3c4", "Upgrade tax tables"),)
    assert (imported.step_count, one.subagents, two.subagents) == (4, ("agent-a1b2c3d4",), ())
    assert [path.rpartition("/")[2] for path in two.files] == ["export.py"]
    assert logs(old) == before


def test_importing_again_fills_in_the_rest_and_doubles_nothing(old, tmp_path):
    before, steps = old.sessions(), old.steps()
    for id, turns in ("imported", IMPORTED), ("one", ONE), ("two", TWO):
        result = old.import_transcript(transcript(tmp_path, id, turns, git_branch=f"for-{id}"))
        assert (result.steps, result.commits) == (0, 0)
    assert old.steps() == steps
    assert [(each.ref, each.step_count) for each in old.sessions()] == [(each.ref, each.step_count) for each in before]
    assert [(each.client, each.git_branch, each.files) for each in old.sessions()] == [
        ("claude-code", "for-imported", ("tax.py",)),
        ("claude-code", "for-one", ("split.py",)),
        ("claude-code", "for-two", ("export.py",)),
    ]


def test_a_session_carries_on_across_the_upgrade(old, tmp_path):
    one = Live(tmp_path, "one")
    one.ask("Now handle zero people too")
    one.edit("zero.py")
    one.reply("Done.")
    [session] = old.sessions(path="zero.py")
    assert (session.task, session.request_count, session.client) == ("Totals are a cent off", 2, "claude-code")


def test_a_hook_that_is_out_of_time_leaves_the_rest_for_later(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / ".GCC")
    memory = memory_of(GCCWorkspace(tmp_path))
    _opener.caught_up(memory, until=0)
    assert sessions.listing(memory).entries == []
    _opener.caught_up(memory)
    assert len(sessions.listing(memory).entries) == 3
