import json
import os
import signal
import subprocess
import sys

import pytest
from helpers import SAMPLES, log_file


@pytest.mark.slow
def test_a_session_of_commands_remembers_its_branch(cli, tmp_path):
    cli("init", "Ship it")
    cli("log", "--request", "Make it fast")
    cli("branch", "cache", "Try a cache")
    (below := tmp_path / "src/deep").mkdir(parents=True)
    assert cli("log", "-t", "why", "-a", "how", "saw", cwd=below).out == "Logged cache:1\n"
    cli("branch", "lru", "Bound it")
    assert cli("abandon", "Too slow").out == "Abandoned lru. Now on cache.\n"
    cli("commit", "Cached")
    assert "Merged cache into main" in cli("merge").out
    assert "nothing new" in cli("merge", "cache").out
    cli("roadmap", "- [x] ship")
    status = cli.json("status")
    assert (status["branch"], status["steps"], status["uncommitted"]) == ("main", 2, 0)
    assert [(about["name"], about["status"]) for about in cli.json("branch")] == [
        ("main", "active"),
        ("cache", "merged"),
        ("lru", "abandoned"),
    ]
    assert [line[:6] for line in cli("status").out.split("\n\n")[1].splitlines()] == [
        "●─╮   ",
        "│ ●   ",
        "│ │ ✕ ",
        "│ ├─◇ ",
        "├─◇   ",
        "◇     ",
    ]
    briefing = cli("context").out
    assert all(text in briefing for text in ("Make it fast", "- [x] ship", "Too slow", "Cached"))
    assert cli.json("context")["text"] == briefing


def test_a_pinned_branch_does_not_move_the_remembered_one(cli, files):
    files.branch("side", "Try")
    assert cli.json("log", "x", "--branch", "side")["origin"] == "side"
    assert cli.json("--branch", "side", "log", "x")["origin"] == "side"
    cli("branch", "deeper", "Try more", env={"CONTEXA_BRANCH": "side"})
    assert cli.json("log", "x")["origin"] == "main"


def test_standard_input_is_exact_whatever_the_locale(cli, files):
    text, ascii_only = "  潮汐\r\n\x1b[1m\n", {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    cli("log", "-", input=text.encode(), env=ascii_only)
    assert cli.json("show", "main:1", env=ascii_only)["record"]["observation"] == text
    assert "潮汐" in cli("context", env=ascii_only).out


def test_failures_exit_1_and_usage_errors_2(cli):
    assert "contexa init" in cli("status", code=1).err
    cli("init")
    assert "Did you mean 'main'" in json.loads(cli("switch", "mian", "--json", code=1).err)["error"]
    assert "no parent" in cli("merge", code=1).err
    for arguments in ["log"], ["branch", "name"], ["nope"], ["log", "-t", "-", "-a", "-"], ["roadmap", "--typo"]:
        assert "Usage" in cli(*arguments, code=2).err


def test_run_logs_the_output_and_exits_with_the_commands_code(cli, files):
    script = "import sys; print('out', flush=True); print('err', file=sys.stderr); sys.exit(3)"
    lines = f"out{os.linesep}err{os.linesep}"
    assert cli("run", "-t", "Check", "--", sys.executable, "-c", script, code=3).out == lines
    cli("run", "--", "no-such-program", code=127)
    first, second = files.steps()
    assert (first.observation, first.thought) == (f"{lines}[exit code 3]", "Check")
    assert second.action == "$ no-such-program"


@pytest.mark.posix("Windows ends a process without telling it")
def test_run_streams_and_records_a_command_that_is_ended(files):
    script = "import time; print('started', flush=True); time.sleep(60)"
    command = [sys.executable, "-m", "contexa", "run", "--", sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=files.root, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert files.steps()[0].observation == "started\n[exit code 143]"


def test_import_carries_on_past_a_bad_file(cli, files):
    done = cli("import", "missing.json", SAMPLES / "agents/codex/transcript.jsonl", code=1)
    assert "missing.json" in done.err
    assert done.out == "transcript.jsonl (codex): 10 steps and 3 commits on main\n"


@pytest.mark.posix("it opens a pseudo-terminal")
def test_colour_is_for_terminals_only(cli, files):
    ours, theirs = os.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run([sys.executable, "-m", "contexa", "context"], cwd=files.root, stdout=theirs, env=environment)
    assert b"\x1b[1m# Memory" in os.read(ours, 4096)
    assert "\x1b" not in cli("context").out


def test_doctor_reports_then_repairs_and_keeps_the_originals(cli, files):
    files.log_ota("whole", "", "")
    assert cli("doctor").out == "The workspace is sound.\n"
    with log_file(files).open("a") as file:
        file.write("### Step 2 — 2026-01-01\n**Observation:** cut sh")
    (files.gcc_dir / "branches/main/metadata.yaml").write_text("name: main\npurpose: a: b\nstatus: active\n")
    report = cli("doctor", code=1).out
    assert "metadata.yaml, line 2" in report
    assert "log.md, line 12" in report
    cli("doctor", "--fix")
    assert [finding["state"] for finding in cli.json("doctor")["findings"]] == ["note"]
    kept = b"".join(path.read_bytes() for path in (files.gcc_dir / ".set-aside").iterdir())
    assert b"cut sh" in kept
    assert b"purpose: a: b" in kept
    assert files.context().metadata.purpose == "a: b"


def test_run_does_not_wait_for_what_the_command_left_running(cli, files):
    server = [sys.executable, "-c", "import time; time.sleep(600)"]
    script = f"import subprocess, sys; print(subprocess.Popen({server}, stdout=sys.stdout, cwd='/').pid, end='')"
    child = int(cli("run", "--", sys.executable, "-c", script).out)
    os.kill(child, signal.SIGTERM)
    assert files.steps()[0].observation == str(child)


def test_run_finds_a_script_on_the_path(cli, files, tmp_path):
    script = tmp_path / "bin" / ("greet.cmd" if os.name == "nt" else "greet")
    script.parent.mkdir()
    script.write_text("@echo hello\n" if os.name == "nt" else "#!/bin/sh\necho hello\n")
    script.chmod(0o755)
    assert cli("run", "--", "greet", env={"PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}"}).out.split() == [
        "hello"
    ]


def test_typed_metadata_keeps_what_only_looks_like_a_number(cli, files):
    cli("metadata", "s", "{python: 3.10, zip: 01234, country: NO, port: 80, on: true, 2020-01-01: x}")
    assert files.get_metadata("s") == {
        "python": "3.10",
        "zip": "01234",
        "country": "NO",
        "port": 80,
        "on": True,
        "2020-01-01": "x",
    }


def test_the_newest_session_is_imported_last(cli, files):
    cli("import", *(SAMPLES / "agents" / client / "transcript.jsonl" for client in ("codex", "claude-code")))
    assert files.steps()[-1].action.startswith("exec_command")
