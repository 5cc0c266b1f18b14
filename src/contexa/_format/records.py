"""Steps, commits and tool calls, as everything above the store sees them.

A record still to be written leaves out its place (`id`, `time`, `branch`, `previous`): a `Draft` gives it one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar, dataclass_transform

StepKind = Literal["step", "request", "task", "reply"]
CallKind = Literal["read", "edit", "run", "other"]
# How `sync` brought a record, a note or a session. One that was written here has neither.
FROM_USER, FROM_TEAMMATE = "own", "teammate"
PRUNED = "[pruned]"  # the observation of a step whose output was dropped
T = TypeVar("T")


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
def _record(cls: type[T]) -> type[T]:
    """Make a dataclass that only the type checker keeps frozen. A frozen one takes four times as long to build."""
    return dataclass(slots=True, kw_only=True)(cls)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """What a step's action did. Paths inside the session's project folder are relative to it."""

    tool: str
    kind: CallKind = "other"
    paths: tuple[str, ...] = ()  # the files that it read or named
    changed: tuple[str, ...] = ()  # the files that it wrote; none if it was refused
    command: str = ""  # the start of a shell command
    failed: bool = False
    refused: bool = False  # it failed without having run


@_record
class _Record:
    id: str = ""  # 16 hex digits, which never change
    time: str = ""
    branch: str = ""  # where it was written; a merged copy keeps that
    previous: str | None = None  # the id of the record before it: empty for the first, None from another port
    session: str = ""  # the client's id of the session that it belongs to
    is_live: bool = False  # a hook captured it
    digest: str = ""  # of its imported text, which tells apart runs that begin alike
    revision: int = 0  # how often it was cleaned
    is_forgotten: bool = False
    is_taken_back: bool = False  # the user rewound the conversation to before its turn
    received: str = ""  # FROM_USER or FROM_TEAMMATE; only the clone that takes it in sets that
    unknown: Mapping[str, object] = field(default_factory=dict)  # what a later version stored with it

    @property
    def is_teammates(self) -> bool:
        return self.received == FROM_TEAMMATE


@_record
class Step(_Record):
    """One entry in a branch's log: a request, a tool call with its result, a reply or a remark."""

    observation: str = ""
    thought: str = ""
    action: str = ""
    kind: StepKind = "step"
    number: int = 0
    call: ToolCall | None = None  # None unless a client classified the action
    agent: str = ""  # the client's id of the agent or subagent that wrote it
    speaker: str = ""  # of a request that is known not to be the user's: host, schedule, hook or agent
    is_headless: bool = False  # a request that came to a client which was run with no screen, as a script runs it
    is_pending: bool = False  # a call whose result has not come
    merged_at: str = ""  # set on a copy that a merge made
    shares_number: bool = False  # another clone may have used its number too; worked out on reading, never stored

    @property
    def ref(self) -> str:
        """The shortest name that `show` takes for it."""
        return self.id[:10] if self.shares_number else f"{self.branch}:{self.number}"

    @property
    def is_request(self) -> bool:
        """Whether it asks for work: a user's request, or the task that a parent gave a subagent."""
        return self.kind in ("request", "task")

    @property
    def texts(self) -> tuple[str, str, str]:
        return self.observation, self.thought, self.action


class StepRun(NamedTuple):
    """Steps that follow each other, to be walked back from the last one through `previous`."""

    last_id: str
    length: int


class LogEnd(NamedTuple):
    length: int
    last_id: str | None


@_record
class Commit(_Record):
    """A milestone on a branch. It covers the steps since the commit before it."""

    contribution: str
    previous_summary: str = ""
    purpose: str = ""  # of its branch
    short_id: str = ""
    is_automatic: bool = False
    is_fold: bool = False  # a window made it
    has_summary: bool = False  # `previous_summary` was given, and does not just repeat the commit before
    corrects: str = ""  # the id of a commit that was wrong
    warning: str = ""  # what it had to be made without

    covers: tuple[StepRun, ...] | None = None  # None from another port, whose commits cover steps by time
    log_end: LogEnd | None = None  # the branch's log when it was made
    commits_before: int | None = None
    unshared_steps: int = 0  # of a commit that came by `sync`: how many of its steps stayed in the other clone

    merged_branch: str = ""
    merged_through: str = ""  # the id of that branch's last commit

    git_head: str = ""
    snapshot: str = ""  # a git commit of the working tree
    files: Mapping[str, str] = field(default_factory=dict)  # a checksum of each file that its steps changed

    @property
    def ref(self) -> str:
        return self.id[:8]

    @property
    def is_hosts_summary(self) -> bool:
        """Whether its summary is the one that a client wrote when it compacted its context."""
        return self.is_automatic and self.has_summary and not self.is_fold

    @property
    def texts(self) -> tuple[str, str, str]:
        return self.purpose, self.previous_summary, self.contribution


Record = Step | Commit
