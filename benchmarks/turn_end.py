"""The CPU time that a turn's end takes to store its steps and update its session, as a project grows.

A turn of ten steps is sent through the hook's own `main`, in this process, so that the time of starting Python
does not hide a difference.
"""

import io
import json
import signal
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median

from contexa import GCCWorkspace, _hooks
from contexa._format.records import Commit, Step
from contexa._history.draft import Draft
from contexa._operations.memory import memory_of
from contexa._sessions import session_coverage, stored_sessions
from contexa._sessions.session_document import Session, Span

SIZES, STEPS_A_SESSION, TURNS = (30, 3000), 34, 9


def send(root: Path, session: str, event: str, **fields: object) -> None:
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(root), **fields}
    sys.argv, sys.stdin = ["contexa-hook", "claude-code"], io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode()))
    with redirect_stdout(io.StringIO()):
        _hooks.main()
    signal.alarm(0)  # the hook leaves its deadline set, since its process ends


def add_sessions(ws: GCCWorkspace, numbers: range) -> None:
    """In one transaction, since importing each would take minutes."""
    with memory_of(ws).transaction() as tx:
        draft = Draft(tx, "main")
        for number in numbers:
            id, task, path = f"old-{number}", f"Fix the rounding in module {number}", f"src/module_{number}.py"
            first = last = draft.add_step(Step(observation=task, kind="request", session=id))
            for _ in range(STEPS_A_SESSION - 1):
                last = draft.add_step(Step(observation="Saved.", action=f"edit {path}", session=id))
            spans = (Span("main", "steps", first.number - 1, first.id, last.number - 1, last.id),)
            stored_sessions.save(
                tx, Session(id=id, started=first.time, ended=last.time, task=task, files=(path,), spans=spans)
            )
        draft.add_commit(Commit(contribution="Fixed them all."), session_coverage.uncovered)
        draft.save()
    ws.recall("Build the index of sessions")


def turn_end(root: Path, session: str) -> float:
    send(root, session, "UserPromptSubmit", prompt="Write the CSV export")
    for step in range(10):
        call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": f"call-{step}"}
        send(root, session, "PostToolUse", tool_response="export.py", **call)
    start = time.process_time()
    send(root, session, "Stop", last_assistant_message="The export is written.")
    return time.process_time() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root, added = Path(folder), 0
        ws = GCCWorkspace(root)
        ws.init()
        for size in SIZES:
            add_sessions(ws, range(added, size))
            added = size
            seconds = median(turn_end(root, f"new-{size}-{turn}") for turn in range(TURNS))
            print(f"{size:,} sessions: {seconds * 1000:.1f} ms", flush=True)


if __name__ == "__main__":
    main()
