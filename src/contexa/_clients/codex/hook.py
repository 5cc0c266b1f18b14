"""Codex's hooks, and what its tool calls do."""

import json
import re

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._clients.hooks import HookEvent, Hooks, Payload, field

_JS_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
# The status is in the lines that Codex puts before the output, or in the JSON that older versions put around it.
_EXIT_CODE = (
    r"(?:(?:Command|Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:) (-?\d+)"
    r'|\{"output":.*"metadata": ?\{"exit_code": ?(-?\d+)'
)
_BLOCKED = r"(?:Command|Tool call) blocked by PreToolUse hook"
_REFUSALS = ("apply_patch verification failed", "patch rejected", "exec command rejected", "exec_command failed")
_EVENTS = {
    "SessionStart": ("start", ""),
    "UserPromptSubmit": ("request", "prompt"),
    "PreToolUse": ("before", ""),
    "PostToolUse": ("call", "tool_response"),
    "PostCompact": ("summary", "compact_summary"),
    "Stop": ("stop", "last_assistant_message"),
    "SessionEnd": ("end", ""),
    "SubagentStart": ("start", ""),
    "SubagentStop": ("stop", "last_assistant_message"),
}


class _Codex(Hooks):
    events = _EVENTS
    shows_system_message = True
    shell_variable = "CODEX_THREAD_ID"
    shell_tools = "Bash", "exec_command", "shell", "shell_command", "local_shell", "container.exec"
    patching_tools = ("apply_patch",)
    folder_arguments = "workdir", "working_directory"
    patch_arguments = "input", "command", "patch"

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        event = super().read(name, payload)
        if event:
            event.outer_call = field(payload, "parent_tool_use_id")
        return event

    def use_of(self, tool: str, arguments: dict[str, object]) -> ToolUse:
        if tool == "exec":
            return _use_of_script(tool_use.text_argument(arguments, "input", "code", "command"))
        use = super().use_of(tool, arguments)
        if tool in self.shell_tools:
            use.command = _command(arguments)
        return use

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        if output.startswith((*_REFUSALS, "aborted by user", "failed to parse function arguments")):
            return tool_use.REFUSED
        if (re.search if output.startswith("Script failed") else re.match)(_BLOCKED, output[:2000]):
            return tool_use.REFUSED
        if output.startswith("Script failed") and any(refusal in output for refusal in _REFUSALS):
            return tool_use.REFUSED
        status = re.match(_EXIT_CODE, output)
        has_failed = is_error or output.startswith("Script failed") or (status and (status[1] or status[2]) != "0")
        return tool_use.FAILED if has_failed else tool_use.DONE


HOOKS = _Codex()


def _command(arguments: dict[str, object]) -> str:
    words = arguments.get("command")
    if not isinstance(words, list):
        return tool_use.text_argument(arguments, "cmd", "command")
    if len(words) == 3 and words[1] in ("-c", "-lc", "-Command"):
        return str(words[2])
    import shlex

    return shlex.join(map(str, words))


def _use_of_script(script: str) -> ToolUse:
    """What a script does. In code mode Codex calls its tools from JavaScript, with patches and commands as strings."""
    patched: list[str] = []
    commands, folder = [], ""
    for match in re.finditer(rf"""(?:\b(cmd|command|workdir)["']?: *)?({_JS_STRING})""", script, re.DOTALL):
        text = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, match[2][1:-1], flags=re.DOTALL)
        if match[1] == "workdir":
            folder = text
        elif match[1]:
            commands.append(text)
        elif text.lstrip().startswith("*** ") and "apply_patch" in script:
            patched += [path for path in tool_use.patched_files(text) if "${" not in path]
    if patched:
        return ToolUse("edit", patched, "\n".join(commands))
    return ToolUse("run" if commands else "other", command="\n".join(commands), folder=folder)


def _unescaped(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"')) if len(escape[1]) > 1 or escape[1] in "nrt" else escape[1]
