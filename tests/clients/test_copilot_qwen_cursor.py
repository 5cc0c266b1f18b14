"""Copilot CLI, Qwen Code and Cursor, from saved payloads and transcripts. Cursor's follow its documentation."""

import io
import json
import sys
from contextlib import redirect_stdout
from unittest import mock

import pytest
from helpers import SAMPLES

from contexa import GCCWorkspace, _clients, _hooks
from contexa._clients import formats
from contexa._clients.cursor import hook as cursor
from contexa._mcp.server import listed_tools

ALL = ["copilot-cli", "qwen-code", "cursor"]
OWN_WORK = "This is your own work so far"


class Sample:
    """A client's saved session, moved to a real project and home, with its transcript where its hooks look for it."""

    def __init__(self, client, home):
        self.client, self.home, self.project = client, home, home / "project"
        self.project.mkdir(parents=True)
        self.ws = GCCWorkspace(self.project)
        self.ws.init()
        payloads = self.payloads()
        hooks = _clients.hooks_of(client)
        start = hooks.read(hooks.event_name(payloads[0]), payloads[0])
        self.session, self.transcript = start.session, home / start.transcript
        self.save(self.transcript, self.text("transcript.jsonl"))
        if client == "qwen-code":
            agent = next(payload["agent_id"] for payload in payloads if "agent_id" in payload)
            path = _clients.transcripts_of(client).of_subagent(self.transcript, agent)
            self.save(path, self.text("subagent-transcript.jsonl"))

    def text(self, name):
        text = (SAMPLES / "agents" / self.client / name).read_text().replace("/home/user", self.home.as_posix())
        # A summary is taken only if it was written after its hook ran.
        later = (row.replace('"2026-', '"2126-') if is_summary(row) else row for row in text.splitlines(True))
        return "".join(later)

    def save(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def payloads(self, number=1):
        (path,) = (SAMPLES / "agents" / self.client / "hooks").glob(f"0{number}-*")
        return [json.loads(line) for line in self.text(f"hooks/{path.name}").splitlines()]

    def send(self, payload, registered=None):
        with (
            mock.patch.object(sys, "argv", ["contexa-hook", registered or self.client]),
            mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode()))),
            mock.patch.object(_hooks, "DEADLINE_SECONDS", 0),
            mock.patch("_signal.signal"),
            redirect_stdout(io.StringIO()) as output,
        ):
            _hooks.main()
        return json.loads(output.getvalue() or "{}")

    def play(self, payloads=None, registered=None):
        return [self.send(payload, registered) for payload in payloads or self.payloads()]

    def requests(self):
        return [step.observation for step in self.ws.steps() if step.observation.startswith(("Add a", "Say it", "Use"))]

    def replies(self):
        return [commit.this_commit_contribution for commit in self.ws.commits()]


def is_summary(row):
    return '"session.compaction_complete"' in row or '"chat_compression"' in row


@pytest.fixture
def sample(client, tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path / "home"), "USERPROFILE": str(tmp_path / "home")})
    sample = Sample(client, tmp_path / "home")
    monkeypatch.chdir(sample.project)
    return sample


def added_by_an_import(sample):
    result = sample.ws.import_transcript(sample.transcript)
    assert not result.warnings
    return result.steps, result.commits


@pytest.mark.parametrize("client", ALL)
def test_a_session_is_captured_and_an_import_adds_nothing(sample):
    sample.play()
    (session,) = sample.ws.sessions()
    assert (session.client, session.task, session.files) == (sample.client, "Add a greeting file", ("hello.txt",))
    assert sample.replies()[0] == "I added hello.txt."
    briefing = sample.ws.brief()
    assert "exit 3 (failed)" in briefing
    assert "echo hi (failed)" not in briefing
    assert "capture failed" not in briefing
    assert not [step for step in sample.ws.steps() if "contexa" in step.action.partition(" ")[0].lower()]
    assert added_by_an_import(sample) == (0, 0)


@pytest.mark.parametrize("client", ["copilot-cli", "qwen-code"])
def test_an_import_has_the_work_and_none_of_what_we_injected(sample):
    assert "lower case" in sample.transcript.read_text()
    assert added_by_an_import(sample) == (10, 4)
    (subagent,) = set(sample.ws.list_branches()) - {"main"}
    steps = [*sample.ws.steps(), *sample.ws.steps(subagent)]
    assert (steps[1].thought, steps[-2].observation) == ("First a check.", "Count the lines of hello.txt")
    assert not [step for step in steps if "lower case" in step.observation or "Contexa" in step.observation]
    assert "We added hello.txt." in sample.ws.commits()[1].previous_progress_summary


@pytest.mark.parametrize("client", ["copilot-cli"])
def test_a_copilot_session_that_ran_without_hooks_imports_the_same(sample):
    rows = [json.loads(line) for line in sample.transcript.read_text().splitlines()]
    sample.transcript.write_text("".join(json.dumps(row) + "\n" for row in rows if "hook" not in row["type"]))
    assert added_by_an_import(sample) == (10, 4)
    assert "exit 3 (failed)" in sample.ws.brief()


@pytest.mark.parametrize("client", ["copilot-cli", "cursor"])
def test_claude_codes_hooks_record_the_client_that_runs_them(sample):
    not_in_claude_code = ("afterAgentResponse", "afterMCPExecution")
    payloads = sample.payloads(2 if sample.client == "copilot-cli" else 1)
    rule = sample.ws.remember("Never touch migrations.").text
    answers = sample.play(
        [each for each in payloads if each.get("hook_event_name") not in not_in_claude_code], "claude-code"
    )
    assert rule in answers[0]["additionalContext" if sample.client == "copilot-cli" else "additional_context"]
    assert sample.ws.sessions()[0].client == sample.client
    assert sample.ws.steps()[1].observation.startswith("hi\n")
    assert "I added hello.txt." in sample.replies()
    assert added_by_an_import(sample)[0] == 0


@pytest.mark.parametrize("client", ["copilot-cli", "cursor"])
@pytest.mark.parametrize("next_event", [1, 2], ids=["request", "call"])
def test_after_a_compaction_the_next_event_brings_the_briefing_once(sample, next_event):
    payloads = sample.payloads()
    sample.play(payloads[:4])
    if sample.client == "cursor":
        sample.send({**payloads[0], "hook_event_name": "preCompact"})
    else:
        sample.send(next(payload for payload in payloads if "trigger" in payload))
    answers = sample.play([payloads[next_event]] * 2)
    assert [OWN_WORK in json.dumps(answer) for answer in answers] == [True, False]


@pytest.mark.parametrize("client", ["copilot-cli", "cursor"])
def test_a_request_that_overtakes_the_start_does_not_take_the_briefings_place(sample):
    sample.ws.log_request("Find the magic number")
    start, request = sample.payloads()[:2]
    briefings = []
    with mock.patch("time.sleep", lambda _: briefings.append(json.dumps(sample.send(start)))):
        sample.send(request)
    assert [("magic number" in text, "greeting" in text) for text in briefings] == [(True, False)]
    assert sample.requests() == ["Add a greeting file"]


@pytest.mark.parametrize("client", ["copilot-cli"])
def test_copilots_calls_that_end_in_one_millisecond_are_all_kept(sample):
    call = sample.payloads()[2]
    sample.play([{**call, "toolArgs": {"command": f"echo {word}"}} for word in ("one", "two")])
    assert [step.action for step in sample.ws.steps()] == ["bash command: echo one", "bash command: echo two"]


@pytest.mark.parametrize("client", ["copilot-cli"])
@pytest.mark.parametrize("registered", ["copilot-cli", "claude-code"])
def test_the_agent_in_vs_code_is_recorded_and_briefed(sample, registered):
    rule = sample.ws.remember("Never touch migrations.").text
    common = {"timestamp": "2026-02-09T10:30:00.000Z", "cwd": str(sample.project), "sessionId": "editor"}
    common["transcript_path"] = str(sample.home / "editor.jsonl")
    call = {"tool_name": "create_file", "tool_input": {"filePath": "a.py"}, "tool_use_id": "1", "tool_response": "Made"}
    events = {"SessionStart": {"source": "new"}, "UserPromptSubmit": {"prompt": "Add a.py"}, "PostToolUse": call}
    answers = sample.play([{**common, "hookEventName": name, **more} for name, more in events.items()], registered)
    assert rule in answers[0]["hookSpecificOutput"]["additionalContext"]
    assert [step.observation for step in sample.ws.steps()] == ["Add a.py", "Made"]
    assert sample.ws.sessions()[0].files == ("a.py",)


@pytest.mark.parametrize("client", ["qwen-code"])
def test_what_is_typed_while_qwen_works_is_a_request_and_a_notice_is_not(sample):
    rows = sample.transcript.read_text().splitlines(True)
    after_a_call = 1 + next(number for number, row in enumerate(rows) if '"tool_result"' in row)
    typed = {"parts": [{"text": "\n[User message received during tool execution]: Use capitals"}]}
    rows.insert(
        after_a_call,
        json.dumps({"type": "user", "subtype": "mid_turn_user_message", "uuid": "1", "message": typed}) + "\n",
    )
    rows.append(json.dumps({"type": "user", "subtype": "cron", "message": {"parts": [{"text": "Check the build"}]}}))
    sample.transcript.write_text("".join(rows))
    sample.play()
    assert sample.requests() == ["Add a greeting file", "Use capitals", "Say it again"]
    assert added_by_an_import(sample) == (1, 0)
    assert "Check the build" not in sample.ws.sessions()[0].requests


@pytest.mark.parametrize("client", ["cursor"])
def test_cursor_without_hooks_for_its_prompt_and_its_stop(sample):
    sample.play([each for each in sample.payloads() if each["hook_event_name"].startswith(("session", "postTool"))])
    assert (sample.requests(), sample.replies()) == (["Add a greeting file"], ["I added hello.txt."])


@pytest.mark.parametrize("client", ["cursor"])
def test_cursors_reply_is_kept_once_if_its_stop_comes_first(sample):
    *work, response, stop, end = sample.payloads()
    sample.play([*work, stop, response, end])
    assert sample.replies().count("I added hello.txt.") == 1
    assert not [step for step in sample.ws.steps() if step.thought == "I added hello.txt."]
    assert "user@example.com" not in sample.ws.brief()


@pytest.mark.parametrize("client", ["cursor"])
def test_a_cursor_transcript_is_found_by_its_folders_name_unless_two_share_it(sample):
    past = _clients.transcripts_of("cursor").past
    assert [(each.path, each.folder) for each in past([])] == [(sample.transcript, str(sample.project))]
    assert added_by_an_import(sample) == (5, 1)
    assert sample.ws.steps()[0].timestamp.startswith("2026-07-26T10:06")
    (sample.home / "project!").mkdir()
    assert list(past([])) == []
    marker = sample.transcript.parents[1] / ".workspace-trusted"
    marker.write_text(json.dumps({"workspacePath": str(sample.project)}))
    assert [each.folder for each in past([])] == [str(sample.project)]


def test_a_call_of_our_tools_is_given_its_session():
    copilot, arguments = _clients.hooks_of("copilot-cli"), {"message": "Done"}
    call = {"sessionId": "one", "toolName": "contexa-commit", "toolArgs": arguments}
    assert copilot.with_session(copilot.event_name(call), call) == {"modifiedArgs": {**arguments, "session": "one"}}
    call = {"conversation_id": "one", "tool_name": "MCP:commit", "tool_input": arguments}
    assert cursor.HOOKS.with_session("preToolUse", call) == {"updated_input": {**arguments, "session": "one"}}
    anothers = {**call, "tool_input": {**arguments, "repo_path": "."}}
    assert cursor.HOOKS.with_session("preToolUse", anothers) == {}


def test_cursor_knows_our_tools_by_their_real_arguments():
    schemas = {f"MCP:{tool['name']}": tool["inputSchema"] for tool in listed_tools()}
    for name, (needed, optional) in cursor.OUR_TOOLS.items():
        assert needed == set(schemas[name].get("required", ()))
        assert needed | optional | {"session"} == set(schemas[name]["properties"])


@pytest.mark.parametrize(
    ("row", "requests"),
    [
        ({"content": "Carry on", "isAutopilotContinuation": True}, 0),
        ({"content": "How to read a PDF", "source": "skill-pdf"}, 0),
        ({"content": "I have finished", "source": "agent-7"}, 0),
        ({"content": "Fix it", "transformedContent": "<current_datetime>Now</current_datetime> Fix it"}, 1),
    ],
)
def test_only_what_the_user_typed_to_copilot_is_a_request(tmp_path, row, requests):
    rows = {"type": "session.start", "data": {"sessionId": "one"}}, {"type": "user.message", "data": row}
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, rows)))
    events = formats.read(tmp_path / "events.jsonl", None).stream()
    assert [event.observation for event in events if event.kind == "request"] == [row["content"]] * requests
