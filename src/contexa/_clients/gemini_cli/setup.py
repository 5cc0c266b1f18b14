"""Gemini CLI's settings."""

from pathlib import Path

from contexa._clients import variables
from contexa._clients.gemini_cli.hook import HOOKS
from contexa._clients.setups import (
    HOOK_SECONDS,
    WATCHED_FORM,
    Entry,
    HookLists,
    HooksOff,
    Programs,
    ServerEntry,
    Setup,
    folder_from,
    hook_group,
)

_HOOK_MILLISECONDS = HOOK_SECONDS * 1000
_SERVER_MILLISECONDS = 30_000  # by itself, Gemini CLI waits ten minutes for a server that does not answer
_GUARDED_TOOLS = "run_shell_command|replace|write_file|mcp_.*"
_REFERENCE = "${NAME:-}"  # to a variable, which is empty if it is not set


def home() -> Path:
    return folder_from("GEMINI_CLI_HOME", "") / ".gemini"


def _entries(project: Path | None, programs: Programs) -> list[Entry]:
    # In GitHub Actions, Gemini CLI passes on only the variables that an entry names. A server's it expands twice.
    env = {name: _REFERENCE.replace("NAME", name) for name in variables.NAMES}
    command = programs.hook_command("powershell", WATCHED_FORM)
    hooks = {event: hook_group(command, _HOOK_MILLISECONDS, env=env) for event in HOOKS.events}
    guard = programs.before_call.hook_command("powershell", WATCHED_FORM)
    hooks["BeforeTool"] = hook_group(guard, _HOOK_MILLISECONDS, _GUARDED_TOOLS, env=env)
    path = (project / ".gemini" if project else home()) / "settings.json"
    defaults = {"env": variables.relayed(_REFERENCE), "timeout": _SERVER_MILLISECONDS}
    return [
        HookLists(path, hooks, allows_comments=True),
        ServerEntry(path, "mcpServers", programs.server, defaults, allows_comments=True),
    ]


SETUP = Setup(
    "Gemini CLI",
    home,
    _entries,
    "Start Gemini CLI here, trust the folder, and approve the hooks and the contexa tools when asked.",
    approvals_everywhere="Trust each folder, and approve the contexa tools, when it asks.",
    hooks_off=HooksOff(("hooksConfig", "enabled"), False),
)
