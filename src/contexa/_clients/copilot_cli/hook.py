"""Copilot CLI's hooks, and what its tool calls do.

Its own settings get payloads in camelCase, and Claude Code's settings get the same ones in snake_case. The agent in
VS Code runs the hooks in both, with payloads that are close enough to be read here too.
"""

import json
import os
import re
import time
from zlib import crc32

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._clients.hooks import HookEvent, Hooks, Payload, field
from contexa._text.message_text import content_text, is_own_call

_EVENTS = {
    "SessionStart": ("start", ""),
    "UserPromptSubmit": ("request", "prompt"),
    "PreToolUse": ("before", ""),
    "PostToolUse": ("call", ""),
    "PostToolUseFailure": ("call", "error"),
    "PreCompact": ("compacting", ""),
    "Stop": ("stop", ""),
    "SessionEnd": ("end", ""),
    "SubagentStart": ("start", ""),
    "SubagentStop": ("stop", ""),
}
# A payload in camelCase does not name its event. The first of these fields that it has tells which it is.
_EVENT_BY_FIELD = {
    "toolResult": "PostToolUse",
    "error": "PostToolUseFailure",
    "toolName": "PreToolUse",
    "prompt": "UserPromptSubmit",
    "response": "SubagentStop",
    "stopReason": "Stop",
    "agentName": "SubagentStart",
    "trigger": "PreCompact",
    "source": "SessionStart",
    "reason": "SessionEnd",
}
_FOR_CLAUDES_TOOLS = {
    "Bash": "bash",
    "Read": "view",
    "Write": "create",
    "Edit": "edit",
    "Grep": "grep",
    "Glob": "glob",
    "Agent": "task",
}
_TRANSCRIPT = "events.jsonl"
_SAVING_SECONDS, _SAVED_WITHIN_BYTES = 2, 1 << 18


def home_folder() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.expanduser(os.path.join("~", ".copilot"))


def tool_named(name: str) -> str:
    """One name for a tool, whichever settings its hook came from. Ours are spelled as in other clients."""
    return _FOR_CLAUDES_TOOLS.get(name) or re.sub("^contexa-", "contexa_", name)


def moment_of(payload: Payload) -> str:
    """An event's time in milliseconds. It serves as an id, since the transcript has a copy of each payload."""
    moment = payload.get("timestamp")
    if not isinstance(moment, str):
        return field(payload, "timestamp")
    from datetime import datetime

    return str(round(datetime.fromisoformat(moment).timestamp() * 1000))


def call_id_of(payload: Payload) -> str:
    """Calls that run side by side can end in one millisecond, so their arguments tell them apart."""
    arguments = tool_use.arguments_of(payload.get("toolArgs", payload.get("tool_input")))
    return f"{moment_of(payload)} {crc32(json.dumps(arguments, sort_keys=True).encode()):08x}"


def result_of(payload: Payload) -> str:
    result = payload.get("toolResult") or payload.get("tool_result")
    if isinstance(result, dict):
        return field(result, "textResultForLlm", "text_result_for_llm")
    return content_text(payload.get("tool_response") or payload.get("error"))


def _wait_until_saved(transcript: str, moment: str) -> None:
    """Wait for a turn's reply. Only the transcript has it, a moment after the turn has ended."""
    deadline = time.monotonic() + _SAVING_SECONDS
    while os.path.isfile(transcript) and time.monotonic() < deadline:
        with open(transcript, "rb") as file:
            file.seek(max(0, os.path.getsize(transcript) - _SAVED_WITHIN_BYTES))
            if f'"timestamp":{moment}'.encode() in file.read():
                return
        time.sleep(0.02)


class _CopilotCli(Hooks):
    events = _EVENTS
    stop_lacks_reply = erases_turns = True
    awaits_start = resume_keeps_briefing = False
    project_variable = "COPILOT_PROJECT_DIR"
    shell_variable = session_variable = "COPILOT_AGENT_SESSION_ID"
    shell_tools = "bash", "powershell", "run_in_terminal"
    editing_tools = "create", "edit", "str_replace", "str_replace_editor"
    reading_tools = ("view",)
    searching_tools = "grep", "rg", "glob"

    def has_sent(self, payload: Payload) -> bool:
        return "timestamp" in payload and "permission_mode" not in payload and "cursor_version" not in payload

    def event_name(self, payload: Payload) -> str:
        told = (name for telling_field, name in _EVENT_BY_FIELD.items() if telling_field in payload)
        return field(payload, "hook_event_name", "hookEventName") or next(told, "")

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        event = super().read(name, payload)
        agent = field(payload, "agentId", "agent_id")
        # A subagent's prompt has our briefing in it, and its `Stop` is followed by a `SubagentStop` with its answer.
        if not event or (agent and name in ("UserPromptSubmit", "Stop")) or (not agent and name.startswith("Subagent")):
            return None
        event.session = field(payload, "parentAgentId", "parent_agent_id", "sessionId", "session_id")
        event.agent, event.agent_type = agent, field(payload, "agentType", "agent_type")[:80]
        usual_transcript = os.path.join(home_folder(), "session-state", event.session, _TRANSCRIPT)
        event.transcript = field(payload, "transcriptPath", "transcript_path") or usual_transcript
        is_from_editor = os.path.basename(event.transcript) != _TRANSCRIPT
        if event.source == "new":
            event.source = "startup"
        elif event.kind == "request" and not is_from_editor:
            event.turn = moment_of(payload)
        elif event.kind in ("before", "call"):
            tool = tool_named(field(payload, "toolName", "tool_name"))
            self.set_call(event, tool, payload.get("toolArgs", payload.get("tool_input")))
            event.is_reported_if_stopped = not event.call  # only the transcript has the id of a refused call
            event.call = event.call.partition("__vscode-")[0] or call_id_of(payload)
            event.text, event.failed = result_of(payload), name == "PostToolUseFailure"
        elif event.kind == "stop":
            event.text = field(payload, "response", "last_assistant_message")
            event.can_go_on = event.can_go_on and not agent
        return event

    def wait_for_transcript(self, event: HookEvent, payload: Payload) -> None:
        if event.kind == "stop" and os.path.basename(event.transcript) == _TRANSCRIPT:
            _wait_until_saved(event.transcript, moment_of(payload))

    def with_context(self, name: str, text: str) -> Payload:
        return {"additionalContext": text, **super().with_context(name, text)}  # VS Code reads only the second

    def with_refusal(self, name: str, reason: str) -> Payload:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason, **super().with_refusal(name, reason)}

    def with_more_work(self, reason: str) -> Payload:
        answer = super().with_more_work(reason)
        return answer | {"hookSpecificOutput": {"hookEventName": "Stop", **answer}}  # for VS Code

    def with_session(self, name: str, payload: Payload) -> Payload:
        if name != "PreToolUse" or not is_own_call(tool_named(field(payload, "toolName"))):
            return {}
        arguments = tool_use.arguments_of(payload.get("toolArgs"))
        return {"modifiedArgs": {**arguments, "session": field(payload, "agentId", "sessionId")}}

    def use_of(self, tool: str, arguments: dict[str, object]) -> ToolUse:
        if tool in ("edit", "str_replace_editor") and arguments.get("command") == "view":
            return tool_use.on_a_file("read", arguments)
        if tool in ("apply_patch", "edit") and (patch := tool_use.text_argument(arguments, *self.patch_arguments)):
            return ToolUse("edit", tool_use.patched_files(patch))
        return super().use_of(tool, arguments)

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        if is_error:  # a command that ran is no error to Copilot CLI, whatever its status
            return tool_use.REFUSED if use.kind == "run" else tool_use.FAILED
        has_failed = use.kind == "run" and re.search(r"with exit code -?[1-9]\d*>\s*\Z", output[-100:])
        return tool_use.FAILED if has_failed else tool_use.DONE


HOOKS = _CopilotCli()
