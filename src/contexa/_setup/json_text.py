"""Changes values in a JSON file, and leaves every other character as it was, comments included."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}]|[^\s\[\]{{}}:,"]+')


@dataclass
class _Node:
    """A value's place in the text."""

    start: int
    end: int
    begin: int  # where its key starts, if it is a member of an object
    key: str = ""
    children: list["_Node"] = field(default_factory=list)


def loads(text: str, *, allows_comments: bool) -> Any:
    """The value of a settings file. An empty file has no settings."""
    plain = _without_comments(text) if allows_comments else text
    return json.loads(plain, parse_constant=str) if plain.strip() else {}  # NaN would never equal itself


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def changed_to(text: str, wanted: dict[str, Any]) -> str:
    """The text with this value. What is added goes last in its object or list, and removing it undoes that exactly."""
    if not _without_comments(text).strip():
        newline = newline_of(text)
        start = text if not text or text.endswith("\n") else text + newline
        return start + (json.dumps(wanted, indent=2, ensure_ascii=False) + "\n").replace("\n", newline)
    while True:
        plain = _without_comments(text)
        if (value := loads(plain, allows_comments=False)) == wanted:
            return text
        tokens = _TOKEN.finditer(plain)
        text = _Editor(text, plain).one_change(_parsed(next(tokens), tokens), value, wanted)


def _without_comments(text: str) -> str:
    """The text with spaces for its comments, so that every position stays the same."""
    return re.sub(rf"({_STRING})|{_COMMENT}", lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _parsed(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    """The places of a value and its parts. The text is known to be valid."""
    node = _Node(first.start(), first.end(), first.start())
    if first[0] in ("{", "["):
        while (token := next(tokens))[0] not in ("}", "]"):
            child = _parsed(next(tokens) if first[0] == "{" else token, tokens)
            child.begin, child.key = token.start(), json.loads(token[0]) if first[0] == "{" else ""
            node.children.append(child)
        node.end = token.end()
    return node


class _Editor:
    def __init__(self, text: str, plain: str) -> None:
        self._text, self._plain, self._newline = text, plain, newline_of(text)
        indent = re.search(r"\n([ \t]+)\S", plain)
        self._unit = indent[1] if indent else "  "

    def one_change(self, node: _Node, value: Any, wanted: Any) -> str:
        """The text one step nearer to the wanted value, which differs from this node's."""
        if isinstance(value, dict) and isinstance(wanted, dict):
            members = {child.key: child for child in node.children}  # of two with one key, the last counts
            for key, child in members.items():
                if key not in wanted:
                    return self._without(node, child)
                if value[key] != wanted[key]:
                    return self.one_change(child, value[key], wanted[key])
            key = next(key for key in wanted if key not in value)
            return self._with(node, f"{json.dumps(key)}: ", wanted[key])
        if isinstance(value, list) and isinstance(wanted, list):
            for at, child in enumerate(node.children):
                if at < len(wanted) and value[at] == wanted[at]:
                    continue
                if at == len(wanted) or wanted[at] in value[at + 1 :]:
                    return self._without(node, child)
                return self.one_change(child, value[at], wanted[at])
            return self._with(node, "", wanted[len(value)])
        return self._text[: node.start] + json.dumps(wanted, ensure_ascii=False) + self._text[node.end :]

    def _with(self, parent: _Node, label: str, value: Any) -> str:
        text, last = self._text, parent.children[-1].end if parent.children else parent.start + 1
        comma = "," if parent.children else ""
        end = len(text[: parent.end - 1].rstrip())  # after any comment on the last item
        if "\n" in text[end : parent.end]:
            indent = self._newline + self._indent_at(parent.end - 1) + self._unit
            item = indent + label + json.dumps(value, indent=self._unit, ensure_ascii=False).replace("\n", indent)
        else:
            item = (" " if comma else "") + label + json.dumps(value, ensure_ascii=False)
        return text[:last] + comma + text[last:end] + item + text[end:]

    def _without(self, parent: _Node, child: _Node) -> str:
        text, at = self._text, parent.children.index(child)
        begin = len(text[: child.begin].rstrip())
        follows_comment = len(self._plain[:begin].rstrip()) < begin
        if follows_comment and not re.match(r",?[ \t]*\r?\n", text[child.end :]):
            begin = child.begin  # what follows must not join the line of a comment
        if at + 1 < len(parent.children):
            comma = self._plain.index(",", child.end)
            return text[:begin] + text[child.end : comma] + text[comma + 1 :]
        if at:
            comma = self._plain.index(",", parent.children[at - 1].end)
            return text[:comma] + text[comma + 1 : begin] + text[child.end :]
        return text[:begin] + text[child.end :]

    def _indent_at(self, position: int) -> str:
        line = self._text[self._text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]
