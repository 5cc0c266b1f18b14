"""`search --everywhere`, `sessions --everywhere`, and `show` for what they find."""

import json
import shutil

import pytest
from repositories import contexa, repository, turn, workspace

from contexa._operations.memory import memory_of
from contexa._tools import for_agents


@pytest.fixture
def projects(tmp_path):
    for name in "shop", "blog", "wiki":
        contexa(repository(tmp_path / name), "on")
        turn(tmp_path / name, f"{name}word", session=name)
    return tmp_path


def found(folder, *arguments):
    return json.loads(contexa(folder, *arguments, "--everywhere", "--json"))


def test_results_name_their_project_and_open_from_anywhere(projects):
    for folder in projects, projects / "blog":
        ref = contexa(folder, "search", "--everywhere", "output-shopword").split()[0]
        assert ref == "main:2@shop"
        assert "output-shopword" in contexa(folder, "show", ref)
        listed = found(folder, "sessions")
        assert [each["project"] for each in listed] == ["shop", "blog", "wiki"]
        for ref in listed[0]["ref"], listed[0]["ref"].partition("@")[0]:
            assert "reply-shopword" in contexa(folder, "show", ref)
    assert "last 1 of 3" in contexa(projects, "sessions", "--everywhere", "-n", "1")
    assert "no kind" in contexa(projects, "search", "--everywhere", "--kind", "odd", "x", code=1)


def test_pages_fit_together(projects):
    whole = [hit["ref"] for hit in found(projects, "search", "request output reply")]
    assert len(set(whole)) == 9
    for skip in 0, 2, 4:
        text = contexa(projects, "search", "request output reply", "--everywhere", "--json", "-n2", f"--skip={skip}")
        page = json.JSONDecoder().raw_decode(text)[0]
        assert [hit["ref"] for hit in page] == whole[skip : skip + 2]


def test_projects_that_are_off_and_scopes_are_left_out(projects):
    contexa(projects / "wiki", "off")
    workspace(projects / "shop").scope("customer").log_ota("scopeword", "", "")
    for folder in projects, projects / "wiki":
        assert found(folder, "search", "wikiword scopeword") == []
        assert len(found(folder, "sessions")) == 2
    assert "wikiword" not in contexa(projects, "show", "main:1@wiki", code=1)


def test_namesakes_and_a_memory_in_the_repository(projects):
    (projects / "other").mkdir()
    contexa(repository(projects / "other/shop"), "on")
    turn(projects / "other/shop", "twinword")
    contexa(repository(projects / "open"), "init")
    contexa(projects / "open", "log", "-o", "openword")
    for word in "twinword", "shopword", "openword":
        assert word in contexa(projects / "open", "show", found(projects / "open", "search", word)[0]["ref"])


@pytest.mark.parametrize("part", ["branches", "branches/main/log.md", ".local"])
def test_a_damaged_project_is_named_and_hides_no_other(projects, part):
    damaged = workspace(projects / "blog").gcc_dir / part
    shutil.rmtree(damaged) if damaged.is_dir() else damaged.unlink()
    damaged.symlink_to(projects)
    text = contexa(projects, "search", "--everywhere", "shopword wikiword")
    assert "@shop" in text
    assert "@wiki" in text
    assert "project blog is left out" in text


def test_an_agent_sees_other_projects_only_once_the_user_allows_it(projects, cli, monkeypatch):
    blog, session = projects / "blog", found(projects, "sessions")[0]["ref"].partition("@")[0]
    (workspace(blog).gcc_dir / "settings.json").write_text('{"agents_see_all_projects": true}')
    commands = (
        ("search", "--everywhere", "request"),
        ("sessions", "--everywhere"),
        ("show", "main:1@shop"),
        ("show", session),
    )
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "1")
    assert "Only the user" in cli("config", "agents_see_all_projects", "true", "--everywhere", cwd=blog, code=1).err
    for command in commands:
        assert not cli(*command, cwd=blog, code=1).out
    assert "shopword" not in for_agents.answer(memory_of(workspace(blog)), "show", {"ref": "main:1@shop"})
    monkeypatch.delenv("CLAUDE_CODE_SESSION_ID")
    cli("config", "agents_see_all_projects", "true", cwd=blog)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "1")
    for command in commands:
        assert "shopword" in cli(*command, cwd=blog).out


def test_an_exact_phrase_leads_whichever_project_has_it(projects):
    workspace(projects / "wiki").log_ota("some noise\n" * 3000 + "pool refused by peer", "", "")
    for name in "shop", "blog":
        for number in range(20):
            workspace(projects / name).log_ota(f"peer {number} refused the pool, as the pool refused a peer", "", "")
    for query in "pool refused by peer", '"pool refused by peer"':
        assert found(projects, "search", query, "-n50")[0]["project"] == "wiki"
        assert "@wiki" in contexa(projects, "search", "--everywhere", query, "-n1")
