import time

import pytest
from past_sessions import REFUNDS_AGAIN, Agent, import_past

from contexa import _opener
from contexa._operations.memory import memory_of
from contexa._operations.stats import stats
from contexa._text.tokens import estimate_tokens


@pytest.mark.slow
def test_stats_count_what_is_held_and_what_was_told(ws, cli, monkeypatch):
    refs = import_past(ws)
    ws.remember("Never touch migrations/.")
    agent = Agent(ws.root, "new")
    texts = [agent.start(), agent.ask(REFUNDS_AGAIN), agent.ask("thanks")]
    agent.use("mcp__contexa__show", ref=refs["refunds"])
    found = stats(_opener.caught_up(memory_of(ws)))
    assert (found.sessions_by_client, found.steps, found.notes) == ({"claude-code": 4}, len(ws.steps()), 1)
    assert (found.briefings, found.requests, found.recalls, found.recalls_opened) == (1, 2, 1, 1)
    assert 1 <= found.tokens_injected / sum(map(estimate_tokens, texts)) < 1.5
    assert found.disk_bytes == sum(path.stat().st_size for path in (ws.root / ".GCC").rglob("*") if path.is_file())
    assert "Recall spoke at 1 of 2 requests" in cli("stats").out

    in_two_days = time.time() + 2 * 86400
    monkeypatch.setattr(time, "time", lambda: in_two_days)
    assert (stats(memory_of(ws), days=1).requests, stats(memory_of(ws), days=3).requests) == (0, 2)


def test_stats_of_a_new_workspace(files, cli):
    assert "0 sessions\n" in cli("stats").out
    assert cli.json("stats")["tokens_injected"] == 0


def test_a_private_workspace_counts_its_files(cli):
    cli("setup", "claude-code")
    cli("log", "--observation", "-", input=b"1234 " * 200_000)
    assert 1_000_000 < cli.json("stats")["disk_bytes"] < 1_200_000
