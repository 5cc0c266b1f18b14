"""What was read from memory for one briefing."""

from dataclasses import dataclass, field
from typing import NamedTuple

from contexa._format.records import Commit, Step, ToolCall
from contexa._notes.note import Note
from contexa._sessions.session_document import Session
from contexa.models import BranchMetadata


class LoggedStep(NamedTuple):
    position: int  # how many steps came before it in the work that is briefed
    step: Step
    call: ToolCall


class LoggedCommit(NamedTuple):
    position: int  # how many steps came before it
    commit: Commit
    stands_for: str = ""  # the ref of a run of old commits, of which only this last one was read


class OtherBranch(NamedTuple):
    name: str
    status: str
    purpose: str
    outcome: str  # why it was abandoned, or else its last commit


@dataclass
class Work:
    """The records of one session, or of one branch. Each list is oldest first."""

    session: Session | None
    end: int  # the position after the last step
    requests: list[LoggedStep]
    steps: list[LoggedStep]  # the latest
    older_steps: list[LoggedStep]  # the first few, and a sample of those between
    commits: list[LoggedCommit]


@dataclass
class Evidence:
    """All that the sources of facts may look at. They never read the store."""

    branch: str
    metadata: BranchMetadata | None
    abandon_reason: str
    step_count: int
    commit_count: int
    work: Work
    inherited: list[Commit]  # the parent's last commits before the fork
    roadmap: str
    segments: list[str]
    notes: list[Note]
    other_branches: list[OtherBranch]  # the newest of each status
    branch_counts: dict[str, int]  # how many other branches have each status
    other_sessions: list[Session]  # those that wrote to this branch while this one ran
    warning: str
    is_roadmap_shared: bool = False  # a teammate wrote some of it
    # The rest is not in the store, so the caller adds it.
    folder: str = ""  # the project's, where the reader works
    changed_since: dict[str, list[str]] = field(default_factory=dict)  # files, by the id of a commit
    matches: list[str] | None = None  # a line for each hit, if there was a query
    is_for_fold: bool = False  # its reader is in the middle of this conversation, and has lost only the older messages

    @property
    def all_commits(self) -> list[Commit]:
        return [*(logged.commit for logged in self.work.commits), *self.inherited]
