"""Copilot CLI's settings."""

import json
from pathlib import Path

from contexa._clients.copilot_cli.hook import home_folder
from contexa._clients.setups import HOOK_SECONDS, Entry, OwnFile, Programs, ServerEntry, Setup

_EVENTS = (
    "sessionStart",
    "userPromptSubmitted",
    "postToolUse",
    "postToolUseFailure",
    "preCompact",
    "agentStop",
    "sessionEnd",
    "subagentStart",
    "subagentStop",
)


def home() -> Path:
    return Path(home_folder())


def _entries(project: Path | None, programs: Programs) -> list[Entry]:
    command = programs.hook_command("powershell")
    hook = {"type": "command", "command": command, "timeoutSec": HOOK_SECONDS}
    guard = {**hook, "command": programs.before_call.hook_command("powershell")}
    hooks = {event: [hook] for event in _EVENTS} | {"preToolUse": [guard]}
    folder = project / ".github" if project else home()
    return [
        OwnFile(folder / "hooks/contexa.json", json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"),
        ServerEntry(folder / ("mcp.json" if project else "mcp-config.json"), "mcpServers", programs.server),
    ]


SETUP = Setup(
    "GitHub Copilot CLI",
    home,
    _entries,
    "Start Copilot CLI here, trust the folder, and approve the contexa tools when asked.",
    approvals_everywhere="Approve the contexa tools when it first asks.",
    reaches_subfolders=True,
)
