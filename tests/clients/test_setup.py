import json
import re
import shutil
import tomllib
from types import SimpleNamespace

import pytest
from helpers import SAMPLES, git, stored_bytes
from repositories import repository

from contexa import GCCWorkspace
from contexa._clients import variables

THEIR_HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo é"}]}]}, "theme": "dark"}
THEIRS = {
    "claude-code": {".claude/settings.json": THEIR_HOOKS, ".mcp.json": {"mcpServers": {"other": {"command": "x"}}}},
    "codex": {".codex/hooks.json": THEIR_HOOKS, ".codex/config.toml": '# mine\n[mcp_servers.other]\ncommand = "x"\n'},
    "gemini-cli": {".gemini/settings.json": THEIR_HOOKS},
}


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(path := tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("USERPROFILE", str(path))
    return path


@pytest.mark.parametrize("client", THEIRS)
@pytest.mark.slow
def test_setup_can_be_previewed_repeated_and_undone_without_a_trace(cli, tmp_path, client):
    for name, content in THEIRS[client].items():
        text = content if isinstance(content, str) else json.dumps(content, indent=4, ensure_ascii=False) + "\n"
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    before = stored_bytes(tmp_path)
    assert "contexa-hook" in cli("setup", client, "--dry-run").out
    assert stored_bytes(tmp_path) == before
    assert "approve" in cli("setup", client).out
    after = stored_bytes(tmp_path)
    assert "nothing to change" in cli("setup", client).out
    assert stored_bytes(tmp_path) == after
    if client == "codex":
        assert list(tomllib.loads(after[".codex/config.toml"].decode("utf-8-sig"))["mcp_servers"]) == [
            "other",
            "contexa",
        ]
    cli("setup", client, "--remove")
    assert {name: data for name, data in stored_bytes(tmp_path).items() if ".GCC" not in name} == before


def test_settings_that_cannot_be_rewritten_safely_are_refused(cli, tmp_path):
    (tmp_path / ".mcp.json").write_text('{\n// mine\n"mcpServers": {}}')
    assert ".mcp.json, line 2" in cli("setup", "claude-code", code=1).err
    assert [path.name for path in tmp_path.iterdir()] == [".mcp.json"]


def test_logs_stay_out_of_git_unless_shared(cli, tmp_path):
    git(tmp_path, "init")
    for options, shared in (["--in-repo"], False), (["--share-logs"], True), ([], True):
        cli("setup", "codex", *options)
        untracked = git(tmp_path, "status", "--short", "-uall")
        assert ("log.md" in untracked, "commit.md" in untracked, ".local" in untracked) == (shared, True, False)


def test_past_transcripts_are_offered(cli, tmp_path, home):
    folder = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(tmp_path))
    folder.mkdir(parents=True)
    sample = (SAMPLES / "agents/claude-code/transcript.jsonl").read_text()
    (folder / "ours.jsonl").write_text(sample.replace("/home/user/project", tmp_path.as_posix()))
    shutil.copy(SAMPLES / "agents/claude-code/transcript.jsonl", folder / "another-projects.jsonl")
    assert "1 past transcript: contexa setup claude-code --import" in cli("setup", "claude-code").out
    cli("setup", "claude-code", "--import")
    assert "> Go on" in GCCWorkspace(tmp_path).brief()


def test_dotted_keys_and_a_hook_with_a_like_name_are_left_alone(cli, tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text('mcp_servers.a.command = "x"\nmodel = "y"\n')
    own = {"hooks": [{"type": "command", "command": "./after-contexa-hook.sh now"}]}
    (tmp_path / ".codex/hooks.json").write_text(json.dumps({"hooks": {"Stop": [own]}}))
    cli("setup", "codex")
    config = tomllib.loads((tmp_path / ".codex/config.toml").read_text())
    assert (config["model"], list(config["mcp_servers"])) == ("y", ["a", "contexa"])
    assert own in json.loads((tmp_path / ".codex/hooks.json").read_text())["hooks"]["Stop"]


@pytest.mark.slow
def test_setup_in_a_worktree_also_writes_where_the_client_looks_and_says_what_it_misses(cli, tmp_path):
    shop, worktree = repository(tmp_path / "shop"), tmp_path / "shop-fix"
    git(shop, "worktree", "add", worktree)
    assert "will not be recorded" not in cli("setup", "claude-code", cwd=worktree).out
    assert [(folder / ".claude/settings.local.json").exists() for folder in (shop, worktree)] == [True, True]
    assert "settings.local.json" not in git(shop, "status", "--short", "-uall")
    assert "a subfolder or another git worktree will not be recorded" in cli("setup", "gemini-cli", cwd=worktree).out
    for client in "claude-code", "gemini-cli":
        cli("setup", client, "--remove", cwd=worktree)
    assert [git(folder, "status", "--short") for folder in (shop, worktree)] == ["", ""]


def test_an_earlier_setup_gains_the_variables_that_say_where_memory_lies(cli, tmp_path):
    cli("setup", "codex")
    cli("setup", "cursor")
    codex, cursor = tmp_path / ".codex/config.toml", tmp_path / ".cursor/mcp.json"
    codex.write_text(re.sub("env_vars = .*", 'env_vars = ["MINE", "CONTEXA_OFF"]', codex.read_text()))
    servers = json.loads(cursor.read_text())
    servers["mcpServers"]["contexa"]["env"] = {"CONTEXA_FOLDER": "/mine"}
    cursor.write_text(json.dumps(servers))
    assert cli("doctor").out.count("lacks settings that the contexa server needs") == 2
    cli("setup", "codex")
    cli("setup", "cursor")
    assert "lacks settings" not in cli("doctor").out
    passed = tomllib.loads(codex.read_text())["mcp_servers"]["contexa"]["env_vars"]
    assert (passed[0], passed.count("CONTEXA_OFF"), {"CONTEXA_HOME", "XDG_DATA_HOME"} < set(passed)) == (
        "MINE",
        1,
        True,
    )
    env = json.loads(cursor.read_text())["mcpServers"]["contexa"]["env"]
    assert (env["CONTEXA_FOLDER"], env["CONTEXA_RELAYED_CONTEXA_HOME"]) == ("/mine", "${env:CONTEXA_HOME}")


def test_a_server_adopts_only_real_values_of_variables_that_it_lacks(monkeypatch):
    relayed = {"CONTEXA_HOME": "/data", "CONTEXA_STORE": "pa", "CONTEXA_OFF": "${env:CONTEXA_OFF}", "PGPASSWORD": ""}
    environment = {"CONTEXA_STORE": "pa$s"} | {f"CONTEXA_RELAYED_{name}": value for name, value in relayed.items()}
    monkeypatch.setattr(variables, "os", SimpleNamespace(environ=environment))
    variables.adopt_relayed()
    assert environment == {"CONTEXA_STORE": "pa$s", "CONTEXA_HOME": "/data"}
