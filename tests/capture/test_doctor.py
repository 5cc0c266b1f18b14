"""`doctor` calls a workspace sound only if it is."""

import errno
import os
import shutil

import pytest
from helpers import git, log_file, observations
from hooks import call
from session_scripts import Live, shell

from contexa import GCCWorkspace
from contexa._capture import spool
from contexa._operations import checkup


def problems(ws, fix=False):
    findings = checkup.examine(ws._memory, fix=fix)
    return [f"{finding.where}: {finding.what}" for finding in findings if finding.state == "problem"]


def work(ws, text):
    ws.log_ota(text, "", "")
    ws.commit(text)


@pytest.fixture
def tracked(files):
    """A workspace whose commits are in git, and whose logs are ignored."""
    (files.root / ".gitignore").write_text("log.md\n")
    work(files, "first")
    git(files.root, "init")
    git(files.root, "add", "-A")
    git(files.root, "commit", "-m", "Start")
    return files


@pytest.mark.parametrize("works_on", [False, True])
def test_a_commit_that_git_reset_took_is_missed_until_the_loss_is_accepted(tracked, works_on):
    work(tracked, "second")
    git(tracked.root, "reset", "--hard")
    if works_on:
        work(tracked, "third")
    [problem] = problems(tracked)
    assert problem.startswith("Branch main: 1 record(s) that were here have vanished")
    problems(tracked, fix=True)
    assert problems(tracked) == []


def test_records_that_come_back_are_not_missed(tracked):
    work(tracked, "second")
    git(tracked.root, "stash")
    assert problems(tracked)
    git(tracked.root, "stash", "pop")
    assert problems(tracked) == []


def test_logs_that_git_clean_took_are_missed_but_not_in_a_clone_that_never_had_them(tracked, tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    git(clone, "clone", tracked.root, ".")
    assert problems(GCCWorkspace(clone)) == []
    git(tracked.root, "clean", "-fdx")
    assert problems(tracked) == ["Branch main: the steps behind 1 commit have vanished, as after `git clean -x`"]
    problems(tracked, fix=True)
    assert problems(tracked) == []


def test_a_deleted_log_or_branch_is_missed_but_a_cleaned_record_is_not(files):
    work(files, "a secret")
    files.branch("side", "Try")
    work(files, "aside")
    files.switch_branch("main")
    files.redact("secret")
    assert problems(files) == []
    log_file(files).unlink()
    shutil.rmtree(files.gcc_dir / "branches/side")
    assert [problem.partition(" record")[0] for problem in problems(files)] == ["Branch main: 1", "Branch side: 2"]


def test_steps_that_wait_are_a_problem_that_fix_does_not_hide(files):
    intact = log_file(files).read_text()
    log_file(files).write_text(intact + "<<<<<<< HEAD\n")
    call(files.root, "kept")
    for fix in True, False:
        assert "Capture: steps are waiting in the spool" in problems(files, fix)
    log_file(files).write_text(intact)
    assert (problems(files), observations(files)) == ([], ["kept"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes/0123abcd.md", "---\nkind: [rule\n---\nText\n"),
        ("branches/main/branch.yaml", "merges: 3\n"),
        ("branches/main/segments/a.yaml", "a: &a [*a]\n"),
        ("later.yaml", "[\n" * 2000),
        ("sessions/0123abcd.yaml", "id: one\nspans: 3\n"),
    ],
    ids=["note", "branch state", "segment", "unknown", "session"],
)
def test_every_kind_of_document_is_read(ws, name, text):
    branch, _, name_there = name.removeprefix("branches/").partition("/") if "branches" in name else ("", "", name)
    with ws._memory.transaction() as tx:
        tx.put(branch, name_there, text)
    [problem] = problems(ws)
    assert f".GCC/{name}, line " in problem.replace(os.sep, "/")


def test_a_file_that_cannot_be_read_is_named(files):
    for path in log_file(files), files.gcc_dir / "branches/main/metadata.yaml":
        path.unlink()
        path.mkdir()
        assert any(problem.startswith(f"{path}: cannot be read") for problem in problems(files))


def test_an_unknown_setting_is_only_a_note(files):
    (files.gcc_dir / "settings.json").write_text('{\n"scrubb": false}')
    [finding] = checkup.examine(files._memory)
    assert (finding.state, finding.where) == ("note", f"{files.gcc_dir / 'settings.json'}, line 2")


def test_steps_lost_to_a_full_disk_are_reported_once_there_is_room(files, monkeypatch):
    def without_room(descriptor, data):  # an empty file can still be made
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(spool, "write_all", without_room)
        Live(files.root, "one").call(*shell("make", "lost"))
    [problem] = problems(files)
    assert "the disk was full" in problem
    assert "the disk was full" in Live(files.root, "two").send("SessionStart", source="startup")
