"""Where the hooks that `install` registers make a memory, and what switches them off."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import git, observations, stored_bytes
from users import User

from contexa import GCCWorkspace
from contexa._operations import privacy

RULE = "Never touch migrations."
REGISTRATIONS = (), ("--all-projects",), ("--all-projects", "--plugin")


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "home")


def ask(user, folder, text, **options):
    return user.hook(folder, "UserPromptSubmit", prompt=text, **options)


@pytest.mark.slow
def test_each_repository_gets_one_memory_for_its_subfolders_and_worktrees(user):
    git(user.home, "init")  # of dotfiles
    shop, blog, worktree = user.repository("shop"), user.repository("blog"), user.home / "shop-fix"
    git(shop, "worktree", "add", worktree)
    (shop / "src").mkdir()
    for folder in worktree, shop / "src", blog:
        ask(user, folder, f"Work in {folder.name}", session=folder.name)
    assert observations(GCCWorkspace(shop)) == ["Work in shop-fix", "Work in src"]
    assert observations(GCCWorkspace(blog)) == ["Work in blog"]
    assert [git(folder, "status", "--short") for folder in (shop, blog, worktree)] == ["", "", ""]


@pytest.mark.slow
def test_first_sessions_that_start_together_make_one_private_memory(user):
    shop = user.repository("shop")

    def work(session):
        return user.hook(shop, "SessionStart", session=session) + ask(user, shop, session, session=session)

    with ThreadPoolExecutor() as threads:
        assert "failed" not in "".join(threads.map(work, "abcd"))
    assert (sorted(observations(GCCWorkspace(shop))), git(shop, "status", "--short")) == (list("abcd"), "")


def test_no_memory_is_made_in_the_home_folder_or_outside_a_repository(user, tmp_path):
    git(user.home, "init")
    (user.home / "Downloads").mkdir()
    for folder in user.home, user.home / "Downloads", tmp_path:
        assert user.hook(folder, "SessionStart", source="startup") == ""
    assert user.tools_offered(user.home) == []
    assert not list(tmp_path.rglob(".GCC"))


@pytest.mark.slow
def test_a_memory_in_the_home_folder_is_not_shared_by_the_repositories_below(user):
    assert "contexa install" in user.run("setup", "codex", code=1)
    GCCWorkspace(user.home).init()
    shop = user.repository("shop")
    ask(user, shop, "Unseen", flags=())
    ask(user, shop, "Work in the shop")
    assert [observations(GCCWorkspace(folder)) for folder in (user.home, shop)] == [[], ["Work in the shop"]]


@pytest.mark.slow
def test_off_holds_in_every_worktree_until_on_and_needs_no_memory(user):
    shop, worktree = user.repository("shop"), user.home / "shop-fix"
    git(shop, "worktree", "add", worktree)
    user.run("off", at=worktree)
    ask(user, shop, "Unseen")
    assert (list(user.home.rglob(".GCC")), user.tools_offered(shop)) == ([], [])
    user.run("on", at=shop)
    GCCWorkspace(shop).remember(RULE)
    ask(user, worktree, "Seen")
    assert "search" in user.tools_offered(shop)
    user.run("off", at=shop)
    assert user.hook(worktree, "SessionStart", flags=()) == ask(user, worktree, "Unseen", flags=()) == ""
    assert RULE in user.run("context", at=shop)
    assert (observations(GCCWorkspace(shop)), git(shop, "status", "--short")) == (["Seen"], "")


@pytest.mark.slow
def test_off_works_for_a_workspace_outside_git(user, files):
    user.run("off", at=files.root)
    ask(user, files.root, "Unseen", flags=())
    user.run("on", at=files.root)
    ask(user, files.root, "Seen", flags=())
    assert observations(files) == ["Seen"]


def test_a_variable_switches_one_session_off(user):
    shop = user.repository("shop")
    user.environment["CONTEXA_OFF"] = "1"
    assert (ask(user, shop, "Unseen"), user.tools_offered(shop), (shop / ".GCC").exists()) == ("", [], False)


@pytest.mark.parametrize("place", ["", "unchosen"])
def test_a_hook_with_nothing_to_do_loads_no_slow_module(user, place):
    GCCWorkspace(user.repository("unchosen")).init()
    program = "import sys; had = {*sys.modules}; from contexa._hooks import main; main(); print(*{*sys.modules} - had)"
    command = [sys.executable, "-c", program, "claude-code", "--all-projects"]
    payload = f'{{"hook_event_name": "Stop", "cwd": "{(user.home / place).as_posix()}"}}'
    done = subprocess.run(command, input=payload, cwd=user.home, env=user.environment, capture_output=True, text=True)
    assert not {"typing", "pathlib", "contexa._hooks.handlers", "contexa._secrets"} & {*done.stdout.split()}
    assert "contexa._home.locations" in done.stdout


@pytest.mark.slow
def test_with_three_registrations_each_event_counts_once_and_each_briefing_comes_once(user):
    shop = user.repository("shop")
    privacy.create_private(shop)
    GCCWorkspace(shop).remember(RULE)

    def through_all(event, **fields):
        with ThreadPoolExecutor() as threads:
            return "".join(threads.map(lambda flags: user.hook(shop, event, flags=flags, **fields), REGISTRATIONS))

    assert through_all("SessionStart", source="startup").count(RULE) == 1
    for _ in range(2):  # all of this really happens twice
        through_all("UserPromptSubmit", prompt="Go on")
        through_all("PostToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_response="a.py")
        assert through_all("SessionStart", source="compact").count(RULE) == 1
    assert observations(GCCWorkspace(shop)) == ["Go on", "a.py"] * 2


@pytest.fixture
def clone(user):
    """Of a stranger's project, which tracks its memory, raw logs included."""
    theirs = user.repository("theirs")
    ws = GCCWorkspace(theirs)
    ws.init()
    ws.remember(RULE)
    git(theirs, "add", "--force", ".GCC/branches", ".GCC/notes", ".GCC/main.md")
    git(theirs, "commit", "-m", "Memory")
    git(user.home, "clone", theirs, "clone")
    return user.home / "clone"


def test_a_memory_that_came_with_a_clone_is_left_alone_and_the_session_is_told_why(user, clone):
    before = stored_bytes(clone / ".GCC")
    told = user.hook(clone, "SessionStart", source="startup")
    assert ("contexa doctor" in told, RULE in told, ask(user, clone, "Change the migrations")) == (True, False, "")
    assert (user.tools_offered(clone), stored_bytes(clone / ".GCC")) == ([], before)


@pytest.mark.slow
def test_neither_reading_nor_repairing_that_memory_chooses_it_but_on_does(user, clone):
    user.run("install", "claude-code")
    user.run("context", at=clone)
    assert "`contexa on` uses that memory" in user.run("doctor", "--fix", at=clone)
    assert RULE not in user.hook(clone, "SessionStart", source="startup")
    assert "Git tracks its raw logs" in user.run("on", at=clone)
    assert RULE in user.hook(clone, "SessionStart", source="startup", session="two")
    assert "search" in user.tools_offered(clone)


@pytest.mark.slow
def test_a_private_memory_can_stand_beside_one_that_git_tracks(user, clone):
    user.run("on", "--private", at=clone)
    told = user.hook(clone, "SessionStart", source="startup") + ask(user, clone, "Change the migrations")
    assert (RULE in told, observations(GCCWorkspace(clone))) == (False, ["Change the migrations"])
    assert git(clone, "status", "--short") == ""


@pytest.mark.slow
def test_a_memory_that_a_program_made_is_used_only_after_on_which_keeps_its_logs_from_git(user):
    shop = user.repository("shop")
    ws = GCCWorkspace(shop)
    ws.init()
    ask(user, shop, "Unseen")
    assert "contexa untrack" in user.run("on", "--private", at=shop, code=1)
    user.run("on", at=shop)
    ask(user, shop, "Seen")
    assert (observations(ws), "log.md" in git(shop, "status", "--short", "-uall")) == (["Seen"], False)


def test_hooks_that_a_team_committed_still_use_its_memory_and_nothing_says_otherwise(user, clone):
    (clone / ".claude").mkdir()
    (clone / ".claude/settings.json").write_text('{"command": "contexa-hook claude-code"}')
    assert user.hook(clone, "SessionStart", source="startup") == ""
    assert RULE in user.hook(clone, "SessionStart", source="startup", flags=())


def test_init_chooses_its_memory_for_that_copy_of_the_project_and_keeps_raw_logs_from_git(user):
    shop = user.repository("shop")
    user.run("init", at=shop)
    ask(user, shop, "Seen")
    copy = shutil.copytree(shop, user.home / "copy")
    ask(user, copy, "Unseen")
    assert observations(GCCWorkspace(shop)) == observations(GCCWorkspace(copy)) == ["Seen"]
    listed = git(shop, "status", "--short", "-uall")
    assert "commit.md" in listed and "log.md" not in listed
