"""Schemas from the tools' signatures, and calls from a model's arguments."""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from contexa import _opener
from contexa._history import validation
from contexa._operations.memory import Memory
from contexa._secrets.scrubber import Scrubber
from contexa._text.message_text import as_text
from contexa._tools.definitions import READ_ONLY, TOOLS
from contexa.errors import BadInput

_JSON_TYPES: dict[object, str] = {str: "string", int: "integer", bool: "boolean", Sequence[str]: "array"}
_FUNCTIONS = {function.__name__: function for function in TOOLS}
# These name what is stored already. `value` is YAML, which its tool scrubs once it is parsed.
_NOT_SCRUBBED = ("branch", "corrects", "replaces", "value")


class Tool(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON Schema


def tools() -> list[Tool]:
    return [_described(name) for name in _FUNCTIONS]


def _described(name: str) -> Tool:
    properties: dict[str, dict[str, Any]] = {}
    required = []
    for parameter in list(inspect.signature(_FUNCTIONS[name]).parameters.values())[1:]:
        kind, *said = [hint] if (hint := parameter.annotation) in _JSON_TYPES else get_args(hint)
        properties[parameter.name] = {"type": _JSON_TYPES[kind]} | ({"description": said[0]} if said else {})
        if kind == Sequence[str]:
            properties[parameter.name]["items"] = {"type": "string"}
        if parameter.default is parameter.empty:
            required.append(parameter.name)
    schema = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return Tool(name, _FUNCTIONS[name].__doc__ or "", schema)


def call(memory: Memory, name: str, arguments: Mapping[str, Any]) -> str:
    """Run a tool with a model's arguments, once they are checked and scrubbed of secrets."""
    if name not in _FUNCTIONS:
        raise BadInput(f"There is no tool {name[:40]!r}. {validation.suggestion(name, list(_FUNCTIONS))}")
    schema = _described(name).parameters
    given, known = {key: value for key, value in arguments.items() if value is not None}, schema["properties"]
    if unknown := [key for key in given if key not in known]:
        raise BadInput(f"{name} has no argument {unknown[0][:40]!r}. It takes {', '.join(known)}.")
    if missing := [key for key in schema.get("required", ()) if key not in given]:
        raise BadInput(f"{name} needs the argument {missing[0]!r}.")
    function: Any = _FUNCTIONS[name]
    typed = {key: _typed(key, value, known[key]["type"]) for key, value in given.items()}
    _opener.caught_up(memory)
    text = str(function(memory, **(typed if name in READ_ONLY else _scrubbed(typed, memory.scrubber()))))
    is_unaware = memory.backlog_reason and name in ("search", "show")  # a briefing says so itself
    return f"{text}\n\nWarning: {memory.capture_warning()[:300]}" if is_unaware else text


def _scrubbed(arguments: dict[str, Any], scrubber: Scrubber) -> dict[str, Any]:
    scrubbed = dict(arguments)
    for key in arguments.keys() - _NOT_SCRUBBED:
        if isinstance(value := arguments[key], str):
            scrubbed[key] = scrubber.text(value)
        elif isinstance(value, list):
            scrubbed[key] = [scrubber.text(item) for item in value]
    if "action" in arguments:  # it may name an excluded path
        observation = arguments.get("observation", "")
        scrubbed["observation"], scrubbed["action"] = scrubber.call(observation, arguments["action"])
    return scrubbed


def _typed(key: str, value: object, kind: str) -> object:
    """An argument as its schema's type. Models often quote a number, or give a list for text."""
    if kind == "array":
        return list(map(as_text, value)) if isinstance(value, list) else re.findall(r'[^\s,"\[\]][^,"\]]*', str(value))
    text = as_text(value)
    if kind == "string":
        return text
    if kind == "boolean" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind == "integer" and text.removeprefix("-").isdecimal() and len(text) < 19:
        return int(text)
    raise BadInput(f"{key} must be {'true or false' if kind == 'boolean' else 'a whole number'}.")
