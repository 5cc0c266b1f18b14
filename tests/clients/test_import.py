import json
import shutil

import pytest
from helpers import SAMPLES, fields, fresh_workspace, log_file
from scripts import CHAT, saved

from contexa._capture import readings

AGENTS = SAMPLES / "agents"
CALL = {"type": "tool_use", "id": "c1", "name": "bash", "input": {"command": "ls"}}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "  a.py\r\n"}]}
BOOKKEEPING = {
    *("api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch", "attachment"),
    *("call-started", "cost-state", "last-prompt", "mode", "token_usage_record", "tools-used"),
}
THE_SAME_RUN = {
    "openai-chat": CHAT,
    "anthropic": {
        "system": "Be brief.",
        "messages": [
            CHAT[1],
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Looking.", "signature": "s"}, CALL]},
            {"role": "user", "content": [RESULT]},
            CHAT[4],
        ],
    },
    "openai-responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "List the files"}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Looking."}]},
        {"type": "function_call", "call_id": "c1", "name": "bash", "arguments": '{"command": "ls"}'},
        {"type": "function_call_output", "call_id": "c1", "output": "  a.py\r\n"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "One file."}]},
    ],
    "swe-agent": {
        "trajectory": [{"action": "ls", "observation": "a.py"}],
        "history": [
            {"role": "user", "content": "A demonstration", "is_demo": True},
            CHAT[1],
            {"role": "assistant", "content": "Looking.\n```\nls\n```", "thought": "Looking.", "action": "ls"},
            {"role": "user", "content": "  a.py\r\n"},
            CHAT[4],
        ],
    },
    "mini-swe-agent": {
        "trajectory_format": "mini-swe-agent-1",
        "messages": [
            CHAT[1],
            {"role": "assistant", "content": "Looking.\n\n```bash\nls\n```"},
            {"role": "user", "content": "  a.py\r\n"},
            CHAT[4],
        ],
    },
    "atif": {
        "schema_version": "ATIF-v1.6",
        "steps": [
            {"source": "user", "message": "List the files"},
            {
                "source": "agent",
                "message": "Looking.",
                "tool_calls": [{"tool_call_id": "c1", "function_name": "bash", "arguments": {"command": "ls"}}],
                "observation": {"results": [{"source_call_id": "c1", "content": "  a.py\r\n"}]},
            },
            {"source": "agent", "message": "One file."},
        ],
    },
}


def contents(ws, branch=None):
    commits = [(commit.ref, commit.this_commit_contribution) for commit in ws.commits(branch)]
    return [(step.ref, step.kind, *fields(step)) for step in ws.steps(branch)], commits


@pytest.mark.parametrize("format", THE_SAME_RUN)
def test_each_format_is_recognised_and_gives_the_same_records(ws, tmp_path, format):
    result = ws.import_transcript(saved(tmp_path / "run", THE_SAME_RUN[format]))
    assert (result.format, result.steps, result.commits, result.warnings) == (format, 2, 1, [])
    assert [(step.kind, *fields(step)) for step in ws.steps()] == [
        ("request", "List the files", "", ""),
        ("step", "  a.py\r\n", "Looking.", "bash command: ls"),
    ]
    assert [(commit.this_commit_contribution, commit.automatic) for commit in ws.commits()] == [("One file.", True)]


@pytest.mark.parametrize(
    ("client", "requests", "calls", "first_result"),
    [
        ("claude-code", ["Add a greeting file", "Continue", "Go on"], 11, "hi"),
        ("codex", ["Add a greeting file", "Continue", "Go on"], 6, "Chunk ID: d11d33\nWall time"),
        ("gemini-cli", ["Add a greeting file", "Continue"], 6, "<untrusted_context>\nOutput: hi\n"),
    ],
)
def test_a_coding_agents_own_transcript(ws, client, requests, calls, first_result):
    assert ws.import_transcript(AGENTS / client / "transcript.jsonl").format == client
    steps = ws.steps()
    assert [step.observation for step in steps if step.kind == "request"] == requests
    assert sum(bool(step.action) for step in steps) == calls
    assert steps[1].observation.startswith(first_result)
    assert "echo hi" in steps[1].action
    assert "2026-12-25T11:39" < steps[1].timestamp < steps[2].timestamp < "2026-12-25T11:42"
    assert ws.commits()[0].this_commit_contribution == "Done."


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini-cli"])
@pytest.mark.slow
def test_importing_after_every_line_gives_what_one_import_does(ws, tmp_path, client):
    whole, growing = AGENTS / client / "transcript.jsonl", tmp_path / "growing.jsonl"
    lines = whole.read_bytes().splitlines(keepends=True)
    kinds = [json.loads(line).get("type") for line in lines]
    for count, kind in enumerate(kinds[11:], 12):
        if kind in BOOKKEEPING and kind in kinds[11 : count - 1]:
            continue  # it adds nothing to the line before, so one cut after its kind will do
        growing.write_bytes(b"".join(lines[:count]))
        ws.import_transcript(growing)
    again = ws.import_transcript(whole)
    assert (again.steps, again.commits) == (0, 0)
    with fresh_workspace() as once:
        once.import_transcript(whole)
        assert contents(ws) == contents(once)


def test_a_call_without_a_result_is_kept_and_completed_later(ws, tmp_path):
    ws.import_transcript(saved(tmp_path / "run", CHAT[:3]))
    assert "no result was recorded" in ws.brief()
    ws.log_ota("a note in between", "", "")
    ws.import_transcript(saved(tmp_path / "run", CHAT))
    assert [step.observation for step in ws.steps()] == ["List the files", "  a.py\r\n", "a note in between"]


def test_two_runs_that_begin_alike_both_keep_their_results(ws, tmp_path):
    other = [*CHAT[:3], {**CHAT[3], "content": "b.py"}]
    for messages in CHAT, other, other:
        ws.import_transcript(saved(tmp_path / "run", messages))
    assert [step.observation for step in ws.steps()] == ["List the files", "  a.py\r\n", "List the files", "b.py"]


def test_parallel_calls_get_their_own_results_and_a_repeated_id_is_no_duplicate(ws, tmp_path):
    calls = {"role": "assistant", "content": [CALL, {**CALL, "id": "c2", "name": "pwd", "input": {}}]}
    results = {"role": "user", "content": [{**RESULT, "tool_use_id": "c2", "content": "/app"}, RESULT]}
    ws.import_transcript(saved(tmp_path / "run", [calls, results, calls, results]))
    assert [(step.action, step.observation) for step in ws.steps()] == [
        ("bash command: ls", "  a.py\r\n"),
        ("pwd", "/app"),
    ] * 2


def test_a_reply_without_work_is_a_step_and_no_commit(ws, tmp_path):
    ws.import_transcript(saved(tmp_path / "run", [CHAT[1], CHAT[4]]))
    assert [(step.kind, step.thought) for step in ws.steps()] == [("request", ""), ("reply", "One file.")]
    assert ws.commits() == []


def claude_rows(path, *rows):
    path.write_text("".join(json.dumps({"sessionId": "s", "uuid": str(n), **row}) + "\n" for n, row in enumerate(rows)))
    return path


def said(role, content, **more):
    return {"type": role, "message": {"role": role, "content": content}, **more}


def test_only_what_the_user_typed_is_a_request(ws, tmp_path):
    path = claude_rows(
        tmp_path / "run.jsonl",
        said("user", "<command-name>/model</command-name>"),
        said("user", "<local-command-stdout>Set</local-command-stdout>"),
        said("user", "<command-name>/review</command-name>\n<command-args>12</command-args>"),
        said("user", "You are a reviewer...", isMeta=True),
        said("assistant", [CALL]),
        {"type": "queue-operation", "operation": "enqueue", "content": "and be quick"},
        said("user", [RESULT]),
        {"type": "queue-operation", "operation": "remove"},
        said("user", "[Request interrupted by user]"),
        said("user", "<task-notification>done</task-notification>"),
        {"type": "a-new-kind-of-line"},
        said("user", "What happened so far", isCompactSummary=True),
        said("user", "<ide_selection>x</ide_selection>\nFix <b>this</b>\n<system-reminder>y</system-reminder>"),
    )
    assert ws.import_transcript(path).warnings == []
    assert [s.observation for s in ws.steps() if s.kind == "request"] == [
        "/review 12",
        "and be quick",
        "Fix <b>this</b>",
    ]
    assert ws.commits()[0].previous_progress_summary == "What happened so far"
    assert "summary at compaction: What happened so far" in ws.brief()


def test_a_subagent_becomes_a_branch(ws, tmp_path):
    child = tmp_path / "session/subagents/agent-a3a25f3fb30b863d3.jsonl"
    child.parent.mkdir(parents=True)
    shutil.copy(AGENTS / "claude-code/subagent-transcript.jsonl", child)
    result = ws.import_transcript(shutil.copy(AGENTS / "claude-code/transcript.jsonl", tmp_path / "session.jsonl"))
    assert result.branches == ["agent-a3a25f3f"]
    context = ws.context("agent-a3a25f3f")
    assert (context.metadata.purpose, context.metadata.status) == ("Look around", "merged")
    assert [step.kind for step in context.ota_records] == ["task", "step"]
    assert ws.import_transcript(child).steps == 0
    assert "> Go on" in ws.brief()


def test_a_subagents_file_by_itself_is_imported_once(ws):
    path = AGENTS / "claude-code/subagent-transcript.jsonl"
    assert [ws.import_transcript(path).steps for _ in range(2)] == [2, 0]
    assert "> List the files" in ws.brief()


def test_a_codex_subagent_leaves_out_the_history_that_it_was_forked_with(ws, tmp_path):
    def rollout(name, *rows):
        lines = (json.dumps({"type": kind, "payload": payload}) for kind, payload in rows)
        (path := tmp_path / f"rollout-{name}.jsonl").write_text("\n".join(lines))
        return path

    shared = [("session_meta", {"id": "parent"}), ("response_item", CHAT[1])]
    spawn = {"type": "function_call", "call_id": "c1", "name": "spawn_agent", "arguments": "{}"}
    spawned = {"type": "function_call_output", "call_id": "c1", "output": '{"agent_id":"child"}'}
    task = ("response_item", {"role": "user", "content": "Count them"})
    rollout("child", ("session_meta", {"id": "child"}), *shared, task, ("response_item", CHAT[4]))
    result = ws.import_transcript(rollout("parent", *shared, ("response_item", spawn), ("response_item", spawned)))
    assert [step.observation or step.thought for step in ws.steps(result.branches[0])] == ["Count them", "One file."]


def test_steps_land_on_the_current_branch_unless_one_is_named(ws, tmp_path):
    path = saved(tmp_path / "run", CHAT)
    ws.branch("side", "Try").import_transcript(path)
    assert ws.import_transcript(path, branch="named").branches == ["named"]
    assert [len(ws.steps(branch)) for branch in ("main", "side", "named")] == [0, 2, 2]
    assert ws.current_branch == "side"


def test_a_half_written_last_line_is_reported(ws, tmp_path):
    (tmp_path / "run").write_bytes((AGENTS / "codex/transcript.jsonl").read_bytes() + b'{"type": "resp')
    result = ws.import_transcript(tmp_path / "run")
    assert result.steps == 10
    assert ["half-written" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_transcript_saved_on_windows_is_the_same_transcript(ws, tmp_path, encoding):
    clean = AGENTS / "gemini-cli/transcript.jsonl"
    (tmp_path / "run").write_bytes(clean.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    ws.import_transcript(tmp_path / "run")
    with fresh_workspace() as other:
        other.import_transcript(clean)
        assert contents(ws) == contents(other)


@pytest.mark.parametrize(
    ("content", "format", "message"),
    [
        ("plain words", None, "claude-code, codex"),
        ("", None, "Contexa reads"),
        ('{"a": 1}', None, "Contexa reads"),
        (json.dumps(CHAT, indent=1)[:90], None, r"line \d+: the JSON is broken or cut short"),
        (json.dumps(CHAT), "notepad", "no format 'notepad'"),
        (json.dumps(CHAT), "codex", "looks like openai-chat"),
    ],
)
def test_what_cannot_be_imported_says_why(ws, tmp_path, content, format, message):
    (tmp_path / "run").write_text(content)
    with pytest.raises(ValueError, match=message):
        ws.import_transcript(tmp_path / "run", format=format, branch="new")
    assert ws.list_branches() == ["main"]


def test_a_long_import_reports_progress(ws, tmp_path, monkeypatch):
    monkeypatch.setattr(readings, "_BATCH_EVENTS", 20)
    reports = []
    ws.import_transcript(saved(tmp_path / "run", CHAT[2:4] * 25), progress=lambda *report: reports.append(report))
    assert reports == [(20, 25), (25, 25)]
    assert len(ws.steps()) == 25


def test_importing_again_does_not_undo_an_edit(files, tmp_path):
    files.import_transcript(saved(tmp_path / "run", CHAT))
    log_file(files).write_text(log_file(files).read_text().replace("a.py", "XXX"))
    assert files.import_transcript(tmp_path / "run").steps == 0


def test_talk_about_a_call_is_no_call(ws, tmp_path):
    talk = [
        CHAT[1],
        {"role": "assistant", "content": "They look like `<function=ls>`."},
        {"role": "User", "content": "Next"},
    ]
    ws.import_transcript(saved(tmp_path / "run", talk))
    assert [step.kind for step in ws.steps()] == ["request", "reply", "request"]


def test_an_undated_request_comes_before_its_dated_reply(files):
    messages = [
        {"role": "user", "content": "Fix the parser of dates"},
        {"role": "assistant", "content": "It is fixed.", "extra": {"timestamp": 1775822400}},
    ]
    path = files.root / "run.traj.json"
    path.write_text(json.dumps({"trajectory_format": "mini-swe-agent-1.1", "info": {}, "messages": messages}))
    files.import_transcript(path)
    assert [step.timestamp[:10] for step in files.steps()] == ["2026-04-10"] * 2
