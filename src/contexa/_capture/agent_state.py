"""Machine state about each agent's session, and about the terminal of each worktree."""

import time
from dataclasses import dataclass, field

from contexa._format import state_files
from contexa._sessions import RUNNING_SECONDS
from contexa._store import MAIN
from contexa._text.short_keys import short_key


@dataclass
class AgentState:
    """Where one agent or terminal stands on this machine, and what its next event needs to know."""

    branch: str = ""
    follows: str = ""  # the session whose conversation this one carries on
    was_cleared: bool = False  # or forked, so that its client, and not just the time, says which it follows
    client: str = ""
    parent: str = ""  # for a subagent, the id of the session that it works for
    transcript: str = ""  # its path
    request: str = ""  # the id of its latest request
    prompt: str = ""  # as the hook of that request named it
    answered_prompt: str = ""  # as the hook of its latest stop named it
    worked: bool = False  # since that request, or its last commit
    reply: str = ""  # a key of its latest reply, until anything else happens
    seen: list[str] = field(default_factory=list)  # the ids of that request and of the latest calls since
    subagent_files: list[str] = field(default_factory=list)  # of those that were recorded from their transcripts
    counts: dict[str, int] = field(default_factory=dict)  # of events that only their count tells apart
    turns: dict[str, str] = field(default_factory=dict)  # its latest requests' ids, by the client's ids of their turns
    last_rewind: str = ""  # the latest sign in its transcript that the user went back
    compacted_at: float = 0  # when a compaction began whose summary the transcript has yet to show
    seen_at: float = 0  # in a worktree's record of its last agent: when, or 0 once that agent has ended


def terminal(worktree: str) -> str:
    return f"terminal {worktree}"


def last_agent(worktree: str) -> str:
    return f"last agent {worktree}"


def _name(key: str) -> str:
    return f"sessions/{short_key(key)}.json"


def load(gcc_dir: str, key: str) -> AgentState:
    return state_files.load(gcc_dir, _name(key), AgentState)


def save(gcc_dir: str, key: str, session: AgentState) -> None:
    state_files.save(gcc_dir, _name(key), session)


def begin(gcc_dir: str, worktree: str, last: AgentState, *, carries_on: bool) -> AgentState:
    """A new session's state. It takes over from the worktree's last agent, unless that one may still be at work."""
    if last.branch and (carries_on or time.time() - last.seen_at > RUNNING_SECONDS):
        return AgentState(last.branch, follows=last.follows, was_cleared=carries_on)
    return AgentState(load(gcc_dir, terminal(worktree)).branch or MAIN)


def latest_branch(gcc_dir: str, worktree: str) -> str:
    """Where the work in a worktree went last, whether an agent or a person in the terminal moved it."""
    return load(gcc_dir, last_agent(worktree)).branch or load(gcc_dir, terminal(worktree)).branch or MAIN


def move(gcc_dir: str, worktree: str, key: str, branch: str) -> None:
    """Save the branch of a session or a terminal. A person who switches also chooses where the next agent starts."""
    session = load(gcc_dir, key)
    session.branch = branch
    save(gcc_dir, key, session)
    last = AgentState() if key == terminal(worktree) else AgentState(branch, follows=key, seen_at=time.time())
    save(gcc_dir, last_agent(worktree), last)
