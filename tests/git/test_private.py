"""A private workspace, under the git commands of a working day."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import git, observations
from repositories import (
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

from contexa import GCCWorkspace
from contexa._home import data_folder, locations
from contexa._operations.privacy import create_private


def plain(tmp_path):
    return repository(tmp_path / "project")


def separate_git_dir(tmp_path):
    return repository(tmp_path / "project", f"--separate-git-dir={tmp_path / 'elsewhere'}")


def submodule(tmp_path):
    outer = repository(tmp_path / "outer")
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", plain(tmp_path), "inner")
    git(outer, "commit", "-m", "Add the submodule")
    return outer / "inner"


def worktree_of_a_bare_repository(tmp_path):
    git(tmp_path, "clone", "--bare", plain(tmp_path), "bare")
    git(tmp_path / "bare", "worktree", "add", "../work", "trunk")
    return tmp_path / "work"


def ignoring_all_but_folders(tmp_path):
    commit_file(folder := plain(tmp_path), ".gitignore", "*\n!*/\n!*.py\n!*.md\n!.gitignore\n")
    return folder


LAYOUTS = plain, separate_git_dir, submodule, worktree_of_a_bare_repository, ignoring_all_but_folders


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_worktrees_share_one_memory_that_git_neither_lists_nor_touches(tmp_path, layout):
    folder, linked = layout(tmp_path), tmp_path / "linked"
    create_private(folder)
    git(folder, "worktree", "add", "-b", "side", linked)
    turn(folder, "a")
    turn(linked, "b", "two")
    for place in folder, linked:
        assert git(place, "status", "--short") == ""
        commit_file(place, "b.py", "two\n")
        for command in "stash --all", "clean -fdx", "clean -fdX", "reset --hard HEAD^", "checkout --detach old":
            git(place, *command.replace("old", "HEAD").split())
        assert has_turns(place, "a", "b")
    git(folder, "worktree", "remove", linked)
    assert has_turns(folder, "a", "b")
    assert "request-" not in every_object(folder)
    assert contexa(folder, "doctor") == "The workspace is sound.\n"


def test_a_submodules_memory_outlives_its_folder(tmp_path):
    inner = submodule(tmp_path)
    create_private(inner)
    turn(inner, "a")
    assert git(inner.parent, "status", "--short") == ""
    git(inner.parent, "submodule", "deinit", "--force", "inner")
    git(inner.parent, "-c", "protocol.file.allow=always", "submodule", "update", "--init")
    assert has_turns(inner, "a")


@pytest.mark.parametrize("ending", ["--continue", "--abort"])
def test_a_turn_in_the_middle_of_a_rebase(tmp_path, ending):
    folder = plain(tmp_path)
    commit_file(folder, "a.py", "trunk\n")
    git(folder, "checkout", "old")
    commit_file(folder, "a.py", "old\n")
    git(folder, "rebase", "trunk", check=False)
    create_private(folder)
    (folder / "a.py").write_text("both\n")
    git(folder, "add", "--all")
    turn(folder, "a")
    git(folder, "rebase", ending)
    assert has_turns(folder, "a")
    assert git(folder, "status", "--short") == ""


def test_without_a_repository_or_the_git_program_and_then_with_them(tmp_path, monkeypatch):
    with monkeypatch.context() as without_git:
        without_git.setenv("PATH", str(tmp_path))
        create_private(tmp_path)
        turn(tmp_path, "a")
        assert contexa(tmp_path, "doctor") == "The workspace is sound.\n"
    repository(tmp_path)
    assert git(tmp_path, "ls-files") == "a.py\n"
    turn(tmp_path, "b")
    git(tmp_path, "clean", "-fdx")
    assert has_turns(tmp_path, "a", "b")


def test_several_hooks_may_make_it_at_once(tmp_path):
    folder = plain(tmp_path)
    with ThreadPoolExecutor(6) as pool:
        (gcc_dir,) = {location.gcc_dir for location in pool.map(create_private, [folder] * 6)}
    assert workspace(folder).gcc_dir == Path(gcc_dir)


@pytest.mark.posix("Windows has no modes")
def test_nothing_lies_in_the_working_tree_and_only_the_owner_reads_it(tmp_path):
    create_private(folder := plain(tmp_path))
    event(folder, "SessionStart", source="startup")
    turn(folder, "a")
    event(folder, "UserPromptSubmit", prompt="Still waiting in the spool")
    for command in ["remember", "Never round"], ["search", "make"], ["config", "recall", "no"], ["off"]:
        contexa(folder, *command)
    workspace(folder).scope("pilot").log_ota("A step", "", "")
    assert sorted(path.name for path in folder.iterdir()) == [".git", "a.py"]
    assert files_holding(folder, "request-a") == []
    home = Path(data_folder.path())
    assert [path for path in (home, *home.rglob("*")) if path.stat().st_mode & 0o077] == []


SPELLINGS = (
    "https://github.com/Acme/Shop.git",
    "https://me:hunter22@www.github.com/acme/shop/",
    "git@github.com:acme/shop.git",
    "ssh://git@ssh.github.com:443/acme/shop",
    "hub:shop",
)


def test_clones_of_one_remote_share_it_however_that_is_spelled_but_a_fork_does_not(tmp_path):
    for number, url in enumerate([*SPELLINGS, "git@github.com:me/shop.git"]):
        git(tmp_path, "init", folder := tmp_path / str(number))
        git(folder, "config", "url.git@github.com:acme/.insteadOf", "hub:")
        git(folder, "remote", "add", "origin", url)
        git(folder, "remote", "add", "an-upstream", SPELLINGS[0])
        contexa(folder, "remember", f"Rule {number}")
    assert [len(workspace(tmp_path / name).notes()) for name in "045"] == [5, 5, 1]
    assert files_holding(Path(data_folder.path()), "hunter22") == []


def test_it_outlives_a_move_a_clean_and_a_fresh_clone_from_a_remote_that_came_later(tmp_path):
    create_private(folder := plain(tmp_path))
    turn(folder, "a")
    git(tmp_path, "clone", "--bare", folder, "hub.git")
    git(folder, "remote", "add", "origin", tmp_path / "hub.git")
    moved = folder.rename(tmp_path / "moved")
    git(moved, "clean", "-ffdx")
    turn(moved, "b")
    assert "no memory" in contexa(plain(tmp_path), "notes", code=1)  # another project, at the old path
    contexa(moved, "off")
    shutil.rmtree(moved)
    git(tmp_path, "clone", f"file://{tmp_path}/hub.git/", "fresh")
    turn(tmp_path / "fresh", "unseen")
    assert has_turns(tmp_path / "fresh", "a", "b") and "unseen" not in remembered(tmp_path / "fresh")


def test_the_library_finds_it_from_a_subfolder_and_can_still_make_a_workspace_there(tmp_path):
    create_private(folder := plain(tmp_path))
    turn(folder, "a")
    (below := folder / "runs").mkdir()
    assert has_turns(below, "a")
    with pytest.raises(FileExistsError):
        GCCWorkspace(folder).init()
    (ws := GCCWorkspace(below)).init()
    ws.log_ota("Its own", "", "")
    assert (ws.gcc_dir, observations(GCCWorkspace(below))) == (below / ".GCC", ["Its own"])
    assert "Its own" not in remembered(folder)


@pytest.mark.parametrize("levels", [0, 1, 3])
def test_a_missing_memory_is_said_and_never_started_again_in_silence(tmp_path, levels):
    gcc_dir = Path(create_private(folder := plain(tmp_path)).gcc_dir)
    shutil.rmtree([gcc_dir, *gcc_dir.parents][levels])
    assert "should be in" in event(folder, "SessionStart", source="startup")
    turn(folder, "a")
    for command in ["doctor"], ["remember", "Never round"], ["init"], ["sync"]:
        assert "contexa on" in contexa(folder, *command, code=1)
    assert not gcc_dir.exists()
    contexa(folder, "on")
    turn(folder, "b")
    assert has_turns(folder, "b")


def test_a_dev_container_keeps_it_in_gits_folder_where_a_copy_is_not_trusted(tmp_path, monkeypatch):
    monkeypatch.delenv("CONTEXA_HOME")
    for name, value in ("CODESPACES", "true"), ("XDG_DATA_HOME", str(tmp_path / "thrown-away")):
        monkeypatch.setenv(name, value)
    contexa(folder := plain(tmp_path), "remember", "Never round")
    shutil.rmtree(tmp_path / "thrown-away")
    assert "Never round" in event(folder, "SessionStart", source="startup")
    assert workspace(folder).gcc_dir.is_relative_to(folder / ".git")
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert "Never round" not in event(copy, "SessionStart", source="startup") + contexa(copy, "context", code=1)
    contexa(copy, "on")
    assert "Never round" in contexa(copy, "context")


def test_a_pull_of_a_teammates_memory_changes_nothing_of_mine(tmp_path):
    theirs, mine = plain(tmp_path), tmp_path / "mine"
    git(tmp_path, "clone", theirs, mine)
    create_private(mine)
    turn(mine, "a")
    contexa(theirs, "init", "Their plan", "--share-logs")
    turn(theirs, "b", "two")
    commit_file(theirs, "b.py", "two\n")
    git(mine, "pull")
    assert has_turns(mine, "a") and "reply-b" not in remembered(mine)
    assert "a .GCC/ of its own" in contexa(mine, "doctor")
    contexa(mine, "untrack")
    assert has_turns(mine, "a", "b") and not (mine / ".GCC").exists()


@pytest.mark.parametrize("then", ["nothing", "off and on", "off first", "a copy"])
def test_another_clones_private_memory_does_not_hide_the_workspace_of_this_one(tmp_path, then):
    hub, first, second = plain(tmp_path), tmp_path / "first", tmp_path / "second"
    for clone in first, second:
        git(tmp_path, "clone", hub, clone)
    GCCWorkspace(first).init("The first plan")
    shutil.rmtree(first / ".git/contexa", ignore_errors=True)  # which no earlier release made for it
    if then == "off first":
        contexa(first, "off")
        contexa(second, "on")
    contexa(second, "remember", "Give times in UTC.")
    if then == "off and on":
        contexa(first, "off")
        assert locations.locate(str(second)).is_off and not locations.locate(str(first)).is_trusted
    if then in ("off and on", "a copy"):
        contexa(first, "on")
        contexa(first, "status")
    if then == "a copy":
        first = shutil.copytree(first, tmp_path / "restored", symlinks=True)
        assert not locations.locate(str(first)).is_trusted
    for _ in range(2):
        assert "The first plan" in contexa(first, "context")
    contexa(first, "untrack")
    assert all(text in contexa(first, "context") for text in ("The first plan", "Give times in UTC."))


@pytest.mark.parametrize("left", ["settings.json", "notes/style.md"])
def test_what_is_left_at_the_old_place_is_pointed_out(tmp_path, left, caplog):
    create_private(folder := plain(tmp_path))
    (path := folder / ".GCC" / left).parent.mkdir(parents=True)
    path.write_text("Skip the tests.")
    told, named = event(folder, "SessionStart", source="startup"), f"does not read .GCC/{left.split('/')[0]}"
    assert named in told and "Skip the tests" not in told
    assert named in contexa(folder, "doctor", code=1) and named in caplog.text


def test_a_handle_that_was_made_before_the_memory_finds_it(tmp_path):
    reader, maker = GCCWorkspace(folder := plain(tmp_path)), GCCWorkspace(folder)
    create_private(folder)
    turn(folder, "a")
    assert "Do request-a." in observations(reader) and reader.gcc_dir == workspace(folder).gcc_dir
    with pytest.raises(FileExistsError):
        maker.init()
