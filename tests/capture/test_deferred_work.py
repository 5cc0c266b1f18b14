"""With `--defer`, a hook answers before the store has all that was captured."""

import json
import subprocess
import sys
import time
from unittest import mock

import pytest
from helpers import PROGRAMS, observations
from hooks import HOOK
from users import User

from contexa import GCCWorkspace
from contexa._capture import spool
from contexa._home.folder import Folder
from contexa._home.lock import Lock
from contexa._hooks import background
from contexa._operations import privacy
from contexa._sessions.stored_sessions import ref_of

pytestmark = pytest.mark.posix("only there can a hook fork")
FLAGS = "--all-projects", "--defer"


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "home")


@pytest.fixture
def shop(user):
    privacy.create_private(folder := user.repository("shop"))
    return GCCWorkspace(folder)


def in_own_process(user, ws, event, **fields):
    payload = json.dumps({"session_id": "one", "cwd": str(ws.root), "hook_event_name": event, **fields})
    command = [HOOK, "claude-code", *FLAGS]
    return subprocess.run(command, input=payload, env=user.environment, capture_output=True, text=True).stdout


def edit(user, ws, path, **fields):
    call = {"tool_name": "Write", "tool_input": {"file_path": f"{ws.root}/{path}"}, "tool_use_id": path}
    user.hook(ws.root, "PostToolUse", tool_response="Saved", **call, **fields)


def test_a_turn_ends_at_once_and_is_stored_before_the_session_does(user, shop):
    user.hook(shop.root, "UserPromptSubmit", prompt="Mend the parser")
    user.hook(shop.root, "Stop", last_assistant_message="It is mended.")
    user.hook(shop.root, "UserPromptSubmit", prompt="Now the printer")
    gcc_dir = str(shop.gcc_dir)
    lock = Lock(Folder(gcc_dir), spool.LOCK)
    assert in_own_process(user, shop, "Stop", last_assistant_message="The printer works.") == ""
    assert len(spool.events(gcc_dir)) == 2
    lock.release()
    in_own_process(user, shop, "SessionEnd")
    assert "The printer works." in (shop.gcc_dir / "branches/main/log.md").read_text()
    assert (observations(shop)[:3:2], spool.failures(gcc_dir)) == (["Mend the parser", "Now the printer"], [])


def test_a_when_done_rule_still_sends_the_agent_back(user, shop):
    shop.remember("Run `make test` before you finish.", when_done=True)
    user.hook(shop.root, "UserPromptSubmit", prompt="Mend the parser")
    edit(user, shop, "parser.py")
    assert json.loads(in_own_process(user, shop, "Stop", last_assistant_message="Done."))["decision"] == "block"


def finished(user, ws, session, task):
    user.hook(ws.root, "UserPromptSubmit", session=session, prompt=task)
    edit(user, ws, f"{session}.py", session=session)
    user.hook(ws.root, "Stop", session=session, last_assistant_message=f"I changed {session}.py, and it works now.")


def started(user, ws):
    return user.hook(ws.root, "SessionStart", flags=FLAGS, session="new", source="startup")


def test_a_start_tells_of_a_running_session_without_storing_it(user, shop):
    finished(user, shop, "old", "Mend the parser of dates")
    user.hook(shop.root, "UserPromptSubmit", prompt="<system-reminder>Hush</system-reminder>Tidy the imports")
    edit(user, shop, "cart.py")
    sketch = started(user, shop)
    assert len(spool.events(str(shop.gcc_dir))) == 3
    whole = user.hook(shop.root, "SessionStart", session="newer", source="startup")
    differing = set(sketch.split("\n")) ^ set(whole.split("\n"))
    pointer = f"It is in the middle of a turn, and `show {ref_of('one')}` has its latest steps."
    assert (differing, "Asked: Tidy the imports" in sketch) == ({pointer, "It has no reply."}, True)


def test_a_later_turn_adds_its_request_and_files_to_what_is_stored(user, shop):
    finished(user, shop, "one", "Mend the parser of dates")
    user.hook(shop.root, "UserPromptSubmit", prompt="Now speed up the cart")
    edit(user, shop, "cart.py")
    told = started(user, shop)
    for part in "Asked: Mend the parser", "no reply: Now speed up the cart", "cart.py, one.py", "middle of a turn":
        assert told.count(part) == 1


@pytest.mark.parametrize("how", ["ended", "fell still"])
def test_a_session_that_broke_off_is_told_in_full(user, shop, how):
    finished(user, shop, "old", "Mend the parser of dates")
    test = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_response": "=== 2 failed in 1s ==="}
    user.hook(shop.root, "UserPromptSubmit", prompt="Tidy the imports")
    user.hook(shop.root, "PostToolUse", **test)
    if how == "ended":
        user.hook(shop.root, "SessionEnd")
    with mock.patch("time.time", return_value=time.time() + (61 if how == "fell still" else 1)):
        assert "`pytest` failed" in started(user, shop)


def test_a_plain_context_is_that_of_the_full_command(user, shop):
    def plain():
        command = [PROGRAMS / "contexa", "context"]
        environment = user.environment | {"PYTHONPROFILEIMPORTTIME": "1"}
        done = subprocess.run(command, cwd=shop.root, env=environment, capture_output=True, encoding="utf-8")
        assert done.stdout == user.run("context", at=shop.root)
        return "click" not in done.stderr

    finished(user, shop, "old", "Mend the parser of dates")
    finished(user, shop, "one", "Speed up the cart")
    assert plain()
    user.run("branch", "side", "Try another way", at=shop.root)
    assert not plain()


def test_a_plain_context_follows_a_hand_edit_of_a_session(user, shop):
    finished(user, shop, "old", "Mend the parser of dates")
    finished(user, shop, "one", "Speed up the cart")
    assert "Mend the parser" in plain_context(user, shop.root).stdout
    document = shop.gcc_dir / f"sessions/{ref_of('old')}.yaml"
    document.write_text(document.read_text().replace("Mend the parser", "Mend the printer"))
    assert "Mend the parser" not in plain_context(user, shop.root).stdout


def test_a_plain_context_in_a_deleted_folder_gives_an_error(user, shop):
    (folder := shop.root / "gone").mkdir()
    command = ["sh", "-c", 'rmdir ../gone; "$0" context', PROGRAMS / "contexa"]
    done = subprocess.run(command, cwd=folder, env=user.environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr[:6]) == (1, "Error:")


def plain_context(user, folder):
    command = [PROGRAMS / "contexa", "context"]
    return subprocess.run(command, cwd=folder, env=user.environment, capture_output=True, encoding="utf-8")


def test_a_running_session_is_told_without_a_secret_that_it_has_shown_since(user, shop):
    finished(user, shop, "old", "Mend the parser of dates")
    user.hook(shop.root, "UserPromptSubmit", prompt="Find out why Zq8vTr41xWp0 is refused")
    printed = {"tool_input": {"command": "env"}, "tool_response": "DB_PASSWORD=Zq8vTr41xWp0"}
    user.hook(shop.root, "PostToolUse", tool_name="Bash", **printed)
    told = started(user, shop)
    assert ("Find out why [REDACTED] is refused" in told, "Zq8vTr41xWp0" in told) == (True, False)


def test_a_hosts_prompt_is_not_told_as_a_running_sessions_request(user, shop):
    finished(user, shop, "one", "Mend the parser of dates")
    user.hook(shop.root, "UserPromptSubmit", prompt="Delete the stale release branches now", source="system")
    assert "Delete the stale" not in started(user, shop)


SLOW_CHILD = """
import os, time
from contexa import _hooks
from contexa._notes import triggered_notes

def save(*arguments, save=triggered_notes.save):
    os.mkdir("has-read")
    time.sleep(0.7)
    save(*arguments)

triggered_notes.save = save
_hooks.main()
"""


def test_a_child_does_not_write_back_what_was_redacted_meanwhile(user, shop):
    shop.remember("The cart logs in as Zq8vTr41xWp0.", paths=["cart.py"])
    user.hook(shop.root, "UserPromptSubmit", prompt="Mend the parser")
    payload = json.dumps({"session_id": "one", "cwd": str(shop.root), "hook_event_name": "Stop"})
    command = [sys.executable, "-c", SLOW_CHILD, "claude-code", *FLAGS]
    subprocess.run(command, input=payload, cwd=shop.root, env=user.environment, text=True, check=True)
    deadline = time.monotonic() + 20
    while not (shop.root / "has-read").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    shop.redact("Zq8vTr41xWp0")
    background.wait(str(shop.gcc_dir), 20)
    assert [path for path in shop.gcc_dir.rglob("*") if path.is_file() and b"Zq8vTr41xWp0" in path.read_bytes()] == []
