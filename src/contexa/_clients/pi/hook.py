"""The events that our extension sends from pi, and what pi's tool calls do."""

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._clients.hooks import HookEvent, Hooks, Payload, field

_EVENTS = {
    "start": ("start", ""),
    "request": ("request", "prompt"),
    "before": ("before", ""),
    "call": ("call", "output"),
    "stop": ("stop", "reply"),
    "summary": ("summary", "summary"),
    "end": ("end", ""),
}
# The last line of a command that began and did not end well. Any other error comes before it begins.
_ENDINGS_OF_A_COMMAND = ("Command exited with code", "Command timed out", "Command aborted", "Command terminated")


class _Pi(Hooks):
    events = _EVENTS
    shell_variable = "PI_SESSION_ID"
    shell_tools = "bash", "powershell"
    editing_tools = "edit", "write"
    reading_tools = ("read",)
    searching_tools = "grep", "find", "ls"

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        event = super().read(name, payload)
        if event:
            event.thought, event.failed = field(payload, "thought"), bool(payload.get("is_error"))
            event.can_go_on = event.can_go_on and bool(event.text)  # one with no reply was broken off
            event.is_reported_if_stopped = event.kind == "before"
        return event

    def use_of(self, tool: str, arguments: dict[str, object]) -> ToolUse:
        use = super().use_of(tool, arguments)
        if tool in self.editing_tools + self.reading_tools:
            use.paths = [path.removeprefix("@") for path in use.paths]  # as pi does
        return use

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        if not is_error:
            return tool_use.DONE
        has_run = any(line.startswith(_ENDINGS_OF_A_COMMAND) for line in output[-1000:].splitlines())
        return tool_use.REFUSED if use.kind == "run" and not has_run else tool_use.FAILED


HOOKS = _Pi()
