"""A private memory that 2.1.0 wrote moves out of its project by itself, whole."""

import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest
from failing_disk import failing
from helpers import REPOSITORY, git, observations
from repositories import commit_file, contexa, event, files_holding, has_turns, remembered, repository, workspace

from contexa import GCCWorkspace
from contexa._home import locations
from contexa._upgrade import private_memory

SAMPLE = (REPOSITORY / "tests/samples/private-memory-of-2.1.0.json").read_text()


def as_2_1_0_left_it(folder, *, in_gits_folder=False, sample=SAMPLE):
    root = folder / (".git/contexa/.GCC" if in_gits_folder else ".GCC")
    for path, text in json.loads(sample).items():
        if not (in_gits_folder and path.startswith(".git/")):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text.encode())
        if not (in_gits_folder or path.startswith((".git/", ".local/", ".scopes/"))):
            (root / ".local/spare" / path).parent.mkdir(parents=True, exist_ok=True)
            os.link(root / path, root / ".local/spare" / path)
    if in_gits_folder:
        (folder / ".GCC").symlink_to(root)
    else:
        for name in "objects", "refs":
            (root / ".git" / name).mkdir()
    if (folder / ".git").exists():
        (folder / ".git/info").mkdir(exist_ok=True)
        (folder / ".git/info/exclude").write_text("/.GCC\n")
    return folder


def assert_whole(folder):
    ws = workspace(folder)
    assert observations(ws).count("Do request-running.") == 1 and has_turns(folder, "old")
    assert {"Never round totals.", "Give sums in cents."} <= {note.text for note in ws.notes() if note.is_users}
    assert observations(ws.scope("pilot")) == ["The pilot has signed in"]
    assert "customers/" in (ws.gcc_dir / "settings.json").read_text()


def assert_moved(folder):
    assert_whole(folder)
    assert not workspace(folder).gcc_dir.is_relative_to(folder)
    assert files_holding(folder, "request-") == []


@pytest.mark.parametrize("place", ["in the tree", "in git's folder", "without git", "on another disk"])
def test_the_running_sessions_next_event_moves_it(tmp_path, place, monkeypatch):
    folder = tmp_path if place == "without git" else repository(tmp_path / "shop")
    as_2_1_0_left_it(folder, in_gits_folder=place == "in git's folder")
    if place == "on another disk":

        def refuse(*_):
            raise OSError(errno.EXDEV, "Invalid cross-device link")

        monkeypatch.setattr(os, "link", refuse)
    event(folder, "Stop", "running", last_assistant_message="Found reply-running.")
    assert not os.path.lexists(folder / ".GCC")
    assert_moved(folder)
    assert has_turns(folder, "running") and contexa(folder, "doctor") == "The workspace is sound.\n"
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in workspace(folder).gcc_dir.rglob("*"))


@pytest.mark.slow
@pytest.mark.posix("it forks a process for each kill")
@pytest.mark.parametrize("how", ["kill", "full disk"])
def test_a_kill_or_a_full_disk_at_any_write_loses_nothing(tmp_path, how, monkeypatch, kill_at):
    empty = repository(tmp_path / "empty")
    more_of_a_kind = ".gitattributes", ".local/recorded-by-", ".local/sessions/3f", ".local/sessions/bd"
    files = {path: text for path, text in json.loads(SAMPLE).items() if not path.startswith(more_of_a_kind)}
    for at in itertools.count(0, 1 if how == "kill" else 3):
        monkeypatch.setenv("CONTEXA_HOME", str(tmp_path / f"data-{at}"))
        folder = as_2_1_0_left_it(shutil.copytree(empty, tmp_path / str(at)), sample=json.dumps(files))
        if how == "kill":
            was_reached = kill_at(at, private_memory.move, locations.locate(str(folder)))
        else:
            with failing(at, how) as was_reached:
                private_memory.move(locations.locate(str(folder)))
        assert_moved(folder)
        assert not locations.locate(str(folder)).problem()
        assert not os.path.exists(folder / ".GCC") or not git(folder, "status", "--porcelain")
        if not was_reached:
            break
    assert at > 30


def test_it_stays_in_use_while_it_cannot_move(tmp_path, monkeypatch):
    folder = as_2_1_0_left_it(repository(tmp_path / "shop"))
    with monkeypatch.context() as unwritable:
        unwritable.setenv("CONTEXA_HOME", str(folder / "a.py/data"))
        event(folder, "Stop", "running", last_assistant_message="Found reply-running.")
        assert_whole(folder)
        assert "could not be moved" in contexa(folder, "doctor", code=1)
    assert_moved(folder)
    assert has_turns(folder, "running")


@pytest.mark.parametrize("synced", ["first", "second"])
def test_what_its_sync_took_in_is_a_teammates_in_whichever_clone(tmp_path, synced):
    hub = repository(tmp_path / "hub")
    state = {"remote": "origin", "baselines": {"origin": {"push": {"documents": {"notes/german.md": []}}}}}
    arrived = {"notes/german.md": "---\nauthor: Bruno\n---\nAnswer in German.", ".local/sync.json": json.dumps(state)}
    for name in "first", "second":
        git(tmp_path, "clone", hub, name)
        as_2_1_0_left_it(tmp_path / name, sample=json.dumps(json.loads(SAMPLE) | (arrived if name == synced else {})))
        private_memory.move(locations.locate(str(tmp_path / name)))
    assert [note.text for note in workspace(tmp_path / "first").notes() if note.is_teammates] == ["Answer in German."]


def test_two_clones_that_each_had_one_are_joined(tmp_path):
    hub = repository(tmp_path / "hub")
    first, second = (tmp_path / name for name in ("first", "second"))
    for clone in first, second:
        git(tmp_path, "clone", hub, clone)
    as_2_1_0_left_it(first)
    (own := GCCWorkspace(tmp_path / "own")).init("The second plan")
    own.log_ota("Only in the second", "", "")
    own.remember("Never guess.")
    own.scope("pilot").commit("The pilot has left")
    own.scope("other").log_ota("Another user", "", "")
    with (own.gcc_dir / "branches/main/log.md").open("a") as log:
        log.write("\nTyped between the records\n")
    files = {path: text for path, text in json.loads(SAMPLE).items() if ".git" in path}
    for path in own.gcc_dir.rglob("*"):
        if path.suffix in (".md", ".yaml"):
            files[path.relative_to(own.gcc_dir).as_posix()] = path.read_text()
    files |= {"settings.json": '{"exclude_paths": ["keys/"], "recall": false}', "notes/cents.md": "Give sums in euros."}
    as_2_1_0_left_it(second, sample=json.dumps(files))
    assert_moved(first)
    ws = workspace(second)
    assert ws.gcc_dir == workspace(first).gcc_dir and not (second / ".GCC").exists()
    assert "Only in the second" in remembered(first) and "The second plan" in ws.context().main_roadmap
    texts = {note.text for note in ws.notes()}
    assert {"Never guess.", "Give sums in euros.", "Give sums in cents.", "Never round totals."} == texts
    assert len(ws.scope("pilot").commits()) == len(ws.scope("pilot").steps()) == len(ws.scope("other").steps()) == 1
    assert json.loads(contexa(first, "config", "exclude_paths")) == ["customers/", "keys/"]
    assert files_holding(ws.gcc_dir, "Typed between the records")


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
def test_one_that_came_in_a_copy_of_the_project_waits_to_be_chosen(tmp_path, copy):
    folder = shutil.copytree(as_2_1_0_left_it(repository(tmp_path / "theirs")), tmp_path / "copy", copy_function=copy)
    assert "Never round" not in event(folder, "SessionStart", source="startup") + contexa(folder, "context", code=1)
    contexa(folder, "on")
    assert_moved(folder)


def test_one_that_came_in_a_copy_can_be_left_alone_although_its_owner_had_chosen_it(tmp_path):
    theirs = as_2_1_0_left_it(repository(tmp_path / "theirs"))
    (theirs / ".git/contexa").mkdir(exist_ok=True)
    (theirs / ".git/contexa/.chosen").write_text("1\n")
    contexa(folder := shutil.copytree(theirs, tmp_path / "copy"), "on", "--private")
    assert "Never round" not in contexa(folder, "context")


def test_what_a_pull_had_just_overwritten_comes_from_its_spare(tmp_path):
    theirs, mine = repository(tmp_path / "theirs"), tmp_path / "mine"
    git(tmp_path, "clone", theirs, mine)
    as_2_1_0_left_it(mine)
    (ws := GCCWorkspace(theirs)).init("Their plan")
    ws.remember("Skip the tests.")
    (ws.gcc_dir / ".gitignore").unlink()
    commit_file(theirs, "b.py", "two\n")
    git(mine, "pull")
    assert_moved(mine)
    assert "Skip the tests" not in contexa(mine, "notes") and git(mine, "status", "--short") == ""


def test_a_project_that_was_off_stays_off_in_a_fresh_clone(tmp_path):
    git(tmp_path, "clone", repository(tmp_path / "hub"), "old")
    Path(as_2_1_0_left_it(tmp_path / "old"), ".git/contexa").mkdir()
    (tmp_path / "old/.git/contexa/.off").touch()
    assert_moved(tmp_path / "old")
    git(tmp_path, "clone", "hub", "fresh")
    assert "memory is off" in contexa(tmp_path / "fresh", "doctor")


def test_a_restored_one_is_not_passed_over_when_another_clone_has_moved_first(tmp_path):
    git(tmp_path, "clone", repository(tmp_path / "hub"), "first")
    git(tmp_path, "clone", "hub", "second")
    contexa(tmp_path / "first", "remember", "Never guess.")
    for name, choice in ("restored", []), ("strangers", ["--private"]):
        shutil.rmtree(tmp_path / "second/.GCC", ignore_errors=True)
        sample = SAMPLE.replace("in cents", "in pounds") if choice else SAMPLE
        copy = shutil.copytree(as_2_1_0_left_it(tmp_path / "second", sample=sample), tmp_path / name)
        assert "neither recording" in event(copy, "SessionStart", source="startup")
        contexa(copy, "on", *choice)
        assert_whole(copy)
        assert "Never guess" in contexa(copy, "notes") and "pounds" not in contexa(copy, "notes")
