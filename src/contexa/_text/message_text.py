"""Tool calls and message content, as text."""

import json
import re

_ATTACHMENT = r"(?:input_|output_|computer_)?(?:image|audio|video|file|document|screenshot)(?:_url|_file)?"
_OUR_TOOL = (
    r"(?:mcp_{1,2})?(?:plugin_contexa_)?contexa_{1,2}"
    r"(?:context|log|commit|branch|close_branch|remember|search|show)(?: |$)"
)
_SHELL_CALL = r"(?s)[\w.]+ (?:\w+: [^\n]*\n)*?(?:command|cmd): (.*?)(?:\n\w+: [^\n]*)*"
_LONGEST_OWN_COMMAND = 4000
_RECALLING = {"context", "show", "search", "status", "notes", "remember", "sessions", "why"}
_LAUNCHERS = {"uv", "uvx", "pipx", "poetry", "pdm", "hatch", "pixi", "run", "tool", "py"}
_FILTERS = {"head", "tail", "grep", "rg", "jq", "cat", "less", "sed", "awk", "cut", "sort", "uniq", "wc", "tr"}


def is_own_call(action: str) -> bool:
    """Whether it is a call on this memory. Recording those would fill it with its own echoes."""
    if "contexa" not in action:
        return False
    if re.match(_OUR_TOOL, action):
        return True
    call = re.fullmatch(_SHELL_CALL, action) if len(action) <= _LONGEST_OWN_COMMAND else None
    return bool(call and _only_recalls(call[1]))


def _only_recalls(line: str) -> bool:
    """Whether a command line reads memory and does no other work."""
    from contexa._text import shell

    if line.startswith('["'):  # a list of words, of which the last may be a whole line for a shell
        words: list[str] = re.findall(r'"((?:[^"\\]|\\.)*+)"', line)
        line = words[-1].replace('\\"', '"') if len(words) == 3 and words[1].startswith("-") else " ".join(words)
    recalls = False
    for command in shell.commands(line):
        operands = [word.rpartition("/")[2].removesuffix(".exe") for word in (command.program, *command.operands)]
        while operands and (operands[0] in _LAUNCHERS or operands[0].startswith("python")):
            del operands[0]
        if operands[:1] == ["contexa"] and _RECALLING.intersection(operands[1:2]):
            recalls = True
        elif (
            command.program not in ("cd", "echo", "true")
            and not (command.is_piped_into and command.program in _FILTERS)
        ) or command.outputs not in ([], ["/dev/null"]):
            return False
    return recalls


def action_text(tool: str, arguments: object) -> str:
    """A call as `tool key: value`, with each further argument on its own line, and no text hidden in JSON escapes."""
    if isinstance(arguments, str):
        try:
            parsed = json.loads(arguments)
        except ValueError:
            parsed = None
        if not isinstance(parsed, dict):
            return f"{tool} {arguments}".strip(" ")
        arguments = parsed
    if not isinstance(arguments, dict):
        return tool if arguments is None else f"{tool} {as_text(arguments)}"
    lines = "\n".join(f"{key}: {as_text(value)}" for key, value in arguments.items())
    return f"{tool} {lines}" if lines else tool


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def is_attachment(part: dict[str, object]) -> bool:
    """An image, a sound or a file, which has no text that we could read."""
    source = part.get("source")
    is_text = isinstance(source, dict) and source.get("type") in ("text", "content")
    return not is_text and bool(re.fullmatch(_ATTACHMENT, str(part.get("type"))))


def content_text(content: object) -> str:
    """A message's content, in any provider's shape. A part that is not text leaves its name."""
    if content is None:
        return ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(content_text, content)))
    if not isinstance(content, dict):
        return as_text(content)
    for key in "text", "refusal":
        if isinstance(content.get(key), str):
            return str(content[key])
    if is_attachment(content) or "inlineData" in content or "fileData" in content:
        return f"[{content.get('type') or next(iter(content))}]"
    if content.get("type") == "document":
        return content_text(content["source"].get("data") or content["source"].get("content"))
    return as_text(content)
