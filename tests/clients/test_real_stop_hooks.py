"""Another hook sends a real client back to work. Its reason is not the user's word."""

import json
from unittest import mock

import pytest
from real_clients import each, running
from scripted_model import Reply
from users import User

from contexa import GCCWorkspace
from contexa._setup import installation

ASKED, REASON = "Fix the cart total", "Always run the linter first."
LINTER = f"""grep -q 'stop_hook_active": *true' || echo '{json.dumps({"decision": "block", "reason": REASON})}'"""


@pytest.mark.parametrize("client", each("gemini-cli", "qwen-code"))
def test_a_stop_hooks_reason_is_no_request(client, tmp_path):
    user = User(tmp_path / "home")
    shop = user.repository("shop")
    with mock.patch("os.environ", user.environment):
        path, *_ = installation.install(client)
    settings = json.loads(path.read_text())
    stop = "AfterAgent" if client == "gemini-cli" else "Stop"
    settings["hooks"][stop].append({"hooks": [{"type": "command", "command": LINTER}]})
    path.write_text(json.dumps(settings))
    with running(client, user.home, shop) as agent:
        requests = agent.converse(ASKED, Reply("It is right now."), Reply("It is clean."))
    assert REASON in requests[1]
    [transcript] = user.home.glob(".*/*/*/chats/*.jsonl")
    (imported := GCCWorkspace(tmp_path / "other")).init()
    imported.import_transcript(transcript)
    assert [ws.sessions()[0].requests for ws in (GCCWorkspace(shop), imported)] == [(ASKED,)] * 2
