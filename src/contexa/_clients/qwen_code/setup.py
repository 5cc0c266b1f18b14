"""Qwen Code's settings."""

from pathlib import Path

from contexa._clients.qwen_code.hook import HOOKS
from contexa._clients.setups import HOOK_SECONDS, Entry, HookLists, Programs, ServerEntry, Setup, folder_from

_HOOK_MILLISECONDS = HOOK_SECONDS * 1000  # older versions know no other unit, and newer ones tell it by its size


def home() -> Path:
    return folder_from("QWEN_HOME", ".qwen")


def _entries(project: Path | None, programs: Programs) -> list[Entry]:
    command = programs.hook_command("powershell")
    # On Windows it uses cmd or Git Bash, depending on where it was started, and the two quote a path differently.
    shell = {"shell": "powershell"} if command.startswith("&") else {}
    hook = {"type": "command", "command": command, "timeout": _HOOK_MILLISECONDS, **shell}
    hooks = {event: {"hooks": [hook]} for event in HOOKS.events}
    hooks["PreToolUse"] = {"hooks": [{**hook, "command": programs.before_call.hook_command("powershell")}]}
    path = (project / ".qwen" if project else home()) / "settings.json"
    # Without `alwaysLoadTools`, Qwen Code hides a server's tools behind a search.
    return [
        HookLists(path, hooks, allows_comments=True),
        ServerEntry(path, "mcpServers", programs.server, {"alwaysLoadTools": True}, allows_comments=True),
    ]


SETUP = Setup(
    "Qwen Code",
    home,
    _entries,
    "Start Qwen Code here, trust the folder, and approve the contexa server and its tools when asked.",
    approvals_everywhere="Approve the contexa tools when it first asks.",
)
