"""Commands that compare the project's files with what a commit or branch saw."""

import click

from contexa._cli.common import command, current_memory, note, say
from contexa._format.records import Commit
from contexa._git import snapshots
from contexa._history import branch_state, reads
from contexa._home import settings
from contexa._operations import writes
from contexa._operations.memory import Memory
from contexa._refs import refs
from contexa._text.excerpts import counted
from contexa._text.safe_text import clean
from contexa.errors import BadInput


def _saved(memory: Memory, ref: str) -> tuple[str, str]:
    """The snapshot of a commit or a branch's start, and git's HEAD then. Either may be empty."""
    with memory.transaction() as tx:
        match refs.look_up(tx, ref, memory.branch):
            case refs.One(stream, position) if stream.kind == "commits":
                commit = reads.commit_at(tx, stream.branch, position)
                return commit.snapshot, commit.git_head
            case refs.Named("branch", name):
                return branch_state.load(tx, name).snapshot, ""
    raise BadInput(f"{ref!r} is neither one commit nor a branch. Give one that was made with --snapshot.")


def _no_snapshot(ref: str) -> BadInput:
    return BadInput(f"{ref} has no snapshot. Make them with --snapshot, or run `contexa config snapshot true`.")


@command("diff")
@click.argument("ref")
def diff(ref: str) -> None:
    """Show how the files have changed since a commit, or a branch's start."""
    memory = current_memory()
    snapshot, git_head = _saved(memory, ref)
    if not (commit := snapshot or git_head):
        raise _no_snapshot(ref)
    if not snapshot:
        note(f"{ref} has no snapshot, so this compares with git's HEAD at the time, {commit[:12]}.")
    snapshots.require(memory.worktree, commit)
    present = snapshots.present_tree(memory.worktree, settings.load(memory.gcc_dir))
    text = snapshots.diff(memory.worktree, commit, present).decode(errors="replace")
    say(clean(text), {"since": commit, "diff": text})


@command("restore")
@click.argument("ref")
def restore(ref: str) -> None:
    """Put the files back as they were at a commit, or a branch's start.

    The present is saved first, so a restore can be undone. Ignored, excluded and very large files are left alone.
    """
    memory = current_memory()
    if not (commit := _saved(memory, ref)[0]):
        raise _no_snapshot(ref)
    snapshots.require(memory.worktree, commit)
    present = snapshots.present_tree(memory.worktree, settings.load(memory.gcc_dir))
    saved = snapshots.save(memory.worktree, present)
    message = f"Restored the files to {ref}. This commit has them as they were before."
    undo = writes.commit(memory, Commit(contribution=message, snapshot=saved), snapshot=False)
    changed, left = snapshots.restore(memory.worktree, commit, present)
    rows = [f"Restored {counted(len(changed), 'file')}. To undo: contexa restore {undo.commit_id}"]
    rows += [f"Left alone, since it is now ignored, excluded or too large to save: {path}" for path in left]
    say(clean("\n".join(rows)), {"changed": changed, "left_alone": left, "undo": undo.ref})
