"""Sessions for tests: as a Claude Code transcript, or sent through the hook without starting a process."""

import io
import json
import os
import sys
from contextlib import redirect_stdout
from datetime import datetime, timedelta
from unittest import mock

from contexa import _hooks


def transcript(folder, id, turns, *, git_branch="main", day="2026-03-02", cwd="/home/ada/shop"):
    """Each turn is a request, a list of (tool, arguments, result), and a reply."""
    rows = []

    def add(role, content, **extra):
        time = datetime.fromisoformat(f"{day}T12:00:00+00:00") + timedelta(seconds=len(rows))
        place = {"sessionId": id, "uuid": f"{id}-{len(rows)}", "cwd": cwd, "gitBranch": git_branch}
        message = {"role": role, "content": content, "id": f"m{len(rows)}", **extra}
        place["promptId"] = f"{id}-prompt-{turn}"
        rows.append({"type": role, "timestamp": time.isoformat(), "message": message, **place})

    for turn, (request, calls, reply) in enumerate(turns):
        add("user", request)
        for number, (tool, arguments, result) in enumerate(calls):
            call_id = f"{id}-call-{turn}-{number}"
            add("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}])
            add("user", [{"type": "tool_result", "tool_use_id": call_id, "content": result}])
        add("assistant", [{"type": "text", "text": reply}], stop_reason="end_turn")
    path = folder / f"{id}.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def edit(path):
    return "Edit", {"file_path": str(path), "old_string": "a", "new_string": "b"}, "The file has been updated."


def shell(command, output):
    return "Bash", {"command": command}, output


class Live:
    """A session that is going on."""

    def __init__(self, folder, id, **fields):
        self.folder, self.fields = folder, {"session_id": id, "cwd": str(folder), **fields}

    def send(self, event, **fields):
        payload = json.dumps({"hook_event_name": event, **self.fields, **fields}).encode()
        with (
            mock.patch.object(sys, "argv", ["contexa-hook", "claude-code"]),
            mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(payload))),
            mock.patch.object(_hooks, "DEADLINE_SECONDS", 0),
            mock.patch("_signal.signal"),
            redirect_stdout(io.StringIO()) as output,
        ):
            _hooks.main()
        return output.getvalue()

    def ask(self, text):
        self.send("UserPromptSubmit", prompt=text)

    def call(self, tool, arguments, result):
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": os.urandom(12).hex()}
        self.send("PostToolUse", tool_response=result, **fields)

    def edit(self, name):
        (self.folder / name).write_text(os.urandom(4).hex())
        self.call(*edit(self.folder / name))

    def reply(self, text):
        self.send("SubagentStop" if "agent_id" in self.fields else "Stop", last_assistant_message=text)
