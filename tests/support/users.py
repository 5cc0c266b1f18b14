"""A user with a throw-away home and an empty environment, who runs our programs and stands in for a client."""

import json
import os

import in_process
from helpers import PROGRAMS as PROGRAMS
from helpers import git

# Python for Windows does not start without SYSTEMROOT.
SYSTEM = {name: os.environ[name] for name in ("SYSTEMROOT", "PATH")} if os.name == "nt" else {"PATH": "/usr/bin:/bin"}


class User:
    def __init__(self, home):
        home.mkdir(exist_ok=True)
        self.home, self.environment = home, {"HOME": str(home), "USERPROFILE": str(home), **SYSTEM}
        self.environment["CONTEXA_HOME"] = os.environ["CONTEXA_HOME"]  # so that the test can read what is stored

    def repository(self, name):
        folder = self.home / name
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init", "-b", "main")
        git(folder, "commit", "--allow-empty", "-m", "Start")
        return folder

    def run(self, *arguments, at=None, code=0):
        """What `contexa` prints, on both streams."""
        done = self._started("contexa", arguments, at or self.home, "")
        assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stdout + done.stderr
        return done.stdout + done.stderr

    def hook(self, folder, event, *, flags=("--all-projects",), session="one", **fields):
        """What the hook adds to Claude Code's context."""
        payload = json.dumps({"session_id": session, "cwd": str(folder), "hook_event_name": event, **fields})
        done = self._started("contexa-hook", ["claude-code", *flags], folder, payload)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""

    def tools_offered(self, folder):
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
        done = self._started("contexa", ["mcp", "--all-projects"], folder, request)
        return [tool["name"] for tool in json.loads(done.stdout)["result"]["tools"]]

    def _started(self, program, arguments, folder, input):
        done = in_process.run(program, arguments, folder, self.environment, input.encode())
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done
