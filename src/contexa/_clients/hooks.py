"""What a client's `hook.py` provides. Every hook imports this, so it must stay cheap: no `typing`, no dataclasses."""

import os

from contexa._calls import tool_use
from contexa._calls.tool_use import ToolUse
from contexa._text.message_text import action_text, content_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Payload = dict[str, object]


class HookEvent:
    """Something that happened in a session, in the same terms for every client. The spool holds these as JSON.

    `kind` is one of:
      start    a session or a subagent begins, or goes on after a compaction
      request  a prompt was submitted; `text` is the prompt
      before   a tool is about to run, and can still be stopped
      call     a tool has run; `text` is its output
      stop     a turn has ended; `text` is the reply
      summary  the client compacted its context; `text` is its summary, if it tells
      end      the session is over
    or `compacting`, from a client that may say nothing once it has compacted. The summary is then looked for in the
    transcript, and the briefing comes with the next event that can carry it.
    """

    warning_for_user = ""  # set while the event is answered, and never spooled
    is_reported_if_stopped = False  # whether this call, once refused, is recorded from a later hook or the transcript

    def __init__(self, kind: str, session: str, cwd: str, text: str = "") -> None:
        self.kind, self.session, self.text = kind, session, text
        self.cwd = cwd  # where the agent's shell is now
        self.client = ""
        self.start_folder = ""  # where the session started, if the client tells that apart from `cwd`
        self.source = ""  # why it starts: startup, resume, compact, clear or fork; or what sent a request
        self.agent = self.agent_type = ""  # set for a subagent
        self.turn = ""  # the client's id of the turn
        self.prompt = ""  # names the user's prompt that led here, where a stop hook's reason arrives as a request
        self.transcript = ""  # its path
        self.accepts_context = True  # false if this answer is dropped, although others of its kind reach the model
        self.can_go_on = False  # whether the answer to this stop can send the agent back to work
        # These are for a call, and for the event before one.
        self.call = ""  # the client's id of it
        self.outer_call = ""  # the id of the call that it is a part of
        self.tool = self.action = ""
        self.thought = ""  # what the model said before it, if the client tells
        self.use = ToolUse()
        self.failed = False  # the client marked it as an error
        self.refused = False  # and said that it never ran, which its output may not show
        # These are set as it is spooled.
        self.time = 0.0
        self.worktree = self.git_branch = ""
        self.branch = ""  # the memory branch that CONTEXA_BRANCH names
        self.key = ""  # the part of its id that comes from its text, if scrubbing has changed that text

    def as_json(self) -> dict[str, object]:
        return vars(self) | {"use": vars(self.use)}

    @classmethod
    def from_json(cls, values: "dict[str, Any]") -> "HookEvent":
        """The inverse of `as_json`. A field that an earlier release did not spool keeps its default."""
        event = cls(values["kind"], values["session"], "")
        vars(event).update(values, use=ToolUse(**values["use"]), time=values["time"])
        return event

    @property
    def users_words(self) -> str:
        """What the user typed, in a request. It is empty if the client wrote all of the prompt."""
        from contexa._text import host_text

        return host_text.request_in(host_text.users_words(self.text)) if self.kind == "request" else ""


class Answer:
    """What a hook says, in the same terms for every client.

    `text` is for the model. If the answer `refuses`, it says why a call may not run, or why the turn may not end.
    """

    def __init__(self, text: str = "", *, refuses: bool = False, warning: str = "") -> None:
        self.text, self.refuses = text, refuses
        self.warning = warning  # for the user alone


def field(payload: Payload, *names: str) -> str:
    """The first of these fields that has a value, as text."""
    return next((str(payload[name]) for name in names if payload.get(name)), "")


def explain_escapes(text: str) -> str:
    """Add a line on `&lt;` and `&gt;`, so that the model does not copy them into code if its client escapes so."""
    if "<" in text or ">" in text:
        return f"{text}\n\n(Above, &lt; and &gt; stand for the less-than and greater-than signs.)"
    return text


class Hooks:
    """A client's hooks and tools. The defaults follow Claude Code's payloads, which most clients have copied."""

    events: dict[str, tuple[str, str]]  # by the client's name for it: an event's kind, and the field with its text
    accepts_context: tuple[str, ...] = ("start", "request", "call")  # the kinds whose answer reaches the model
    gives_call_ids = True  # whether a call has the same id in its hook and in the transcript
    stop_has_whole_turn = False  # whether the text of a stop is all that was said in the turn, and not only the reply
    stop_lacks_reply = False  # whether a stop may have no text, and the reply is then taken from the transcript
    erases_turns = False  # whether its transcript keeps only the first request of the turns that were taken back
    may_skip_turn_hooks = False  # whether a session can run with no hook for its request or its stop
    awaits_start = True  # whether the hook at a session's start has ended before the one for its first request runs
    resume_keeps_briefing = True  # whether what a start's hook added is still there when the session is resumed
    shows_system_message = False  # whether the user sees the `systemMessage` of a start's answer
    project_variable = ""  # holds the folder where the session started, in a hook's environment
    shell_variable = ""  # is set for the commands that the agent runs
    session_variable = ""  # holds the session's id, in an MCP server's environment
    # The names of its own tools, by what they do, and of the arguments with a command's folder and with a patch.
    shell_tools: tuple[str, ...] = ()
    editing_tools: tuple[str, ...] = ()
    patching_tools: tuple[str, ...] = ()
    reading_tools: tuple[str, ...] = ()
    searching_tools: tuple[str, ...] = ()
    folder_arguments: tuple[str, ...] = ()
    patch_arguments: tuple[str, ...] = ("input", "patch")

    def may_be_from_another(self, payload: Payload) -> bool:
        """Whether another client may have sent this, by running the hooks in this one's settings."""
        return False

    def has_sent(self, payload: Payload) -> bool:
        """Whether this client sent a payload that came to another client's hook."""
        return False

    def event_name(self, payload: Payload) -> str:
        """The client's name for the event. If its payloads have none, register `contexa-hook CLIENT EVENT`."""
        return field(payload, "hook_event_name")

    def read(self, name: str, payload: Payload) -> HookEvent | None:
        """The event in a payload, or None if there is nothing to record."""
        if name not in self.events:
            return None
        kind, text_field = self.events[name]
        event = HookEvent(kind, field(payload, "session_id"), field(payload, "cwd"))
        event.start_folder = os.environ.get(self.project_variable, "")
        event.agent, event.agent_type = field(payload, "agent_id"), field(payload, "agent_type")[:80]
        event.turn = field(payload, "prompt_id", "turn_id")
        event.transcript = field(payload, "agent_transcript_path", "transcript_path")
        event.source = field(payload, "source") if kind in ("start", "request") else ""
        if kind in ("before", "call"):
            self.set_call(event, field(payload, "tool_name"), payload.get("tool_input"))
            event.call, event.text = field(payload, "tool_use_id"), self.output_of(payload.get(text_field))
        elif kind != "start":
            event.text = content_text(payload.get(text_field))
            event.can_go_on = kind == "stop" and not (event.agent or payload.get("stop_hook_active"))
        return event

    def wait_for_transcript(self, event: HookEvent, payload: Payload) -> None:
        """Wait until the transcript has what is needed to record this event."""

    def set_call(self, event: HookEvent, tool: str, arguments: object) -> None:
        event.tool, event.action = tool, action_text(tool, arguments)
        event.use = self.use_of(tool, tool_use.arguments_of(arguments))

    def output_of(self, response: object) -> str:
        """A tool's output. It stands in for what the model received, where the transcript cannot be read."""
        if isinstance(response, dict):
            return content_text(response.get("content") or response)
        return content_text(response)

    def shaped(self, name: str, answer: Answer) -> Payload:
        """The JSON that answers an event. It is empty if there is nothing to say, or the client would drop it."""
        if not answer.text:
            return {}
        from contexa._text.safe_text import with_tags_escaped

        kind, text = self.events[name][0], with_tags_escaped(answer.text)
        if answer.refuses:
            return self.with_refusal(name, text) if kind == "before" else self.with_more_work(text)
        if kind not in self.accepts_context:
            return {}
        return self.with_context(name, text) | self.with_warning(answer.warning)

    def with_context(self, name: str, text: str) -> Payload:
        """The answer to an event that puts this text before the model."""
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def with_refusal(self, name: str, reason: str) -> Payload:
        """The answer to the event before a call that keeps it from running, and tells the model why."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": name, **decision}}

    def with_more_work(self, reason: str) -> Payload:
        """The answer to a stop that sends the agent back to work."""
        return {"decision": "block", "reason": reason}

    def with_warning(self, text: str) -> Payload:
        """The part of an answer that shows this text to the user alone, if there is any and the client can."""
        return {"systemMessage": f"Contexa: {text}"} if text and self.shows_system_message else {}

    def with_session(self, name: str, payload: Payload) -> Payload:
        """The answer that adds the session's id to a call of one of our tools, if this event comes before one.

        The MCP server cannot know who calls it: its environment outlives a `/clear`.
        """
        return {}

    def use_of(self, tool: str, arguments: dict[str, object]) -> ToolUse:
        """What a call sets out to do."""
        if tool in self.shell_tools:
            folder = tool_use.text_argument(arguments, *self.folder_arguments)
            return ToolUse("run", command=tool_use.text_argument(arguments, "command"), folder=folder)
        if tool in self.editing_tools:
            return tool_use.on_a_file("edit", arguments)
        if tool in self.patching_tools:
            return ToolUse("edit", tool_use.patched_files(tool_use.text_argument(arguments, *self.patch_arguments)))
        if tool in self.reading_tools:
            return tool_use.on_a_file("read", arguments)
        return ToolUse("read") if tool in self.searching_tools else tool_use.of_unknown_tool(tool, arguments)

    def outcome_of(self, use: ToolUse, output: str, is_error: bool) -> str:
        """`DONE`, `FAILED` or `REFUSED`. `is_error` is the client's own mark on the result."""
        return tool_use.FAILED if is_error else tool_use.DONE
