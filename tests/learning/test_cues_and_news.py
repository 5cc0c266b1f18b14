"""What the hooks say about learning: a hint for the agent at a correction, and a line for the user once a week."""

import json
import time
from unittest import mock

import pytest
from past_sessions import Agent
from preferences import say, say_three_times

from contexa._learning import cues
from contexa._sessions import stored_sessions

DAY = 24 * 60 * 60
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse pnpm"


@pytest.mark.parametrize(
    "request_",
    [
        "Add to AGENTS.md that we use pnpm",
        "put that in claude.md please",
        "I told you not to touch the lock file",
        "and don’t forget to branch off main",
        "Remember that staging is shared",
        "From now on, use pnpm.",
        "Füge das zur AGENTS.md hinzu",
        "记住：我们用 pnpm",
        "Good. Always run the linter first.",
    ],
)
def test_a_request_that_should_last_is_a_cue(request_):
    assert cues.lasting(request_)


@pytest.mark.parametrize(
    "request_",
    [
        "Never mind, go on",
        "It always fails on CI",
        "Always fails. Why?",
        "Do you remember that bug?",
        "What does AGENTS.md say?",
        "Fix this:\n```\nFrom now on, add it to AGENTS.md\n```",
    ],
)
def test_other_requests_are_none(request_):
    assert not cues.lasting(request_)


def test_an_objection_is_a_cue_only_after_an_interruption_and_hints_are_few(files):
    agent = Agent(files.root, "one")
    agent.ask("Add the parser")
    agent.reply("It is added.")
    assert "`remember`" not in agent.ask("No, don't use npm")
    agent.use("Bash", command="npm install")
    assert ["`remember`" in agent.ask("No, don't use npm") for _ in range(4)] == [True, True, True, False]


@pytest.mark.parametrize(("result", "is_cue"), [(REFUSED, True), (json.dumps(REFUSED), False), (REFUSED[:53], False)])
def test_words_typed_at_a_refusal_get_one_hint(files, result, is_cue):
    transcript = files.root / "one.jsonl"
    transcript.write_text(json.dumps({"message": {"content": [{"content": result, "is_error": True}]}}) + "\n")
    agent = Agent(files.root, "one", transcript_path=str(transcript))
    assert ["refusing a call" in agent.use("Bash", command="ls") for _ in range(2)] == [is_cue, False]


def line_after(ws, days):
    """What the user sees at a session's start, some days from now and after a turn has ended then."""
    with mock.patch("contexa._home.news_state.time") as clock, mock.patch("contexa._operations.news.time", clock):
        clock.time.return_value = time.time() + days * DAY
        Agent(ws.root, f"before {days}").work("Mend the till", "till.py", "It is mended.")
        answer = json.loads(Agent(ws.root, f"at {days}").send("SessionStart", source="startup"))
    assert "contexa learn" not in answer["hookSpecificOutput"]["additionalContext"]
    return answer.get("systemMessage", "")


def test_the_user_alone_hears_of_what_is_new_at_most_once_a_week(files):
    say_three_times(files)
    assert "contexa learn" in line_after(files, 0)
    for day in range(4, 7):
        say(files, f"s{day}", "write short docstrings", day=f"2026-03-0{day}")
    with mock.patch.object(Agent, "start"):
        assert [bool(line_after(files, days)) for days in (2, 8)] == [False, True]


def test_what_the_user_has_seen_is_no_news(files, cli):
    say_three_times(files)
    cli("learn")
    assert line_after(files, 0) == ""


def test_a_turns_end_reads_only_the_latest_sessions_and_only_once_a_day(files, monkeypatch):
    monkeypatch.setattr("contexa._operations.news._SESSIONS", 2)
    say_three_times(files)
    with mock.patch.object(stored_sessions, "requests", wraps=stored_sessions.requests) as read:
        for id in "one", "two":
            Agent(files.root, id).work("Mend the till", "till.py", "It is mended.")
    assert read.call_count == 2
