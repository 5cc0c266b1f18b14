"""OpenCode's settings: one plugin, which also starts our MCP server. `opencode.json` is left alone."""

from pathlib import Path

from contexa._clients.plugins import plugin_text
from contexa._clients.setups import Entry, OwnFile, Programs, Setup, folder_from


def home() -> Path:
    return folder_from("XDG_CONFIG_HOME", ".config") / "opencode"


def _entries(project: Path | None, programs: Programs) -> list[Entry]:
    folder = project / ".opencode" if project else home()
    return [OwnFile(folder / "plugins/contexa.js", plugin_text("opencode", programs, ("plugin.js", "plugin_2.js")))]


SETUP = Setup(
    "OpenCode", home, _entries, "Start OpenCode here. It loads the plugin without asking.", reaches_subfolders=True
)
