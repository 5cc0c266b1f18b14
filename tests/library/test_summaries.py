import threading

import pytest
from scripted_model import ChatHandler, Reply, serving

from contexa._history import summaries


def test_commits_roll_up_and_a_merge_is_written_from_both_sides(ws):
    prompts = []
    ws._memory.summarizer = lambda prompt: prompts.append(prompt) or f"Summary {len(prompts)}"
    for text in "Alpha", "Beta", "Gamma":
        last = ws.commit(text)
    assert last.previous_progress_summary == "Summary 2"
    assert [text in prompts[1] for text in ("Summary 1", "Beta", "Alpha", "Gamma")] == [True, True, False, False]
    ws.branch("side", "Try").commit("Delta")
    merged = ws.merge("side")
    assert (merged.this_commit_contribution, ws.merge("side")) == ("Summary 3", merged)
    assert all(text in prompts[2] for text in ("Delta", "Summary 2", "Gamma"))


def test_it_runs_outside_the_lock_and_a_commit_made_meanwhile_is_not_hidden(ws):
    other = ws.on("main")
    ws.commit("Alpha")
    ws._memory.summarizer = lambda prompt: other.commit("Meanwhile") and "Rolled up"
    ws.commit("Beta")
    assert "Rolled up; Meanwhile" in ws.brief()


@pytest.mark.parametrize(
    ("summarizer", "why"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (lambda _: " ", "empty"),
        (lambda _: threading.Event().wait(5), "no answer in"),
    ],
)
def test_when_it_fails_the_commit_is_made_and_says_so(ws, monkeypatch, summarizer, why):
    monkeypatch.setattr(summaries, "DEADLINE_SECONDS", 0.05 if why == "no answer in" else 30)
    ws.commit("Alpha")
    ws._memory.summarizer = summarizer
    made = ws.commit("Beta")
    assert (made.previous_progress_summary, why in made.warning, why in ws.show(made.ref)) == ("Alpha", True, True)


@pytest.mark.slow
def test_the_command_line_asks_an_openai_compatible_server(cli, files, monkeypatch):
    files.commit("Alpha")
    with serving(ChatHandler) as model:
        model.script.append(Reply("All of it so far"))
        settings = {"CONTEXA_SUMMARY_MODEL": "mock", "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "dummy"}
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        assert cli.json("commit", "Beta")["previous_progress_summary"] == "All of it so far"
    assert "Alpha" in model.requests[0]
