"""Each client's hooks come to know of the turns that its user took back."""

import json
import os

import in_process
import pytest
import rewound_sessions as made
from opencode_database import save_in_database
from rewound_sessions import FIRST, KEPT, TURNS, UNDONE, assert_taken_back, saved

from contexa._hooks import briefing

ALSO_UNDONE = "Now cache the carts too.", "They are cached."


def send(ws, client, **payload):
    in_process.run("contexa-hook", [client], ws.root, os.environ, json.dumps({"cwd": str(ws.root), **payload}).encode())


def codex():
    for at, row in enumerate(rows := list(made.codex())):
        if row["payload"].get("role") == "user":
            turn = sum(each["payload"].get("role") == "user" for each in rows[:at])
            yield {"type": "event_msg", "payload": {"type": "task_started", "turn_id": f"t{turn}"}}
        yield row


@pytest.mark.parametrize(
    ("client", "rows", "asks", "stops"),
    [
        ("codex", codex, "UserPromptSubmit", "Stop"),
        ("gemini-cli", made.gemini_cli, "BeforeAgent", "AfterAgent"),
        ("qwen-code", made.qwen_code, "UserPromptSubmit", "Stop"),
        ("pi", made.pi, "request", "stop"),
    ],
)
def test_a_rewind_is_found_in_the_transcript(files, tmp_path, client, rows, asks, stops):
    rows = list(rows())
    for at, (request, reply) in enumerate(TURNS):
        turn = {"codex": f"t{at}", "pi": str(at * 2)}.get(client)
        place = {"session_id": "one", "transcript_path": str(tmp_path / "one.jsonl"), "turn_id": turn}
        send(files, client, hook_event_name=asks, prompt=request, **place)
        saved(tmp_path, rows[: next(end for end, row in enumerate(rows, 1) if reply in json.dumps(row))])
        replies = dict.fromkeys(["last_assistant_message", "prompt_response", "reply"], reply)
        send(files, client, hook_event_name=stops, **replies, **place)
    assert_taken_back(files)


@pytest.mark.parametrize("goes_on", [True, False])
def test_copilot_cli_keeps_only_the_hook_of_the_first_turn_that_it_erases(files, tmp_path, goes_on, monkeypatch):
    monkeypatch.setattr(briefing, "_SECONDS_FOR_A_START", 0)  # none comes
    rows = [("session.start", {"sessionId": "one"})]
    place = {"sessionId": "one", "transcriptPath": str(path := tmp_path / "events.jsonl")}

    def hook(name, *then, **fields):
        payload = {"timestamp": next(times), **place, **fields}
        rows.extend([("hook.start", {"hookType": name, "input": payload}), *then])
        lines = (json.dumps({"type": kind, "data": data}, separators=",:") + "\n" for kind, data in rows)
        path.write_text("".join(lines))
        send(files, "copilot-cli", **payload)

    def turn(request, reply):
        said = ("user.message", {"content": request}), ("assistant.message", {"content": reply})
        hook("userPromptSubmitted", *said, prompt=request)
        hook("agentStop", stopReason="end_turn")

    times = iter(range(1772452800000, 1772452800100))
    for each in FIRST, *([] if goes_on else [KEPT]), UNDONE, ALSO_UNDONE:
        turn(*each)
    del rows[rows.index(("user.message", {"content": UNDONE[0]})) :]
    if goes_on:
        turn(*KEPT)
    else:
        hook("sessionEnd", reason="user_exit")
    assert files.sessions()[0].requests == (FIRST[0], KEPT[0])
    assert "Redis" not in files.brief(session="one")


def test_opencode_deletes_what_was_undone_at_the_next_prompt(files, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    database, export = tmp_path / "opencode/opencode.db", tmp_path / "export.json"
    info = {"id": "ses_one", "directory": str(tmp_path), "title": "", "time": {"updated": 1}}
    for at, standing in enumerate([[1], [1, 2], [1, 3]], 1):
        asked = [{"info": {"id": f"m{n}", "role": "user", "time": {"created": n}}, "parts": []} for n in standing]
        export.write_text(json.dumps({"info": info, "messages": asked}))
        database.unlink(missing_ok=True)
        save_in_database(export, database)
        request, reply = TURNS[at - 1]
        send(files, "opencode", hook_event_name="request", session_id="ses_one", prompt=request, turn_id=at)
        send(files, "opencode", hook_event_name="stop", session_id="ses_one", reply=reply)
    assert_taken_back(files)
