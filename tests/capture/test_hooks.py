import json
import subprocess
import sys

import pytest
from helpers import SAMPLES, git, log_file, observations, real_tokens
from hooks import HOOK, call, hook

from contexa._capture import batches

SCENARIOS = {"claude-code": "0[1-4]*", "codex": "0[1-3]*", "gemini-cli": "0[12]*"}


def replay(ws, client, scenarios, transcript):
    for path in sorted((SAMPLES / "agents" / client / "hooks").glob(scenarios)):
        for payload in map(json.loads, path.read_bytes().splitlines()):
            payload |= {"cwd": str(ws.root), "transcript_path": str(transcript)}
            hook(ws.root, payload["hook_event_name"], client, **payload)


@pytest.mark.parametrize(("ws", "readable"), [("files", True), ("postgres", False)], indirect=["ws"])
@pytest.mark.parametrize("client", SCENARIOS)
@pytest.mark.slow
def test_real_payloads_are_captured_and_an_import_adds_only_what_no_hook_saw(ws, client, readable):
    transcript = SAMPLES / "agents" / client / "transcript.jsonl"
    replay(ws, client, SCENARIOS[client], transcript if readable else "/nowhere")
    steps = ws.steps()
    assert (steps[0].kind, steps[0].observation) == ("request", "Add a greeting file")
    assert "echo hi" in steps[1].action
    assert "hi" in steps[1].observation
    assert steps[1].thought == ("Next step." if readable and client == "claude-code" else "")
    assert any(commit.automatic and commit.this_commit_contribution == "Done." for commit in ws.commits())
    result = ws.import_transcript(transcript)
    unseen = ["mcp__memory__boom k: 1"] if client == "codex" and not readable else []  # no hook fires for it
    assert [step.action for step in ws.steps()[len(steps) :]] == unseen
    assert result.commits == (client == "codex" and not readable)  # its summary is only in the transcript
    assert "Warning" not in ws.brief()


@pytest.mark.parametrize(
    ("client", "scenario", "answer"), [("claude-code", "01*", "Two files."), ("codex", "06*", "Done.")]
)
@pytest.mark.slow
def test_a_subagent_gets_a_branch_and_is_merged_with_its_result(ws, client, scenario, answer):
    replay(ws, client, scenario, "/nowhere")
    branch = ws.list_branches()[0]
    assert ws.context(branch).metadata.status == "merged"
    assert f"merged: {answer}" in ws.brief(session=ws.sessions()[0].id)
    assert not {step.ref for step in ws.steps()} & {step.ref for step in ws.steps(branch)}


def test_the_hosts_summary_is_kept_as_progress(ws):
    replay(ws, "claude-code", "03*", "/nowhere")
    assert [commit.previous_progress_summary for commit in ws.commits()] == ["<summary>Wrote a.py.</summary>"]
    assert ws.list_branches() == ["main"]


@pytest.mark.parametrize("text", ["the and that " * 9000, "用户请求修复问题" * 3000])
def test_an_injected_briefing_is_inside_every_hosts_cap(ws, text):
    ws.log_request(text)
    for event, fields in (
        ("SessionStart", {"source": "compact"}),
        ("SubagentStart", {"agent_id": "a1", "agent_type": "x"}),
    ):
        injected = hook(ws.root, event, **fields)["additionalContext"]
        assert text[:40] in injected
        assert len(injected.encode()) < 9000
        assert real_tokens(injected) < 2000


def test_each_agent_sees_its_own_request_first_also_after_clear(ws):
    for session in "one", "two":
        hook(ws.root, "UserPromptSubmit", session_id=session, prompt=f"Task {session}")
    hook(ws.root, "SessionEnd", reason="clear")
    for session, source, task in ("two", "compact", "two"), ("three", "clear", "one"):
        injected = hook(ws.root, "SessionStart", session_id=session, source=source)["additionalContext"]
        assert injected.split("## Latest request")[1].split("\n")[1] == f"> Task {task}"


def test_recalls_add_no_record(ws):
    for name in "mcp__contexa__context", "mcp_contexa_search", "mcp__contexa__commit":
        call(ws.root, "a briefing", tool_name=name, tool_input={})
    call(ws.root, "a briefing", tool_input={"command": "contexa context --budget 500", "description": "Recall"})
    injected = hook(ws.root, "SessionStart", "gemini-cli")["additionalContext"]
    hook(ws.root, "BeforeAgent", "gemini-cli", prompt=f"<hook_context>{injected}</hook_context>\n\nGo on")
    assert observations(ws) == ["Go on"]


def test_a_secret_never_reaches_the_disk(files):
    call(files.root, "export DB_PASSWORD=hunter2hunter2")
    assert not any(b"hunter2" in path.read_bytes() for path in files.gcc_dir.rglob("*") if path.is_file())
    assert observations(files) == ["export DB_PASSWORD=[REDACTED]"]


def test_capture_does_not_wait_for_the_store(files):
    with files._memory.store.transaction():
        call(files.root, "while locked")
    assert observations(files) == ["while locked"]


def test_the_hooks_that_an_agent_waits_for_load_only_light_modules(files):
    files.remember("Give times in UTC.")
    files.remember("Keep the header.", paths=["a.py"])
    for session in "one", "two":
        hook(files.root, "UserPromptSubmit", session_id=session, prompt=f"Mend parser {session}")
        hook(files.root, "Stop", session_id=session, last_assistant_message="Done.")
    script = "import sys; had = {*sys.modules}; from contexa._hooks import main; main()"
    script += "; print(*{*sys.modules} - had, file=sys.stderr)"
    read = {"tool_name": "Read", "tool_input": {"file_path": "a.py"}, "tool_response": "token: x"}
    for name, fields, told in [
        ("SessionStart", {"source": "startup"}, "Give times in UTC."),
        ("UserPromptSubmit", {"prompt": "Mend the parser again"}, ""),
        ("PostToolUse", read, "Keep the header."),
    ]:
        payload = json.dumps({"hook_event_name": name, "session_id": "new", "prompt_id": "p", **fields})
        command = [sys.executable, "-c", script, "claude-code"]
        done = subprocess.run(command, input=payload, cwd=files.root, capture_output=True, text=True)
        assert told in done.stdout
        heavy = {"dataclasses", "typing", "pathlib", "hashlib", "yaml", "click", "contexa._store"}
        assert not heavy & {*done.stderr.split()}, name
    assert observations(files)[-2:] == ["Mend the parser again", "token: x"]


def test_the_hook_after_an_ordinary_call_loads_no_more_than_it_must(files):
    files.remember("Ask first.", before=["git push"])
    files.remember("Keep the header.", paths=["a.py"])
    hook(files.root, "Stop", last_assistant_message="Done.")
    script = "import sys; had = {*sys.modules}; from contexa._hooks import main; main(); print(*{*sys.modules} - had)"
    fields = {"tool_name": "Bash", "tool_input": {"command": "cat b.py"}, "tool_response": "12 passed"}
    payload = json.dumps({"hook_event_name": "PostToolUse", "session_id": "new", "prompt_id": "p", **fields})
    command = [sys.executable, "-c", script, "claude-code"]
    loaded = subprocess.run(command, input=payload, cwd=files.root, capture_output=True, text=True).stdout.split()
    assert not {
        "typing",
        "sqlite3",
        "hashlib",
        "contextlib",
        "contexa._rules",
        "webencodings",
        "contexa._hooks.guard",
        "contexa._briefing",
    } & {*loaded}
    assert 30 < sum(name.startswith("contexa") for name in loaded) <= 42  # each costs a sixtieth of Python's own start


def test_outside_a_workspace_it_does_nothing(tmp_path):
    assert hook(tmp_path, "SessionStart") is call(tmp_path, "x") is None
    assert list(tmp_path.iterdir()) == []


def test_a_failure_exits_0_and_shows_in_doctor_and_the_briefing(cli, files):
    for arguments in ["claude-code"], ["unknown"], []:
        assert (
            subprocess.run([HOOK, *arguments], input=b"not json", cwd=files.root, capture_output=True).returncode == 0
        )
    assert "capture failed" in hook(files.root, "SessionStart")["additionalContext"]
    assert "hook failed" in cli("doctor", code=1).out
    cli("doctor", "--fix")
    assert "capture failed" not in files.brief()


def test_a_hook_gives_up_on_a_lock_and_loses_nothing(files):
    call(files.root, "kept")
    script = "from contexa import _hooks; _hooks.DEADLINE_SECONDS = 1; _hooks.main()"
    payload = json.dumps({"hook_event_name": "Stop", "session_id": "one", "last_assistant_message": "Done."})
    with files._memory.store.transaction():
        subprocess.run(
            [sys.executable, "-c", script, "codex"], input=payload.encode(), cwd=files.root, check=True, timeout=20
        )
    assert (observations(files), len(files.commits())) == (["kept"], 1)


def test_steps_wait_in_the_spool_while_the_log_is_broken(files):
    intact = log_file(files).read_text()
    log_file(files).write_text(intact + "<<<<<<< HEAD\n")
    call(files.root, "kept")
    assert "line 3" in hook(files.root, "SessionStart")["additionalContext"]
    log_file(files).write_text(intact)
    assert observations(files) == ["kept"]


def test_an_interrupted_drain_doubles_nothing(files, monkeypatch):
    for _ in range(2):
        hook(files.root, "AfterTool", "gemini-cli", tool_name="ls", tool_input={}, tool_response={"llmContent": "same"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(batches, "remove", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        files.steps()
    assert observations(files) == ["same", "same"]


def test_worktrees_share_one_memory_each_on_its_own_branch(cli, tmp_path):
    main, other = tmp_path / "main", tmp_path / "other"
    main.mkdir()
    git(main, "init")
    cli("init", cwd=main)
    git(main, "add", ".")
    git(main, "commit", "-m", "Start")
    git(main, "worktree", "add", other)
    cli("branch", "side", "Try", cwd=other)
    call(other, "from the worktree")
    assert [cli.json("status", cwd=folder)["branch"] for folder in (main, other)] == ["main", "side"]
    assert "from the worktree" in cli("show", "side:1", cwd=main).out
    assert git(other, "status", "--short") == ""
