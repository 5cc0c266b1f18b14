"""Cursor's settings."""

from pathlib import Path

from contexa._clients import variables
from contexa._clients.cursor.hook import HOOKS, home_folder
from contexa._clients.setups import HOOK_SECONDS, Entry, HookLists, Programs, ServerEntry, Setup, shell_command

_GUARDED_TOOLS = "^(Shell|Write|StrReplace|Edit|Delete|ApplyPatch|MCP:.*)$"


def home() -> Path:
    return Path(home_folder())


def _entries(project: Path | None, programs: Programs) -> list[Entry]:
    # Cursor goes on after any status but 2, and appends its input to the command in a way that depends on the system.
    hook = {"command": shell_command(*programs.hook, windows_shell="powershell"), "timeout": HOOK_SECONDS}
    guard = {
        "command": shell_command(*programs.before_call.hook, windows_shell="powershell"),
        "matcher": _GUARDED_TOOLS,
    }
    hooks = dict.fromkeys(HOOKS.events, hook) | {"preToolUse": hook | guard}
    folder = project / ".cursor" if project else home()
    # Cursor may start a server in the home folder, so it is told where the project is.
    place = {"env": {"CONTEXA_FOLDER": "${workspaceFolder}", **variables.relayed("${env:NAME}")}}
    return [
        HookLists(folder / "hooks.json", hooks, header={"version": 1}),
        ServerEntry(folder / "mcp.json", "mcpServers", programs.server, place),
    ]


SETUP = Setup(
    "Cursor",
    home,
    _entries,
    "Open this folder in Cursor, trust it, and turn on the contexa server in its MCP settings.",
    approvals_everywhere="Turn on the contexa server in its MCP settings.",
)
