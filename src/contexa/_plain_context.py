"""Answers a plain `contexa context` from the catalogue. Loading the command line and the store takes thrice as long."""

import os
import sys

from contexa._briefing import CALLERS_BUDGET, ready_briefing
from contexa._briefing.session_lines import Reader
from contexa._home import locations, repositories
from contexa._home.cache import Cache
from contexa._hooks import background
from contexa._text.short_keys import short_key

_SECONDS_FOR_A_TURN = 3  # that has just ended, and is being stored


def is_answered() -> bool:
    """Print the briefing, unless the full command might say anything else, such as what is wrong."""
    try:
        if text := _briefing():
            sys.stdout.buffer.write(f"{text}\n".encode(errors="backslashreplace"))
            sys.stdout.flush()
    except OSError:
        return False
    return bool(text)


def _briefing() -> str:
    found = None if os.environ.get("CONTEXA_STORE") else locations.locate(os.getcwd())
    if not found or found.kind != locations.PRIVATE or not found.is_trusted or found.problem():
        return ""
    worktree = found.worktree
    terminal = repositories.read_small(f"{found.gcc_dir}/.local/sessions/{short_key(f'terminal {worktree}')}.json")
    if terminal and '"branch": "main"' not in terminal:
        return ""
    background.wait(found.gcc_dir, _SECONDS_FOR_A_TURN)
    reader = Reader(worktree=worktree, git_branch=repositories.git_branch(worktree))
    briefing = ready_briefing.write(Cache(found.gcc_dir), reader, budget=CALLERS_BUDGET)
    return briefing.text if briefing else ""
