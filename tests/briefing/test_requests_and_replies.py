"""A request that was answered does not read as open, and only what the user was told reads as a reply."""

import json

import pytest
from session_scripts import edit, transcript

from contexa._capture import event_writer
from contexa._operations.memory import memory_of
from contexa._sessions.session_document import Session
from contexa._transcripts.run import Event, Recorder

TASK = "Add a header row to the CSV export."
THINKING, REPLY = "The cause might be the cache, because it is stale.", "The export has a header row now."
WORK = [("assistant", [{"type": "tool_use", "id": "1", "name": "ls", "input": {}}])]
WORK += [("user", [{"type": "tool_result", "tool_use_id": "1", "content": "a.py"}])]
THINKS, SAYS = {"type": "thinking", "thinking": THINKING}, {"type": "text", "text": REPLY}


def saved(folder, *messages):
    rows = [
        {"type": role, "sessionId": "s1", "uuid": f"row-{at}", "message": {"role": role, "content": content}}
        for at, (role, content) in enumerate(messages)
    ]
    path = folder / "s1.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def replies_in(briefing):
    return [line.partition(" replied: ")[2] for line in briefing.splitlines() if " replied: " in line]


@pytest.mark.parametrize(
    ("between", "latest", "title"),
    [
        ([("assistant", [SAYS])], "commit it", "Earlier request, already answered"),
        ([*WORK, ("assistant", [SAYS])], "commit it", "Earlier request, already answered"),
        ([*WORK, ("assistant", [SAYS])], "ok, keep going", "Task that the latest request follows"),
        ([*WORK, ("assistant", [THINKS])], "no, the other one", "Task that the latest request follows"),
        ([*WORK, ("user", "what is that?"), ("assistant", "A listing.")], "ok do it", "Earlier request"),
    ],
)
def test_a_request_is_called_a_task_only_while_it_is_open(files, tmp_path, between, latest, title):
    files.import_transcript(saved(tmp_path, ("user", TASK), *between, ("user", latest)))
    assert f"## {title} (main:1)\n> {TASK}" in files.brief()


def test_the_reply_that_a_yes_answers_outlasts_a_long_turn(files, tmp_path):
    turns = [(f"Explain module number {number}.", [], "It parses.") for number in range(6)]
    turns += [("What is wrong with the export?", [], "It has no header. Shall I add one?")]
    turns += [("yes", [edit(f"/home/ada/shop/{number}.py") for number in range(200)], REPLY)]
    files.import_transcript(transcript(tmp_path, "s1", turns))
    briefing = files.brief()
    assert "## Earlier request, already answered (main:13)" in briefing
    assert "Shall I add one?" in briefing


@pytest.mark.parametrize("work", [[], WORK])
@pytest.mark.parametrize(
    ("ending", "replies"),
    [
        ([("assistant", [THINKS, SAYS])], [REPLY]),
        ([("assistant", [THINKS]), ("user", "Use the other format.")], []),
        ([("assistant", [THINKS, SAYS]), ("user", "[Request interrupted by user]")], []),
    ],
)
def test_thinking_is_kept_but_is_no_reply(files, tmp_path, work, ending, replies):
    files.import_transcript(saved(tmp_path, ("user", TASK), *work, *ending))
    assert replies_in(files.brief()) == replies
    assert [step.kind for step in files.steps() if THINKING in step.thought] == ["step"]


def test_thinking_that_was_stored_as_a_reply_before_a_commit_is_no_reply(files):
    events = [
        Event("request", "1" * 16, "", TASK),
        Event("reply", "2" * 16, "", thought=THINKING),
        Event("turn", "3" * 16, "", thought=REPLY),
    ]
    event_writer.record_events(memory_of(files).store, Session(id=""), [event_writer.AgentEvents("main", "", events)])
    assert replies_in(files.brief()) == [REPLY]


def test_a_reply_that_was_stored_with_its_thinking_is_not_imported_again(files, tmp_path, monkeypatch):
    def as_one_step(recorder, id, said, rest):
        recorder.run.events.append(Event("reply", id, recorder.time, thought=rest))

    path = saved(tmp_path, ("user", TASK), ("assistant", [THINKS, SAYS]))
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "_reply", as_one_step)
        assert files.import_transcript(path).steps == 2
    assert files.import_transcript(path).steps == 0
