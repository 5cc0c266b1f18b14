"""What `doctor` says of each client, from where it is run."""

import json
import re

import pytest
from helpers import git
from users import PROGRAMS, User

from contexa import _clients
from contexa._setup import config_files, installation, one_project, wiring


@pytest.fixture
def user(tmp_path, monkeypatch):
    user = User(tmp_path / "home")
    monkeypatch.setattr("os.environ", user.environment)
    return user


@pytest.fixture
def shop(user):
    return user.repository("shop")


def set_up(client, project):
    planned = one_project.plan(client, project, remove=False)
    for path, content in planned.items():
        config_files.write(path, content)
    return list(planned)


def examined(client, here, project):
    (found,) = [each for each in wiring.of_every_client(here, project) if each.client == client]
    return found.connected, [f"{finding.state}: {finding.what}" for finding in found.findings]


@pytest.mark.parametrize("client", _clients.NAMES)
@pytest.mark.parametrize("way", [wiring.FOR_ALL, wiring.FOR_PROJECT])
def test_a_program_that_is_gone_is_a_problem(user, shop, client, way):
    paths = set_up(client, shop) if way == wiring.FOR_PROJECT else installation.install(client)
    assert examined(client, shop, shop) == ([way], [])
    for path in paths:
        path.write_text(path.read_text().replace(PROGRAMS.name, "moved"))
    connected, findings = examined(client, shop, shop)
    assert (connected, bool(findings)) == ([], True)
    assert all(re.match(r"problem: .*moved.*is not there", finding) for finding in findings)


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini-cli", "copilot-cli", "qwen-code"])
@pytest.mark.parametrize("way", [wiring.FOR_ALL, wiring.FOR_PROJECT])
def test_hooks_in_the_older_form_are_named_and_mended(user, shop, client, way):
    def connect():
        return set_up(client, shop) if way == wiring.FOR_PROJECT else installation.install(client)

    current = {path: path.read_text() for path in connect()}
    for path, text in current.items():
        path.write_text(re.sub("trap .*? TERM; |( <&0 & wait)? ; exit 0(; })?", "", text).replace('"{ ', '"'))
    connected, findings = examined(client, shop, shop)
    assert (connected, {"can stop the client" in finding for finding in findings}) == ([way], {True})
    for path in current:  # as 2.1.0 wrote them
        path.write_text(re.sub(f" ?{_clients.BEFORE_CALL}", "", path.read_text()))
    assert any("enforce none of your rules" in finding for finding in examined(client, shop, shop)[1])
    connect()
    assert {path: path.read_text() for path in current} == current


@pytest.mark.parametrize("client", _clients.NAMES)
def test_an_installation_without_the_hook_before_a_call_is_named_and_mended(user, shop, client):
    for path in installation.install(client):
        path.write_text(re.sub(f" ?{_clients.BEFORE_CALL}", "", path.read_text()))
    (finding,) = examined(client, shop, shop)[1]
    assert "your rules cannot stop one" in finding
    installation.install(client)
    assert examined(client, shop, shop)[1] == []


def test_hooks_that_do_not_reach_a_subfolder_or_worktree_are_a_problem_there_until_install(user, shop):
    worktree = user.home / "shop-fix"
    git(shop, "worktree", "add", worktree)
    for client in "claude-code", "gemini-cli":
        set_up(client, shop)
    places = (shop / "src", shop), (worktree, worktree)
    assert [examined("claude-code", *place) for place in places] == [([wiring.FOR_PROJECT], [])] * 2
    (shop / ".claude/settings.local.json").unlink()  # as in a teammate's clone
    for client in "claude-code", "gemini-cli":
        assert all("does not load those hooks" in examined(client, *place)[1][0] for place in places)
        installation.install(client)
        assert [examined(client, *place) for place in places] == [([wiring.FOR_ALL], [])] * 2


@pytest.mark.slow
def test_setup_warns_of_no_place_that_install_covers(user, shop):
    assert "will not be recorded" in user.run("setup", "pi", at=shop)
    installation.install("pi")
    assert "will not be recorded" not in user.run("setup", "pi", at=shop)


def test_what_an_edit_has_taken_out_or_broken_is_named(user, shop):
    installation.install("claude-code")
    path = user.home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    del settings["hooks"]["Stop"]
    path.write_text(json.dumps(settings))
    (user.home / ".claude.json").write_text("{}")
    hooks, server = examined("claude-code", shop, shop)[1]
    assert ("no hook of ours for Stop" in hooks, "no contexa server" in server) == (True, True)
    path.write_text(json.dumps(settings | {"disableAllHooks": True}))
    assert examined("claude-code", shop, shop)[0] == []
    path.write_text(json.dumps(settings) + ",")
    assert examined("claude-code", shop, shop) == ([], ["problem: its settings cannot be read"])


@pytest.mark.slow
def test_doctor_follows_a_project_from_install_to_its_first_session_and_off(user, shop):
    (user.home / ".gemini").mkdir()
    assert "This folder has no memory" in user.run("doctor", at=shop, code=1)
    user.run("install", "claude-code", "codex")
    assert "in no git repository" in user.run("doctor")
    assert "The next session makes it." in user.run("doctor", at=shop)
    user.hook(shop, "UserPromptSubmit", prompt="Hello")
    user.run("off", at=shop)
    claude, codex, gemini, off, verdict = user.run("doctor", at=shop).splitlines()
    assert re.fullmatch(r"Claude Code is connected for all projects. It last recorded here on \S+ at \S+", claude)
    assert "It has recorded nothing here yet. Approve the hooks" in codex
    assert gemini == "Gemini CLI is not connected here. To connect it: contexa install gemini-cli"
    assert ("memory is off" in off, verdict) == (True, "The workspace is sound.")
