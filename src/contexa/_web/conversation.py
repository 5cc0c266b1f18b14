"""A session's records as a conversation: what was said, with the work between."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from contexa._calls import tool_calls, verdicts
from contexa._format.records import Commit, Record, Step
from contexa._history import speakers
from contexa._history.record_lines import TAKEN_BACK, ends_of
from contexa._sessions import session_digest
from contexa._sessions.session_document import Session
from contexa._text import actions
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa._web import diffs, markup

_LONGEST_CALL, _LONGEST_MESSAGE, _MOST_DIFF_LINES = 2400, 20_000, 300


@dataclass
class Message:
    shape: ClassVar[str] = "message"
    record: Record
    role: str  # `request`, `reply`, `milestone` or `aside`
    label: str
    text: str


class Call:
    """A step of work. Its own page has the whole of a text that is cut here."""

    def __init__(self, step: Step, session: Session) -> None:
        call, action = tool_calls.of(step), actions.parse(step.action)
        self.step, self.tool = step, call.tool
        self.thought = ends_of(step.thought, _LONGEST_MESSAGE)
        self.changed = [path for each in call.changed if (path := session_digest.in_project(each, session))]
        self.has_failed = call.failed or any(verdict.passed is False for verdict in verdicts.of(step))

        lines = diffs.of_edit(step.action) if call.kind != "read" else []
        self.added, self.removed = (sum(style == wanted for _, style in lines) for wanted in ("added", "removed"))
        shown = [(shortened(line, _LONGEST_CALL), style) for line, style in lines[:_MOST_DIFF_LINES]]
        self.diff = markup.block_of_lines(shown) if lines else None
        self.diff_length = len(lines)

        paths = ", ".join(session_digest.in_project(path, session) or path for path in call.paths)
        if call.kind in ("read", "edit") and paths and not call.command:
            about = paths
        else:
            about = call.command or actions.describe(action).removeprefix(action.tool) or step.observation
        self.about = shortened(flat(about[:1000]), 200)
        self.action = "" if lines else ends_of(step.action, _LONGEST_CALL)
        self.output = ends_of(step.observation, _LONGEST_CALL)
        self.is_cut = len(lines) > len(shown) or self.output != step.observation or self.action not in ("", step.action)


@dataclass
class Work:
    """The calls between two messages."""

    shape: ClassVar[str] = "work"
    calls: list[Call] = field(default_factory=list)

    @property
    def changed(self) -> list[str]:
        return list(dict.fromkeys(path for call in self.calls for path in call.changed))


@dataclass
class Subagent:
    shape: ClassVar[str] = "subagent"
    branch: str
    parts: "list[Part]" = field(default_factory=list)


Part = Message | Work | Subagent


def parts_of(session: Session, records: Iterable[Record]) -> list[Part]:
    """A subagent's conversation stands where it began, whatever went on beside it."""
    main: list[Part] = []
    subagents: dict[str, Subagent] = {}
    for record in records:
        parts = main
        if record.branch in session.subagents:
            if record.branch not in subagents:
                subagents[record.branch] = Subagent(record.branch)
                main.append(subagents[record.branch])
            parts = subagents[record.branch].parts
        if isinstance(record, Step) and record.kind == "step" and not record.is_forgotten:
            if not (parts and isinstance(work := parts[-1], Work)):
                parts.append(work := Work())
            work.calls.append(Call(record, session))
        else:
            role, label, text = _said(record)
            label += f", {TAKEN_BACK}" if record.is_taken_back else ""
            parts.append(Message(record, role, label, ends_of(text, _LONGEST_MESSAGE)))
    return main


def _said(record: Record) -> tuple[str, str, str]:
    if record.is_forgotten:
        return "aside", "Forgotten", ""
    if isinstance(record, Step):
        if record.is_request:
            speaker = speakers.speaker_of(record)
            label = "Request" if speaker == "user" else f"{speakers.NAMES[speaker].capitalize()}'s request"
            return "request", "Task" if record.kind == "task" else label, record.observation
        return "reply", "Reply", record.thought
    return _committed(record)


def _committed(commit: Commit) -> tuple[str, str, str]:
    if commit.is_hosts_summary or commit.is_fold:
        return "aside", "The conversation was compacted", commit.previous_summary or commit.contribution
    if commit.merged_branch and commit.is_automatic:
        return "aside", "A subagent reported back", commit.contribution
    if commit.merged_branch:
        return "milestone", f"Merge of {commit.merged_branch}", commit.contribution
    if commit.is_automatic:
        return "reply", "Reply", commit.contribution
    return "milestone", "Commit", commit.contribution
