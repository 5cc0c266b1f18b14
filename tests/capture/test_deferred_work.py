"""With `--defer`, a hook answers before the store has all that was captured."""

import json
import subprocess

import pytest
from helpers import observations
from hooks import HOOK
from users import User

from contexa import GCCWorkspace
from contexa._capture import spool
from contexa._home.folder import Folder
from contexa._home.lock import Lock
from contexa._operations import privacy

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
