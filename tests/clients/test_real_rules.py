"""Rules hold in every real client, in the mode that asks the user for nothing."""

import os
import sys
from itertools import pairwise

import pytest
from client_launches import LAUNCHES, OTHER_VERSIONS
from helpers import stored_steps
from real_clients import contexa, each, name_of, running
from scripted_model import Reply
from users import User

from contexa import GCCWorkspace
from contexa._calls.tool_use import STOPPED


@pytest.mark.parametrize("client", each(*LAUNCHES, *OTHER_VERSIONS))
def test_a_real_client_is_stopped_once_blocked_and_sent_back(client, tmp_path):
    user = User(tmp_path / "home")
    shop = user.repository("shop")
    contexa(user.home, shop, "install", name_of(client), "--yes")
    user.run("on", at=shop)
    ws = GCCWorkspace(shop)
    ws.remember("Count the pelicans first.", before=["mktemp"])
    ws.remember("Leave the walrus alone.", before=["mkdir"], block=True)
    ws.remember("Feed the heron.", when_done=True)
    can_be_sent_back = name_of(client) != "opencode"
    with running(client, user.home, shop) as agent:
        once, blocked = agent.shell("mktemp made.XXXX && touch a.txt"), agent.shell("mkdir never")
        replies = [Reply("That is all."), Reply("It is fed.")][: 1 + can_be_sent_back]
        requests = agent.converse("Tidy up", once, once, blocked, blocked, *replies)
    assert (len(list(shop.glob("made.*"))), (shop / "never").exists()) == (1, False)

    def news(text):
        return [after.count(text) > before.count(text) for before, after in pairwise(requests)]

    assert news("Count the pelicans")[:4] == [True, False, False, False]
    assert news("Leave the walrus")[:4] == [False, False, True, True]
    assert news("Feed the heron")[4:] == [True] * can_be_sent_back
    captured = stored_steps(ws)
    ws.import_transcript(contexa(user.home, shop, "setup", name_of(client), "--dry-run")["past_transcripts"][0])
    for steps in captured, stored_steps(ws):
        stops = [step for step in steps if STOPPED in step.observation]
        assert [(step.call.command.split()[0], step.call.failed, step.call.changed) for step in stops] == [
            ("mktemp", True, ()),
            *[("mkdir", True, ())] * 2,
        ]
        assert [step.observation for step in steps if step.kind == "request"] == ["Tidy up"]


@pytest.mark.parametrize("client", each("claude-code"))
@pytest.mark.parametrize("mode", ["acceptEdits", "bypassPermissions"])
def test_a_real_subagent_is_stopped_for_itself_and_its_parent_cannot_lift_a_rule(client, mode, tmp_path):
    if mode == "bypassPermissions" and os.geteuid() == 0:
        pytest.skip("Claude Code refuses this mode to root")
    user = User(tmp_path / "home")
    shop = user.repository("shop")
    contexa(user.home, shop, "install", client, "--yes")
    user.run("on", at=shop)
    ws = GCCWorkspace(shop)
    ws.remember("Count the pelicans first.", before=["mktemp"])
    rule = ws.remember("Leave the walrus alone.", paths=["walrus/"], block=True)
    task = {"description": "Tidy", "prompt": "Sweep", "subagent_type": "general-purpose", "run_in_background": False}
    with running(client, user.home, shop) as agent:
        agent.launch.command[agent.launch.command.index("default")] = mode
        lift = agent.shell(f"{sys.executable} -m contexa forget {rule.ref}")
        parents, its_own = agent.shell("mktemp parent.XXXX"), agent.shell("mktemp child.XXXX")
        blocked = Reply("", "Write", {"file_path": str(shop / "walrus/a.txt"), "content": "a"})
        subagent = Reply("", "Agent", task), its_own, its_own, blocked, blocked, Reply("It is swept.")
        requests = agent.converse("Tidy up", parents, parents, *subagent, lift, blocked, Reply("That is all."))
    assert sorted(path.stem for path in shop.glob("*.????")) == ["child", "parent"]
    assert not (shop / "walrus").exists()
    assert [request.count(STOPPED) for request in requests] == [0, 1, 1, 0, 1, 1, 2, 3, 1, 1, 2]
    assert "Only the user can" in requests[-2]
