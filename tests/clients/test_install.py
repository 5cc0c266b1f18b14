"""What `install` and `uninstall` do to a user's settings."""

import json
import re

import pytest
from helpers import SAMPLES, every_memory, git, stored_bytes, with_links
from hypothesis import given
from hypothesis import strategies as st
from users import User

from contexa import GCCWorkspace, _clients
from contexa._setup import installation, json_text, programs
from contexa.errors import BadInput


@pytest.fixture
def user(tmp_path, monkeypatch):
    user = User(tmp_path / "home")
    monkeypatch.setattr("os.environ", user.environment)
    return user


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.slow
def test_it_connects_the_clients_that_it_finds_and_can_be_previewed_repeated_and_undone(user):
    assert "No client's settings were found" in user.run("install", code=1)
    saved(user.home / ".claude/settings.json", '{"env": {"KEY": "private"}, "hooks": {}}')
    saved(user.home / ".codex/config.toml", '# mine\nmodel = "x"')
    before = stored_bytes(user.home)
    preview = user.run("install", "--dry-run")
    assert ("--all-projects" in preview, stored_bytes(user.home)) == (True, before)
    assert "Connected: Claude Code, Codex." in user.run("install")
    assert json.loads(user.run("install", "--json"))["changed"] == []
    assert "The settings of Claude Code, Codex are put back." in user.run("uninstall")
    assert stored_bytes(user.home) == before
    assert not (user.home / ".local").exists()


@pytest.mark.parametrize("client", _clients.NAMES)
def test_a_client_that_had_no_settings_is_left_with_none(user, client):
    _clients.setup_of(client).home().mkdir(parents=True)
    before = stored_bytes(user.home)
    assert installation.found_clients() == [client]
    assert b"--all-projects" in b"".join(installation.install(client).values())
    installation.uninstall(client)
    assert stored_bytes(user.home) == before


def test_cursor_gets_the_version_that_it_needs_and_its_server_finds_the_project(user):
    installation.install("cursor")
    assert json.loads((user.home / ".cursor/hooks.json").read_text())["version"] == 1
    env = json.loads((user.home / ".cursor/mcp.json").read_text())["mcpServers"]["contexa"]["env"]
    shop = str(user.repository("shop"))
    user.environment |= {name: value.replace("${workspaceFolder}", shop) for name, value in env.items()}
    assert "search" in user.tools_offered(user.home)


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\r\n\t"theme": "é"  // mine\r\n}\r\n',
        '/* "hooks": { */ {"hooks":{"AfterTool":[{"hooks":[{"command":"lint // all"}]}]}}',
        '{\n  "hooks": {\n    // none yet\n  },\n  "mcpServers": {}\n}',
        "// nothing yet",
        "{}",
    ],
)
def test_comments_and_odd_formatting_are_kept(user, text):
    path = saved(user.home / ".gemini/settings.json", text)
    installation.install("gemini-cli")
    after = path.read_bytes().decode()
    remaining = iter(after)
    assert all(character in remaining for character in text), "it must only add"
    assert "contexa" in json_text.loads(after.removeprefix("\ufeff"), allows_comments=True)["mcpServers"]
    installation.uninstall("gemini-cli")
    assert path.read_bytes().decode() == text


_KEYS = st.sampled_from(["a", "b", '"//', "é"])
_VALUES = st.recursive(
    st.none() | st.integers(2, 4) | _KEYS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner)
)


@given(st.dictionaries(_KEYS, _VALUES), st.dictionaries(_KEYS, _VALUES), st.sampled_from(["", "\n", " // ,}\n"]))
def test_an_edit_gives_the_wanted_value_however_the_file_is_laid_out(old, wanted, line_end):
    text = json.dumps(old, indent=1).replace("\n", line_end)
    assert json_text.loads(json_text.changed_to(text, wanted), allows_comments=True) == wanted


def test_what_the_user_changed_in_between_outlasts_uninstall(user):
    path = saved(user.home / ".claude/settings.json", '{"hooks": {}}')
    installation.install("claude-code")
    settings, theirs = json.loads(path.read_text()), {"type": "command", "command": "say done"}
    settings["hooks"]["Stop"][0]["hooks"].append(theirs)
    path.write_text(json.dumps(settings | {"model": "large"}))
    installation.uninstall("claude-code")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [theirs]}]}, "model": "large"}


@pytest.mark.slow
def test_a_file_that_is_refused_stops_only_its_own_client(user):
    saved(user.home / ".claude.json", '{\n"a": 1,\n}')
    output = user.run("install", "claude-code", "codex", code=1)
    assert re.search(r"Claude Code was left as it is.*\.claude\.json, line [23]", output)
    assert [(user.home / name).exists() for name in (".claude", ".codex/hooks.json")] == [False, True]


@pytest.mark.posix("a folder's permissions say nothing on Windows")
@pytest.mark.parametrize("locked", ["store/claude.json", "store"])
def test_a_read_only_file_or_folder_is_refused_before_any_file_changes(user, locked):
    (user.home / ".claude.json").symlink_to(saved(user.home / "store/claude.json", "{}"))
    (user.home / locked).chmod(0o555)
    with pytest.raises(BadInput, match=f"{locked} is read-only"):
        installation.install("claude-code")
    assert ((user.home / ".claude").exists(), (user.home / ".claude.json").read_text()) == (False, "{}")


def test_a_file_of_the_users_that_has_our_name_is_neither_replaced_nor_removed(user):
    path = saved(user.home / ".config/opencode/plugins/contexa.js", "// mine")
    with pytest.raises(BadInput, match="another name"):
        installation.install("opencode")
    assert (installation.uninstall("opencode"), path.read_text()) == ({}, "// mine")


def test_a_setting_of_the_wrong_shape_is_named(user):
    saved(user.home / ".claude.json", '{"mcpServers": null}')
    with pytest.raises(BadInput, match="`mcpServers` holds"):
        installation.install("claude-code")


@pytest.mark.slow
def test_install_and_doctor_say_when_a_client_is_set_to_run_no_hooks(user):
    saved(user.home / ".claude/settings.json", '{"disableAllHooks": true}')
    saved(user.home / ".codex/config.toml", "[features]\nhooks = false")
    saved(user.home / ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}')
    for output in user.run("install"), user.run("doctor", code=1):
        assert re.findall(r"Take (\S+) out", output) == ["disableAllHooks", "features.hooks", "hooksConfig.enabled"]


@with_links
def test_a_linked_file_stays_a_link_with_its_permissions(user):
    target = saved(user.home / "dotfiles/claude.json", '{"a": 1}')
    target.chmod(0o600)
    mode = target.stat().st_mode
    (user.home / ".claude.json").symlink_to(target)
    installation.install("claude-code")
    assert ("contexa" in target.read_text(), target.stat().st_mode) == (True, mode)


@with_links
def test_hooks_name_the_installers_link_and_a_moved_program_replaces_the_old_one(user, monkeypatch):
    installation.install("codex")
    link = user.home / "my bin/contexa-hook"
    link.parent.mkdir()
    link.symlink_to(programs.for_client("codex", all_projects=True).hook[0].removesuffix(".py"))
    monkeypatch.setattr("sys.argv", [str(link.with_name("contexa"))])
    installation.install("codex")
    (group,) = json.loads((user.home / ".codex/hooks.json").read_text())["hooks"]["Stop"]
    assert group["hooks"][0]["command"] == f"'{link}' codex --all-projects --defer ; exit 0"


@pytest.mark.posix("Windows starts no script by its first line")
@pytest.mark.parametrize(("python", "name"), [("/a/python", "contexa-hook.py"), ("/a b/python", "contexa-hook")])
def test_hooks_name_our_own_script_only_if_it_can_start(tmp_path, monkeypatch, python, name):
    for each in "contexa-hook", "contexa-hook.py":
        (tmp_path / each).write_text(f"#!{python}\n")
        (tmp_path / each).chmod(0o755)
    monkeypatch.setattr(programs, "_SCRIPTS", str(tmp_path))
    assert programs.for_client("codex", all_projects=True).hook[0] == str(tmp_path / name)


def test_a_copy_in_a_cache_is_refused(tmp_path, monkeypatch):
    (tmp_path / "CACHEDIR.TAG").touch()
    monkeypatch.setattr("sys.prefix", str(tmp_path / "archive/environment"))
    with pytest.raises(BadInput, match="uv tool install"):
        programs.refuse_temporary_install()


@pytest.mark.slow
def test_past_transcripts_go_each_into_its_own_project_and_only_on_request(user):
    shop, blog, secret = map(user.repository, ["shop", "blog", "secret"])
    git(shop, "worktree", "add", user.home / "shop-fix")
    user.run("off", at=secret)
    sample = (SAMPLES / "agents/claude-code/transcript.jsonl").read_text()
    session = re.search(r'"sessionId": ?"([^"]+)', sample)[1]
    starts = {"a": shop / "src", "b": user.home / "shop-fix", "c": blog, "d": secret, "e": user.home}
    starts |= {"f": blog, "g": shop}  # these ran with memory off
    user.run("off", at=blog)
    user.hook(blog, "SessionStart", session="f")
    user.run("on", at=blog)
    user.environment["CONTEXA_OFF"] = "1"
    user.hook(shop, "SessionStart", session="g")
    del user.environment["CONTEXA_OFF"]
    for name, folder in starts.items():
        text = sample.replace("/home/user/project", folder.as_posix()).replace(session, name)
        text = re.sub(r'("(?:uuid|parentUuid|promptId)": ?"|toolu_)', rf"\1{name}", text)
        saved(user.home / f".claude/projects/{name}/{name}.jsonl", text)
    assert "Found 3 past transcripts in 2 projects" in user.run("install")
    assert (GCCWorkspace(shop).gcc_dir.exists(), GCCWorkspace(blog).sessions()) == (False, [])
    user.run("install", "--import")
    assert every_memory(user.home) == {GCCWorkspace(folder).gcc_dir for folder in (shop, blog)}
    assert [{each.id for each in GCCWorkspace(folder).sessions()} for folder in (shop, blog)] == [{"a", "b"}, {"c"}]
    assert git(shop, "status", "--short") == ""
