"""The tools for an agent loop of your own."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from contexa._off_loop import off_loop
from contexa._operations.memory import Handle, Memory, memory_of
from contexa._text.safe_text import clean
from contexa._tools import dispatch
from contexa._tools.definitions import INSTRUCTIONS
from contexa.errors import BadInput, ContexaError

PREFIX = "contexa_"


class Tools:
    """Memory's tools. Their names start with `contexa_`, and `name in tools` says whether a call is for them."""

    prompt = f"{INSTRUCTIONS}\nThese tools' names start with {PREFIX}."

    def __init__(self, ws: Handle) -> None:
        self._memory = memory_of(ws)
        self._tools = [tool._replace(name=PREFIX + tool.name) for tool in dispatch.tools()]

    def __contains__(self, name: str) -> bool:
        return any(tool.name == name for tool in self._tools)

    def schemas(self, format: Literal["openai-chat", "openai-responses", "anthropic", "gemini"]) -> list[Any]:
        plain = [tool._asdict() for tool in self._tools]
        if format == "openai-chat":
            return [{"type": "function", "function": tool} for tool in plain]
        if format == "openai-responses":
            return [{"type": "function", **tool, "strict": False} for tool in plain]
        if format == "anthropic":
            return [{"input_schema": tool.pop("parameters"), **tool} for tool in plain]
        if format == "gemini":
            declarations = [{"parameters_json_schema": tool.pop("parameters"), **tool} for tool in plain]
            return [{"function_declarations": declarations}]
        raise BadInput(f"There is no format {format!r}. Choose openai-chat, openai-responses, anthropic or gemini.")

    def call(self, name: str, arguments: Mapping[str, Any] | str) -> str:
        """The result for the model. So is a refusal, which tells it what to do next."""
        return answer(self._memory, name, arguments)

    async def acall(self, name: str, arguments: Mapping[str, Any] | str) -> str:
        """`call`, off the event loop."""
        return await off_loop(self.call, name, arguments)


def answer(memory: Memory, name: str, arguments: Mapping[str, Any] | str) -> str:
    """Call a tool for a model, which gets a refusal as its result."""
    try:
        given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        given = None
    if not isinstance(given, Mapping):
        return "Error: the arguments must be a JSON object."
    try:
        return dispatch.call(memory, name.removeprefix(PREFIX), given)
    except ContexaError as error:
        return f"Error: {clean(str(error))[:1000]}"
