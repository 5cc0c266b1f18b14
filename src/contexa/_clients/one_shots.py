"""Asks an installed client one question, on the user's own login, with no tools, no hooks and no saved transcript.

The other clients have no way to leave out all three.
"""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa.errors import NotFound, Unreachable

SECONDS, _SECONDS_TO_END = 600, 3


class _OneShot(NamedTuple):
    program: str
    arguments: Callable[[str, str, str], list[str]]  # from the system prompt, the schema and the folder it runs in
    answer_in: Callable[[str], str] = str  # from what it printed


def _claude_code(system: str, schema: str, folder: str) -> list[str]:
    # `--bare` would do as much as `--safe-mode`, but ignores the login.
    alone = ["--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
    return [*alone, "--system-prompt", system, "--output-format", "json", "--json-schema", schema, "-p"]


def _codex(system: str, schema: str, folder: str) -> list[str]:
    Path(folder, "schema.json").write_text(schema, encoding="utf-8")
    features = "hooks shell_tool multi_agent goals view_image apps plugins memories image_generation"
    settings = [f"features.{name}=false" for name in f"{features} browser_use computer_use".split()]
    settings += ["project_doc_max_bytes=0", "web_search=disabled", "notify=[]"]
    options = [f"--config={each}" for each in settings]
    # No one setting leaves out the user's MCP servers, and ignoring all their settings would lose their provider.
    try:
        servers = json.loads(_run("codex", ["mcp", "list", "--json", *options], folder))
        off = ",".join(f"{json.dumps(server['name'])}={{enabled=false}}" for server in servers)
    except (ValueError, LookupError, TypeError):
        raise Unreachable("`codex` did not list its MCP servers, so they cannot be left out. Update it.") from None
    alone = ["--ephemeral", "--skip-git-repo-check", "-s", "read-only", *options, f"--config=mcp_servers={{{off}}}"]
    return ["exec", *alone, "--output-schema", "schema.json", system]


def _qwen_code(system: str, schema: str, folder: str) -> list[str]:
    # It offers its tools all the same, and the run ends if one is called.
    alone = ["--safe-mode", "--chat-recording=false", "--max-tool-calls", "0"]
    return [*alone, "--json-schema", schema, "-o", "json", "-p", system]


def _pi(system: str, schema: str, folder: str) -> list[str]:
    alone = ["--no-tools", "--no-extensions", "--no-skills", "--no-context-files", "--no-session"]
    return [*alone, "--system-prompt", system, "-p"]


def _result_in(output: str) -> str:
    """The answer in the last of a client's events, or its words about an error."""
    try:
        events = json.loads(output)
        last: dict[str, Any] = events[-1] if isinstance(events, list) else events
        structured = last.get("structured_output") or last.get("structured_result")
        return json.dumps(structured) if structured else str(last.get("result") or last["error"]["message"])
    except (ValueError, LookupError, AttributeError, TypeError):
        return output


def _last_error(errors: str) -> str:
    """The last line, or the message of a JSON object that spans the last lines."""
    _, brace, rest = f"\n{errors}".rpartition("\n{\n")
    return _result_in(brace + rest) if brace else errors.strip().rpartition("\n")[2]


_BY_CLIENT = {
    "claude-code": _OneShot("claude", _claude_code, _result_in),
    "codex": _OneShot("codex", _codex),
    "qwen-code": _OneShot("qwen", _qwen_code, _result_in),
    "pi": _OneShot("pi", _pi),
}
NAMES = tuple(_BY_CLIENT)


def installed() -> list[str]:
    return [client for client, each in _BY_CLIENT.items() if shutil.which(each.program)]


def program_of(client: str) -> str:
    if path := shutil.which(name := _BY_CLIENT[client].program):
        return os.path.abspath(path)
    others = f"use --with {' or '.join(installed())}" if installed() else "run `contexa learn`, which needs no model"
    raise NotFound(f"The program `{name}` is not on the PATH. Install it, or {others}.")


def ask(client: str, system: str, schema: dict[str, Any], text: str) -> str:
    """The model's answer, unchecked. The text goes by standard input, where no other process can read it."""
    # In an empty folder, it finds no project's settings or instructions.
    with tempfile.TemporaryDirectory(prefix="contexa-", ignore_cleanup_errors=True) as folder:
        return _run(client, _BY_CLIENT[client].arguments(system, json.dumps(schema), folder), folder, text)


def _run(client: str, arguments: list[str], folder: str, text: str = "") -> str:
    way, pipe = _BY_CLIENT[client], subprocess.PIPE
    with subprocess.Popen(
        [program_of(client), *arguments],
        cwd=folder,
        env=os.environ | {"CONTEXA_OFF": "1", "PWD": folder},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            output, errors = process.communicate(text, SECONDS)
        except subprocess.TimeoutExpired:
            process.terminate()  # which a launcher passes on to the program that it started
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_END)
            process.kill()
            raise Unreachable(f"`{way.program}` gave no answer in {SECONDS // 60} minutes.") from None
    answer = way.answer_in(output)
    if process.returncode:
        said = shortened(flat(answer.strip() or _last_error(errors)), 300)
        raise Unreachable(
            f'`{way.program}` failed: "{said}". Run it once by itself, to see that it is logged in and up to date.'
        )
    return answer
