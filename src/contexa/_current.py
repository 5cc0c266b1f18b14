"""How the command line, the hooks and the MCP server find their branch."""

import contextlib

from contexa._capture import agent_state
from contexa._operations import branch_moves, sessions
from contexa._operations.memory import Memory
from contexa._store import MAIN
from contexa.errors import BadInput, NotFound


def resume(memory: Memory, session: str = "", start: str | None = None) -> str:
    """Put the handle where a session is, or without one where the terminal is. Returns a notice, if it is gone."""
    branch_moves.switch(memory, MAIN)  # which takes in the spool, where hooks say that sessions began
    own = agent_state.load(memory.gcc_dir, session) if session else agent_state.AgentState()
    memory.session = session if own.request or not own.follows else own.follows
    sign_as(memory, session)
    sessions.recover_old(memory)
    branch = own.branch or start or agent_state.load(memory.gcc_dir, agent_state.terminal(str(memory.worktree))).branch
    try:
        branch_moves.switch(memory, branch or memory.branch)
    except (NotFound, BadInput):
        with contextlib.suppress(OSError):  # a full or read-only disk can still be read
            save_branch(memory, session)
        return f"Branch {branch!r} is gone, so you are on main."
    return ""


def sign_as(memory: Memory, agent: str) -> None:
    """Make what is written next the work of a session or its subagent, if hooks have told of that one."""
    state = agent_state.load(memory.gcc_dir, agent) if agent else agent_state.AgentState()
    memory.client = state.client
    memory.author_session = (state.parent or agent) if state.client else ""


def save_branch(memory: Memory, session: str = "") -> None:
    worktree = str(memory.worktree)
    agent_state.move(memory.gcc_dir, worktree, session or agent_state.terminal(worktree), memory.branch)
