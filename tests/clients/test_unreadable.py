"""A transcript or a database that cannot be read is named."""

import contextlib
import json
import sqlite3

import pytest
from users import User

SAID = {"type": "message", "role": "user", "content": "Count the pages"}


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "home")


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def rollout(user, id, *rows):
    lines = "".join(json.dumps({"type": kind, "payload": payload}) + "\n" for kind, payload in rows)
    return saved(user.home / f".codex/sessions/2026/07/20/rollout-{id}.jsonl", lines)


def test_install_names_each_file_that_it_cannot_read_and_imports_the_rest(user):
    shop, home = user.repository("shop"), user.home
    started = {"type": "sub_agent_activity", "kind": "started", "agent_thread_id": "lost-helper"}
    good = rollout(
        user, "a", ("session_meta", {"id": "a", "cwd": str(shop)}), ("response_item", SAID), ("event_msg", started)
    )
    good.write_text(good.read_text() + "{broken\n")
    unreadable = [
        rollout(user, "b", ("response_item", SAID)),
        saved(home / ".claude/projects/shop/a.jsonl", "\0\0\0"),
        saved(home / ".claude/projects/shop/b.jsonl", '{"message": {}}\n'),
        saved(home / ".copilot/session-state/a/events.jsonl", '{"kind": "new"}\n'),
        saved(home / ".pi/agent/sessions/shop/a.jsonl", "text\n"),
        saved(home / ".qwen/projects/shop/chats/a.jsonl", '{"message": {}}\n'),
        saved(home / ".local/share/opencode/opencode-beta.db", "This is no database. " * 10),
        home / ".local/share/opencode/opencode.db",
    ]
    with contextlib.closing(sqlite3.connect(unreadable[-1])) as database:
        database.execute("CREATE TABLE session_v3 (id)")
    without_a_conversation = [
        saved(home / ".claude/projects/shop/empty.jsonl", ""),
        saved(home / ".claude/projects/shop/title.jsonl", '{"type": "summary", "summary": "Pages"}\n'),
    ]
    said = user.run("install", "--import", "claude-code", "codex", "copilot-cli", "pi", "qwen-code", "opencode")
    assert [path for path in (*unreadable, *without_a_conversation) if f"Warning: {path}" in said] == unreadable
    assert all(text in said for text in ("line 4 is not JSON", "subagent lost-helper", "imported 1 step"))
    assert f"Warning: {unreadable[0]}" in user.run("setup", "codex", "--import", at=shop)
