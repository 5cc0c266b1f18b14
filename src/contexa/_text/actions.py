"""What a step's action and output say, in the few words that a reader needs."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from contexa._text.safe_text import clean

_FIRST_ARGUMENT = re.compile(r"([\w.:-]+) (?=\w+: )")
_COMMAND_KEYS = ("command", "cmd", "keystrokes")
_PATH_KEYS = ("file_path", "path", "filename", "notebook_path", "absolute_path")
_NEW_TEXT_KEYS = ("new_string", "new_str", "newText", "content", "file_text", "replacement_text", "edits")
_OLD_TEXT_KEYS = ("old_string", "old_str", "oldText")
# Settings of the call, or text that the call replaced.
_UNSHOWN_KEYS = (
    *_OLD_TEXT_KEYS,
    *("replace_all", "workdir", "timeout", "timeout_ms", "yield_time_ms"),
    *("max_output_tokens", "duration", "sandbox_permissions", "justification", "prefix_rule", "login", "tty"),
    *("output_mode", "security_risk", "activeForm", "run_in_background", "instruction"),
)
_OTHER_KEYS = (
    "description",
    "subject",
    "todos",
    "plan",
    "taskId",
    "status",
    "pattern",
    "limit",
    "offset",
    "input",
)
# Only known keys start an argument: any other `word: ` at the start of a line may be part of a value.
_KEY = re.compile(f"\n({'|'.join((*_COMMAND_KEYS, *_PATH_KEYS, *_NEW_TEXT_KEYS, *_UNSHOWN_KEYS, *_OTHER_KEYS))}): ")
PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_WRAPPERS = re.compile(
    r"\A(?:Command: .*\n)?Chunk ID: .*\nWall time: .*\n|^Original token count: \d+\nOutput:\n|\AOBSERVATION:\n"
    r"|^Process exited with code 0\n|<returncode>0</returncode>"
    r"|^<(?:output|untrusted_context)>$|</(?:output|untrusted_context)>$"
    r"|^Process Group PGID: \d+$|^Total output lines: \d+$|<(system-reminder|hook_context)>(?s:.{0,2000}?)</\1>",
    re.MULTILINE,
)


class Action(NamedTuple):
    tool: str
    arguments: dict[str, str]  # empty for an action in free text
    text: str

    @property
    def path(self) -> str:
        return _first(self, _PATH_KEYS)

    @property
    def command(self) -> str:
        return _first(self, _COMMAND_KEYS)


def parse(action: str) -> Action:
    """Imports write a call as `tool key: value`, with each further argument on a line of its own."""
    first = _FIRST_ARGUMENT.match(action)
    if not first:
        return Action(re.split(r"[\s(]", action.lstrip(), maxsplit=1)[0], {}, action)
    key, _, rest = action[first.end() :].partition(": ")
    parts = [key, *_KEY.split(rest)]
    arguments: dict[str, str] = {}
    for name, value in zip(parts[::2], parts[1::2], strict=True):
        arguments.setdefault(name, value)
    return Action(first[1], arguments, action)


def _first(call: Action, keys: Iterable[str]) -> str:
    return next((call.arguments[key] for key in keys if key in call.arguments), "")


def describe(call: Action) -> str:
    """An action in brief: its command, or its tool with the path and the new text."""
    path, command = call.path, call.command
    if patched := PATCHED.findall(call.text):
        added = re.findall(r"(?m)^\+(.*)", call.text)
        return f"{call.tool} {', '.join(patched)}: {' '.join(added)}"
    if command and not path:
        return f"$ {command}"
    if not call.arguments:
        return call.text
    if "todos" in call.arguments or "plan" in call.arguments:
        return call.tool
    skipped = (*_PATH_KEYS, *_COMMAND_KEYS, *_NEW_TEXT_KEYS, *_UNSHOWN_KEYS)
    rest = [f"{key}: {value}" for key, value in call.arguments.items() if key not in skipped]
    new_text = _first(call, _NEW_TEXT_KEYS)
    return " ".join(filter(None, [call.tool, command, path, *rest])) + (new_text and f": {new_text}")


def written_lines(call: Action) -> list[str]:
    """The lines that an edit, a patch or a here-document puts into a file, without those that it only repeats."""
    if PATCHED.search(call.text):
        return re.findall(r"(?m)^\+(.*)", call.text)
    if new_text := _first(call, _NEW_TEXT_KEYS):
        old_lines = set(_first(call, _OLD_TEXT_KEYS).split("\n"))
        return [line for line in new_text.split("\n") if line not in old_lines]
    first_line, _, rest = call.command.partition("\n")
    return rest.split("\n") if "<<" in first_line else []


def replacements(call: Action) -> list[tuple[str, str]]:
    """Each text that an editing tool took out of a file, with the text that it put there."""
    if "edits" in call.arguments:
        try:
            edits = [call._replace(arguments=dict(each)) for each in json.loads(call.arguments["edits"])]
        except (ValueError, TypeError, RecursionError):
            return []
    else:
        edits = [call]
    pairs = [(str(_first(edit, _OLD_TEXT_KEYS)), str(_first(edit, _NEW_TEXT_KEYS))) for edit in edits]
    return [(old, new) for old, new in pairs if old != new]


def output_of(observation: str) -> str:
    """A tool's output, without the host's wrapping or blank lines."""
    text = _WRAPPERS.sub("", clean(observation))
    return "\n".join(line.rstrip() for line in text.split("\n") if line.strip())
