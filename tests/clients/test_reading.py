"""Each client's habits, as its real transcripts and payloads show them."""

import json
import tracemalloc

import pytest
import zstandard
from helpers import SAMPLES, fresh_workspace, git
from hooks import hook
from scripts import CHAT, saved
from session_scripts import Live, shell, transcript

from contexa import GCCWorkspace, _clients
from contexa._clients import formats
from contexa._history import reads
from contexa._setup import transcript_finder
from contexa._text import host_text
from contexa._transcripts import run, source

AGENTS = SAMPLES / "agents"


def jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def told(ws, branch=None):
    steps = [(step.kind, step.observation, step.thought, step.action) for step in ws.steps(branch)]
    return steps, [commit.this_commit_contribution for commit in ws.commits(branch)]


def stored_calls(ws):
    count = len(ws.steps())
    with ws._memory.transaction() as tx:
        return [step.call for step in tx.read(reads.steps_of("main"), 0, count) if step.call]


@pytest.mark.parametrize(
    ("message", "words", "is_notice"),
    [
        ("<recommended_plugins>Calendar</recommended_plugins>", "", False),
        ("<user_action><results>One finding.</results></user_action>", "", True),
        ("<bash-stderr>No such file</bash-stderr>", "", True),
        ('<agent-message from="ada">Done here</agent-message>', "", True),
        ("Stop hook feedback:\nRun the tests", "", True),
        ("I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:", "", True),
        (
            "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nFix it\n",
            "Fix it",
            False,
        ),
        (
            "# Files mentioned by the user:\n\n## a.py: /a.py\n\n## My request for Codex:\nFix it",
            "Fix it\n[Attached: /a.py]",
            False,
        ),
        (
            "# Context from my IDE setup:\r\n## Active file: b.py\r\n# Files mentioned by the user:\r\n"
            "## a b.png: C:/My Files/a b.png\r\n\r\n## c.py: /c.py\r\n## My request:\r\n",
            "[Attached: C:/My Files/a b.png]\n[Attached: /c.py]",
            False,
        ),
        ("Read @a.py\n--- Content from referenced files ---\nx = 1", "Read @a.py", False),
        ("<hook_context># Memory</hook_context>\n\nFix it\n<hook_context>Recalled</hook_context>", "Fix it", False),
        ("<my_instructions>Be brief</my_instructions> Go", "<my_instructions>Be brief</my_instructions> Go", False),
        ("<user_action> is a tag that we log", "<user_action> is a tag that we log", False),
    ],
)
def test_only_the_users_words_are_a_request_live_or_imported(files, tmp_path, message, words, is_notice):
    assert host_text.users_words(message) == words
    expected = [("request", words)] if words else [("step", message)] if is_notice else []
    Live(files.root, "one", prompt_id="p").ask(message)
    assert [step[:2] for step in told(files)[0]] == expected
    row = {"type": "user", "sessionId": "one", "promptId": "p", "message": {"content": message}}
    path = jsonl(tmp_path / "run", [row])
    assert files.import_transcript(path).steps == 0
    with fresh_workspace() as other:
        other.import_transcript(path)
        assert told(other) == told(files)


def test_what_a_hook_added_to_a_tools_output_is_not_recorded(files, tmp_path):
    added = (
        "\n\n<hook_context>A note</hook_context>",
        "\n\n<system-reminder>\nPostToolUse:Bash hook additional context: A note\n</system-reminder>",
    )
    files.import_transcript(transcript(tmp_path, "one", [("Go", [shell("ls", f"a.py{tail}") for tail in added], "Ok")]))
    assert [step.observation for step in files.steps()] == ["Go", "a.py", "a.py"]


def test_what_was_stored_with_the_clients_text_in_it_is_not_imported_again(files, tmp_path, monkeypatch):
    request = "# Context from my IDE setup:\n\n## My request for Codex:\nGo"
    path = transcript(tmp_path, "one", [(request, [shell("ls", "a.py\n\n<hook_context>A note</hook_context>")], "Ok")])
    with monkeypatch.context() as as_in_2_0_0:
        as_in_2_0_0.setattr(run, "without_injected", str)
        as_in_2_0_0.setattr("contexa._transcripts.messages.users_words", str)
        files.import_transcript(path)
    assert files.steps()[0].observation == request
    assert files.import_transcript(path).steps == 0


def test_a_call_that_no_hook_reports_comes_from_the_transcript_in_its_place(files, tmp_path):
    refused = "Edit", {"file_path": "a.py"}, "<tool_use_error>File has not been read yet.</tool_use_error>"
    path = transcript(tmp_path, "one", [("Go", [refused, shell("ls", "a.py"), refused], "Stuck.")])
    live = Live(files.root, "one", prompt_id="one-prompt-0", transcript_path=str(path))
    live.ask("Go")
    live.send("PostToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id="one-call-0-1")
    live.reply("Stuck.")
    assert [(call.tool, call.failed, call.changed) for call in stored_calls(files)] == [
        ("Edit", True, ()),
        ("Bash", False, ()),
        ("Edit", True, ()),
    ]
    assert files.import_transcript(path).steps == 0


def test_changed_files_are_told_from_the_arguments_without_a_transcript(files):
    live = Live(files.root, "one")
    live.call("Write", {"file_path": str(files.root / "doc.md"), "content": "*** Update File: wrong.py"}, "Saved")
    live.call("mcp__ide__edit_file", {"filePath": "src/a.py"}, "Saved")
    live.call("Read", {"file_path": "/elsewhere/b.py"}, "x")
    assert [call.changed for call in stored_calls(files)] == [("doc.md",), ("src/a.py",), ()]


def test_a_session_stays_with_the_project_where_it_started(tmp_path, monkeypatch):
    ours, other = (GCCWorkspace(tmp_path / name) for name in ("ours", "other"))
    for ws in ours, other:
        ws.root.mkdir()
        ws.init("Ship")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(ours.root))
    Live(other.root, "one").ask("Go")
    assert (len(ours.steps()), len(other.steps())) == (1, 0)


def test_past_transcripts_are_those_of_the_project_its_subfolders_and_worktrees(tmp_path, monkeypatch):
    project, folder = tmp_path / "shop_api", tmp_path / "claude/projects/any"
    for path in project / "inner/.GCC", project / ".GCC", folder:
        path.mkdir(parents=True)
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "worktree", "add", tmp_path / "side")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    for start in "shop_api", "shop_api/gone", "side", "shop-api", "shop_api2", "shop_api/inner":
        transcript(folder, start.replace("/", "."), [("Go", [], "Ok")], cwd=str(tmp_path / start))
    found = {each.path.stem for each in transcript_finder.of_project("claude-code", project, pytest.fail)}
    assert found == {"shop_api", "shop_api.gone", "side"}


def gemini_message(id, kind, text, **more):
    return {"id": id, "timestamp": "2026-06-12T10:00:00Z", "type": kind, "content": [{"text": text}], **more}


def gemini_call(id, text, name, arguments):
    result = [{"functionResponse": {"response": {"output": "ok"}}}]
    return gemini_message(id, "gemini", text, toolCalls=[{"id": id, "name": name, "args": arguments, "result": result}])


def test_history_that_gemini_cli_writes_again_after_compressing_counts_once(files, tmp_path):
    talk = [("user", "Fix it"), ("gemini", "Which page?")]
    opening = [
        ("user", "<state_snapshot>A bug.</state_snapshot>"),
        ("gemini", "Got it. Thanks for the additional context!"),
    ]
    rows = [{"sessionId": "s", "projectHash": "0"}, *(gemini_message(f"a{n}", *said) for n, said in enumerate(talk))]
    rows.append({"$set": {"messages": [gemini_message(f"b{n}", *said) for n, said in enumerate(opening + talk)]}})
    files.import_transcript(jsonl(tmp_path / "run", [*rows, gemini_message("c", "user", "Fix it")]))
    assert [step[1] or step[2] for step in told(files)[0]] == ["Fix it", "Which page?", "Fix it"]


@pytest.mark.slow
def test_gemini_clis_subagent_gets_a_branch_and_its_commit_has_only_the_reply(files, tmp_path):
    listing, delegating = ("run_shell_command", {"command": "ls"}), ("invoke_agent", {"prompt": "Count"})
    parent = [
        gemini_message("a", "user", "Go"),
        gemini_call("b", "A guess.", *delegating),
        gemini_message("c", "gemini", "Two."),
    ]
    path = jsonl(tmp_path / "chats/session-1.jsonl", [{"sessionId": "one", "projectHash": "0"}, *parent])
    child = [
        gemini_message("d", "user", "Count"),
        gemini_call("e", "", *listing),
        gemini_call("f", "", "complete_task", {"result": "Two files."}),
    ]
    hook(files.root, "BeforeAgent", "gemini-cli", prompt="Go", transcript_path=str(path))
    for tool, arguments in listing, delegating:
        hook(files.root, "AfterTool", "gemini-cli", tool_name=tool, tool_input=arguments, transcript_path=str(path))
    jsonl(tmp_path / "chats/one/child.jsonl", [{"sessionId": "child", "kind": "subagent"}, *child])
    hook(files.root, "AfterAgent", "gemini-cli", prompt_response="A guess.\nTwo.", transcript_path=str(path))
    branch = files.list_branches()[0]
    assert (told(files, branch)[1], told(files)[1][-1]) == (["Two files."], "Two.")
    assert [step.origin for step in files.steps(branch) if "command: ls" in step.action] == [branch]
    again = files.import_transcript(path)
    assert (again.steps, again.commits) == (0, 0)


def test_gemini_cli_is_told_how_it_escaped_angle_brackets():
    def injected(text):
        return _clients.hooks_of("gemini-cli").with_context("SessionStart", text)["hookSpecificOutput"][
            "additionalContext"
        ]

    assert injected("Plain") == "Plain"
    assert "&lt;" in injected("if a < b")


def test_a_late_result_reaches_a_merged_copy(ws, tmp_path):
    ws.branch("side", "Try").import_transcript(saved(tmp_path / "run", CHAT[:3]))
    ws.merge("side", target="main")
    ws.import_transcript(saved(tmp_path / "run", CHAT), branch="side")
    assert [step.observation for step in ws.steps("main") if step.action] == ["  a.py\r\n"]


def test_a_mini_swe_agent_run_on_the_responses_api(files, tmp_path):
    call = {"type": "function_call", "call_id": "c1", "name": "bash", "arguments": '{"command": "ls"}'}
    messages = [
        {"role": "user", "content": "List the files"},
        {"object": "response", "output": [call], "extra": {"actions": [{"command": "ls"}]}},
        {"type": "function_call_output", "call_id": "c1", "output": "a.py", "extra": {"returncode": 0}},
    ]
    for document in messages, {"trajectory_format": "mini-swe-agent-1.1", "messages": messages}:
        with fresh_workspace() as ws:
            ws.import_transcript(saved(tmp_path / "run", document))
            assert told(ws)[0] == [("request", "List the files", "", ""), ("step", "a.py", "", "bash command: ls")]


def test_rows_saved_as_one_array_are_the_same_transcript(files, tmp_path):
    rows = list(map(json.loads, (AGENTS / "codex/transcript.jsonl").read_bytes().splitlines()))
    assert files.import_transcript(saved(tmp_path / "run", rows)).steps == 10


def test_a_compressed_rollout_is_found_and_read(files, tmp_path, monkeypatch):
    text = (AGENTS / "codex/transcript.jsonl").read_text().replace("/home/user/project", files.root.as_posix())
    path = tmp_path / "codex/sessions/2026/07/20/rollout-1.jsonl.zst"
    path.parent.mkdir(parents=True)
    path.write_bytes(zstandard.compress(text.encode()))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    assert [each.path for each in transcript_finder.of_project("codex", files.root, pytest.fail)] == [path]
    assert files.import_transcript(path).steps == 10


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"plain words", "it is not JSON"),
        (b"\x1f\x8b\x08\x00", "unpack it if it is an archive"),
        (b"\xfd7zXZ\x00\n{ packed bytes may look like JSON", "unpack it if it is an archive"),
        (b'{"id": 1, "log": [{"role": "user", "content": "Hi"}]}\n' * 2, r"(?s)is a bundle.*jq -c '\.log' "),
        (b'[{"id": 1, "log": [{"role": "user", "content": "Hi"}]}]', r"jq -c '\.\[\]\.log' "),
        (b"\x28\xb5\x2f\xfd\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff", "damaged"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b'{"name": "app"}', "its keys: name"),
    ],
)
def test_a_refused_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "run").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        formats.read(tmp_path / "run", None)


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini-cli"])
def test_a_streamed_import_gives_what_a_whole_one_does(files, monkeypatch, client):
    path = AGENTS / client / "transcript.jsonl"
    with fresh_workspace() as whole:
        whole.import_transcript(path)
        monkeypatch.setattr(source, "_HEAD_CHARACTERS", 0)
        monkeypatch.setattr(run, "_MOST_HELD", 0)
        monkeypatch.setattr("contexa._capture.readings._BATCH_EVENTS", 3)
        files.import_transcript(path)
        assert told(files) == told(whole)


def test_a_long_transcript_is_not_held_in_memory(tmp_path, monkeypatch):
    path = transcript(tmp_path, "one", [("Go", [shell("ls", "x" * 20_000)] * 400, "Done.")])
    monkeypatch.setattr(source, "_HEAD_CHARACTERS", 0)
    tracemalloc.start()
    count = sum(1 for _ in formats.read(path, None).stream())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (count, peak < path.stat().st_size / 4) == (402, True)


def test_a_new_import_gives_a_call_the_output_for_which_a_placeholder_was_stored(ws, tmp_path):
    def session(output):
        call = {"toolCallId": "c1", "name": "bash", "arguments": {"command": "pytest"}}
        rows = [
            ("session.start", {"sessionId": "one"}),
            ("assistant.message", {"toolRequests": [call]}),
            ("tool.execution_complete", {"toolCallId": "c1", "success": True, "result": {"content": output}}),
        ]
        return jsonl(tmp_path / "events.jsonl", [{"type": kind, "data": data} for kind, data in rows])

    output = "8 failed\n<shellId: 0 completed with exit code 1>"
    ws.import_transcript(session("[copilot:elided textResultForLlm (500 bytes)]"))
    ws.import_transcript(session(output))
    assert ([step.observation for step in ws.steps()], stored_calls(ws)[0].failed) == ([output], True)
