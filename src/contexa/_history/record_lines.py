"""Steps, commits and branches, cut down for a list or a briefing."""

import re
from dataclasses import replace
from typing import TypeVar

from contexa._format.records import Commit, Record, Step
from contexa._text import actions, sentences
from contexa._text.excerpts import CUT, shortened
from contexa._text.safe_text import flat

R = TypeVar("R", bound=Record)
TAKEN_BACK = "taken back by the user"
TRIMMED = f"\n{CUT}\n"


def ends_of(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 2]}{TRIMMED}{text[-longest // 2 :]}"


def trimmed(record: R, longest: int) -> R:
    """A copy with only the two ends of each long text, so that what a view costs does not depend on them."""
    if max(map(len, record.texts)) <= longest:
        return record
    names = (
        ("purpose", "previous_summary", "contribution")
        if isinstance(record, Commit)
        else ("observation", "thought", "action")
    )
    return replace(record, **{name: ends_of(getattr(record, name), longest) for name in names})  # type: ignore


def prose(text: str) -> str:
    """A reply without the marks that only serve a screen."""
    text = re.sub(r"\[([^\[\]\n]{1,200})\]\((?!http)[^()\n]{1,400}\)", r"\1", text).replace("**", "")
    return re.sub(r"(?m)^#{1,6} |^```\w*$", "", text)


def branch_line(name: str, status: str, purpose: str, outcome: str, length: int) -> str:
    """A memory branch in a briefing. `length` is for its outcome, and half of it for its purpose."""
    status = {"abandoned": "ABANDONED", "active": "open"}.get(status, status)
    text = f"- `{flat(name)}` ({sentences.best_excerpt(purpose, length // 2)}), {status}"
    return f"{text}: {sentences.best_excerpt(outcome, length)}" if outcome else text


def step_line(step: Step, length: int) -> str:
    """One line of about `length` characters, after the step's ref."""
    if step.is_request:
        return f"asked: {shortened(flat(step.observation), length)}"
    said, done = flat(step.thought), flat(actions.describe(actions.parse(step.action)))
    if not said and not done:
        return f"noted: {shortened(flat(step.observation), length, 0.3)}"
    for_action = min(len(done), max(length * 2 // 5, length - len(said)))
    for_words = length - for_action
    parts = shortened(said, max(64, for_words), 0.35 if for_words > 150 else 0), shortened(done, max(24, for_action))
    return " → ".join(filter(None, parts)) + (" (no result was recorded)" if step.is_pending else "")
