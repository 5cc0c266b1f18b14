"""`install` and `setup`, as every real client takes them: in two repositories, a subfolder and a worktree."""

import pytest
from client_launches import LAUNCHES
from helpers import every_memory, git, observations
from real_clients import each, running
from scripted_model import Reply
from users import User

from contexa import GCCWorkspace

IN_ALL = [pytest.param(client, marks=pytest.mark.clients) for client in LAUNCHES]
ONE_IN_EVERY_RUN = [*each("claude-code"), *(client for client in IN_ALL if client.values != ("claude-code",))]
SETTINGS_FOLDERS = ".claude", ".codex", ".gemini", ".config/opencode", ".pi/agent", ".copilot", ".qwen"
RULE = "Never touch migrations: the DBA owns it."
MULTIPLY = "echo $((6 * 707)); sleep 0.3"  # Qwen Code can lose the output of a command that ends at once


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "home")


@pytest.fixture
def shop(user):
    folder = user.repository("shop")
    (folder / "src").mkdir()
    git(folder, "worktree", "add", user.home / "shop-fix")
    return folder


@pytest.mark.parametrize("client", ONE_IN_EVERY_RUN)
def test_one_command_gives_each_repository_its_own_memory(user, shop, client):
    blog, worktree = user.repository("blog"), user.home / "shop-fix"
    for folder in SETTINGS_FOLDERS:
        (user.home / folder).mkdir(parents=True)
    user.run("install")
    with running(client, user.home, shop) as agent:
        script = agent.shell(MULTIPLY), agent.our_tool("remember", text=RULE), Reply("It is 4242.")
        agent.converse(f"Price the basket. {RULE}", *script, folder=shop / "src")
        in_worktree = agent.converse("Mend the till", Reply("It is mended."), folder=worktree)[0]
        script = agent.our_tool("search", query="basket migrations"), Reply("It is written.")
        in_blog = agent.converse("Write a post", *script, folder=blog)[-1]
    assert all(text in in_worktree for text in ("Price the basket", "It is 4242.", RULE))
    assert not any(text in in_blog for text in ("Price the basket", "Mend the till", RULE))
    assert every_memory(user.home) == {GCCWorkspace(folder).gcc_dir for folder in (shop, blog)}
    asked, output, asked_next = filter(None, observations(GCCWorkspace(shop)))
    assert ("Price the basket" in asked, "4242" in output, "Mend the till" in asked_next) == (True, True, True)
    assert [note.text for note in GCCWorkspace(shop).notes()] == [RULE]
    assert [(one.client, one.task.strip('"')) for one in GCCWorkspace(blog).sessions()] == [(client, "Write a post")]
    assert [git(folder, "status", "--short") for folder in (shop, worktree, blog)] == ["", "", ""]


@pytest.mark.parametrize("client", IN_ALL)
def test_setup_says_exactly_where_it_does_not_reach(user, shop, client):
    said = user.run("setup", client, at=shop)
    with running(client, user.home, shop) as agent:
        agent.converse("Subfolder", Reply("Yes."), folder=shop / "src")
        agent.converse("Worktree", Reply("Yes."), folder=user.home / "shop-fix")
    recorded = observations(GCCWorkspace(shop))
    assert {place: place in recorded for place in ("Subfolder", "Worktree")} == {
        "Subfolder": "a subfolder" not in said,
        "Worktree": "another git worktree" not in said,
    }
    if "Worktree" not in recorded:
        assert "does not load those hooks" in user.run("doctor", at=user.home / "shop-fix", code=1)
        user.run("setup", client, at=user.home / "shop-fix")
        with running(client, user.home, shop) as agent:
            agent.converse("Set up here", Reply("Yes."), folder=user.home / "shop-fix")
        assert "Set up here" in observations(GCCWorkspace(shop))


@pytest.mark.parametrize("client", IN_ALL)
def test_with_both_each_event_counts_once_and_the_briefing_comes_once(user, shop, client):
    user.run("install", client)
    user.run("setup", client, at=shop)
    ws = GCCWorkspace(shop)
    ws.remember(RULE)
    with running(client, user.home, shop) as agent:
        multiply = agent.shell(MULTIPLY)
        last = agent.converse("Multiply", multiply, multiply, Reply("That is all."))[-1]
    assert (last.count(RULE), ["4242" in text for text in observations(ws)]) == (1, [False, True, True])
    assert [commit.this_commit_contribution for commit in ws.commits()] == ["That is all."]


@pytest.mark.parametrize("client", IN_ALL)
def test_a_variable_switches_one_session_off(user, shop, client):
    user.run("install", client)
    with running(client, user.home, shop) as agent:
        agent.environment |= {"CONTEXA_OFF": "1", "GITHUB_SHA": "41d7eec"}  # there Gemini CLI withholds variables
        request = agent.converse("Multiply", Reply("That is all."))[0]
    assert ("close_branch" in request, every_memory(user.home)) == (False, set())
    assert "past transcript" not in user.run("install", client, "--import")


@pytest.mark.parametrize("client", each("codex", "gemini-cli"))
def test_a_client_that_withholds_variables_still_uses_the_users_data_folder(user, shop, client):
    user.run("install", client)
    with running(client, user.home, shop) as agent:
        agent.environment["GITHUB_SHA"] = "41d7eec"
        agent.converse(f"Price the basket. {RULE}", agent.our_tool("remember", text=RULE), Reply("It is noted."))
    ws = GCCWorkspace(shop)
    assert ([note.text for note in ws.notes()], "Price the basket" in observations(ws)[0]) == ([RULE], True)
    assert not (user.home / ".local/share/contexa").exists()
