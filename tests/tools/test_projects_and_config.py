"""`contexa projects` and `contexa config`."""

import json
import shutil

import pytest
from helpers import git
from repositories import contexa, files_holding, has_turns, remembered, repository, turn, workspace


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
