"""Sessions: their documents, and what their records say of them. This module is light, for hooks."""

from contexa._text.short_keys import derived_id

# A client that was killed never says that its session has ended, so one that is idle for this long counts as over.
RUNNING_SECONDS = 3600
STEPS_OF_A_START = 8  # a session that was cancelled within these has found nothing yet
CLIENTS_WORKTREE = r"^\.claude/worktrees/[^/]+/"  # a file that was changed there counts as the project's own


def ref_of(id: str) -> str:
    """The ref of the session with this id, unless another had it first. A stored session's `ref` is always right."""
    return derived_id("session", id)[:8]
