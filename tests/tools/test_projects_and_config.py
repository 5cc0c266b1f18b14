"""`contexa projects` and `contexa config`."""

import json
import shutil

import pytest
from helpers import git
from repositories import (
    clones_of_a_hub,
    contexa,
    files_holding,
    has_turns,
    remembered,
    repository,
    shared_text,
    turn,
    workspace,
)


@pytest.fixture
def shop(tmp_path):
    contexa(folder := repository(tmp_path / "shop"), "on")
    turn(folder, "shop")
    return folder


def listed(folder):
    return {each["name"].rpartition("-")[0]: each for each in json.loads(contexa(folder, "projects", "--json"))}


def test_a_project_that_is_gone_is_marked_and_can_be_relinked(shop, tmp_path):
    assert listed(shop)["shop"]["bytes"] > 0 and listed(shop)["shop"]["folders"] == [str(shop)]
    shutil.rmtree(shop)
    again = repository(tmp_path / "again")
    assert "project is gone" in contexa(again, "projects")
    contexa(again, "projects", "--relink", "Shop")
    assert has_turns(again, "shop") and "project is gone" not in contexa(again, "projects")


def test_joining_leads_both_projects_to_all_that_either_held(shop, tmp_path):
    contexa(blog := repository(tmp_path / "blog"), "on")
    turn(blog, "blog", "two")
    contexa(shop, "projects", "--join", str(blog))
    assert has_turns(shop, "shop", "blog") and workspace(blog).gcc_dir == workspace(shop).gcc_dir
    assert list(listed(shop)) == ["shop"]


def test_a_clone_of_a_template_can_have_a_memory_of_its_own(shop, tmp_path):
    for name in "first", "second", "third":
        git(tmp_path, "clone", shop, name)
    contexa(tmp_path / "first", "remember", "Only for the first")
    contexa(tmp_path / "second", "projects", "--detach")
    assert [len(workspace(tmp_path / name).notes()) for name in ("first", "second", "third")] == [1, 0, 1]


@pytest.mark.parametrize("is_off", [False, True])
def test_removing_needs_a_yes_and_leaves_nothing_but_the_switch(shop, is_off):
    data = workspace(shop).gcc_dir.parents[2]
    if is_off:
        contexa(shop, "off")
    assert "--yes" in contexa(shop, "projects", "--remove", "shop", code=1) and has_turns(shop, "shop")
    contexa(shop, "projects", "--remove", "shop", "--yes")
    assert files_holding(data, "request-shop") == [] and list(listed(shop)) == ["shop"] * is_off
    assert "has no memory" in contexa(shop, "notes", code=1)


def test_a_projects_settings_overrule_those_for_all_but_lists_add_up(shop, tmp_path):
    contexa(tmp_path, "config", "--everywhere", "secret-patterns", "output-b")
    contexa(tmp_path, "config", "--everywhere", "recall", "off")
    contexa(shop, "config", "secret_patterns", "request-b", "reply-b")
    contexa(shop, "config", "secret_patterns", "reply-b", "--unset")
    assert contexa(shop, "config", "recall") == "false\n"
    assert contexa(shop, "config", "Recall", "true") == "recall = true\n"
    turn(shop, "b")
    assert [word in remembered(shop) for word in ("request-b", "output-b", "reply-b")] == [False, False, True]


@pytest.mark.parametrize("words", [["colour", "red"], ["recall", "maybe"], ["secret_patterns", "("]])
def test_a_bad_setting_is_refused_and_changes_nothing(shop, words):
    assert "Error" in contexa(shop, "config", *words, code=2 if words[0] == "recall" else 1)
    assert not (workspace(shop).gcc_dir / "settings.json").exists()


def test_a_join_gives_no_leave_to_send_what_the_other_project_kept_back(tmp_path):
    for name, share in ("open", "logs"), ("closed", "nothing"):
        git(tmp_path, "clone", "--bare", repository(tmp_path / f"{name}-seed"), f"{name}.git")
        git(tmp_path, "clone", f"{name}.git", name)
        contexa(tmp_path / name, "on")
        turn(tmp_path / name, name, name)
        contexa(tmp_path / name, "sync", "--share", share)
    contexa(tmp_path / "open", "projects", "--join", "closed")
    assert "You have not chosen" in contexa(tmp_path / "open", "sync")
    assert "request-open" in (sent := shared_text(tmp_path / "open.git")) and "request-closed" not in sent


def test_a_join_of_two_clones_that_had_synced_keeps_the_edits_of_each(tmp_path):
    first, second = clones_of_a_hub(tmp_path, 2)
    contexa(first, "on")
    edited, deleted = (workspace(first).remember(text).ref for text in ("Indent with tabs.", "Never round."))
    for clone in first, second:
        contexa(clone, "sync", "--share", "notes")
    notes = workspace(second).gcc_dir / "notes"
    (notes / f"{edited}.md").write_text((notes / f"{edited}.md").read_text().replace("tabs", "spaces"))
    (notes / f"{deleted}.md").unlink()
    contexa(second, "projects", "--join", str(first))
    assert [note.text for note in workspace(second).notes()] == ["Indent with spaces."]


def test_a_session_that_both_memories_hold_a_part_of_is_whole_after_a_join(shop, tmp_path):
    contexa(blog := repository(tmp_path / "blog"), "on")
    turn(blog, "later")
    contexa(shop, "projects", "--join", "blog")
    [session] = workspace(shop).sessions()
    assert (session.task, len(session.requests)) == ("Do request-shop.", 2)


def test_projects_that_start_from_one_template_do_not_share(shop, tmp_path):
    for name in "first", "second":
        git(tmp_path, "clone", shop, name)
        contexa(tmp_path / name, "on")
        git(tmp_path / name, "remote", "set-url", "origin", tmp_path / f"{name}.git")
        contexa(tmp_path / name, "remember", f"Only for the {name}")
    assert [len(workspace(tmp_path / name).notes()) for name in ("first", "second")] == [1, 1]
    git(tmp_path, "clone", "--bare", shop, "first.git")
    git(tmp_path, "clone", "first.git", "third")
    contexa(tmp_path / "third", "notes")
    git(tmp_path / "third", "remote", "set-url", "origin", tmp_path / "third.git")
    assert "--detach" in contexa(tmp_path / "third", "sync", "--share", "notes", code=1)
