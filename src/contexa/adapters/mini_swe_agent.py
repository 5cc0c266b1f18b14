"""mini-swe-agent: `ContexaAgent(model, env, ws=ws, **config)` in place of `DefaultAgent`."""

import json
import shlex
from collections.abc import Callable, Collection
from typing import Any

from contexa._operations.memory import Handle
from contexa._text.message_text import content_text
from contexa._tools import dispatch
from contexa._tools.definitions import INSTRUCTIONS
from contexa._window import message_parts
from contexa._window.histories import History
from contexa._window.message_parts import Message
from contexa.adapters._shared import DEFAULT_BUDGET, Conversations, ScopeOf
from contexa.errors import BadInput, needing_extra

with needing_extra("mini-swe-agent"):
    from minisweagent.agents.default import DefaultAgent

__all__ = ["ContexaAgent"]
# What LiteLLM sends back of a model's message.
_SENT = "content", "tool_calls", "reasoning_content", "thinking_blocks", "reasoning_details", "provider_specific_fields"


class ContexaAgent(DefaultAgent):  # type: ignore[misc]
    """A mini-swe-agent with memory.

    Its models can call only `bash`, so the tools are commands that never reach the shell. `tools` picks some.

    `scope` is a function from the dict of `run`'s keyword arguments to the name of that run's scope.
    """

    def __init__(
        self,
        model: Any,
        env: Any,
        *,
        ws: Handle,
        budget: int = DEFAULT_BUDGET,
        tools: Collection[str] | None = None,
        scope: ScopeOf | None = None,
        **config: Any,
    ) -> None:
        self._memory = Conversations(ws, budget, scope)
        self._context: dict[str, Any] = {}
        self._offered = [tool for tool in dispatch.tools() if tools is None or tool.name in tools]
        super().__init__(_Fitted(model, lambda history: self._memory.fit(self._context, "", history)), env, **config)
        self.config.system_template += "\n\n{{ memory_prompt }}"
        self.extra_template_vars["memory_prompt"] = self._prompt()

    def run(self, task: str = "", **kwargs: Any) -> Any:
        self._context = kwargs
        return super().run(task, **kwargs)

    def _prompt(self) -> str:
        names = [tool.name for tool in self._offered]
        advice = [line for line in INSTRUCTIONS.split("\n") if line[0] != "-" or {*line.split()[1:3]} & {*names}]
        usage = [
            f"contexa {name} {' '.join(f'--{key} ...' for key in parameters['properties'])}  # {description}"
            for name, description, parameters in self._offered
        ]
        return "\n".join([*advice, "Run each of these as a command by itself:", *usage])

    def execute_actions(self, message: dict[str, Any]) -> Any:
        outputs = [
            self._recall(action) or self.env.execute(action) for action in message.get("extra", {}).get("actions", [])
        ]
        return self.add_messages(*self.model.format_observation_messages(message, outputs, self.get_template_vars()))

    def add_messages(self, *messages: dict[str, Any]) -> Any:
        added = super().add_messages(*messages)
        if messages and messages[-1].get("role") == "exit":
            self._memory.record(self._context, "", _History(self.messages))
        return added

    def _recall(self, action: dict[str, Any]) -> dict[str, Any] | None:
        if action.get("command", "").split()[:1] != ["contexa"]:
            return None
        try:
            name, arguments = self._parsed(shlex.split(action["command"])[1:])
        except ValueError as error:
            text = f"Error: {error}"
        else:
            text = self._memory.call(self._context, name, arguments)
        return {"output": text, "returncode": int(text.startswith("Error:")), "exception_info": ""}

    def _parsed(self, words: list[str]) -> tuple[str, dict[str, str]]:
        """Options by name; bare words fill the first arguments."""
        tool = next((tool for tool in self._offered if [tool.name] == words[:1]), None)
        if not tool:
            raise BadInput(f"The memory commands are {', '.join(tool.name for tool in self._offered)}.")
        arguments, unnamed, rest = {}, iter(tool.parameters["properties"]), words[1:]
        while rest:
            word = rest.pop(0)
            key, equals, value = word.removeprefix("--").partition("=")
            if not (word.startswith("--") or (equals and key in tool.parameters["properties"])):
                key, value = next(unnamed, word), word
            elif not equals:
                value = rest.pop(0) if rest and not rest[0].startswith("--") else "true"
            arguments[key] = value
        return tool.name, arguments


class _Fitted:
    """The model, given only what fits. The agent's own trajectory stays whole."""

    def __init__(self, model: Any, fit: Callable[[History], list[Message]]) -> None:
        self._model, self._fit = model, fit

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def query(self, messages: list[Message], **options: Any) -> Any:
        return self._model.query(self._fit(_History(messages)), **options)


class _History(History):
    """The agent's messages.

    A model without tool calling has its commands in `extra`, and gets their results as user messages.
    """

    def read(self, index: int) -> Message:
        message = self.messages[index]
        if "role" not in message:
            raise BadInput("ContexaAgent does not work with mini-swe-agent's Responses models. Use a chat model.")
        if message["role"] == "assistant":
            sent = {key: message_parts.plain(message[key]) for key in _SENT if message.get(key) is not None}
            return {"role": "assistant", **sent, "tool_calls": self._calls(index)}
        if (call_id := message.get("tool_call_id") or self._call_answered(index)) or message["role"] == "tool":
            return {"role": "tool", "tool_call_id": call_id, "content": message_parts.plain(message["content"])}
        if index < 2:
            return {"role": "user" if message["role"] == "user" else "system", "content": message["content"]}
        return {"role": "system", "content": content_text(message["content"])}  # after the task, the harness speaks

    def rewritten(self, index: int, changed: Message) -> Message:
        message = self.messages[index]
        dropped = [key for key in _SENT if message.get(key) is not None and key not in changed]
        updates = {key: changed[key] for key in _SENT if message.get(key) and key in changed}
        return {key: value for key, value in (message | updates).items() if key not in dropped}

    def user_message(self, text: str) -> Message:
        return {"role": "user", "content": text}

    def _calls(self, index: int) -> list[Message]:
        message = self.messages[index]
        commands = [json.dumps({"command": it.get("command")}) for it in message.get("extra", {}).get("actions", [])]
        return message_parts.plain(message.get("tool_calls")) or [
            {"id": f"{index}.{at}", "function": {"name": "bash", "arguments": arguments}}
            for at, arguments in enumerate(commands)
        ]

    def _call_answered(self, index: int) -> str | None:
        """Results follow the model's message in the order of its calls."""
        for asked in range(index - 1, max(-1, index - 99), -1):
            if self.messages[asked]["role"] == "assistant":
                return next((call["id"] for call in self._calls(asked)[index - asked - 1 :]), None)
        return None
