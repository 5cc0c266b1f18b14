"""The demo's throw-away project, and a stand-in for Claude Code that runs real commands and the real hook in it."""

import contextlib
import json
import os
import shlex
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from contexa import _clients
from contexa._home import locations
from contexa._hooks import background
from contexa.errors import ContexaError, NotFound

_PROGRAMS = {
    "python": [sys.executable],
    "contexa": [sys.executable, "-m", "contexa"],
    "contexa-hook": [sys.executable, "-c", "from contexa._hooks import main; main()"],
}
# What programs need in order to start. Any other variable might lead to the user's own memory or repository.
_INHERITED = "PATH", "PYTHONPATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX", "LD_LIBRARY_PATH", "SYSTEMROOT", "TZ"
_SECONDS_TO_STORE = 20


class DemoProject:
    """A folder in a home of its own, which also holds its memory."""

    def __init__(self, home: Path) -> None:
        self.folder, self._data = home / "shop", home / "data"
        self.folder.mkdir()
        self._environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "CONTEXA_HOME": str(self._data),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONUSERBASE": site.getuserbase(),
            "PYTHONUTF8": "1",
        }

    def append(self, name: str, text: str) -> None:
        with open(self.folder / name, "a", encoding="utf-8") as file:
            file.write(text)

    def run(self, command: str, input: str = "") -> subprocess.CompletedProcess[str]:
        program, *arguments = shlex.split(command)
        words = [*_PROGRAMS.get(program, [program]), *arguments]
        return subprocess.run(
            words, input=input, capture_output=True, encoding="utf-8", cwd=self.folder, env=self._environment
        )

    def output_of(self, command: str, input: str = "") -> str:
        """Run a command that has to succeed."""
        done = self.run(command, input)
        if done.returncode:
            raise ContexaError(f"The demo could not run `{command}`: {done.stderr.strip()}")
        return done.stdout.strip()

    def wait_until_stored(self) -> None:
        """Wait for the background work, which on a busy machine takes longer than a session's end waits."""
        for memory in self._data.glob("projects/*/.GCC"):
            background.wait(str(memory), _SECONDS_TO_STORE)


@contextlib.contextmanager
def temporary_project() -> Iterator[DemoProject]:
    if not shutil.which("git"):
        raise NotFound("The demo needs git, which is not installed.")
    with tempfile.TemporaryDirectory(prefix="contexa-demo-") as home:
        project = DemoProject(Path(home).resolve())
        try:
            yield project
        finally:
            project.wait_until_stored()


class ScriptedCall(NamedTuple):
    command: str
    outcome: str  # ok, failed or stopped
    told: str = ""  # by a hook


class ScriptedSession:
    """Sends the hook what Claude Code would."""

    def __init__(self, project: DemoProject, id: str) -> None:
        self._project, self._id, self._calls = project, id, 0
        self.briefing = self._send("SessionStart", source="startup")

    def ask(self, request: str) -> None:
        self._send("UserPromptSubmit", prompt=request)

    def append(self, name: str, text: str) -> None:
        self._project.append(name, text)
        call = self._new_call("Edit", file_path=str(self._project.folder / name), old_string="", new_string=text)
        self._send("PostToolUse", **call)

    def run(self, command: str) -> ScriptedCall:
        """Run a command, unless the hook stops it."""
        call = self._new_call("Bash", command=command)
        if reason := self._send("PreToolUse", **call):
            return ScriptedCall(command, "stopped", reason)
        done = self._project.run(command)
        if done.returncode:
            error = f"Exit code {done.returncode}\n{done.stdout}{done.stderr}"
            return ScriptedCall(command, "failed", self._send("PostToolUseFailure", **call, error=error))
        response = {"stdout": done.stdout, "stderr": done.stderr}
        return ScriptedCall(command, "ok", self._send("PostToolUse", **call, tool_response=response))

    def end(self, reply: str) -> None:
        self._send("Stop", last_assistant_message=reply)
        self._send("SessionEnd")
        self._project.wait_until_stored()

    def _new_call(self, tool: str, **arguments: str) -> dict[str, object]:
        self._calls += 1
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"{self._id}-{self._calls}"}

    def _send(self, event: str, **fields: object) -> str:
        """Run the hook on an event, and return what it tells the agent."""
        payload = {"hook_event_name": event, "session_id": self._id, "cwd": str(self._project.folder), **fields}
        flags = f"{locations.ALL_PROJECTS} {_clients.BEFORE_CALL if event == 'PreToolUse' else ''}"
        printed = self._project.output_of(f"contexa-hook claude-code {flags}", json.dumps(payload))
        answer: dict[str, str] = json.loads(printed or "{}").get("hookSpecificOutput", {})
        return answer.get("permissionDecisionReason") or answer.get("additionalContext", "")
