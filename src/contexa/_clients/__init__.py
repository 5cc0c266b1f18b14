"""The coding agents that Contexa connects to. Each is a package with three modules, loaded only when needed.

`hook.HOOKS` reads its hook payloads and answers them, `setup.SETUP` says what its settings need, and
`transcript.TRANSCRIPTS` finds and reads its transcripts. No other code checks a client's name.
"""

import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from contexa._clients.hooks import Hooks, Payload
    from contexa._clients.setups import Setup
    from contexa._clients.transcripts import Transcripts

PACKAGES = {
    "claude-code": "claude_code",
    "codex": "codex",
    "gemini-cli": "gemini_cli",
    "copilot-cli": "copilot_cli",
    "qwen-code": "qwen_code",
    "cursor": "cursor",
    "opencode": "opencode",
    "pi": "pi",
}
NAMES = tuple(PACKAGES)
BEFORE_CALL = "--before-call"  # the flag of the hook before a call, which lets it leave without parsing its payload
DEFER = "--defer"  # the flag by which a hook may answer before all that was captured is stored


def _load(client: str, module: str) -> str:
    name = f"{__name__}.{PACKAGES[client]}.{module}"
    __import__(name)
    return name


def hooks_of(client: str) -> "Hooks":
    hooks: Hooks = sys.modules[_load(client, "hook")].HOOKS
    return hooks


def setup_of(client: str) -> "Setup":
    setup: Setup = sys.modules[_load(client, "setup")].SETUP
    return setup


def transcripts_of(client: str) -> "Transcripts":
    transcripts: Transcripts = sys.modules[_load(client, "transcript")].TRANSCRIPTS
    return transcripts


def sender_of(payload: "Payload", registered: str) -> str:
    """The client that sent a payload. Some run the hooks that are registered for another."""
    if not hooks_of(registered).may_be_from_another(payload):
        return registered
    return next((client for client in NAMES if hooks_of(client).has_sent(payload)), registered)


def is_run_by_an_agent() -> bool:
    """Whether a client started this process, as opposed to a person in a terminal."""
    return any(os.environ.get(hooks_of(client).shell_variable) for client in NAMES)


def session_of_server() -> str:
    """The session that started this MCP server, if its client says."""
    return next(filter(None, (os.environ.get(hooks_of(client).session_variable) for client in NAMES)), "")
