"""Finding the diffs in recorded text, and making one of an edit."""

import difflib
import math
import re
from collections.abc import Iterator

from contexa._text import actions
from contexa._text.safe_text import clean

Line = tuple[str, str]  # a text, and its style: `added`, `removed`, `meta` or none

_HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_PATCH = re.compile(r"\*\*\* (?:Add|Update|Delete) File: |@@(?: |$)")  # its hunks give no lengths
_FILE_MODE = re.compile(r"-(?:[r-][w-][xsStT-]){3}[@+.]? ")  # `ls -l` may follow a diff that was cut short
_STYLES = {"+": "added", "-": "removed"}
_MOST_LINES_COMPARED = 500  # comparing costs the square of this


def styled_lines(text: str) -> Iterator[Line]:
    """A text's lines, each with its style. A leading sign means something only within a hunk."""
    lines = text.split("\n")
    old: float = 0  # how many lines of each side the hunk still has
    new: float = 0
    for at, line in enumerate(lines):
        sign = line[:1] or " "
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
            yield line, "meta"
        elif _PATCH.match(line):
            old = new = math.inf
            yield line, "meta"
        elif _is_heading(lines, at):
            yield line, "meta"
        elif sign in " +-" and (sign == "+" or old) and (sign == "-" or new) and not _FILE_MODE.match(line):
            old, new = old - (sign != "+"), new - (sign != "-")
            yield line, _STYLES.get(sign, "")
        else:
            if not line.startswith(("\\ ", "*** Move to: ", "*** End of File")):
                old = new = 0
            yield line, ""


def _is_heading(lines: list[str], at: int) -> bool:
    def names_files(first: int) -> bool:
        return 0 <= first < len(lines) - 1 and lines[first].startswith("--- ") and lines[first + 1].startswith("+++ ")

    return lines[at].startswith("diff --git ") or names_files(at) or names_files(at - 1)


def of_edit(action_text: str) -> list[Line]:
    """What a call of an editing tool changed. Empty for any other action."""
    action = actions.parse(clean(action_text))
    if patched := actions.PATCHED.search(action.text):
        return list(styled_lines(action.text[patched.start() :].partition("\n*** End Patch")[0]))
    lines: list[Line] = []
    for old, new in actions.replacements(action) if action.path else ():
        if lines:
            lines.append(("@@", "meta"))
        lines += _compared(old.splitlines(), new.splitlines())
    return lines


def _compared(old: list[str], new: list[str]) -> list[Line]:
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        signed = [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    else:
        signed = list(difflib.unified_diff(old, new, lineterm=""))[3:]  # its headings would number the excerpt's lines
    return [("@@", "meta") if line[0] == "@" else (line, _STYLES.get(line[0], "")) for line in signed]
