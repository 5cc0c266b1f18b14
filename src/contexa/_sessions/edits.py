"""The lines that a session's calls put into files and took out, in a form that outlasts a formatter."""

import difflib
import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from contexa._calls import tool_calls
from contexa._format.records import Step
from contexa._history import reads
from contexa._sessions import changed_files
from contexa._sessions.exchanges import Exchange
from contexa._sessions.session_document import Session
from contexa._text import actions

_LETTERS_OF_A_TELLING_LINE = 6
_MOST_LINES_ALIGNED = 500  # aligning costs the square of this


class Edit(NamedTuple):
    """What one call did to one file. Its lines are `plain`."""

    session: Session
    exchange: Exchange
    step: Step
    time: datetime
    path: str
    diff: list[str]  # each line after its + or -, or after a space if the call only repeated it
    changes: frozenset[str]  # those with a + or -
    fragments: list[tuple[str, str]]  # new text that may be only a part of a line, after the old text if that is known
    is_whole_file: bool  # so it may only repeat what was there


def plain(line: str) -> str:
    """A line without what formatters change: spaces, the kind of quotes, and a last comma or semicolon."""
    return "".join(line.split()).replace("'", '"').rstrip(",;")


def is_telling(line: str) -> bool:
    """Whether a line has enough text to be known by, as `}` and `else:` have not."""
    return len(re.sub(r"\W", "", line).encode()) >= _LETTERS_OF_A_TELLING_LINE


def _unwrapped(line: str) -> str:
    """A `plain` line without what a formatter adds or drops when it breaks lines elsewhere."""
    return re.sub(r"[,;()\\]", "", line)


def is_file(recorded: str, path: str) -> bool:
    """Whether a session's file may be the project's at a path, if perhaps in a worktree that is gone by now."""
    is_elsewhere = recorded.startswith(("/", "../")) or "worktrees/" in recorded
    return recorded == path or (is_elsewhere and recorded.endswith(f"/{path}"))


def of(session: Session, exchanges: list[Exchange]) -> Iterator[Edit]:
    """Each change that a session made to a file."""
    for exchange in exchanges:
        for step in exchange.records:
            if not (isinstance(step, Step) and step.action):
                continue
            call = tool_calls.of(step)
            if not call.changed or (call.failed and call.kind == "edit"):
                continue
            action, time = actions.parse(step.action), reads.moment(step.time)
            for changed in call.changed:
                if path := session.project_path(changed_files.in_project(changed, session)):
                    diff, fragments, is_whole_file = _texts(action, changed)
                    changes = frozenset(line for line in diff if line[0] != " ")
                    yield Edit(session, exchange, step, time, path, diff, changes, fragments, is_whole_file)


def is_in_place(edit: Edit, before: str, line: str, after: str) -> bool:
    """Whether an edit wrote a line beside the neighbours that it has now, and these are enough to know it by."""
    new = [each for each in edit.diff if each[0] != "-" and (each[1:] or not line)]
    for at in (at for at, each in enumerate(new) if each == f"+{line}"):
        sides = (range(at - 1, -1, -1), before), (range(at + 1, len(new)), after)
        seen = [(next((new[near][1:] for near in side if new[near][1:]), ""), now) for side, now in sides]
        kept = [then for then, now in seen if then and then == now]
        has_no_other = all(then in ("", now) for then, now in seen)
        if kept and (is_telling(line) or (has_no_other and is_telling("".join(kept)))):
            return True
    return False


def first_to_write(writers: list[Edit], of_file: list[Edit], line: str) -> Edit:
    """The last edit that wrote a line, unless that one only wrote the whole file again with the line still in it."""
    found = writers[0]
    for edit in writers[1:]:
        between = (each for each in of_file if found.time < each.time < edit.time)
        if not edit.is_whole_file or any(f"-{line}" in each.changes for each in between):
            found = edit
    return found


def was_taken_out(edit: Edit, of_file: list[Edit], line: str) -> bool:
    """Whether a later request removed the line that an edit wrote. Within one, it may only have been moved."""
    later = (each for each in of_file if each.time > edit.time and each.exchange is not edit.exchange)
    return any(f"-{line}" in each.changes and f"+{line}" not in each.changes for each in later)


def is_rewrapped(edit: Edit, before: str, line: str, after: str) -> bool:
    """Whether an edit wrote a line's code between the same neighbours, wherever the lines break."""
    before, line, after = map(_unwrapped, (before, line, after))
    new = [(each[0], _unwrapped(each[1:])) for each in edit.diff if each[0] != "-"]
    code, signs = "".join(text for _, text in new), "".join(sign * len(text) for sign, text in new)
    for found in re.finditer(re.escape(line), code) if line else ():
        start, end = found.span()
        left, right = code[max(0, start - len(before)) : start], code[end : end + len(after)]
        fits = before.endswith(left) and after.startswith(right)
        if fits and "+" in signs[start:end] and is_telling(left + line + right):
            return True
    return False


def _texts(action: actions.Action, path: str) -> tuple[list[str], list[tuple[str, str]], bool]:
    """The diff, the fragments and whether it is a whole file: of a patch, an editing tool or a shell command."""
    if len(parts := actions.PATCHED.split(action.text)) > 1:
        named = zip(parts[1::2], parts[2::2], strict=True)
        patch = "".join(body for name, body in named if is_file(name.strip(), path) or f"Move to: {path}" in body)
        diff = [line[0] + plain(line[1:]) for line in re.findall("(?m)^[ +-].*", patch)]
        return diff, [], all(line[0] == "+" for line in diff)
    if action.path and (pairs := actions.replacements(action)):
        diffs = [_diff(old, new) for old, new in pairs]
        new_sides = [[line for line in diff if line[0] != "-"] for diff in diffs]
        is_whole_file = not any(old for old, _ in pairs)
        ends = [("", line[1:]) for side in new_sides for line in side[:1] + side[-1:] if line[0] == "+"]
        ends += [(plain(old), plain(new)) for old, new in pairs if "\n" not in old + new]
        return [line for diff in diffs for line in diff], [] if is_whole_file else ends, is_whole_file
    quoted = [single or double for single, double in re.findall(r"'([^']*)'|\"([^\"]*)\"", action.command)]
    written = actions.written_lines(action) or [line for text in quoted for line in re.split(r"\n|\\n", text)]
    scripts = (re.match(r"\d*s([/|#])(.*?)\1(.*?)\1", text) for text in quoted)
    substituted = [(plain(found[2]), plain(found[3])) for found in scripts if found]
    return [f"+{plain(line)}" for line in written], substituted, not substituted


def _diff(old_text: str, new_text: str) -> list[str]:
    old, new = ([plain(line) for line in text.split("\n")] if text else [] for text in (old_text, new_text))
    if min(len(old), len(new)) > _MOST_LINES_ALIGNED:
        before, after = set(old), set(new)
        return [f"-{line}" for line in old if line not in after] + [" +"[line not in before] + line for line in new]
    diff = []
    for kind, start, stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new).get_opcodes():
        diff += [f"-{line}" for line in old[start:stop] if kind != "equal"]
        diff += [" +"[kind != "equal"] + line for line in new[new_start:new_stop]]
    return diff
