"""The lines that a session's calls put into files and took out, in a form that outlasts a formatter."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from contexa._calls import tool_calls
from contexa._format.records import Step
from contexa._history import reads
from contexa._sessions import session_digest
from contexa._sessions.exchanges import Exchange
from contexa._sessions.session_document import Session
from contexa._text import actions

_LETTERS_OF_A_TELLING_LINE = 6


class Edit(NamedTuple):
    """What one call did to one file. Its lines are `plain`, and none is blank."""

    session: Session
    exchange: Exchange
    step: Step
    time: datetime
    path: str
    lines: list[str]  # the new text, with the lines around it that the call repeated
    changes: frozenset[str]  # each line that came or went, after its + or -
    fragments: list[str]  # new text that may be only a part of a line
    is_whole_file: bool  # so it may only repeat what was there


def plain(line: str) -> str:
    """A line without what formatters change: spaces, the kind of quotes, and a last comma or semicolon."""
    return "".join(line.split()).replace("'", '"').rstrip(",;")


def is_telling(line: str) -> bool:
    """Whether a line has enough text to be known by, as `}` and `else:` have not."""
    return len(re.sub(r"\W", "", line).encode()) >= _LETTERS_OF_A_TELLING_LINE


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
                if path := session.project_path(session_digest.in_project(changed, session)):
                    yield Edit(session, exchange, step, time, path, *_texts(action, changed))


def _texts(action: actions.Action, path: str) -> tuple[list[str], frozenset[str], list[str], bool]:
    if len(parts := actions.PATCHED.split(action.text)) > 1:
        named = zip(parts[1::2], parts[2::2], strict=True)
        patch = "".join(body for name, body in named if is_file(name.strip(), path) or f"Move to: {path}" in body)
        old, new = (_plain_lines(re.findall(f"(?m)^[ {sign}](.*)", patch)) for sign in "-+")
        signed = frozenset(line[0] + plain(line[1:]) for line in re.findall("(?m)^[+-].*", patch))
        return new, signed, [], not old
    if action.path and (pairs := actions.replacements(action)):
        old, new = (_plain_lines("\n".join(side).split("\n")) for side in zip(*pairs, strict=True))
        ends = (after.split("\n")[at] for before, after in pairs if before for at in (0, -1))
        fragments = [end for end in _plain_lines(list(ends)) if end not in old]
        signed = frozenset([*(f"+{line}" for line in {*new} - {*old}), *(f"-{line}" for line in {*old} - {*new})])
        return new, signed, fragments, not old
    quoted = [single or double for single, double in re.findall(r"'([^']*)'|\"([^\"]*)\"", action.command)]
    written = actions.written_lines(action) or [line for text in quoted for line in re.split(r"\n|\\n", text)]
    substituted = [found[2] for text in quoted if (found := re.match(r"\d*s([/|#]).*?\1(.*?)\1", text))]
    new = _plain_lines(written)
    return new, frozenset(f"+{line}" for line in new), _plain_lines(substituted), not substituted


def _plain_lines(lines: list[str]) -> list[str]:
    return [line for line in map(plain, lines) if line]
