"""Starting, choosing, merging and abandoning branches."""

from dataclasses import replace

from contexa._format.records import Commit
from contexa._history import branches, reads, summaries, validation
from contexa._operations.memory import Memory
from contexa._operations.writes import tell_session
from contexa._sessions import session_coverage
from contexa._store import MAIN
from contexa._store.retries import retried
from contexa.errors import warn
from contexa.models import BranchMetadata, CommitRecord, public_commit


@retried
def switch(memory: Memory, name: str) -> None:
    validation.name(name)
    with memory.transaction() as tx:
        validation.branch(tx, name)
    memory.branch = name


def on(memory: Memory, name: str) -> Memory:
    """A second handle, on another branch."""
    other = replace(memory)
    switch(other, name)
    return other


@retried
def names(memory: Memory) -> list[str]:
    if not memory.store.exists():
        return []
    with memory.transaction() as tx:
        return tx.branches()


@retried
def by_age(memory: Memory) -> list[BranchMetadata]:
    with memory.transaction() as tx:
        return reads.branches_by_age(tx)


@retried
def start(memory: Memory, name: str, purpose: str, snapshot: bool | None = None) -> None:
    """Create a branch from the current one, and switch to it."""
    from contexa._sessions import code_state

    validation.name(name)
    validation.filled(purpose, "Branch purpose", validation.LONGEST_YAML_TEXT)
    saved, warning = code_state.take_snapshot(memory.gcc_dir, memory.worktree, snapshot)
    with memory.transaction(durable=True) as tx:
        branches.create(tx, name, purpose, memory.branch, saved)
    if warning:
        warn(warning)
    memory.branch = name


def merge(memory: Memory, source: str, summary: str | None, target: str) -> CommitRecord:
    """Merge a branch into the target, and switch there. Without a `summary`, the summarizer is asked for one."""
    commit = _merge(memory, source, summary, target)
    tell_session(memory, commit)
    return public_commit(commit)


@retried
def _merge(memory: Memory, source: str, summary: str | None, target: str) -> Commit:
    validation.name(source)
    validation.name(target)
    validation.text(summary or "", "The summary")
    warning = ""
    if memory.summarizer and not summary:
        with memory.transaction() as tx:
            prompt = summaries.merge_prompt(tx, source, target) if branches.has_news(tx, source, target) else None
        if prompt:
            summary, warning = summaries.ask(memory.summarizer, prompt)
    with memory.transaction(durable=True) as tx:
        new = Commit(contribution=summary or "", warning=warning, session=memory.author_session)
        commit = branches.merge(tx, source, target, new, session_coverage.uncovered)
    memory.branch = target
    return commit


@retried
def parent(memory: Memory, name: str) -> str:
    """The branch that one is merged into by default: the one that it started from, or else main."""
    validation.name(name)
    with memory.transaction() as tx:
        validation.branch(tx, name)
        return reads.parent_of(tx, name) or MAIN


@retried
def abandon(memory: Memory, name: str, reason: str) -> None:
    validation.name(name)
    validation.filled(reason, "The reason", validation.LONGEST_YAML_TEXT)
    with memory.transaction(durable=True) as tx:
        back_to = branches.abandon(tx, name, reason)
    if memory.branch == name:
        memory.branch = back_to
