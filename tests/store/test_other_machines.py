"""Hooks answer from this machine's cache, while another machine writes to the same database."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest import mock
from urllib.parse import urlsplit

import pytest
from postgres_server import PASSWORD
from session_scripts import Live

from contexa import GCCWorkspace
from contexa._home import probe
from contexa._hooks import stored_memory
from contexa._operations import removals
from contexa._operations.memory import memory_of

PUSH = {"tool_name": "Bash", "tool_input": {"command": "git push"}}
EVENTS = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "The zorblat lexer drops quoted tokens in lexer.py again"},
    "PreToolUse": PUSH,
    "PostToolUse": {"tool_name": "Read", "tool_input": {"file_path": "lexer.py"}},
}
NO_DATABASE = "OperationalError: connection to server at localhost, port 5433 failed: Connection refused"


class Machine:
    """It has a folder of its own, and so a cache of its own."""

    def __init__(self, folder, url):
        folder.mkdir()
        self.folder, self.ws = folder, GCCWorkspace(folder, store=url)
        self.ws.gcc_dir.mkdir()

    def work(self, id, task, file, reply="It is mended."):
        session = Live(self.folder, id)
        session.ask(task)
        session.edit(file)
        session.reply(reply)

    def told(self, event, **fields):
        """What a new session is told. `has_opened` then says whether that took the store."""
        with mock.patch.object(stored_memory, "_opened", wraps=stored_memory._opened) as opened:
            text = Live(self.folder, os.urandom(8).hex()).send(event, **fields or EVENTS[event])
        self.has_opened = opened.called
        return text


@pytest.fixture
def two_machines(tmp_path, monkeypatch):
    def on(url):
        monkeypatch.setenv("CONTEXA_STORE", url)
        here, there = Machine(tmp_path / "here", url), Machine(tmp_path / "there", url)
        there.ws.init()
        there.rule = there.ws.remember("Ask Ingrid before you publish.", before=["git push"])
        there.fact = there.ws.remember("The zorblat lexer is Ingrid's.", kind="fact", paths=["lexer.py"])
        there.work("first", "The zorblat lexer drops quoted tokens", "lexer.py", "Quotes needed an escape.")
        here.work("second", "Rename the billing report", "billing.py")
        return here, there

    return on


def test_a_real_hook_tells_what_is_unchanged_without_the_driver(two_machines, postgres):
    import psycopg

    url = postgres.new_database()
    here, _ = two_machines(f"{url}?workspace=it%27s%20%2F{os.urandom(4).hex()}&application_name=hooks")
    with psycopg.connect(url) as admin:  # the server now greets each connection with a warning
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_text_search_config = 'gone'")
    script = "import sys; from contexa._hooks import main; main(); print(*sys.modules, file=sys.stderr)"
    for event, fields in EVENTS.items():
        payload = json.dumps({"hook_event_name": event, "session_id": event, **fields})
        command = [sys.executable, "-c", script, "claude-code"]
        done = subprocess.run(command, input=payload, cwd=here.folder, capture_output=True, text=True, check=True)
        assert "Ingrid" in done.stdout
        assert "contexa._home.probe" in done.stderr.split()
        assert not {"psycopg", "contexa._store", "WARNING:"} & {*done.stderr.split()}, event
    assert not any(PASSWORD.encode() in path.read_bytes() for path in here.folder.rglob("*") if path.is_file())


def test_work_elsewhere_is_in_the_next_briefing_and_slows_nothing_else(two_machines, store_url):
    here, there = two_machines(store_url)
    there.work("third", "Draw the tide chart", "tides.py")
    there.ws.commit("Charted", update_roadmap="Then the currents")
    for event in list(EVENTS)[1:]:
        assert "Ingrid" in here.told(event) and not here.has_opened
    assert "tide chart" in here.told("SessionStart")
    assert "Then the currents" in here.told("SessionStart") and not here.has_opened


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit"])
def test_a_rule_from_elsewhere_holds_from_the_next_start_or_recall(two_machines, store_url, event):
    here, there = two_machines(store_url)
    there.ws.remember("Never deploy on Fridays.", before=["make deploy"])
    here.ws.recall("This brings the catalogue up to date, as any reader may")
    assert ("Fridays" in here.told(event)) == (event == "SessionStart")
    assert "Fridays" in here.told("PreToolUse", tool_name="Bash", tool_input={"command": "make deploy"})
    assert not here.has_opened


@pytest.mark.parametrize("change", ["forget", "redact", "replace"])
def test_a_note_that_is_changed_elsewhere_is_not_told_as_it_was(two_machines, store_url, change):
    here, there = two_machines(store_url)
    if change == "forget":
        there.ws.forget(there.rule.ref), there.ws.forget(there.fact.ref)
    elif change == "redact":
        there.ws.redact("Ingrid")
    else:
        there.ws.remember("Ask Olaf first.", before=["git push"], replaces=there.rule.ref)
        there.ws.remember("The zorblat lexer is Olaf's.", kind="fact", paths=["lexer.py"], replaces=there.fact.ref)
    outdated = shutil.copytree(here.ws.gcc_dir, here.folder.with_name("outdated"))
    for event in EVENTS:
        shutil.copytree(outdated, here.ws.gcc_dir, dirs_exist_ok=True)
        told = here.told(event)
        assert "Ingrid" not in told and {"forget": "", "redact": "REDACTED", "replace": "Olaf"}[change] in told, event


def test_what_is_forgotten_elsewhere_is_not_told_from_a_catalogue_that_is_busy(two_machines, store_url, monkeypatch):
    here, there = two_machines(store_url)
    there.ws.forget(there.fact.ref)
    monkeypatch.setattr("contexa._catalogue.tables._WRITERS_WAIT", 0)
    with closing(sqlite3.connect(next(here.ws.gcc_dir.glob(".local/cache/recall/*.sqlite")))) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert "Ingrid" not in here.told("PostToolUse") + here.told("UserPromptSubmit")


def test_a_start_that_drops_the_cache_leaves_a_whole_one(two_machines, store_url):
    here, there = two_machines(store_url)
    there.ws.redact("billing")
    here.told("SessionStart")
    for event in "PostToolUse", "PreToolUse":
        assert "Ingrid" in here.told(event) and not here.has_opened


def test_the_files_that_a_move_to_the_database_left_do_not_slow_a_start(two_machines, store_url):
    here, _ = two_machines(store_url)
    (here.ws.gcc_dir / "sessions").mkdir()
    for session in here.ws.sessions():
        (here.ws.gcc_dir / f"sessions/{session.ref}.yaml").touch()
    here.told("SessionStart")
    assert "billing" in here.told("SessionStart") and not here.has_opened


def test_a_server_that_connects_and_does_not_answer_counts_as_away(two_machines, postgres, store_url, monkeypatch):
    import psycopg

    here, _ = two_machines(store_url)
    monkeypatch.setattr(probe, "_MOST_SECONDS", 0.1)
    monkeypatch.setattr(stored_memory, "_SECONDS_FOR_A_SERVER", 0.1)
    with psycopg.connect(postgres.url) as other:
        other.execute("SET idle_in_transaction_session_timeout = '20s'; LOCK contexa.documents")
        assert "Ingrid" in here.told("PreToolUse") and "Ingrid" in here.told("UserPromptSubmit")
        other.execute("SELECT 'The lock is still held, so no hook has waited for it'")


def test_a_session_is_recalled_as_it_is_now(two_machines, store_url):
    here, there = two_machines(store_url)
    assert "needed an escape" in here.told("UserPromptSubmit") and not here.has_opened
    there.work("first", "The zorblat lexer still drops them", "lexer.py", "It was the buffer after all.")
    assert "the buffer after all" in here.told("UserPromptSubmit")
    there.ws.forget("session first")
    assert "buffer" not in here.told("UserPromptSubmit")


@pytest.mark.parametrize("change", ["dismiss", "redact", "prune", "find its remedy gone"])
def test_a_lesson_that_is_removed_elsewhere_is_not_told(two_machines, store_url, change):
    here, there = two_machines(store_url)
    failure = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}, "error": f"Exit code 1\n{NO_DATABASE}"}
    for session in Live(here.folder, "third"), Live(here.folder, "fourth"):
        session.ask("Run the tests")
        session.send("PostToolUseFailure", tool_use_id=os.urandom(8).hex(), **failure)
        session.call("Bash", {"command": "docker compose up -d testdb"}, "Started")
        session.call("Bash", {"command": "pytest -q"}, "14 passed in 3s")
        session.reply("They pass.")
    assert "testdb" in here.told("PostToolUseFailure", **failure) and not here.has_opened
    if change == "dismiss":
        there.ws.dismiss(next(each.ref for each in there.ws.lessons() if "testdb" in each.text))
    elif change == "redact":
        there.ws.redact("testdb")
    elif change == "prune":
        removals.prune(memory_of(there.ws), datetime.now(UTC) + timedelta(days=1))
    else:
        session, remedy = Live(there.folder, "fifth"), {"command": "docker compose up -d testdb"}
        session.ask("Start the database")
        error = "Exit code 127\nbash: docker: command not found"
        session.send("PostToolUseFailure", tool_use_id="gone", tool_name="Bash", tool_input=remedy, error=error)
        session.reply("Docker is gone.")
    assert "testdb" not in here.told("PostToolUseFailure", **failure)


def test_without_a_libpq_the_store_is_asked(two_machines, store_url, monkeypatch):
    here, _ = two_machines(store_url)
    monkeypatch.setattr(probe, "_libpq_path", lambda: str(here.folder / "no-libpq"))
    for event in EVENTS:
        assert "Ingrid" in here.told(event) and here.has_opened


def test_behind_a_pooler_that_then_goes_away_or_hangs(two_machines, postgres, monkeypatch):
    with postgres.behind_pgbouncer() as url:
        here, _ = two_machines(f"{url}?connect_timeout=1&workspace={os.urandom(6).hex()}")
        for event in EVENTS:
            assert "Ingrid" in here.told(event) and not here.has_opened
    monkeypatch.setattr(stored_memory, "_SECONDS_FOR_A_SERVER", 0.1)
    assert "Ingrid" in here.told("PreToolUse")
    with socket.create_server(("127.0.0.1", urlsplit(url).port)) as silent:
        assert "Ingrid" in here.told("PreToolUse")
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):  # the hook did not wait a second time
            silent.accept()
    assert not any(PASSWORD.encode() in path.read_bytes() for path in here.folder.rglob("*") if path.is_file())
