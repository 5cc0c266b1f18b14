"""The scrubber for what a command, a tool or a window is about to store."""

from contexa._home import settings
from contexa._operations.memory import Memory
from contexa._secrets.scrubber import Scrubber


def scrubber_of(memory: Memory, *, even_if_off: bool = False) -> Scrubber:
    """A scrubber that follows the memory's settings, and knows the secrets that the caller's session has shown."""
    session = memory.author_session or memory.session
    chosen = settings.load(memory.gcc_dir)
    chosen.scrub |= even_if_off
    return Scrubber(chosen, str(memory.worktree), memory.gcc_dir, session)
