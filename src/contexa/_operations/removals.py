"""Taking text out of memory for good."""

import contextlib
from datetime import datetime
from pathlib import Path

from contexa._forgetting import checkouts, old_outputs, targets, traces
from contexa._forgetting.erasure import Removal
from contexa._forgetting.old_outputs import Pruning
from contexa._forgetting.targets import Target
from contexa._notes import notebook, user_wide
from contexa._operations import everywhere_rules, notes, recalls, scopes, told_texts
from contexa._operations.memory import Memory
from contexa._rules import triggers
from contexa._store.retries import retried
from contexa.errors import Damaged, warn


@retried
def target_of(memory: Memory, ref: str) -> Target:
    if not memory.parent and (rule := user_wide.named(ref)):
        return Target(notes=(rule,))
    with memory.transaction() as tx:
        return targets.of_ref(tx, ref, memory.branch)


def lifts_a_rule(memory: Memory, target: Target) -> bool:
    """Whether removing this would remove or reword one of the user's rules."""
    rules = [note for note in (*notes.current(memory), *user_wide.read_all()[0]) if note.is_users_rule]
    refs = {note.ref for note in target.notes}
    texts = (text for rule in rules for text in (rule.text, *rule.paths, *rule.before))
    return any(rule.ref in refs for rule in rules) or any(map(target.is_in, texts))


@retried
def forget(memory: Memory, ref: str, *, dry_run: bool = False) -> Removal:
    if not memory.parent and (rule := user_wide.named(ref)):
        return everywhere_rules.forget(memory, rule, dry_run=dry_run)
    target = target_of(memory, ref)
    is_note = bool(target.notes) and not dry_run
    with told_texts.kept(memory.gcc_dir, without=target.notes) if is_note else contextlib.nullcontext():
        removal = checkouts.remove_everywhere(memory.store, memory.gcc_dir, memory.worktree, target, dry_run=dry_run)
    if is_note:
        recalls.refresh(memory)  # for an agent that is in the middle of a turn
    return removal


@retried
def redact(memory: Memory, text: str, *, pattern: bool = False, dry_run: bool = False) -> Removal:
    """Remove a text from a workspace and from all the scopes below it."""
    target = targets.of_text(text, is_pattern=pattern)
    memory.take_in()
    disarmed = [] if dry_run else _rules_set_off_by(memory, target)
    removal = checkouts.remove_everywhere(memory.store, memory.gcc_dir, memory.worktree, target, dry_run=dry_run)
    removal.files += [] if memory.parent else everywhere_rules.redact(memory, target, dry_run=dry_run)
    for scope in scopes.all_below(memory):
        place = Path(scope.gcc_dir).relative_to(memory.gcc_dir).as_posix()
        try:
            there = traces.remove(scope.store, scope.gcc_dir, target, dry_run=dry_run)
        except Damaged as error:  # it must not keep the other scopes from being cleaned
            removal.unreached.append(f"The scope in {place}, until it is mended: {error}")
            continue
        removal.records += there.records
        removal.files += [f"{place}/{file}" for file in there.files]
        removal.unreached += [each for each in there.unreached if each not in removal.unreached]
    for ref in disarmed:
        warn(f"Rule {ref} no longer stops what had this text. Name it another way, with `contexa rule {ref}`.")
    return removal


def _rules_set_off_by(memory: Memory, target: Target) -> list[str]:
    """The refs of the user's rules that have the target in a command or a path."""
    with memory.transaction() as tx:
        found = notebook.read_all(tx).current + ([] if memory.parent else user_wide.read_all()[0])
    rules = triggers.rules_of([note for note in found if note.is_users], str(memory.worktree))
    return [rule.ref for rule in rules if any(map(target.is_in, [*rule.before, *rule.paths]))]


@retried
def prune(memory: Memory, before: datetime, *, dry_run: bool = False) -> Pruning:
    """Drop the outputs of the tool calls before a time, and the indexes that were built from them."""
    memory.take_in()
    result = old_outputs.prune(memory.store, before, dry_run=dry_run)
    if not dry_run:
        traces.drop_indexes(memory.store, memory.gcc_dir)
        if server := memory.store.server:
            from contexa._store.postgres import services

            result.notice = services.reclaim_space(server)
    return result
