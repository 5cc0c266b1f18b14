"""Cursor's hooks, and what its tool calls do. It sends the same payloads to the hooks in Claude Code's settings."""

import os
import re
from zlib import crc32

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._clients.hooks import HookEvent, Hooks, Payload, field
from contexa._text.message_text import content_text

_EVENTS = {
    "sessionStart": ("start", ""),
    "beforeSubmitPrompt": ("request", "prompt"),
    "preToolUse": ("before", ""),
    "postToolUse": ("call", "tool_output"),
    "postToolUseFailure": ("call", "error_message"),
    "afterMCPExecution": ("call", "result_json"),  # unlike `postToolUse`, it names the tool's server
    "preCompact": ("compacting", ""),
    "afterAgentResponse": ("stop", "text"),
    "stop": ("stop", ""),
    "subagentStop": ("stop", "summary"),
    "sessionEnd": ("end", ""),
}
# Before a call, Cursor names a tool without its server. These of ours act on a session's branch, and each is known by
# its arguments: those that it needs, and those that it may have.
OUR_TOOLS: dict[str, tuple[set[str], set[str]]] = {
    "MCP:context": (set(), {"query", "branch"}),
    "MCP:log": (set(), {"observation", "thought", "action", "branch"}),
    "MCP:commit": ({"message"}, {"progress", "roadmap", "segment", "value", "corrects", "branch"}),
    "MCP:branch": ({"name"}, {"purpose"}),
    "MCP:close_branch": (set(), {"summary", "abandon", "branch"}),
    "MCP:remember": ({"text"}, {"kind", "paths", "before", "replaces"}),
}


def home_folder() -> str:
    return os.path.expanduser(os.path.join("~", ".cursor"))


def name_for(folder: str) -> str:
    """The name under which Cursor keeps a project's transcripts."""
    return re.sub("[^A-Za-z0-9]+", "-", folder).strip("-")


def _usual_transcript(folder: str, session: str) -> str:
    """Where a session's transcript usually lies, since the command-line agent does not always say."""
    start = os.path.join(home_folder(), "projects", name_for(folder), "agent-transcripts", session)
    return os.path.join(start, f"{session}.jsonl") if os.path.isdir(start) else f"{start}.jsonl"


class _Cursor(Hooks):
    events = _EVENTS
    awaits_start = gives_call_ids = False
    stop_lacks_reply = may_skip_turn_hooks = True
    project_variable = "CURSOR_PROJECT_DIR"
    shell_variable = "CURSOR_AGENT"
    shell_tools = ("Shell",)
    editing_tools = "Write", "StrReplace", "Edit", "Delete"
    patching_tools = ("ApplyPatch",)
    reading_tools = "Read", "ReadFile"
    searching_tools = "Grep", "Glob", "LS", "SemanticSearch"
    folder_arguments = "working_directory", "cwd"

    def has_sent(self, payload: Payload) -> bool:
        return "cursor_version" in payload

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        event = super().read(name, payload)
        if not event or (name == "postToolUse" and event.tool.startswith("MCP:")):
            return None
        roots = payload.get("workspace_roots")
        root = str(roots[0]) if roots and isinstance(roots, list) else ""
        root = re.sub(r"^/(?=[A-Za-z]:)", "", root)  # on Windows it is `/c:/...`
        event.start_folder = root or event.start_folder
        event.cwd = event.cwd or event.start_folder
        event.session = field(payload, "parent_conversation_id", "conversation_id", "session_id")
        event.transcript = event.transcript or _usual_transcript(event.start_folder, event.session)
        event.failed = name == "postToolUseFailure"
        event.refused = payload.get("failure_type") == "permission_denied"
        event.can_go_on = name == "stop" and payload.get("status") == "completed" and not payload.get("loop_count")
        event.is_reported_if_stopped = name == "preToolUse"
        if name == "sessionStart":
            event.source = "startup"
        elif name == "subagentStop":
            task = f"{event.session} {field(payload, 'task')}".encode(errors="replace")
            event.agent = field(payload, "subagent_id") or f"{crc32(task):08x}"
            event.agent_type = field(payload, "subagent_type")[:80]
            event.transcript = field(payload, "agent_transcript_path")
        elif name == "afterMCPExecution":
            self.set_call(event, mcp_name(field(payload, "mcp_server_name"), event.tool), payload.get("tool_input"))
            event.accepts_context = False
        elif event.failed:
            event.accepts_context = False
        return event

    def output_of(self, response: object) -> str:
        result = tool_use.arguments_of(response)
        if "exitCode" in result:
            output = "\n".join(content_text(result[key]) for key in ("output", "stdout", "stderr") if result.get(key))
            return f"{output.rstrip()}\nExit code: {result['exitCode']}".lstrip("\n")
        return content_text(result.get("content") or response)

    def with_context(self, name: str, text: str) -> Payload:
        return {"additional_context": text} | ({"continue": True} if name == "beforeSubmitPrompt" else {})

    def with_refusal(self, name: str, reason: str) -> Payload:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}  # versions differ in which

    def with_more_work(self, reason: str) -> Payload:
        return {"followup_message": reason}

    def with_session(self, name: str, payload: Payload) -> Payload:
        tool, arguments = field(payload, "tool_name"), tool_use.arguments_of(payload.get("tool_input"))
        if name != "preToolUse" or tool not in OUR_TOOLS:
            return {}
        needed, optional = OUR_TOOLS[tool]
        if not needed <= arguments.keys() <= needed | optional:
            return {}
        return {"updated_input": {**arguments, "session": field(payload, "conversation_id")}}

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        has_failed = is_error or (use.kind == "run" and re.search(r"Exit code: -?[1-9]\d*\Z", output[-100:]))
        return tool_use.FAILED if has_failed else tool_use.DONE


def mcp_name(server: str, tool: str) -> str:
    """A server's tool, named as other clients name it. Cursor may put where the server is set up before its name."""
    return f"mcp__{'contexa' if server.endswith('-contexa') else server}__{tool}"


HOOKS = _Cursor()
