"""Taking in other tools' transcripts."""

import math
import os
from collections.abc import Callable
from pathlib import Path

from contexa._capture.importer import Importer, ImportResult
from contexa._clients import formats
from contexa._forgetting import traces
from contexa._git import git
from contexa._history import validation
from contexa._home import repositories, settings
from contexa._operations import recalls
from contexa._operations.memory import Memory
from contexa._secrets.scrubber import Scrubber
from contexa._store.retries import retried
from contexa._transcripts.run import Run


@retried
def import_transcript(
    memory: Memory,
    path: Path,
    *,
    branch: str | None = None,
    format: str | None = None,
    session: str = "",
    progress: Callable[[int, int], None] | None = None,
    is_one_of_many: bool = False,
    is_users: bool = False,
) -> ImportResult:
    """Add what is new in a transcript. After the last of many, call `finish` yourself.

    `is_users` says that it was found among the user's own, where their client keeps them.
    """
    target = memory.branch_or_current(branch)
    with memory.transaction() as tx:
        if not tx.has_branch(target):
            validation.new_name(target, tx.branches())
    run = formats.read(path, format, session)
    kept_in = memory.gcc_dir if run.session else ""
    scrubber = Scrubber(settings.load(memory.gcc_dir), str(memory.worktree), kept_in, run.session)
    importer = Importer(memory.store, scrubber, progress)
    user = git.user_name(memory.worktree)
    result = importer.add(run, branch, memory.branch, lambda run: user if is_users or _ran_here(memory, run) else "")
    # The same record may have been cleaned on another branch.
    traces.clean_returned_copies(memory.store, memory.gcc_dir)
    if not is_one_of_many:
        finish(memory)
    return result


def _ran_here(memory: Memory, run: Run) -> bool:
    """Whether a session started in this clone of the project. Any other transcript may be someone else's."""
    repository = repositories.repository_of(str(memory.worktree))
    folders = [memory.worktree, *map(Path, repository.in_every_worktree() if repository else ())]
    if not os.path.isabs(run.folder) or "\0" in run.folder:
        return False
    return any(Path(run.folder).resolve().is_relative_to(folder.resolve()) for folder in folders)


def finish(memory: Memory) -> None:
    """Let recall find the imported sessions, and learn their lessons, however long that takes."""
    recalls.refresh(memory, math.inf)
