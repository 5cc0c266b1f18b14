"""What each client must be told, where it keeps its settings, and where its past transcripts are."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

_SHARED_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostCompact", "Stop", "SessionEnd")
_SUBAGENT_EVENTS = ("SubagentStart", "SubagentStop")


class Client(NamedTuple):
    hooks_file: str
    servers_file: str
    events: dict[str, str]  # each with its matcher, if any
    timeout: int
    approvals: str
    transcripts: Callable[[Path], Iterator[Path]]


def program(name: str) -> str:
    """A bare name works for teammates too, but only an install outside a virtual environment is always on PATH."""
    ours, found = Path(sysconfig.get_path("scripts"), name), shutil.which(name)
    is_global = found and (sys.prefix == sys.base_prefix or Path(found).parent != ours.parent)
    return name if (found and is_global and Path(found).resolve() == ours.resolve()) or not ours.exists() else str(ours)


def shell_command(*words: str) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _home(variable: str, folder: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / folder)


def _of_claude_code(project: Path) -> Iterator[Path]:
    return (_home("CLAUDE_CONFIG_DIR", ".claude") / "projects" / re.sub("[^A-Za-z0-9]", "-", str(project))).glob(
        "*.jsonl"
    )


def _of_codex(project: Path) -> Iterator[Path]:
    for path in (_home("CODEX_HOME", ".codex") / "sessions").glob("*/*/*/rollout-*.jsonl"):
        try:
            with path.open("rb") as file:
                about = json.loads(file.readline())["payload"]
            if Path(about["cwd"]).is_relative_to(project) and "subagent" not in str(about.get("source")):
                yield path
        except (OSError, ValueError, KeyError, TypeError):
            continue


def _of_gemini_cli(project: Path) -> Iterator[Path]:
    for folder in (_home("GEMINI_CLI_HOME", "") / ".gemini/tmp").glob("*"):
        marker = folder / ".project_root"
        is_named = marker.is_file() and marker.read_bytes().strip() == os.fsencode(project)
        if is_named or folder.name == hashlib.sha256(os.fsencode(project)).hexdigest():
            yield from folder.glob("chats/session-*.json*")


CLIENTS = {
    "claude-code": Client(
        ".claude/settings.json",
        ".mcp.json",
        dict.fromkeys((*_SHARED_EVENTS, "PostToolUseFailure", *_SUBAGENT_EVENTS), "")
        | {"PreToolUse": "mcp__contexa__.*"},
        15,
        "Start Claude Code here, trust the folder, and approve the contexa server and its tools when asked.",
        _of_claude_code,
    ),
    "codex": Client(
        ".codex/hooks.json",
        ".codex/config.toml",
        dict.fromkeys((*_SHARED_EVENTS, *_SUBAGENT_EVENTS), ""),
        15,
        "Start Codex here, trust the project, and approve the hooks with /hooks: until then it skips them in silence. "
        "The contexa tools are set to run without asking.",
        _of_codex,
    ),
    "gemini-cli": Client(
        ".gemini/settings.json",
        ".gemini/settings.json",
        dict.fromkeys(("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"), "")
        | {"BeforeTool": "mcp_contexa_.*"},
        15_000,  # milliseconds
        "Start Gemini CLI here, trust the folder, and approve the hooks and the contexa tools when asked.",
        _of_gemini_cli,
    ),
}
