"""The JavaScript file that connects a client which has plugins, and no hooks that run a command."""

import json
from importlib import resources

from contexa._clients.setups import Programs


def plugin_text(package: str, programs: Programs, scripts: tuple[str, ...] = ("plugin.js",)) -> str:
    """One whole file: how to start our programs, the code that all plugins share, and the client's own."""
    folder = resources.files("contexa._clients")
    server = programs.server
    assert isinstance(server["args"], list)
    header = (
        "// Contexa wrote this file, and its next setup will replace it.\n"
        f"const HOOK = {json.dumps(programs.hook)};\n"
        f"const SERVER = {json.dumps([server['command'], *server['args']])};\n"
    )
    parts = folder / "plugins.js", *(folder / package / script for script in scripts)
    return "\n".join([header, *(part.read_text("utf-8") for part in parts)])
