"""Qwen Code's hooks, and what its tool calls do."""

import re

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._clients.hooks import HookEvent, Hooks, Payload, explain_escapes, field
from contexa._text.message_text import content_text

_EVENTS = {
    "SessionStart": ("start", ""),
    "UserPromptSubmit": ("request", "prompt"),
    "PreToolUse": ("before", ""),
    "PostToolUse": ("call", "tool_response"),
    "PostToolUseFailure": ("call", "error"),
    "PostCompact": ("compacting", ""),  # the transcript words the summary differently, and gets it only after this
    "Stop": ("stop", "last_assistant_message"),
    "SessionEnd": ("end", ""),
    "SubagentStart": ("start", ""),
    "SubagentStop": ("stop", "last_assistant_message"),
}
# Qwen Code saves what a hook adds after a call as a part of the output. These marks let an import take it off again.
OPENING, CLOSING = "\n[Added by Contexa]\n", "\n[End of what Contexa added]"
TYPED_MID_TURN = "[User message received during tool execution]:"


class _QwenCode(Hooks):
    events = _EVENTS
    resume_keeps_briefing = False
    project_variable = "QWEN_PROJECT_DIR"
    shell_variable = session_variable = "QWEN_CODE_SESSION_ID"
    shell_tools = ("run_shell_command",)
    editing_tools = "edit", "replace", "write_file", "notebook_edit"
    reading_tools = ("read_file",)
    searching_tools = "read_many_files", "list_directory", "glob", "grep_search"
    folder_arguments = ("directory",)

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        event = super().read(name, payload)
        if not event:
            return None
        # The prompt hook also runs each time that tools' results go to the model.
        if event.kind == "request" and (not event.text.strip() or event.text.lstrip().startswith(TYPED_MID_TURN)):
            return None
        if event.kind == "request" and not payload.get("submitted_prompt"):
            event.source = "unsubmitted"
        event.prompt, event.turn = event.turn, ""  # the transcript does not have it
        event.call, event.failed = field(payload, "tool_call_id") or event.call, name == "PostToolUseFailure"
        event.accepts_context = name != "SubagentStart"
        return event

    def output_of(self, response: object) -> str:
        if isinstance(response, dict) and "llmContent" in response:
            return content_text(response["llmContent"])
        return super().output_of(response)

    def with_context(self, name: str, text: str) -> Payload:
        text = explain_escapes(text)
        return super().with_context(name, OPENING.lstrip() + text + CLOSING if name.startswith("PostTool") else text)

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        if use.kind != "run":
            return tool_use.FAILED if is_error else tool_use.DONE
        statuses = re.findall(r"(?m)^Exit Code: (.+)", output[-2000:])
        if not statuses:
            return tool_use.REFUSED if is_error else tool_use.DONE
        return tool_use.FAILED if is_error or statuses[-1] not in ("0", "(none)") else tool_use.DONE


HOOKS = _QwenCode()
