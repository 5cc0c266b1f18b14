"""Claude Code's settings."""

import json
from pathlib import Path

from contexa._clients.claude_code.hook import HOOKS
from contexa._clients.setups import (
    GROUPED_FORM,
    HOOK_SECONDS,
    Entry,
    HookLists,
    Programs,
    ServerEntry,
    Setup,
    folder_from,
    hook_group,
)

_GUARDED_TOOLS = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|mcp__.*"


def home() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", ".claude")


def _entries(project: Path | None, programs: Programs) -> list[Entry]:
    command = programs.hook_command(form=GROUPED_FORM)  # Cursor runs these hooks too
    hooks = {event: hook_group(command, HOOK_SECONDS) for event in HOOKS.events}
    hooks["PreToolUse"] = hook_group(programs.before_call.hook_command(form=GROUPED_FORM), HOOK_SECONDS, _GUARDED_TOOLS)
    if not project:
        servers = folder_from("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return [HookLists(home() / "settings.json", hooks), ServerEntry(servers, "mcpServers", programs.server)]
    # A team can commit the first file, but only the second is read in subfolders and worktrees.
    # Claude Code runs a command that stands in both just once.
    return [
        HookLists(project / ".claude/settings.json", hooks),
        HookLists(project / ".claude/settings.local.json", hooks, is_personal=True),
        ServerEntry(project / ".mcp.json", "mcpServers", programs.server),
    ]


def _has_plugin() -> bool:
    try:
        plugins = json.loads((home() / "settings.json").read_bytes())["enabledPlugins"]
        return any(name.startswith("contexa@") and is_on for name, is_on in plugins.items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False


SETUP = Setup(
    "Claude Code",
    home,
    _entries,
    "Start Claude Code here, trust the folder, and approve the contexa server and its tools when asked.",
    approvals_everywhere="Approve the contexa tools when it first asks.",
    reaches_subfolders=True,
    reaches_worktrees=True,
    has_plugin=_has_plugin,
)
