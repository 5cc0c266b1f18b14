"""Codex's settings."""

from pathlib import Path

from contexa._clients import variables
from contexa._clients.codex.hook import HOOKS
from contexa._clients.setups import (
    HOOK_SECONDS,
    Entry,
    HookLists,
    HooksOff,
    Programs,
    ServerEntry,
    Setup,
    folder_from,
    hook_group,
)

_END_SECONDS = 3  # with more, Codex warns at every start


def home() -> Path:
    return folder_from("CODEX_HOME", ".codex")


def _entries(project: Path | None, programs: Programs) -> list[Entry]:
    folder = project / ".codex" if project else home()
    command = programs.hook_command("powershell")
    hooks = {
        event: hook_group(command, _END_SECONDS if event == "SessionEnd" else HOOK_SECONDS) for event in HOOKS.events
    }
    hooks["PreToolUse"] = hook_group(programs.before_call.hook_command("powershell"), HOOK_SECONDS)
    return [
        HookLists(folder / "hooks.json", hooks),
        # Codex starts a server with a nearly empty environment, unless its settings name what to pass on.
        ServerEntry(folder / "config.toml", "mcp_servers", programs.server, {"env_vars": list(variables.NAMES)}),
    ]


SETUP = Setup(
    "Codex",
    home,
    _entries,
    "Start Codex here, trust the project, and approve the hooks with /hooks: until then it skips them in silence.",
    approvals_everywhere="Approve the hooks once, with /hooks. Until then it skips them in silence.",
    reaches_subfolders=True,
    needs_main_checkout=True,
    hooks_off=HooksOff(("features", "hooks"), False),
)
