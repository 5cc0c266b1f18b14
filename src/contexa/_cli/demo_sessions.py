"""The demo's second half: scripted sessions that send the real hook what a client would."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from contexa.workspace import GCCWorkspace

_HOOK = sys.executable, "-c", "from contexa._hooks import main; main()", "claude-code"
_GUARD = '    if people < 1:\n        raise ValueError("a bill needs at least one person")\n'
_REQUEST = "The checkout page shows a ValueError from split_bill when the table is empty. Why?"


class _Session:
    def __init__(self, folder: Path, id: str) -> None:
        self._folder, self._id = folder, id
        self._send("SessionStart", source="startup")

    def _send(self, event: str, **fields: object) -> str:
        """Run the hook on an event, and return what it adds to the agent's context."""
        payload = json.dumps({"hook_event_name": event, "session_id": self._id, "cwd": str(self._folder), **fields})
        # These would lead the hook to the user's own memory.
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("CONTEXA", "CLAUDE"))}
        done = subprocess.run(
            _HOOK, input=payload.encode(), capture_output=True, env=environment, cwd=self._folder, check=True
        )
        return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""

    def ask(self, request: str) -> str:
        return self._send("UserPromptSubmit", prompt=request)

    def use(self, tool: str, name: str) -> str:
        return self._send("PostToolUse", tool_name=tool, tool_input={"file_path": name}, tool_use_id=self._id + name)

    def write_and_end(self, name: str, text: str, reply: str) -> None:
        (self._folder / name).write_text(text, encoding="utf-8")
        self.use("Write", name)
        self._send("Stop", last_assistant_message=reply)
        self._send("SessionEnd")


def later_sessions(ws: GCCWorkspace, tell: Callable[[str], None]) -> str:
    """Two sessions do some work. Returns what a third is told of it at its request, and on opening a file."""
    first = _Session(ws.root, "empty-table")
    first.ask("split_bill crashes at an empty table. Handle that.")
    signature, body = (ws.root / "bill.py").read_text(encoding="utf-8").split("\n", 1)
    reply = "It now raises ValueError at an empty table. Returning [] was rejected, because the bill would go unpaid."
    first.write_and_end("bill.py", f"{signature}\n{_GUARD}{body}", reply)
    ws.remember("Equal shares never add up, however they are rounded.", kind="dead-end", paths=["bill.py"])

    second = _Session(ws.root, "readme")
    second.ask("Write a short README.")
    second.write_and_end("README.md", "Run the tests with `python -m unittest`.\n", "The README says how to test.")

    tell("\nOne session handles the empty table and keeps a note. Another writes a README. Then a new one is asked:")
    tell(f'  "{_REQUEST}"\nHooks give it the session that bears on that, and the note when it opens bill.py:\n')
    third = _Session(ws.root, "checkout")
    return f"{third.ask(_REQUEST)}\n\n{third.use('Read', 'bill.py')}"
