"""Claude Code's hooks, and what its tool calls do."""

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._clients.hooks import HookEvent, Hooks, Payload, field
from contexa._text.message_text import as_text, content_text, is_own_call

_EVENTS = {
    "SessionStart": ("start", ""),
    "UserPromptSubmit": ("request", "prompt"),
    "PreToolUse": ("before", ""),
    "PostToolUse": ("call", "tool_response"),
    "PostCompact": ("summary", "compact_summary"),
    "Stop": ("stop", "last_assistant_message"),
    "SessionEnd": ("end", ""),
    "PostToolUseFailure": ("call", "error"),
    "SubagentStart": ("start", ""),
    "SubagentStop": ("stop", "last_assistant_message"),
}


def _task_output(task: Payload) -> str:
    """What the `TaskOutput` tool tells of a background task, in the form that the model gets."""
    tags = {"task_id": task.get("task_id"), "status": task.get("status"), "exit_code": task.get("exitCode")}
    lines = [f"<{tag}>{value}</{tag}>" for tag, value in tags.items() if value is not None]
    return "\n".join([*lines, "<output>", content_text(task.get("output")), "</output>"])


class _ClaudeCode(Hooks):
    events = _EVENTS
    shows_system_message = True
    project_variable = "CLAUDE_PROJECT_DIR"
    shell_variable = session_variable = "CLAUDE_CODE_SESSION_ID"
    shell_tools = "Bash", "PowerShell"
    editing_tools = "Edit", "MultiEdit", "Write", "NotebookEdit"
    reading_tools = "Read", "NotebookRead"
    searching_tools = "Grep", "Glob", "LS"

    def may_be_from_another(self, payload: Payload) -> bool:
        return "prompt_id" not in payload

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        if payload.get("agent_id") and payload.get("agent_type") == "":  # its own summariser
            return None
        event = super().read(name, payload)
        if event:
            event.failed = name == "PostToolUseFailure"
        return event

    def output_of(self, response: object) -> str:
        if isinstance(response, dict):
            if "stdout" in response:
                streams = [as_text(response[key]) for key in ("stdout", "stderr") if response.get(key)]
                if task := response.get("backgroundTaskId"):  # a later result names the command only by this
                    streams.insert(0, f"Command running in background with ID: {task}.")
                return "\n".join(streams)
            if "retrieval_status" in response and isinstance(task := response.get("task"), dict):
                return _task_output(task)
            if "originalFile" in response:  # the change is in the action, and the rest is the whole file
                return f"Saved {response.get('filePath', 'the file')}"
            if isinstance(file := response.get("file"), dict):
                return as_text(file.get("content", f"[{response.get('type')}]"))
        return super().output_of(response)

    def with_session(self, name: str, payload: Payload) -> Payload:
        arguments = payload.get("tool_input")
        if name != "PreToolUse" or not isinstance(arguments, dict) or not is_own_call(field(payload, "tool_name")):
            return {}
        named = {**arguments, "session": field(payload, "agent_id", "session_id")}
        return {"hookSpecificOutput": {"hookEventName": name, "updatedInput": named}}

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        if output.startswith(("<tool_use_error>", "The user doesn't want to")):
            return tool_use.REFUSED
        if not is_error:
            return tool_use.DONE
        was_denied = output.startswith(
            ("Permission ", "Claude requested permissions", "PreToolUse:", "Hook PreToolUse:")
        )
        return tool_use.REFUSED if was_denied else tool_use.FAILED


HOOKS = _ClaudeCode()
