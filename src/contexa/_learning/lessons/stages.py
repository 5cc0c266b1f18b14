"""Cuts a command line into the commands that an agent could type again, spelled as they were typed.

`_text/shell.py` unquotes words and drops wrappers and variables, which are often just what made a command work.
"""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from contexa._text import shell

_LONGEST = 200  # characters; a longer command is written for one occasion
_PRELUDE = r"(?:source|\.|export|nvm use|conda activate) "  # it changes the shell for the commands that follow
_PLUMBING = r" \d?>&\d| &?\d?>>? ?\S+"
_FILTER = r" \|&? ?(?:tail|head|e?grep|rg|tee|wc|sort|less|cat$)\b.*"
_LOOKS = (
    r"(?:ls|cat|head|tail|e?grep|rg|find|fd|sed|awk|wc|echo|printf|pwd|which|whereis|type|command|env|printenv|file|"
    r"stat|tree|du|df|ps|pgrep|lsof|ss|netstat|sleep|date|diff|jq|nl|od|xxd|test|true|curl|gh|"
    r"git(?: -C \S+)? (?:status|diff|log|show|branch|grep|blame|ls-files|rev-parse|remote|add))(?: |$)"
    r"|.* (?:--help|-h|--version|version|ps|logs|ls|list|status|info|show|inspect)(?: |$)"
)


class Stage(NamedTuple):
    """One command of a line, without what only trims its output."""

    command: str
    prelude: tuple[str, ...] = ()  # such as `cd web`, earlier in the line
    hides_status: bool = False

    def __str__(self) -> str:
        return " && ".join([*self.prelude, self.command])

    @property
    def words(self) -> list[str]:
        return [*self.prelude, *self.command.split()]

    @property
    def program(self) -> str:
        return next((word for word in self.command.split() if "=" not in word), "")

    @property
    def only_looks(self) -> bool:
        """Whether it leaves the project as it was, and so cannot have mended anything."""
        return bool(re.match(_LOOKS, self.command))


def parse(text: str) -> Stage:
    """The stage that `str` spelled."""
    if " && " not in text:
        return Stage(text)
    *prelude, command = re.split(" && (?=(?:[^'\"]|'[^']*'|\"[^\"]*\")*$)", text)
    return Stage(command, tuple(prelude))


def relative(text: str, roots: Sequence[str]) -> str:
    """A text with its paths from the project's folder, so that it reads the same in every worktree."""
    for root in roots:
        if root in text:
            folder = rf"{re.escape(root)}(?:/\.claude/worktrees/[\w.-]+)?"
            text = re.sub(rf"{folder}(?:/(?=[\w.])|(/?)(?![\w.-]))", lambda end: "" if end[1] is None else ".", text)
    return text


def of_line(line: str, folder: str = ".") -> list[Stage]:
    """A line's commands in order. None for a script, or for work outside the project, which teach nothing of it."""
    line = line.replace("\\\n", " ").strip()
    masked = shell.with_quotes_blanked(line)
    if re.search(r"<<|\$\(|`", line) or re.search(r"""[(){}'"]|\|\||(?:^|[;\n&] *)(?:for|while|if) """, masked):
        return []
    stages, settings = [], list[str]()
    for part in re.finditer(r"((?:[^&;\n]|(?<=[>|])&|&(?=>))+)(&&|[&;\n]|$)", masked):
        text, shape = line[part.start(1) : part.end(1)], part[1]
        if trimming := re.search(_FILTER, shape.rstrip()):
            text, shape = text[: trimming.start()], shape[: trimming.start()]
        for found in reversed(list(re.finditer(_PLUMBING, shape))):
            text = text[: found.start()] + text[found.end() :]
        text = " ".join(text.split())
        if text.startswith("cd "):
            folder = posixpath.normpath(posixpath.join(folder, text[3:].strip("'\"")))
        elif re.match(_PRELUDE, text) and part[2]:
            settings.append(text)
        elif text and not text.startswith("#"):
            place = [] if folder == "." else [f'cd "{folder}"' if " " in folder else f"cd {folder}"]
            stages.append(Stage(text, (*place, *settings), "|" in part[1] or part[2] not in ("&&", "")))
        if re.match(r"[/~$-]|\.\.|\w:", folder):
            return []
    return stages if all(len(str(stage)) <= _LONGEST for stage in stages) else []
