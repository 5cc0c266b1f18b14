"""What was forgotten, or done with memory off, comes back by no hook and no import, in any client."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from helpers import SAMPLES, observations
from hooks import hook
from session_scripts import Live, shell, transcript

from contexa import _clients
from contexa._history import reads
from contexa._hooks import briefing
from contexa._refs import documents

FORGOTTEN = "[REDACTED: forgotten]"
FORK = "ses_0f0f0f0f0f0f4f0f8f0f0f0f0f"  # OpenCode's ids must start so
LETTER = "Draft the letter to Zorblat", [shell("cat zorblat.csv", "Zorblat,overdue")], "Zorblat's letter is drafted."
DOCS = "Now write the docs", [shell("make docs", "built")], "The docs are written."
each_client = pytest.mark.parametrize("client", _clients.NAMES)


def records(ws):
    with ws._memory.transaction() as tx:
        return [each for stream in reads.all_streams(tx) for each in tx.read(stream, 0, tx.head(stream).length)]


def stored(ws):
    with ws._memory.transaction() as tx:
        texts = [tx.get(*document) for document in documents.all_documents(tx)]
    return repr([records(ws), texts]).lower()


def payloads(client):
    """Those of the sample's first session, each with the event that it is."""
    hooks = _clients.hooks_of(client)
    for payload in map(json.loads, min((SAMPLES / "agents" / client / "hooks").iterdir()).read_bytes().splitlines()):
        if event := hooks.read(hooks.event_name(payload), payload):
            yield payload, event


def sample(client, folder, session=""):
    """The sample transcript or, given another session's id, a fork of it."""
    own = next(payloads(client))[1].session
    path = folder / f"{session or own}.jsonl"
    content = next((SAMPLES / "agents" / client).glob("transcript.*")).read_bytes()
    path.write_bytes(content.replace(own.encode(), (session or own).encode()))
    return path


def fork(path, original, *, keeps_prompt_ids=True):
    """Makes a Claude Code transcript that of a new session."""
    text = path.read_text().replace(f'"sessionId": "{original}"', f'"sessionId": "{FORK}"')
    path.write_text(text if keeps_prompt_ids else text.replace("-prompt-", "-forked-prompt-"))
    return path


def redate(path, first_time):
    """Gives the rows of a transcript times a millisecond apart."""
    times = (first_time + timedelta(milliseconds=count) for count in range(1000))
    path.write_text(re.sub('(?<="timestamp": ")[^"]+', lambda _: next(times).isoformat(), path.read_text()))
    return path


@each_client
def test_an_import_adds_nothing_to_a_session_of_which_hooks_saw_only_the_request(ws, tmp_path, client, monkeypatch):
    monkeypatch.setattr(briefing, "_SECONDS_FOR_A_START", 0)  # none comes
    payload = next(payload for payload, event in payloads(client) if event.kind == "request")
    payload = json.loads(json.dumps(payload).replace("/home/user/project", ws.root.as_posix()))
    hook(ws.root, payload.get("hook_event_name"), client, **payload)
    (session,) = ws.sessions()
    ws.forget(session.ref)
    result = ws.import_transcript(sample(client, tmp_path))
    assert (result.steps, result.commits, observations(ws), ws.sessions()) == (0, 0, [FORGOTTEN], [])


@each_client
@pytest.mark.parametrize("branch", [None, "elsewhere"])
def test_a_fork_brings_back_nothing_of_a_forgotten_session(ws, tmp_path, client, branch):
    assert ws.import_transcript(sample(client, tmp_path)).steps > 2
    ws.forget(ws.sessions()[0].ref)
    result = ws.import_transcript(sample(client, tmp_path, FORK), branch=branch)
    assert (result.steps, result.commits, ws.sessions(), "greeting" in stored(ws)) == (0, 0, [], False)
    assert "forgotten" in result.warnings[-1]


@each_client
def test_a_fork_that_was_imported_before_loses_what_it_copied(ws, tmp_path, client):
    ws.import_transcript(sample(client, tmp_path))
    (session,) = ws.sessions()
    ws.import_transcript(sample(client, tmp_path, FORK))
    assert "greeting" in stored(ws)
    ws.forget(session.ref)
    assert ({record.is_forgotten for record in records(ws)}, "greeting" in stored(ws)) == ({True}, False)


def test_an_imported_fork_keeps_its_own_turns_and_another_session_all(ws, tmp_path):
    ws.import_transcript(transcript(tmp_path, "one", [LETTER]))
    ws.import_transcript(fork(transcript(tmp_path, "one", [LETTER, DOCS]), "one", keeps_prompt_ids=False))
    ws.import_transcript(transcript(tmp_path, "two", [("Who is overdue?", LETTER[1], "One is.")]))
    ws.forget("one")
    assert observations(ws) == [FORGOTTEN] * 4 + [DOCS[0], "built", "Who is overdue?", "Zorblat,overdue"]
    assert {each.id: each.task for each in ws.sessions()} == {FORK: DOCS[0], "two": "Who is overdue?"}


@pytest.mark.parametrize("keeps_prompt_ids", [True, False])
def test_a_fork_of_what_hooks_saw_in_part_keeps_only_its_own_turns(ws, tmp_path, keeps_prompt_ids):
    path = redate(transcript(tmp_path, "one", [LETTER, DOCS]), datetime.now(UTC))
    Live(ws.root, "one", prompt_id="one-prompt-0").ask(LETTER[0])
    ws.forget("one")
    ws.import_transcript(fork(path, "one", keeps_prompt_ids=keeps_prompt_ids))
    assert (observations(ws), "zorblat" in stored(ws)) == ([FORGOTTEN, DOCS[0], "built"], False)
    assert [(each.id, each.task) for each in ws.sessions()] == [(FORK, DOCS[0])]


def test_a_resumed_session_keeps_what_it_did_after_it_was_forgotten(ws, tmp_path):
    ws.import_transcript(transcript(tmp_path, "one", [LETTER]))
    ws.forget("one")
    unseen = "Send Zorblat the bill", [], "Zorblat has it."
    earlier = transcript(tmp_path, "one", [LETTER, unseen]).read_text().splitlines(keepends=True)
    path = redate(transcript(tmp_path, "one", [LETTER, unseen, DOCS]), datetime.now(UTC))
    path.write_text("".join(earlier + path.read_text().splitlines(keepends=True)[len(earlier) :]))
    for _ in range(2):
        ws.import_transcript(path)
        assert (observations(ws)[2:], "zorblat" in stored(ws)) == ([DOCS[0], "built"], False)


def test_another_session_that_asked_the_same_is_imported_whole(ws, tmp_path):
    ws.import_transcript(transcript(tmp_path, "one", [LETTER]))
    ws.forget("one")
    result = ws.import_transcript(transcript(tmp_path, "two", [LETTER], day="2026-03-01"))
    assert (observations(ws)[2:], result.warnings) == ([LETTER[0], "Zorblat,overdue"], [])


@pytest.mark.parametrize("remove", [lambda ws: ws.forget("main:2"), lambda ws: ws.redact("overdue")])
def test_a_fork_does_not_bring_back_one_cleaned_step(ws, tmp_path, remove):
    ws.import_transcript(path := transcript(tmp_path, "one", [LETTER]))
    remove(ws)
    ws.import_transcript(fork(transcript(path.parent, "one", [LETTER, DOCS]), "one"))
    assert ("overdue" in stored(ws), observations(ws)[-2:]) == (False, [DOCS[0], "built"])


def test_an_import_adds_nothing_to_the_turns_of_a_forgotten_branch(ws, tmp_path, monkeypatch):
    monkeypatch.setenv("CONTEXA_BRANCH", "side")
    Live(ws.root, "one", prompt_id="one-prompt-0").ask(LETTER[0])
    ws.forget("side")
    ws.import_transcript(transcript(tmp_path, "one", [LETTER, DOCS]))
    assert ("zorblat" in stored(ws), observations(ws)) == (False, [DOCS[0], "built"])


def turn_with_a_refused_call(folder, project):
    """A session whose transcript has a call for which no hook runs, and the payload of the call after it."""
    calls = [shell("cat zorblat.csv", "Refused"), shell("ls", "a.py")]
    path = redate(transcript(folder, "one", [("Look around", calls, "Seen.")]), datetime.now(UTC) - timedelta(hours=1))
    later = {
        "tool_name": "Bash",
        "tool_input": {"command": "ls"},
        "tool_use_id": "one-call-0-1",
        "tool_response": "a.py",
    }
    return Live(project, "one", transcript_path=str(path), prompt_id="one-prompt-0"), later


@pytest.mark.parametrize("forgets", [False, True])
def test_a_hook_takes_no_step_from_before_its_session_was_forgotten(ws, tmp_path, forgets):
    live, later = turn_with_a_refused_call(tmp_path, ws.root)
    live.ask("Look around")
    if forgets:
        ws.forget("one")
    live.send("PostToolUse", **later)
    assert observations(ws) == ([FORGOTTEN, "a.py"] if forgets else ["Look around", "Refused", "a.py"])


def test_a_hook_takes_no_step_from_while_memory_was_off(files, tmp_path, monkeypatch):
    live, later = turn_with_a_refused_call(tmp_path, files.root)
    monkeypatch.setenv("CONTEXA_OFF", "1")
    live.ask("Look around")
    monkeypatch.delenv("CONTEXA_OFF")
    live.send("PostToolUse", **later)
    assert observations(files) == ["a.py"]
