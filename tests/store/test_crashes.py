"""Fails each write, flush and rename of each operation in turn: with an error, for good, and with a real kill."""

import functools
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from operator import methodcaller

import pytest
from failing_disk import failing
from helpers import log_file, observations

from contexa import GCCWorkspace

forks = pytest.mark.posix("it forks a process for each kill")
OPERATIONS = {
    "init": methodcaller("init", "Plan"),
    "log": methodcaller("log_ota", "Tests pass only if the cache is off", "t", "a"),
    "commit": methodcaller("commit", "Tests pass only if the cache is off"),
    "commit with roadmap": methodcaller("commit", "Done", update_roadmap="Next: release it"),
    "branch": methodcaller("branch", "new", "Try"),
    "merge": methodcaller("merge", "side"),
    "abandon": methodcaller("abandon", "side", "Too slow"),
    "set roadmap": methodcaller("set_roadmap", "Another plan"),
    "update roadmap": methodcaller("update_roadmap", "One more thing"),
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """Makes the workspace that an operation starts from."""
    (original := GCCWorkspace(tmp_path_factory.mktemp("original"))).init("Plan")
    original.branch("side", "Try")
    for number in range(3):
        original.log_ota(f"on side {number}", "", "")
    original.commit("Tried")

    def copy(root, operation):
        if operation == "init":
            return GCCWorkspace(root, durable=True)
        ws = GCCWorkspace(shutil.copytree(original.root, root, copy_function=shutil.copyfile), durable=True)
        ws.steps("side"), ws.commits("side"), ws.commits()  # or the operation would first renew the copied tables
        ws.log_ota("on main", "", "")
        return ws

    return copy


def state(root):
    ws = GCCWorkspace(root)
    if not ws.gcc_dir.exists():
        return None
    names = ws.list_branches()
    views = [repr(ws.context(name, k=99)) for name in names] + [ws.show("roadmap")]
    if "side" in names:
        views.append(ws.show("side"))  # which also says why it was abandoned
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.+]+|\b[0-9a-f]{8}\b", "*", "\n".join(views))


@pytest.fixture(scope="module")
def either_side(prepared, tmp_path_factory):
    """The states on either side of an operation that meets no fault."""

    @functools.cache
    def states(operation):
        OPERATIONS[operation](whole := prepared(tmp_path_factory.mktemp("after") / "ws", operation))
        return state(prepared(tmp_path_factory.mktemp("before") / "ws", operation).root), state(whole.root)

    return states


def attempt(ws, operation, at, how, kill_at):
    """Whether the fault was reached, and whether the call returned."""
    if how == "kill":
        was_killed = kill_at(at, OPERATIONS[operation], ws)
        return was_killed, not was_killed
    with failing(at, how) as reached:
        try:
            OPERATIONS[operation](ws)
        except OSError:
            return True, False
    return bool(reached), True


@pytest.mark.parametrize("how", ["one error", "full disk", "dead disk", pytest.param("kill", marks=forks)])
@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.slow
def test_an_operation_is_all_or_nothing_and_can_be_retried(prepared, either_side, tmp_path, operation, how, kill_at):
    before, after = either_side(operation)
    for at in itertools.count():
        ws = prepared(tmp_path / str(at), operation)
        reached, returned = attempt(ws, operation, at, how, kill_at)
        allowed = [after] if returned else [before] if how in ("one error", "full disk") else [before, after]
        found = state(ws.root)
        assert found in allowed, f"after failing call {at}"
        if found == before:
            OPERATIONS[operation](ws)
            assert state(ws.root) == after, f"on retrying after call {at}"
        assert all(finding.state != "problem" for finding in ws._memory.store.check(fix=True))
        if not reached:
            break
    assert at >= 2


@forks
@pytest.mark.slow
def test_what_another_port_writes_after_a_killed_merge_is_kept(prepared, tmp_path, kill_at):
    theirs = (
        "### Step 9 — 2099-01-01T00:00:00+00:00\n**Observation:** theirs\n\n**Thought:** t\n\n**Action:** a\n\n---\n"
    )
    for at in itertools.count():
        ws = prepared(tmp_path / str(at), "merge")
        reached = kill_at(at, OPERATIONS["merge"], ws)
        with log_file(ws).open("a") as file:
            file.write(theirs)
        ws.merge("side")
        assert sorted(observations(ws)) == ["on main", "on side 0", "on side 1", "on side 2", "theirs"]
        assert len(ws.commits()) == 1
        if not reached:
            break


def test_a_record_cut_at_any_byte_is_set_aside_and_reported(files, caplog):
    files.log_ota("whole", "t", "a")
    intact = log_file(files).read_bytes()
    files.log_ota("潮 cut\n---\nshort", "t", "a")
    record = log_file(files).read_bytes()[len(intact) :]
    for length in range(1, len(record) - 1):
        shutil.rmtree(files.gcc_dir / ".set-aside", ignore_errors=True)
        log_file(files).write_bytes(intact + record[:length])
        assert observations(files) == ["whole"], length
        caplog.clear()
        assert files.log_ota("next", "t", "a").step == 2
        assert observations(files) == ["whole", "next"]
        assert [path.read_bytes() for path in (files.gcc_dir / ".set-aside").glob("*.md")] == [record[:length]]
        assert "unfinished record" in caplog.text


@pytest.mark.posix("Windows has no limit on the size of a process's files")
def test_a_real_limit_on_file_size_does_not_shorten_a_commit(files):
    import resource

    files.commit("x" * 5000)
    script = "import sys, contexa; contexa.GCCWorkspace(sys.argv[1]).commit('Tests pass only if ' * 999)"
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))  # noqa: E731
    before = (files.gcc_dir / "branches/main/commit.md").read_bytes()
    done = subprocess.run([sys.executable, "-B", "-c", script, files.root], preexec_fn=limit, capture_output=True)
    assert b"File too large" in done.stderr
    assert (files.gcc_dir / "branches/main/commit.md").read_bytes() == before


def test_a_commit_is_flushed_with_the_steps_that_it_covers(files, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append(os.fstat(descriptor).st_ino))
    files.log_ota("step", "", "")
    assert flushed == []
    files.commit("Done")
    assert flushed == [log_file(files).stat().st_ino, (files.gcc_dir / "branches/main/commit.md").stat().st_ino]


def test_a_journal_that_came_with_a_clone_cannot_write_outside(files, tmp_path):
    journal = files.gcc_dir / ".local/journal"
    journal.mkdir(parents=True)
    (journal / "0").write_text("planted")
    (journal / "plan").write_text(json.dumps([{"do": "move", "path": "../outside", "was": None}]))
    with pytest.raises(ValueError, match="outside the workspace"):
        files.steps()
    assert not (tmp_path / "outside").exists()
