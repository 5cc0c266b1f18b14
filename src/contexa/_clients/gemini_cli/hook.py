"""Gemini CLI's hooks, and what its tool calls do."""

import re

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._clients.hooks import HookEvent, Hooks, Payload, explain_escapes, field
from contexa._text.message_text import content_text, is_own_call
from contexa._text.short_keys import short_key

_EVENTS = {
    "SessionStart": ("start", ""),
    "BeforeAgent": ("request", "prompt"),
    "BeforeTool": ("before", ""),
    "AfterTool": ("call", "tool_response"),
    "AfterAgent": ("stop", "prompt_response"),
    "SessionEnd": ("end", ""),
}


class _GeminiCli(Hooks):
    events = _EVENTS
    shows_system_message = True
    gives_call_ids = False
    stop_has_whole_turn = True
    project_variable = "GEMINI_PROJECT_DIR"
    shell_variable = "GEMINI_CLI"
    shell_tools = ("run_shell_command",)
    editing_tools = "replace", "write_file"
    reading_tools = ("read_file",)
    searching_tools = "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"
    folder_arguments = "dir_path", "directory"

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        event = super().read(name, payload)
        if event and event.kind == "request":
            event.text = event.text.rpartition("</hook_context>\n\n")[2]  # it puts our briefing before the prompt
        if event and (prompt := field(payload, "prompt")):  # `stop_hook_active` is false again once a tool has run
            event.prompt = short_key(prompt)
        if event and isinstance(response := payload.get("tool_response"), dict):
            event.failed = bool(response.get("error"))
            event.accepts_context = not event.failed  # the model is sent only the error
        return event

    def output_of(self, response: object) -> str:
        if isinstance(response, dict) and "llmContent" in response:
            return content_text(response["llmContent"])
        return super().output_of(response)

    def with_context(self, name: str, text: str) -> Payload:
        return super().with_context(name, explain_escapes(text))

    def with_refusal(self, name: str, reason: str) -> Payload:
        return {"decision": "deny", "reason": reason}

    def with_session(self, name: str, payload: Payload) -> Payload:
        arguments = payload.get("tool_input")
        if name != "BeforeTool" or not isinstance(arguments, dict) or not is_own_call(field(payload, "tool_name")):
            return {}
        named = {**arguments, "session": field(payload, "session_id")}
        return {"hookSpecificOutput": {"hookEventName": name, "tool_input": named}}

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        if is_error:  # a command that ran is no error to Gemini CLI, whatever its status
            return tool_use.REFUSED
        has_failed = use.kind == "run" and re.search(r"(?m)^Exit Code: -?[1-9]", output[-300:])
        return tool_use.FAILED if has_failed else tool_use.DONE


HOOKS = _GeminiCli()
