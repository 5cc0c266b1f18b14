"""The records that a workspace returns.

Their dataclass fields are exactly those of contexa 1.1.2. What we add lives in slots of a base class, so
`asdict`, `vars`, `repr` and `==` give a program written for 1.1.2 the results that it expects.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from contexa._format.document_text import dump_metadata, load_metadata
from contexa._format.record_text import COMMITS, STEPS, Layout, markdown
from contexa._format.records import Commit, Step

__all__ = ["BranchMetadata", "CommitRecord", "ContextResult", "OTARecord"]


class _Stored:
    """Room for the record that a workspace read. One that a program made has none."""

    __slots__ = ("_record",)
    _record: Step | Commit

    def _stored(self, field: str, default: Any) -> Any:
        return getattr(getattr(self, "_record", None), field, default)

    @property
    def ref(self) -> str:
        """The lasting id, which `show` takes. Empty for a record that no workspace returned."""
        return str(self._stored("id", ""))


def _for_prompts(layout: Layout, label: object, time: str, *fields: str) -> str:
    return markdown(layout, label, time, [text.replace("\n---\n", "\n\\---\n") for text in fields])


@dataclass
class OTARecord(_Stored):
    """One step: what the agent thought, what it did and what it saw."""

    timestamp: str
    observation: str
    thought: str
    action: str
    step: int

    @property
    def origin(self) -> str:
        """The branch that the step was written on. A merged copy keeps it."""
        return str(self._stored("branch", ""))

    @property
    def kind(self) -> str:
        """`step`, `request` (from the user), `task` (from a parent agent) or `reply` (to either)."""
        return str(self._stored("kind", "step"))

    def to_markdown(self) -> str:
        return _for_prompts(STEPS, self.step, self.timestamp, self.observation, self.thought, self.action)

    @staticmethod
    def from_dict(d: Mapping[str, Any]) -> "OTARecord":
        return OTARecord(*(d[key] for key in ("timestamp", "observation", "thought", "action", "step")))


@dataclass
class CommitRecord(_Stored):
    """A milestone. It covers the steps since the commit before it."""

    commit_id: str
    branch_name: str
    branch_purpose: str
    previous_progress_summary: str
    this_commit_contribution: str
    timestamp: str

    @property
    def automatic(self) -> bool:
        """Whether Contexa made the commit, from an agent's reply, a host's summary or a window's fold."""
        return bool(self._stored("is_automatic", False))

    @property
    def warning(self) -> str:
        """Empty, or what the commit had to be made without, and why."""
        return str(self._stored("warning", ""))

    def to_markdown(self) -> str:
        fields = self.branch_purpose, self.previous_progress_summary, self.this_commit_contribution
        return _for_prompts(COMMITS, self.commit_id, self.timestamp, *fields)


def public_step(step: Step) -> OTARecord:
    public = OTARecord(step.time, step.observation, step.thought, step.action, step.number)
    public._record = step
    return public


def public_commit(commit: Commit) -> CommitRecord:
    public = CommitRecord(commit.short_id, commit.branch, *commit.texts, commit.time)
    public._record = commit
    return public


def short_ref(public: OTARecord | CommitRecord) -> str:
    """The shortest name that `show` takes for a record that a workspace returned."""
    return public._record.ref


@dataclass
class BranchMetadata:
    """Why a branch exists and what became of it. `status` is `active`, `merged` or `abandoned`."""

    name: str
    purpose: str
    created_from: str
    created_at: str
    status: str = "active"
    merged_into: str | None = None
    merged_at: str | None = None

    def to_yaml(self) -> str:
        return dump_metadata(asdict(self))

    @staticmethod
    def from_yaml(text: str) -> "BranchMetadata":
        return BranchMetadata(**load_metadata(text, "metadata.yaml"))


class _Deferred:
    """Room for a long log's count, last steps and loader, until someone asks for the whole list."""

    __slots__ = ("_deferred",)
    _deferred: tuple[int, list[OTARecord], Callable[[], list[OTARecord]]]


@dataclass
class ContextResult(_Deferred):
    """The roadmap, and a branch's last `k` commits and all its steps."""

    branch_name: str
    k: int
    commits: list[CommitRecord] = field(default_factory=list)
    ota_records: list[OTARecord] = field(default_factory=list)
    main_roadmap: str = ""
    metadata: BranchMetadata | None = None

    def summary(self) -> str:
        """The roadmap, the commits and the last five steps, whole. `brief` is the one with a budget."""
        if "ota_records" in vars(self):
            count, last = len(self.ota_records), self.ota_records[-5:]
        else:
            count, last, _ = self._deferred
        parts = [
            f"# CONTEXT — branch `{self.branch_name}` (K={self.k})\n",
            f"## Global Roadmap\n{self.main_roadmap}\n",
            f"## Last {self.k} Commit(s)\n",
            *(commit.to_markdown() for commit in self.commits),
        ]
        if count:
            parts += [f"## Recent OTA steps ({count} total)\n", *(step.to_markdown() for step in last)]
        return "\n".join(parts)

    def __getstate__(self) -> dict[str, Any]:
        return {"ota_records": self.ota_records, **vars(self)}

    if not TYPE_CHECKING:  # or a type checker would accept any attribute

        def __getattr__(self, name: str) -> list[OTARecord]:
            if name != "ota_records":
                raise AttributeError(f"'ContextResult' object has no attribute {name!r}")
            self.ota_records = self._deferred[2]()
            return self.ota_records


def defer_steps(result: ContextResult, count: int, load: Callable[[], list[OTARecord]]) -> None:
    """Treat a result's `ota_records` as only the last of `count` steps, and `load` them all on first use."""
    result._deferred = count, vars(result).pop("ota_records"), load
