"""Private workspaces that share memory through a real remote."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from helpers import git
from repositories import (
    Prepared,
    clones_of_a_hub,
    contexa,
    event,
    every_object,
    files_holding,
    has_turns,
    remembered,
    repository,
    shared_text,
    teammates_clone,
    turn,
    workspace,
)

from contexa._operations import inbox, privacy, removals
from contexa._operations.memory import memory_of
from contexa._sharing.remote import SharedCopy

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    def build(parent):
        folders = clones_of_a_hub(parent, 2)
        for folder in folders:
            privacy.create_private(folder)
            sync(folder)
        return folders

    return Prepared(tmp_path_factory.mktemp("pair"), build)


@pytest.fixture
def pair(prepared, monkeypatch):
    return prepared.restored(monkeypatch)


@pytest.fixture
def hub(pair):
    return pair[0].with_name("hub")


def sync(*folders):
    for folder in folders:
        contexa(folder, "sync", "--share", "sessions")


def accept_all(folder):
    while waiting := inbox.changes(memory_of(workspace(folder))):
        workspace(folder).accept(waiting[0].ref)


def files(folder):
    return Path(workspace(folder).gcc_dir)


def notes(folder):
    return sorted(note.text for note in workspace(folder).notes())


def hub_hook(hub, name, script):
    (hub / "hooks").mkdir(exist_ok=True)
    (hub / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
    (hub / "hooks" / name).chmod(0o755)
    return hub / "hooks" / name


def test_a_fresh_clone_gets_requests_commits_and_notes_but_no_logs(tmp_path, pair, hub, monkeypatch):
    one, _ = pair
    turn(one, "a")
    event(one, "PostCompact", compact_summary="The host quotes output-a. here")
    turn(one, "b")
    workspace(one).remember("Never touch vendor/")
    workspace(one).set_roadmap("- [ ] Ship it")
    sync(one)
    git(tmp_path, "clone", hub, "fresh")
    fresh = tmp_path / "fresh"
    monkeypatch.setenv("CONTEXA_HOME", str(tmp_path / "another machine"))
    assert "contexa sync" in contexa(fresh, "context", code=1)
    sync(fresh)
    briefing = contexa(fresh, "context")
    assert all(text in briefing for text in ("request-b.", "reply-b.", "Ship it"))
    assert notes(fresh) == ["Never touch vendor/"]
    assert "output-" not in every_object(hub)
    assert "reply-a." not in git(hub, "log", "--patch", "--branches") + every_object(one)
    assert (git(fresh, "status", "--short"), "sound" in contexa(fresh, "doctor")) == ("", True)
    assert contexa(fresh, "sync") == "Received nothing.\nSent nothing to origin.\n"


def test_logs_go_on_request_also_after_their_commits(pair):
    one, two = pair
    turn(one, "a")
    turn(one, "b")
    sync(one, two)
    contexa(one, "sync", "--logs")
    sync(two)
    assert has_turns(two, "a", "b")
    assert [step.observation for step in workspace(two).steps()] == [s.observation for s in workspace(one).steps()]
    assert "output-a." in contexa(two, "show", workspace(two).commits()[0].ref)


def test_a_dry_run_shows_the_texts_and_sends_nothing(pair, hub):
    turn(pair[0], "a")
    shown = contexa(pair[0], "sync", "--dry-run")
    assert ["request-a." in shown, "reply-a." in shown, "output-a." in shown] == [True, True, False]
    assert "output-a." in contexa(pair[0], "sync", "--dry-run", "--logs")
    assert "request-a." not in every_object(hub)


def test_what_one_clone_forgets_goes_from_the_others_and_the_remote(pair, hub):
    one, two = pair
    turn(one, "a")
    private = workspace(one).commit("A PRIVATE remark about a customer")
    note = workspace(one).remember("The PERSONAL rule")
    workspace(one).update_roadmap("The key is hunter22, for now")
    workspace(one).commit("It logs in with hunter22")
    sync(one, two)
    workspace(two).log_ota("A step that was never shared has hunter22 too", "", "")
    contexa(two, "search", "private")
    said = contexa(one, "forget", private.ref)
    assert "The git remote until you run `contexa sync`" in said
    contexa(one, "forget", note.ref)
    contexa(one, "redact", input="hunter22")
    workspace(two).commit("Written after the commit that held it")
    sync(one, two)
    accept_all(two)
    sync(two, one)
    for text in "PRIVATE", "PERSONAL", "hunter22":
        assert files_holding(files(one), text) + files_holding(files(two), text) == []
        assert text not in shared_text(hub)
    assert len(git(hub, "rev-list", "refs/contexa-memory/root").split()) == 1


def test_a_session_that_a_teammate_forgets_goes_whole_once_its_owner_agrees(pair, hub):
    one, two = pair
    turn(one, "a")
    turn(one, "b", "other")
    sync(one, two)
    workspace(two).forget(workspace(two).sessions()[0].ref)
    sync(two, one)
    accept_all(one)
    sync(one, two)
    assert has_turns(one, "b")
    for text in "request-a.", "output-a.", "reply-a.":
        assert files_holding(files(one), text) + files_holding(files(two), text) == []
        assert text not in shared_text(hub)


def test_pruning_takes_nothing_from_other_clones(pair):
    one, two = pair
    turn(one, "a")
    contexa(one, "sync", "--logs")
    removals.prune(memory_of(workspace(one)), datetime.now(UTC))
    sync(one, two, one)
    assert has_turns(two, "a")
    assert "output-a." not in remembered(one)


def test_a_note_that_was_deleted_by_hand_stays_deleted(tmp_path, pair, hub):
    one, two = pair
    note = workspace(one).remember("Use tabs")
    sync(one, two)
    teammates_clone(tmp_path, hub, "copy")
    privacy.create_private(tmp_path / "copy")
    shutil.copytree(files(one) / "notes", files(tmp_path / "copy") / "notes")
    path = f"notes/{note.ref}.md"
    text = (files(one) / path).read_text()
    (files(one) / path).unlink()
    sync(one, two, tmp_path / "copy", two, one)
    accept_all(tmp_path / "copy")
    assert notes(one) == notes(two) == notes(tmp_path / "copy") == []
    (files(one) / path).write_text(text)
    sync(one, two, one)
    assert notes(one) == notes(two) == ["Use tabs"]


@pytest.mark.parametrize("theirs", [[], ["Use spaces"]])
def test_an_edit_of_a_note_that_another_clone_deleted_or_changed_is_set_aside(pair, theirs):
    one, two = pair
    path = f"notes/{workspace(one).remember('Use tabs').ref}.md"
    sync(one, two)
    if theirs:
        (files(one) / path).write_text((files(one) / path).read_text().replace("Use tabs", "Use spaces"))
    else:
        (files(one) / path).unlink()
    (files(two) / path).write_text((files(two) / path).read_text().replace("Use tabs", "Use tabs, except in YAML"))
    sync(one)
    assert ".set-aside" in contexa(two, "sync")
    assert (notes(two), len(files_holding(files(two), "except in YAML"))) == (theirs, 1)


def test_a_push_that_loses_a_race_is_made_again(pair, monkeypatch):
    one, two = pair
    turn(one, "a")
    turn(two, "b", "two")
    real_push = SharedCopy.push

    def late_push(shared):
        monkeypatch.setattr(SharedCopy, "push", real_push)
        sync(two)
        return real_push(shared)

    monkeypatch.setattr(SharedCopy, "push", late_push)
    sync(one, two)
    assert all(text in remembered(folder) for folder in pair for text in ("reply-a.", "reply-b."))


def test_a_refused_push_or_a_missing_remote_can_be_run_again(pair, hub):
    one, two = pair
    workspace(one).remember("Use tabs")
    hook = hub_hook(hub, "pre-receive", "echo Not allowed >&2; exit 1")
    assert "Not allowed" in contexa(one, "sync", code=1)
    hook.unlink()
    hub.rename(hub.with_name("away"))
    assert "nothing is lost" in contexa(one, "sync", code=1)
    hub.with_name("away").rename(hub)
    sync(one, two)
    assert notes(one) == notes(two) == ["Use tabs"]


@pytest.mark.parametrize(("moment", "code"), [("pre-receive", 1), ("post-receive", 0)])
def test_a_kill_during_the_push_loses_nothing(tmp_path, pair, hub, moment, code):
    one, two = pair
    workspace(one).remember("Use tabs")
    turn(one, "a")
    hook = hub_hook(hub, moment, f"kill -9 $(cat {tmp_path}/pid); exit {code}")
    command = ["sh", "-c", f"echo $$ > {tmp_path}/pid; exec {sys.executable} -m contexa sync"]
    assert subprocess.run(command, cwd=one, capture_output=True).returncode == -9
    hook.unlink()
    sync(two, one, two)
    assert notes(one) == notes(two) == ["Use tabs"]
    assert has_turns(one, "a") and remembered(two).count("Do request-a.") == 1
    assert not os.path.exists(files(one) / ".local/sync")


def test_a_deleted_ref_takes_nothing_from_any_clone(pair):
    one, two = pair
    workspace(one).remember("Use tabs")
    sync(one, two)
    git(one, "push", "origin", "--delete", "refs/contexa-memory/root")
    sync(two, one)
    assert notes(one) == notes(two) == ["Use tabs"]


def test_sessions_travel_without_their_tool_output(pair, hub):
    one, two = pair
    event(one, "SessionStart", source="startup")
    turn(one, "a")
    sync(one, two)
    (session,) = workspace(two).sessions()
    assert "request-a." in session.task and "reply-a." in session.outcome
    assert "output-a." not in every_object(hub)


def test_where_sync_cannot_work_it_says_why_and_makes_nothing(tmp_path):
    folder = repository(tmp_path / "project")
    git(folder, "config", "remote.origin.prune", "true")
    assert "git remote add" in contexa(folder, "sync", code=1)
    assert not (folder / ".GCC").exists()
    contexa(folder, "init")
    assert "contexa untrack" in contexa(folder, "sync", code=1)


def test_a_sessions_folder_stays_in_its_clone(pair, hub):
    one, two = pair
    edit = {"tool_name": "Write", "tool_input": {"file_path": "/home/me/other/x.py"}, "tool_response": {}}
    test = {"tool_name": "Bash", "tool_input": {"command": f"pytest {one}/tests"}, "tool_response": "3 passed"}
    turn(one, "a")
    for number, call in enumerate([edit, test]):
        event(one, "PostToolUse", tool_use_id=f"call{number}", **call)
    event(one, "Stop", last_assistant_message="The tests pass now.")
    leaving = contexa(one, "sync", "--dry-run")
    assert "`pytest tests`" in leaving and str(one) not in leaving and "/home/me" not in leaving
    sync(one, two)
    workspace(two).redact("request-a")
    sync(two, one)
    assert str(one) not in shared_text(hub)
    assert [workspace(folder).sessions()[0].worktree for folder in pair] == [str(one), ""]
    assert workspace(one).sessions()[0].files == ("/home/me/other/x.py",)
    assert "request-a" not in repr(workspace(one).sessions())
    assert contexa(one, "sync") == "Received nothing.\nSent nothing to origin.\n"
    next((files(one) / "sessions").glob("*.yaml")).unlink()
    sync(one)
    assert "Your version" not in contexa(two, "sync") and workspace(two).sessions() == []


def test_a_remote_with_a_push_url_of_its_own_shares_through_that(pair, hub, tmp_path):
    git(tmp_path, "init", "--bare", "fork")
    git(pair[0], "remote", "set-url", "--push", "origin", tmp_path / "fork")
    for text in "The lexer is done", "The parser is done":
        contexa(pair[0], "commit", text)
        contexa(pair[0], "sync", "--share", "sessions")
    assert "The lexer is done" in (sent := shared_text(tmp_path / "fork")) and "The parser is done" in sent
    assert "is done" not in shared_text(hub)


def test_it_connects_with_the_projects_own_settings(pair):
    git(pair[0], "config", "protocol.file.allow", "never")
    assert "transport 'file' not allowed" in contexa(pair[0], "sync", code=1)


def test_it_works_among_the_variables_that_git_gives_a_hook(pair, hub, monkeypatch):
    contexa(pair[0], "commit", "The lexer is done")
    with monkeypatch.context() as in_a_hook:
        for name, value in {"DIR": ".git", "WORK_TREE": ".", "LITERAL_PATHSPECS": "1", "NAMESPACE": "x"}.items():
            in_a_hook.setenv(f"GIT_{name}", value)
        contexa(pair[0], "sync")
    assert "The lexer is done" in shared_text(hub) and git(pair[0], "status", "--short") == ""


def test_a_git_or_an_sqlite_that_is_too_old_is_named(pair, monkeypatch):
    monkeypatch.setattr("contexa._git.git.LEAST_VERSION", (99, 0))
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    for command, needed in (["sync"], "needs git 99.0"), (["search", "lexer"], "needs SQLite 3.35"):
        assert needed in contexa(pair[0], *command, code=1) and needed in contexa(pair[0], "doctor", code=1)


def test_with_nothing_new_it_fetches_nothing_and_still_sees_each_kind_of_change(pair, hub, monkeypatch):
    one, two = pair
    workspace(one).remember("Use pnpm.")
    turn(one, "a")
    sync(one, two)
    with monkeypatch.context() as patched:
        patched.delattr(SharedCopy, "__init__")
        sync(one, two)

    note = next(files(one).glob("notes/*.md"))
    before = note.stat()
    note.write_bytes(note.read_bytes().replace(b"pnpm", b"yarn"))
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns + (os.name == "nt") * 1000))
    sync(one, two)
    assert notes(two) == ["Use yarn."]

    assert "step" in contexa(one, "sync", "--logs")
    git(one, "push", "origin", "--delete", "refs/contexa-memory/root")
    sync(one)
    assert "Use yarn." in shared_text(hub)
