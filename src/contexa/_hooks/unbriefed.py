"""Marks the agents that wait for a briefing, because no hook could give it after a compaction or at their start."""

import os

from contexa._clients.hooks import HookEvent
from contexa._text.short_keys import short_key

_MARKS = ".local/unbriefed"


def _name(event: HookEvent) -> str:
    return f"{_MARKS}/{short_key(event.agent or event.session)}"


def mark(gcc_dir: str, event: HookEvent) -> None:
    from contexa._home.folder import Folder

    folder = Folder(gcc_dir)
    folder.make_directory(_MARKS)
    folder.open(_name(event), os.O_WRONLY | os.O_CREAT).close()


def take_mark(gcc_dir: str, event: HookEvent) -> bool:
    """Whether the agent was waiting. Of several hooks that run at once, only one is told so."""
    try:
        os.unlink(f"{gcc_dir}/{_name(event)}")
    except OSError:
        return False
    return True
