"""A turn that was taken back, a call that never ran and a request with no reply are not told as work done."""

import pytest
from helpers import git
from rewound_sessions import (
    FIRST,
    KEPT,
    TURNS,
    UNDONE,
    assert_taken_back,
    claude_code,
    codex,
    gemini_cli,
    opencode,
    pi,
    qwen_code,
    saved,
    time,
)
from session_scripts import Live, edit, transcript

from contexa import Window


@pytest.mark.parametrize("rows", [claude_code, codex, gemini_cli, qwen_code, pi, opencode])
def test_an_import_marks_a_turn_that_was_taken_back(files, tmp_path, rows):
    files.import_transcript(saved(tmp_path, rows()))
    assert_taken_back(files)


def test_an_import_does_not_rewrite_the_log_to_mark_a_turn(files, tmp_path, monkeypatch):
    monkeypatch.delattr("contexa._store.files.store.FileTransaction.replace")
    files.import_transcript(saved(tmp_path, claude_code()))
    assert_taken_back(files)


def test_a_turn_that_was_stored_in_an_earlier_batch_is_marked_too(files, tmp_path, monkeypatch):
    monkeypatch.setattr("contexa._capture.readings._BATCH_EVENTS", 4)
    files.import_transcript(saved(tmp_path, claude_code()))
    assert_taken_back(files)


def test_hooks_mark_it_at_the_end_of_the_next_turn(ws, tmp_path):
    agent, rows = Live(tmp_path, "one", transcript_path=str(tmp_path / "one.jsonl")), list(claude_code())
    for at, (request, reply) in enumerate(TURNS):
        agent.send("UserPromptSubmit", prompt=request, prompt_id=f"p{at}")
        if request == UNDONE[0]:
            agent.edit("store.py")
        saved(tmp_path, rows[: at * 2 + 2])
        agent.reply(reply)
    assert_taken_back(ws)
    assert ws.sessions()[0].files == ()


def test_a_turn_that_the_user_returns_to_counts_again(files, tmp_path):
    files.import_transcript(saved(tmp_path, pi()))
    message = {"role": "user", "content": "Tune the failover.", "timestamp": 9}
    back = {"type": "message", "id": "m9", "parentId": "m3", "timestamp": time(9), "message": message}
    files.import_transcript(saved(tmp_path, [*pi(), back]))
    assert files.sessions()[0].requests == (FIRST[0], UNDONE[0], "Tune the failover.")


def test_a_blocked_command_changes_no_file_and_fails_no_test(files, tmp_path):
    items = [{"type": "message", "role": "user", "content": "Raise the pool size"}]
    for id, command in enumerate(["sed -i s/4/8/ pool.ini", "pytest -q"], 1):
        items.append({"type": "function_call", "call_id": id, "name": "shell", "arguments": {"cmd": command}})
        items.append(
            {"type": "function_call_output", "call_id": id, "output": "Command blocked by PreToolUse hook: no"}
        )
    files.import_transcript(saved(tmp_path, [{"type": "response_item", "payload": item} for item in items]))
    [session] = files.sessions()
    assert (session.step_count, session.files, session.last_test) == (3, (), "")


@pytest.mark.parametrize(("is_error", "changed"), [(True, ()), (False, ("pool.ini",))])
def test_a_result_that_is_marked_as_an_error_changes_no_file(files, is_error, changed):
    call = {"type": "tool_use", "id": "1", "name": "write_file", "input": {"path": "pool.ini", "content": "8"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "See the log", "is_error": is_error}
    said = ("user", "Raise the pool size"), ("assistant", [call]), ("user", [result]), ("assistant", "I stopped.")
    Window(files, 8000).record([{"role": role, "content": content} for role, content in said])
    assert files.sessions()[0].files == changed


def test_a_session_says_that_its_last_request_has_no_reply(files, tmp_path):
    agent = Live(tmp_path, "one")
    agent.ask(KEPT[0])
    agent.edit("store.py")
    agent.reply(KEPT[1])
    agent.ask("revert it")
    [session] = files.sessions()
    assert "No reply to: revert it" in files.show(session.ref)
    assert "no reply" in Live(tmp_path, "two").send("SessionStart", source="startup")


def test_only_a_session_that_ran_here_has_its_importer_as_author(files, tmp_path, monkeypatch):
    git(tmp_path, "config", "--file", "gitconfig", "user.name", "Ada")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    for id, folder in ("mine", tmp_path), ("theirs", "/home/grace/shop"):
        files.import_transcript(transcript(tmp_path, id, [(KEPT[0], [edit("store.py")], KEPT[1])], cwd=str(folder)))
    assert {session.id: session.author for session in files.sessions()} == {"mine": "Ada", "theirs": ""}


RELEASED = "Added version 0.1.1 to `CHANGELOG.md`, because the release needs an entry. I fixed the broken links too."
FOUND = "The review found a bug: `total` fails because the cart may be empty. The cause is in `cart.py`."


@pytest.mark.parametrize(
    ("first", "second", "afterwards"),
    [
        ([edit("CHANGELOG.md")], ("sorry, it is 0.4.2", [edit("CHANGELOG.md")], "Now 0.4.2."), "Now 0.4.2."),
        ([edit("CHANGELOG.md")], ("and the logo", [edit("logo.svg")], "Drew it."), ""),
        ([], ("go ahead", [edit("cart.py")], "Guarded it."), "Guarded it."),
        ([], ("thanks", [], "Glad to help."), ""),
    ],
)
def test_an_outcome_comes_with_the_reply_that_overrules_it(ws, tmp_path, first, second, afterwards):
    asked, reply = "Check the release entry in the changelog", RELEASED if first else FOUND
    for turns in [(asked, first, reply)], [(asked, first, reply), second]:
        ws.import_transcript(transcript(tmp_path, "one", turns))
    [session] = ws.sessions()
    assert (session.outcome, session.afterwards) == (reply, afterwards)
    assert (f"Afterwards: {afterwards}" in Live(tmp_path, "two").send("SessionStart")) == bool(afterwards)


def test_a_second_look_replaces_the_first(files, tmp_path):
    turns = [("Review the cart module", [], FOUND), ("review it again", [], "No findings.")]
    files.import_transcript(transcript(tmp_path, "one", turns))
    assert files.sessions()[0].outcome == "No findings."


def test_a_reply_to_a_later_request_says_so_even_with_the_tasks_words(files, tmp_path):
    turns = [("Is the cart total tested?", [], "Yes."), ("Find out why checkout crashes", [edit("cart.py")], FOUND)]
    files.import_transcript(transcript(tmp_path, "one", turns))
    assert files.sessions()[0].later_task == "Find out why checkout crashes"


@pytest.mark.parametrize(
    ("first", "second"),
    [("/todos", "3 but apply the changes to this branch"), ("Speed up the checkout page", "can you look at the PR")],
)
def test_a_slight_request_is_not_the_task_and_keeps_its_own_reply(files, tmp_path, first, second):
    files.import_transcript(transcript(tmp_path, "one", [(first, [], "Here."), (second, [edit("cart.py")], FOUND)]))
    [session] = files.sessions()
    assert (session.task, session.later_task, session.outcome) == (first, second, FOUND)
