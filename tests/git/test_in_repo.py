"""A workspace that git tracks, and making it private."""

import pytest
from helpers import git
from repositories import (
    clones_of_a_hub,
    commit_file,
    contexa,
    event,
    every_object,
    files_holding,
    has_turns,
    remembered,
    repository,
    turn,
    workspace,
)


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)


@pytest.fixture
def project(tmp_path):
    folder = repository(tmp_path / "project")
    contexa(folder, "setup", "claude-code", "--in-repo")
    commit_all(folder)
    return folder


def commit_all(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Work")


def test_doctor_names_the_risks(project):
    said = contexa(project, "doctor")
    assert all(text in said for text in ("reset --hard", "git checkout", "contexa untrack"))


def test_on_a_branch_from_before_logs_stay_ignored_and_settings_apply(project):
    (project / ".GCC/settings.json").write_text('{"secret_patterns": ["output-b"]}')
    turn(project, "a")
    commit_all(project)
    git(project, "checkout", "old")
    turn(project, "b")
    commit_all(project)
    git(project, "checkout", "trunk")
    assert "output-" not in every_object(project).replace('["output-b"]', "")
    assert has_turns(project, "a") and "output-b" not in remembered(project)


@pytest.mark.parametrize("start", [["init", "--share-logs"], ["setup", "claude-code", "--share-logs"]])
def test_git_can_add_it_when_it_converts_line_endings(tmp_path, start):
    folder = repository(tmp_path / "project")
    for setting in "core.autocrlf", "core.safecrlf":
        git(folder, "config", setting, "true")
    contexa(folder, *start)
    turn(folder, "a")
    git(folder, "add", ".GCC")
    assert ".GCC/branches/main/log.md" in git(folder, "ls-files")


def test_removing_the_last_client_removes_the_merge_driver(project):
    assert "merge.contexa" in git(project, "config", "--list")
    contexa(project, "setup", "claude-code", "--remove")
    assert "merge.contexa" not in git(project, "config", "--list")


def test_a_worktree_of_a_separate_git_folder_finds_the_memory(tmp_path):
    folder = repository(tmp_path / "project", f"--separate-git-dir={tmp_path / 'elsewhere'}")
    contexa(folder, "init")
    turn(folder, "a")
    git(folder, "worktree", "add", "../linked", "old")
    assert has_turns(tmp_path / "linked", "a")


def test_a_checkout_does_not_bring_back_what_was_removed(project):
    ws = workspace(project)
    ws.commit("It logs in with hunter22")
    ws.update_roadmap("Rotate hunter22")
    remark, note = ws.commit("A PRIVATE remark about a customer"), ws.remember("The PERSONAL rule")
    commit_all(project)
    git(project, "branch", "before")
    ws.redact("hunter22"), ws.forget(remark.ref)
    assert any("Git's history" in place for place in ws.forget(note.ref).unreached)
    commit_all(project)
    git(project, "checkout", "before")
    assert "It logs in with [REDACTED]" in contexa(project, "context")
    assert [files_holding(project / ".GCC", text) for text in ("hunter22", "PRIVATE", "PERSONAL")] == [[], [], []]


@pytest.mark.parametrize("what", ["session", "request"])
def test_a_checkout_does_not_bring_back_a_forgotten_digest(project, what):
    event(project, "UserPromptSubmit", prompt="Refund the PERSONAL order of our customer. " + "Then tidy up. " * 90)
    event(project, "Stop", last_assistant_message="The refund is made.")
    commit_all(project)
    git(project, "branch", "before")
    turn(project, "b")
    ws = workspace(project)
    ws.forget(ws.sessions()[0].ref if what == "session" else ws.steps("main")[0].ref)
    commit_all(project)
    git(project, "checkout", "before")
    assert "PERSONAL" not in contexa(project, "sessions")
    assert files_holding(project / ".GCC", "PERSONAL") == []


def test_a_checkout_does_not_revive_a_merged_subagent(project):
    git(project, "branch", "before")
    agent = {"agent_id": "a1b2c3", "agent_type": "Explore"}
    event(project, "SubagentStart", **agent)
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {"stdout": "a.py"}}
    event(project, "PostToolUse", tool_use_id="call", **call, **agent)
    event(project, "SubagentStop", last_assistant_message="One file.", **agent)
    (branch,) = set(workspace(project).list_branches()) - {"main"}
    commit_all(project)
    git(project, "checkout", "before")
    assert branch in workspace(project).list_branches()
    assert branch not in contexa(project, "status")


def test_redact_reaches_a_linked_worktrees_copy(tmp_path, project):
    workspace(project).commit("It logs in with hunter22")
    commit_all(project)
    git(project, "worktree", "add", "-b", "side", "../linked")
    contexa(tmp_path / "linked", "redact", input="hunter22")
    assert files_holding(tmp_path, "hunter22") == []


@pytest.mark.slow
def test_untrack_keeps_every_branchs_records_whatever_is_checked_out_later(project):
    turn(project, "a")
    commit_all(project)
    git(project, "checkout", "-b", "side")
    turn(project, "b", "two")
    commit_all(project)
    git(project, "checkout", "trunk")
    turn(project, "c", "three")
    assert "Commit the removal" in contexa(project, "untrack")
    git(project, "commit", "-m", "Make memory private")
    for number, branch in enumerate(["side", "old", "side", "trunk"]):
        git(project, "checkout", branch)
        turn(project, number)
        assert git(project, "status", "--short") == ""
        git(project, "clean", "-ffdx")
    assert has_turns(project, "a", "b", "c", *range(4))
    before = remembered(project)
    contexa(project, "untrack")
    assert remembered(project) == before
    assert contexa(project, "doctor").endswith("\nThe workspace is sound.\n")


@pytest.mark.slow
@pytest.mark.parametrize("pulls_first", [True, False])
def test_a_teammate_follows_an_untrack(tmp_path, pulls_first):
    one, two = clones_of_a_hub(tmp_path, 2)
    contexa(one, "setup", "claude-code", "--in-repo")
    turn(one, "a")
    commit_file(one, "b.py", "two\n")
    git(one, "push")
    git(two, "pull")
    contexa(one, "untrack")
    commit_all(one)
    git(one, "push")
    if pulls_first:
        git(two, "pull")
        contexa(two, "untrack")
        turn(two, "b", "two")
    else:
        turn(two, "b", "two")
        contexa(two, "untrack")
        git(two, "pull", "--ff-only")
    assert git(two, "status", "--short") == ""
    for folder in one, two, one:
        contexa(folder, "sync", "--share", "sessions")
    for folder in one, two:
        assert [commit.this_commit_contribution for commit in workspace(folder).commits()] == [
            "Found reply-a.",
            "Found reply-b.",
        ]
