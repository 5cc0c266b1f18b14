"""Splits a shell script into its simple commands, with tree-sitter's grammar for Bash.

The tree says where each word, quotation and here-document begins and ends. The commands are put together from those
in the order of the text, because the tree groups some wrongly: it hangs a word that follows a redirection on the
redirection, and it can run a line into the one before it.
"""

import re
import time

import tree_sitter
import tree_sitter_bash
from tree_sitter import Node

from contexa._calls import tool_use
from contexa._text.shell import Command

UNKNOWN_FOLDER = "$"
_MOST_PIPES = 300  # the parser's time grows with the square of a pipeline that does not end
_MOST_NODES, _PARSING_SECONDS = 20_000, 0.25  # far more than a real command needs
_LONGEST_VALUE = 2000  # a script can double a variable on each line, or go a folder deeper
_BASH = tree_sitter.Language(tree_sitter_bash.language())
_WORDS = {
    *("word", "number", "string", "raw_string", "ansi_c_string", "translated_string", "concatenation"),
    *("simple_expansion", "expansion", "arithmetic_expansion", "brace_expression", "variable_name"),
    *("command_substitution", "process_substitution"),
}
_WITH_WORDS = {"command", "command_name", "file_redirect", "heredoc_redirect", "declaration_command", "unset_command"}


class Simple(Command):
    """A command, with the folder that it runs in and the command that is piped into it."""

    def __init__(self, words: list[str], folder: str, source: "Simple | None" = None) -> None:
        super().__init__()
        self.words, self.folder, self.source = words, folder, source


def simple_commands(script: str, folder: str) -> list[Simple]:
    """The commands, up to the first statement that cannot be parsed."""
    source = script.replace("\r\n", "\n").encode(errors="replace") + b"\n"
    *stages, rest = source.split(b"|", _MOST_PIPES)
    source = b"|".join([*stages, rest.replace(b"||", b"&&").replace(b"|", b";")])  # the same commands run
    statements, reader = _parsed(source), _Reader(source, folder)
    if statements and not statements.is_error and statements.descendant_count <= _MOST_NODES:
        broken = next((each.start_byte for each in statements.children if each.has_error), len(source))
        end = source.rfind(b"\n", 0, broken)
        reader.read([each for each in statements.children if each.end_byte <= end + 1])
    return reader.found


def _parsed(source: bytes) -> Node | None:
    """The tree's root, or None if the parser takes too long, as it can to recover from many errors."""
    deadline = time.thread_time() + _PARSING_SECONDS
    try:
        tree = tree_sitter.Parser(_BASH).parse(
            lambda at, _: source[at : at + 4096], progress_callback=lambda *_: time.thread_time() > deadline
        )
    except ValueError:
        return None
    return tree.root_node if tree else None


def joined(folder: str, path: str) -> str:
    """Where a path leads from a folder, by the text alone. One that begins with a variable may lead anywhere."""
    return tool_use.joined("" if path.startswith("$") else folder, path)


class _Reader:
    def __init__(self, source: bytes, folder: str) -> None:
        self.found: list[Simple] = []
        self._pushed: list[str] = []  # the folders that `popd` goes back to
        self._last_folder = UNKNOWN_FOLDER  # where `cd -` leads
        self._source, self._variables = source, {"HOME": "~"}
        self._current, self._position = Simple([], folder), 0

    def read(self, nodes: list[Node]) -> None:
        """Read the commands in these nodes. It does not recurse for chains, which nest as deep as they are long."""
        waiting = [(node, "", self._current) for node in reversed(nodes)]
        while waiting:
            node, parent, owner = waiting.pop()
            kind, children = node.type, node.children
            if b"\n" in self._source[self._position : node.start_byte].replace(b"\\\n", b"") and self._current.words:
                self._end()
            self._position = max(self._position, node.start_byte)
            if kind == "file_redirect":
                children = self._redirect(children)
            elif kind == "for_statement":
                self._loop(node)
            elif not children or kind in (*_WORDS, "subshell", "variable_assignment", "heredoc_body"):
                self._take(node, parent, owner)
                self._position = node.end_byte
                continue
            waiting += [(child, kind, self._current) for child in reversed(children)]
        self._end()

    def _take(self, node: Node, parent: str, owner: Simple) -> None:
        kind = node.type
        if kind == "subshell":
            self._apart(node.children)
        elif kind == "heredoc_body":
            owner.input = self._raw(node)
            for child in node.named_children:
                self._word(child)
        elif kind == "variable_assignment":
            name, value = node.children[0], node.child_by_field_name("value")
            self._variables[self._raw(name)] = self._word(value)[:_LONGEST_VALUE] if value else ""
        elif kind in _WORDS:
            word = self._word(node)
            if self._raw(node).startswith("\n"):  # as before `\rm`
                self._end()
            if parent == "herestring_redirect":
                self._current.input = word
            elif parent in _WITH_WORDS:
                self._current.words.append(word)
        elif parent == "command" and kind in ("==", "=~", "regex", "$"):
            self._current.words.append(self._raw(node))
        elif kind not in ("<<", "<<-", "<<<", "heredoc_start", "file_descriptor", "comment"):
            self._end(is_piped=kind in ("|", "|&"))

    def _end(self, is_piped: bool = False) -> None:
        done, folder = self._current, self._current.folder
        if done.words or done.outputs:
            self.found.append(done)
        if done.program in ("cd", "pushd"):
            is_back = done.words[1:] == ["-"]
            folder = self._last_folder if is_back else joined(folder, next(iter(done.operands), UNKNOWN_FOLDER))
            self._last_folder = done.folder
            folder = folder if len(folder) <= _LONGEST_VALUE else UNKNOWN_FOLDER
            self._pushed += [done.folder] * (done.program == "pushd")
        elif done.program == "popd" and self._pushed:
            folder = self._pushed.pop()
        self._current = Simple([], folder, done if is_piped else None)

    def _redirect(self, parts: list[Node]) -> list[Node]:
        """Take the sign and its file. What is left are words of the command."""
        sign, *rest = [part for part in parts if part.type != "file_descriptor"]
        self._position = sign.end_byte
        if not rest or sign.type.endswith("-"):
            return rest
        target, self._position = self._word(rest[0]), rest[0].end_byte
        if ">" in sign.type and not target.isdigit():
            self._current.outputs.append(target)
        return rest[1:]

    def _loop(self, node: Node) -> None:
        """Let a loop's variable stand for all of its values, as braces do."""
        values = ",".join(map(self._raw, node.children_by_field_name("value")))[:_LONGEST_VALUE]
        if name := node.child_by_field_name("variable"):
            self._variables[self._raw(name)] = "{" + values.replace('"', "") + ",}"

    def _apart(self, nodes: list[Node]) -> None:
        """Read what runs in a shell of its own, whose `cd` does not last."""
        outer, position = self._current, self._position
        self._current, self._position = Simple([], outer.folder), nodes[0].start_byte
        self.read(nodes)
        self._current, self._position = outer, position

    def _word(self, node: Node) -> str:
        """A word's text without quotes. The commands that it substitutes are read on the way."""
        kind, raw = node.type, self._raw(node)
        if raw in ("$PWD", "${PWD}", "$(pwd)", "`pwd`") and kind != "string_content":
            return self._current.folder or "."
        if kind in ("command_substitution", "process_substitution"):
            self._apart(node.children)
            return "$(…)"
        if kind == "raw_string":
            return raw[1:-1]
        if kind == "ansi_c_string":
            return raw[2:-1].replace("\\n", "\n")
        if kind == "word":
            return re.sub(r"\\(.)", r"\1", raw.lstrip("\n")) if "\\" in raw and raw[1:3] != ":\\" else raw
        if kind == "string_content":
            return re.sub(r'\\(["\\`$])', r"\1", raw) if "\\" in raw else raw
        if kind in ("simple_expansion", "expansion") and (name := raw.strip("${}")) in self._variables:
            return self._variables[name]
        text, position = [], node.start_byte
        for child in node.children:
            text += [self._source[position : child.start_byte].decode(errors="replace")]
            text += [self._word(child)] if child.type != '"' else [self._raw(child)[:-1]]
            position = child.end_byte
        return "".join(text) if node.children else raw

    def _raw(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")
