"""Taking in other tools' transcripts."""

from collections.abc import Callable
from pathlib import Path

from contexa._capture.importer import Importer, ImportResult
from contexa._clients import formats
from contexa._forgetting import traces
from contexa._git import git
from contexa._history import validation
from contexa._home import settings
from contexa._operations import recalls
from contexa._operations.memory import Memory
from contexa._secrets.scrubber import Scrubber
from contexa._store.retries import retried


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
) -> ImportResult:
    """Add what is new in a transcript. After the last of many, call `finish` yourself."""
    target = memory.branch_or_current(branch)
    with memory.transaction() as tx:
        if not tx.has_branch(target):
            validation.new_name(target, tx.branches())
    run = formats.read(path, format, session)
    kept_in = memory.gcc_dir if run.session else ""
    scrubber = Scrubber(settings.load(memory.gcc_dir), str(memory.worktree), kept_in, run.session)
    importer = Importer(memory.store, scrubber, progress)
    result = importer.add(run, branch, memory.branch, git.user_name(memory.worktree))
    # The same record may have been cleaned on another branch.
    traces.clean_returned_copies(memory.store, memory.gcc_dir)
    if not is_one_of_many:
        finish(memory)
    return result


def finish(memory: Memory) -> None:
    """Let recall find the imported sessions."""
    recalls.refresh(memory)
