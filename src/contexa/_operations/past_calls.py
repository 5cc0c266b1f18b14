"""What the project's sessions have run, which tells what a rule's words mean and how often it would stop a call."""

import re
from typing import NamedTuple

from contexa._calls import tool_calls
from contexa._format.records import Step
from contexa._history import reads
from contexa._notes.note import Note
from contexa._operations.memory import Memory
from contexa._rules import wording
from contexa._store import MAIN
from contexa._store.retries import retried
from contexa._text import actions

# In a rule, these are about the source more often than about the shell.
_ALSO_CODE = {"test", "time", "type", "set", "export", "echo", "printf", "sleep", "eval", "exec", "exit", "date"}
_STEPS_READ = 5000


class PastCall(NamedTuple):
    session: str
    command: str
    edited: tuple[str, ...]


@retried
def past_calls(memory: Memory) -> list[PastCall]:
    """The project's latest tool calls. Read them once, to count for several rules."""
    steps: dict[str, Step] = {}  # a merged step lies on two branches
    with memory.transaction() as tx:
        others = [each.name for each in reversed(reads.branches_by_age(tx)) if each.name != MAIN]
        for branch in MAIN, *others:
            if (room := _STEPS_READ - len(steps)) > 0:
                steps |= {step.id: step for step in reads.last_steps(tx, branch, room) if step.action}
    return [_past_call(step) for step in steps.values() if not step.is_forgotten]


def _past_call(step: Step) -> PastCall:
    call = tool_calls.of(step)
    is_cut = len(call.command) >= tool_calls.LONGEST_COMMAND
    command = actions.parse(step.action).command or step.action.removeprefix("$ ") if is_cut else call.command
    return PastCall(step.session, command, call.changed)


def with_programs_run(memory: Memory, note: Note) -> Note:
    """A new rule with its commands written out, if they name a program that only the project's sessions know.

    So it still holds when those sessions are long past.
    """
    if note.kind != "rule" or note.before or note.paths or note.when_done or note.told_only:
        return note
    worktree = str(memory.worktree)
    names = set(re.findall(r"[a-z][\w-]+", note.text[:2000])) - _ALSO_CODE
    by_words = wording.triggers(note.text, worktree)
    if by_words[1] or wording.triggers(note.text, worktree, names) == by_words:
        return note
    from contexa._rules import wrappers

    commands = {call.command for call in past_calls(memory)}
    names = {name for name in names if wording.triggers(note.text, worktree, [name]) != by_words}
    naming = (command for command in commands if any(name in command for name in names))
    programs = names & {each.program for command in naming for each in wrappers.commands(command, "")}
    return note._replace(before=tuple(wording.triggers(note.text, worktree, programs)[0])) if programs else note
