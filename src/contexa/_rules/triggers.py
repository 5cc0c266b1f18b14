"""Makes of a note the rule that is enforced. This is where only the user's word binds."""

from contexa._notes.note import Note
from contexa._rules import patterns, wording
from contexa._rules.rule import Rule


def rule_of(note: Note, worktree: str) -> Rule | None:
    """A note's rule, or None if it stops nothing. One that was given no trigger gets those that its words show."""
    if note.kind != "rule" or note.is_teammates or note.told_only:
        return None
    block = note.block and note.is_users
    when_done = note.when_done and note.is_users and not block
    before, paths = [pattern for pattern in note.before if not patterns.problem_with(pattern)], list(note.paths)
    if not (before or paths or when_done):
        before, paths = wording.triggers(note.text, worktree)
    if not (before or paths or when_done):
        return None
    checks = wording.commands_named(note.text) if when_done else []
    return Rule(
        note.ref, note.text, before, paths, block=block, when_done=when_done, checks=checks, is_users=note.is_users
    )


def rules_of(notes: list[Note], worktree: str) -> list[Rule]:
    return [rule for note in notes if (rule := rule_of(note, worktree))]
