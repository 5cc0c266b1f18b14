"""The plugin in `plugin/`, installed from this repository's marketplace by the real Claude Code."""

import json
import shutil
import subprocess

import pytest
from helpers import REPOSITORY, git, observations
from real_clients import running
from scripted_model import Reply
from users import PROGRAMS, User

from contexa import GCCWorkspace, __version__
from contexa._setup import settings_edits

RULE = "Never touch migrations: the DBA owns it."
OUR_TOOLS = "mcp__plugin_contexa_contexa"


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "my home")


def test_the_plugin_hooks_the_same_events_as_install(tmp_path):
    hooks = json.loads((REPOSITORY / "plugin/hooks/hooks.json").read_text())["hooks"]
    assert hooks.keys() == settings_edits.entries("claude-code", tmp_path)[0].items.keys()


def test_the_plugin_has_the_programs_version():
    assert json.loads((REPOSITORY / "plugin/.claude-plugin/plugin.json").read_text())["version"] == __version__


@pytest.mark.skipif(not shutil.which("sh"), reason="the plugin starts from sh")
def test_without_the_program_it_says_so_at_the_start_and_lets_the_session_go_on(user):
    def output(role):
        command = [shutil.which("sh"), REPOSITORY / "plugin/start.sh", role]
        return subprocess.run(command, input=b"{}", env=user.environment, capture_output=True, check=True).stdout

    if shutil.which("contexa-hook", path="/usr/local/bin:/opt/homebrew/bin:/usr/bin"):
        pytest.skip("this machine has Contexa installed for all users")
    assert ("uv tool" in json.loads(output("first-hook"))["systemMessage"], output("hook")) == (True, b"")


@pytest.mark.systems
def test_the_plugin_does_what_install_does_and_the_two_do_not_double(user, tmp_path):
    shop, marketplace = user.repository("shop"), tmp_path / "marketplace"
    (shop / "src").mkdir()
    for name in ".claude-plugin", "plugin":
        shutil.copytree(REPOSITORY / name, marketplace / name)
    (user.home / ".local/bin").mkdir(parents=True)  # where uv and pipx put them; it is not on PATH
    for name in "contexa", "contexa-hook":
        (user.home / ".local/bin" / name).symlink_to(PROGRAMS / name)

    with running("claude-code", user.home, shop) as agent:

        def plugin(*arguments):
            command = [agent.launch.command[0], "plugin", *arguments]
            done = subprocess.run(command, cwd=user.home, env=agent.environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

        plugin("validate", marketplace)
        plugin("validate", "--profile", "directory", marketplace / "plugin")
        plugin("marketplace", "add", marketplace)
        plugin("install", "contexa@contexa")
        script = agent.shell("echo $((6 * 707))"), Reply("", f"{OUR_TOOLS}__remember", {"text": RULE}), Reply("4242.")
        agent.converse(f"Multiply. {RULE}", *script, folder=shop / "src", options=["--allowedTools", OUR_TOOLS])
        ws = GCCWorkspace(shop)
        assert (observations(ws), git(shop, "status", "--short")) == ([f"Multiply. {RULE}", "4242"], "")
        assert "Claude Code is connected by the plugin. It last recorded here on" in user.run("doctor", at=shop)
        assert json.loads(user.run("install", "--json"))["changed"] == []

        user.run("install", "claude-code")
        assert "each of the tools twice" in user.run("doctor", at=shop)
        first = agent.converse("Go on", Reply("Done."))[0]
        assert (first.count(f"(note {ws.notes()[0].ref}"), observations(ws).count("Go on")) == (1, 1)

        assert "plugin is still on" in user.run("uninstall")
        plugin("uninstall", "contexa@contexa")
        assert "Claude Code is not connected" in user.run("doctor", at=shop)
