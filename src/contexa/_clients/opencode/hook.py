"""The events that our plugin sends from OpenCode, and what OpenCode's tool calls do."""

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._clients.hooks import HookEvent, Hooks, Payload, field
from contexa._text.message_text import content_text

_EVENTS = {
    "start": ("start", ""),
    "request": ("request", "prompt"),
    "before": ("before", ""),
    "call": ("call", ""),
    "stop": ("stop", "reply"),
    "summary": ("summary", "summary"),
    "end": ("end", ""),
}
_REFUSALS = (
    "The user rejected permission",
    "The user has specified a rule",
    "The user declined this tool call",
    "Permission denied: ",
    "Invalid arguments for tool",
)
_BEFORE_A_TASK = "You are a subagent spawned by another session.\n"


def result_of(tool: str, state: Payload) -> tuple[str, bool]:
    """A finished call's output, and whether it failed. To OpenCode, a command is `completed` whatever its status."""
    if state.get("status") != "completed":
        return _error_text(state.get("error")), True
    metadata = state.get("metadata")
    status = metadata.get("exit", 0) if isinstance(metadata, dict) else 0  # None if the command was killed
    return content_text(state.get("output") or state.get("content")), tool == "invalid" or status != 0


def never_ran(state: Payload) -> bool:
    """Whether a finished call was refused, as by a plugin, whose reason may be any text."""
    return state.get("status") != "completed" and "abort" not in _error_text(state.get("error"))[:100].lower()


def _error_text(error: object) -> str:
    """An error as text. In OpenCode 2, only an error's type tells of a refusal if the user gave a reason for it."""
    if not isinstance(error, dict):
        return content_text(error)
    text = field(error, "message")
    is_unmarked = error.get("type") == "permission.rejected" and not text.startswith(_REFUSALS)
    return f"Permission denied: {text}" if is_unmarked else text


def as_typed(prompt: str) -> str:
    """A prompt without the quotes that `opencode run` adds, or the line that OpenCode 2 puts before a task."""
    prompt = prompt.removeprefix(_BEFORE_A_TASK)
    inner = prompt[1:-1]
    is_quoted = prompt == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else prompt


class _OpenCode(Hooks):
    events = _EVENTS
    shell_variable = "OPENCODE"
    shell_tools = "bash", "shell"
    editing_tools = "edit", "multiedit", "write"
    patching_tools = "apply_patch", "patch"
    reading_tools = ("read",)
    searching_tools = "grep", "glob", "list", "lsp"
    folder_arguments = ("workdir",)
    patch_arguments = ("patch_text",)

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        event = super().read(name, payload)
        if event:
            event.can_go_on = False  # a plugin hears of a turn's end only once it is over
            event.is_reported_if_stopped = event.kind == "before"
        if event and event.kind == "request":
            event.text = as_typed(event.text)
        if event and isinstance(state := payload.get("state"), dict):
            event.text, event.failed = result_of(event.tool, state)
            event.refused = never_ran(state)
            event.thought = field(payload, "thought")
        return event

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        if not is_error:
            return tool_use.DONE
        was_refused = output.startswith(_REFUSALS) or "tool was called with invalid arguments" in output[:100]
        return tool_use.REFUSED if was_refused else tool_use.FAILED


HOOKS = _OpenCode()
