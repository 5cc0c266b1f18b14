"""Sets a suggestion against what agents are told already: the user's rules, and the project's instruction files."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from contexa._git import git
from contexa._history import reads
from contexa._learning import gists
from contexa._learning.suggestion import Suggestion
from contexa._notes.note import Note
from contexa._rules import triggers, wording
from contexa._text import encoding, sentences
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa.errors import ContexaError

_FILES = "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md", "QWEN.md"
_BYTES_READ, _LONGEST, _GIT_SECONDS = 200_000, 400, 2
_NOT_PROSE = r"(?ms)^\s*```.*?^\s*```|<!--.*?-->|^#[^\n]*"
_BETWEEN_PARAGRAPHS = r"\n\s*(?:[-*+|]|\d+\.)\s+|\n\s*\n"


class Instruction(NamedTuple):
    text: str
    source: str  # a note's ref, or a file's path
    note: Note | None = None


def given(notes: list[Note], worktree: Path | None) -> list[Instruction]:
    """What agents are told already: the user's rules, and each sentence of the instruction files."""
    found = [Instruction(note.text, note.ref, note) for note in notes if note.is_users_rule]
    for name in _FILES if worktree else ():
        found += [Instruction(sentence, name) for sentence in _sentences(Path(worktree or "", name))]
    return found


def _sentences(file: Path) -> Iterator[str]:
    with contextlib.suppress(OSError), file.open("rb") as opened:
        text = encoding.decode(opened.read(_BYTES_READ)).replace("\r\n", "\n")
        for paragraph in re.split(_BETWEEN_PARAGRAPHS, "\n" + re.sub(_NOT_PROSE, "", text)):
            yield from (each for each in sentences.of_line(flat(paragraph)) if len(each) <= _LONGEST)


def compared(suggestion: Suggestion, told: list[Instruction], worktree: Path) -> Suggestion | None:
    """What is left to suggest. None if it is known, or was overruled later."""
    earlier, suggestion = suggestion.contradicts, replace(suggestion, contradicts="")
    alike = [each for each in told if gists.are_alike(suggestion.text, each.text)]
    is_ban = gists.forbids(suggestion.text)
    opposed = [each for each in told if earlier and each.text.casefold() == earlier.casefold()]
    if same := next((each for each in alike if gists.forbids(each.text) == is_ban and each not in opposed), None):
        return _trigger_for(same, suggestion, worktree)
    if not (other := next(iter(opposed + alike), None)):
        return suggestion
    if not _is_said_after(suggestion, other, worktree):
        return None
    where = f"note {other.source}" if other.note else other.source
    return replace(suggestion, contradicts=f'{where}: "{shortened(flat(other.text), _LONGEST)}"')


def _trigger_for(known: Instruction, suggestion: Suggestion, worktree: Path) -> Suggestion | None:
    """The suggestion to enforce a rule that is only told so far.

    If the user had to say it again, that was not enough.
    """
    if known.note and triggers.rule_of(known.note, str(worktree)):
        return None
    if not (suggestion.before or suggestion.paths or suggestion.when_done):
        before, paths = wording.triggers(suggestion.text, str(worktree))
        suggestion = replace(suggestion, before=tuple(before), paths=tuple(paths))
    if (suggestion.before or suggestion.paths or suggestion.when_done) and _is_said_after(suggestion, known, worktree):
        return replace(suggestion, text=known.text if known.note else suggestion.text, repeats=known.source)
    return None


def _is_said_after(suggestion: Suggestion, known: Instruction, worktree: Path) -> bool:
    written = reads.moment(known.note.time) if known.note else _written_at(known, worktree)
    return reads.moment(suggestion.evidence[-1].time) > written


def _written_at(known: Instruction, worktree: Path) -> datetime:
    """When git first saw the sentence or, failing that, when its file last changed."""
    with contextlib.suppress(ContexaError, TimeoutError, ValueError):
        options = "-1", "--format=%at", "--no-show-signature", "--no-textconv", f"-S{known.text[:40]}"
        seconds = git.run(worktree, "log", *options, "--", known.source, seconds=_GIT_SECONDS)
        return datetime.fromtimestamp(int(seconds), UTC)
    return datetime.fromtimestamp(os.path.getmtime(worktree / known.source), UTC)
