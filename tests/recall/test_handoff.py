"""What a session that carries on unfinished work is told of it."""

import json

import pytest
from repositories import event
from session_scripts import edit, shell, transcript

from contexa._calls import to_dos
from contexa._format.records import Step
from contexa._text.message_text import action_text

ITEMS = ("Add the token table", "completed"), ("Write the callback", "in_progress"), ("Rotate the tokens", "pending")
TASK = "Move login to OAuth. I don't want any new dependency. Is it always this slow?"
FAILED = "FAILED tests/test_login.py::test_callback - KeyError: 'state'\n1 failed, 11 passed in 0.4s"
TOKENS = "/home/ada/shop/auth/tokens.py"


def listed(key, status=str):
    return [{"id": f"t{at}", key: text, "status": status(state)} for at, (text, state) in enumerate(ITEMS)]


def left_by(*calls):
    items = {}
    for tool, arguments, *output in calls:
        changed = to_dos.after(Step(observation="".join(output), action=action_text(tool, arguments)), items)
        items = items if changed is None else changed
    return to_dos.still_open(items)


@pytest.mark.parametrize(
    "call",
    [
        ("TodoWrite", {"todos": listed("content")}),
        ("update_plan", {"explanation": "So far", "plan": listed("step")}),
        ("update_plan", {"plan": listed("step"), "explanation": "So far"}),
        ("write_todos", {"todos": listed("description")}),
        ("todo_write", {"todos": listed("content", lambda state: f"TODO_STATUS_{state.upper()}"), "merge": False}),
        ("task_tracker", {"command": "plan", "task_list": listed("title")}),
    ],
)
def test_each_clients_list_is_read(call):
    assert left_by(call) == ["Write the callback (in progress)", "Rotate the tokens"]


def test_a_list_may_be_changed_item_by_item_or_emptied():
    whole = "todo_write", {"todos": listed("content")}
    change = "todo_write", {"merge": True, "todos": [{"id": "t1", "status": "completed"}]}
    assert left_by(whole, change) == ["Rotate the tokens"]
    assert left_by(whole, ("todo_write", {"todos": []})) == []
    assert left_by(("update_todo", {"todos": "- [x] Lex\n- [ ] Parse"})) == ["Parse"]
    created = [("TaskCreate", {"subject": text}, f"Task #{at} created") for at, text in enumerate(["Lex", "Parse"], 1)]
    assert left_by(*created, ("TaskUpdate", {"taskId": "1", "status": "completed"})) == ["Parse"]
    assert left_by(("Write", {"file_path": "todo.md", "content": f"- [ ] Lex\ntodos: {json.dumps(ITEMS)}"})) == []


def import_unfinished(ws, *later_turns):
    calls = [("TodoWrite", {"todos": listed("content")}, "ok"), edit(TOKENS), shell("pytest", FAILED)]
    return ws.import_transcript(transcript(ws.root, "oauth", [(TASK, calls, "The table is there."), *later_turns]))


def import_later(ws, path):
    turns = [("Rename the helpers", [edit(path)], "They are renamed.")]
    ws.import_transcript(transcript(ws.root, "later", turns, day="2026-04-01"))


def test_the_next_session_gets_open_to_dos_failing_tests_and_limits(files):
    import_unfinished(files)
    start = json.loads(event(files.root, "SessionStart", "new"))["hookSpecificOutput"]["additionalContext"]
    for told in start, files.recall("Move login to OAuth"):
        assert 'by its own list: "Write the callback (in progress)", "Rotate the tokens"\n' in told
        assert "test_login.py::test_callback" in told
        assert 'latest first: "I don\'t want any new dependency."\n' in told
    assert not any("test_callback" in path.read_text() for path in (files.gcc_dir / "sessions").iterdir())


@pytest.mark.parametrize(("path", "is_told"), [("/home/ada/shop/tax.py", True), (TOKENS, False)])
def test_it_is_told_after_other_work_until_a_session_takes_it_up(files, path, is_told):
    import_unfinished(files)
    import_later(files, path)
    assert ("Rotate the tokens" in event(files.root, "SessionStart", "new")) == is_told


@pytest.mark.parametrize(("request_", "is_told"), [("keep going", True), ("Now drop the legacy cookie code", False)])
def test_a_list_that_the_agent_moved_on_from_is_not_handed_on(files, request_, is_told):
    import_unfinished(files, (request_, [edit(TOKENS)], "That is done."))
    assert ("Rotate the tokens" in event(files.root, "SessionStart", "new")) == is_told
