"""Which rules hold, what they would stop, and changing how one holds."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from contexa._git import checksums
from contexa._history import validation
from contexa._home import repositories
from contexa._notes import notebook, user_wide
from contexa._notes.note import Note, bare_ref
from contexa._operations import everywhere_rules, new_notes, notes, recalls
from contexa._operations.memory import Memory
from contexa._operations.past_calls import PastCall, past_calls
from contexa._rules import triggers
from contexa._rules.matches import RuleMatch, matches
from contexa._rules.rule import BLOCK, TOLD_ONLY, WHEN_DONE, Rule
from contexa._store import SHARED
from contexa._text.excerpts import counted
from contexa.errors import BadInput, NotFound


class PastStops(NamedTuple):
    """How many of the latest `calls` meet a rule, and in how many sessions."""

    stops: int
    sessions: int
    calls: int

    def __str__(self) -> str:
        where = f", in {counted(self.sessions, 'session')}" if self.sessions else ""
        return f"It would have stopped {self.stops:,} of the last {counted(self.calls, 'call')}{where}."


def met_by(memory: Memory | None, command: str, folder: str = "") -> list[tuple[Note, RuleMatch]]:
    """The rules that a shell command meets, each with the reason. With no memory, those for every project."""
    validation.text(command, "A command")
    by_ref = {note.ref: note for note in (notes.current(memory) if memory else notes.user_wide_rules())}
    project = os.path.realpath(memory.worktree if memory else folder)
    rules = triggers.rules_of(list(by_ref.values()), project)
    found = matches(rules, project, command=command, folder=folder, worktrees=repositories.in_every_worktree(project))
    return [(by_ref[match.rule.ref], match) for match in found]


def past_stops(rule: Rule, calls: list[PastCall], worktree: str) -> PastStops:
    """How many of these calls the rule would have stopped."""
    stopped = [call for call in calls if matches([rule], worktree, command=call.command, edited=call.edited)]
    return PastStops(len(stopped), len({call.session for call in stopped} - {""}), len(calls))


def description(memory: Memory | None, note: Note) -> list[str]:
    """Lines that tell the writer of a rule what sets it off, and how often that happened so far."""
    worktree = os.path.realpath(memory.worktree) if memory else ""
    if not (rule := triggers.rule_of(note, worktree)):
        return ["It is briefed, and stops no call."] if note.kind == "rule" else []
    calls = past_calls(memory) if memory and (rule.before or rule.guarded_paths) else []
    return [str(rule), *([str(past_stops(rule, calls, worktree))] if calls else [])]


def change(
    memory: Memory | None, ref: str, *, before: Sequence[str], paths: Iterable[str], strength: str, clear: bool
) -> Note:
    """Give a rule other triggers or another strength. It keeps its ref, and whatever is not given."""
    new = old = named(memory, ref)
    if clear:
        new = new._replace(before=(), paths=(), files={}, block=False, when_done=False, told_only=True)
    if before:
        new = new._replace(before=new_notes.checked_patterns(before), told_only=False)
    worktree = memory.worktree if memory else None
    if relative := new_notes.checked_paths(None if old.is_everywhere else worktree, paths):
        files = checksums.states(worktree, relative) if worktree and not old.is_everywhere else {}
        new = new._replace(paths=relative, files=files, told_only=False)
    if strength:
        new = new._replace(block=strength == BLOCK, when_done=strength == WHEN_DONE, told_only=strength == TOLD_ONLY)
    if new == old:
        return old
    if (new.block or new.when_done) and not new.is_users:
        raise BadInput(f"Note {old.ref} is an agent's own. Make it yours first: remember its text, as your rule.")
    new_notes.check_strength(new, worktree)
    if old.is_everywhere or not memory:
        user_wide.save(new)
        everywhere_rules.refresh(memory)
    else:
        with memory.transaction(durable=True) as tx:
            tx.lock(SHARED)
            notebook.save(tx, new)
        recalls.refresh(memory)
    return new


def switch(memory: Memory, ref: str, *, on: bool) -> Note:
    """Switch a rule for every project off, or on again, in this one."""
    if not (note := named(memory, ref)).is_everywhere:
        raise BadInput(f"Note {note.ref} is this project's own. Use --strength {TOLD_ONLY}, or forget it.")
    user_wide.switch(memory.gcc_dir, note.ref, on=on)
    recalls.refresh(memory)
    return note


def named(memory: Memory | None, ref: str) -> Note:
    for note in [*user_wide.read_all()[0], *(notes.current(memory) if memory else [])]:
        if note.ref == bare_ref(ref) and note.kind == "rule":
            if note.is_teammates:
                raise BadInput(f"Note {note.ref} is a teammate's. Adopt it first: contexa learn --accept {note.ref}")
            return note
    raise NotFound(f"No rule has the ref {ref[:40]!r}. `contexa notes` lists them.")
