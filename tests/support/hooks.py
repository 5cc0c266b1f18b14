"""Calls the hook, as a client would."""

import json
import os

import in_process
from helpers import PROGRAMS

HOOK = PROGRAMS / "contexa-hook"


def hook(folder, event, client="claude-code", /, **fields):
    payload = {"session_id": "one", "cwd": str(folder), "hook_event_name": event, **fields}
    environment = {name: value for name, value in os.environ.items() if name != "CLAUDE_PROJECT_DIR"}
    done = in_process.run("contexa-hook", [client], folder, environment, json.dumps(payload).encode())
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else None


def call(folder, output, **fields):
    defaults = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": os.urandom(12).hex()}
    return hook(folder, "PostToolUse", tool_response={"stdout": output}, **defaults | fields)
