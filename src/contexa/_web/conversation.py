"""A session's records as a conversation: what was said, with the work between."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from contexa._calls import tool_calls, verdicts
from contexa._format.records import Commit, Record, Step
from contexa._history import speakers
from contexa._history.record_lines import TAKEN_BACK, ends_of
from contexa._sessions import changed_files
from contexa._sessions.session_document import Session
from contexa._text import actions
from contexa._text.excerpts import shortened
from contexa._text.safe_text import clean, flat
from contexa._web import diffs, markup

_LONGEST_CALL, _LONGEST_MESSAGE, _MOST_DIFF_LINES = 2400, 20_000, 300


@dataclass
class Message:
    shape: ClassVar[str] = "message"
    record: Record
    role: str  # `request`, `reply`, `milestone` or `aside`
    label: str
    text: str
    match: markup.Span


class Call:
    """A step of work. Its own page has the whole of a text that is cut here."""

    def __init__(self, step: Step, session: Session, query: str = "") -> None:
        call, action = tool_calls.of(step), actions.parse(step.action)
        self.step, self.tool = step, call.tool
        self.is_stop = tool_calls.is_stop(step)
        self.changed = changed_files.of_step(step, session)
        self.has_failed = call.failed or any(verdict.passed is False for verdict in verdicts.of(step))

        lines = diffs.of_edit(step.action) if call.kind != "read" else []
        self.added, self.removed = (sum(style == wanted for _, style in lines) for wanted in ("added", "removed"))
        shown = [(shortened(line, _LONGEST_CALL), style) for line, style in lines[:_MOST_DIFF_LINES]]
        self.diff = markup.block_of_lines(shown) if lines else None
        self.diff_length = len(lines)

        paths = ", ".join(changed_files.in_project(path, session) or path for path in call.paths)
        if call.kind in ("read", "edit") and paths and not call.command:
            about = paths
        else:
            about = call.command or actions.describe(action).removeprefix(action.tool) or step.observation
        self.about = shortened(flat(about[:1000]), 200)
        texts = {"thought": step.thought, "action": step.action, "output": step.observation}
        matched, span = (
            markup.match_in({name: clean(text) for name, text in texts.items()}, query) if query else ("", (0, 0))
        )
        self.matches = dict.fromkeys(texts, (0, 0))  # by text, where a search's match lies in it
        for name, text in texts.items():
            length = _LONGEST_MESSAGE if name == "thought" else _LONGEST_CALL
            texts[name], self.matches[name] = _excerpt(text, length, span if name == matched else (0, 0))
        self.thought, self.output = texts["thought"], texts["output"]
        self.action = "" if lines and not any(self.matches["action"]) else texts["action"]
        self.is_cut = len(lines) > len(shown) or self.output != step.observation or self.action not in ("", step.action)


@dataclass
class WorkPart:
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


Part = Message | WorkPart | Subagent


def parts_of(session: Session, records: Iterable[Record], hit: str = "", query: str = "") -> list[Part]:
    """A session's conversation, as the parts of its page.

    A subagent's conversation stands where it began. The record with the id `hit` has the query's match marked.
    """
    main: list[Part] = []
    subagents: dict[str, Subagent] = {}
    for record in records:
        parts, wanted = main, query if record.id == hit else ""
        if record.branch in session.subagents:
            if record.branch not in subagents:
                subagents[record.branch] = Subagent(record.branch)
                main.append(subagents[record.branch])
            parts = subagents[record.branch].parts
        if isinstance(record, Step) and record.kind == "step" and not record.is_forgotten:
            if not (parts and isinstance(work := parts[-1], WorkPart)):
                parts.append(work := WorkPart())
            work.calls.append(Call(record, session, wanted))
        else:
            role, label, text = _said(record)
            label += f", {TAKEN_BACK}" if record.is_taken_back else ""
            span = markup.match_in({"": clean(text)}, wanted)[1] if wanted else (0, 0)
            parts.append(Message(record, role, label, *_excerpt(text, _LONGEST_MESSAGE, span)))
    return main


def _excerpt(text: str, length: int, match: markup.Span) -> tuple[str, markup.Span]:
    """A long text's two ends or, if it holds a match, the part around that. It says where the match now lies."""
    if not any(match):
        return ends_of(text, length), match
    text = clean(text)
    start = max(0, min(match[0] - length // 2, len(text) - length))
    lead, tail = "…" if start else "", "…" if start + length < len(text) else ""
    opens, closes = (min(at - start, length) + len(lead) for at in match)
    return lead + text[start : start + length] + tail, (opens, closes)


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
