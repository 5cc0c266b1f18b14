"""The scrubber for what a command, a tool or a window is about to store."""

from contexa._base import settings
from contexa._base.secrets import Scrubber
from contexa._operations.memory import Memory


def scrubber_of(memory: Memory) -> Scrubber:
    """It follows the memory's settings, and knows the secrets that the caller's session has shown."""
    session = memory.author_session or memory.session
    return Scrubber(settings.load(memory.gcc_dir), str(memory.worktree), memory.gcc_dir, session)
