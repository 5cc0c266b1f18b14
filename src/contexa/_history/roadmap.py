"""The roadmap, which all branches share, and its earlier versions."""

import re
from collections.abc import Collection
from typing import cast

from contexa._format import roadmap_text
from contexa._format.record_text import derived_id
from contexa._format.records import Step
from contexa._history import reads
from contexa._history.draft import new_id
from contexa._store import SHARED, Stream, Transaction

NAME = "main.md"
VERSIONS = Stream(SHARED, "roadmaps")
_TEAMMATES_LINES = "received/roadmap"  # their hashes; it stays in this clone
_TITLE = re.compile(r"\s*(?:# Project Roadmap\s*?\n)?(?:\s*\*\*Initialized:\*\* *(?P<time>.*)\n\n?)?")


def page(text: str, time: str) -> str:
    return f"# Project Roadmap\n\n**Initialized:** {time}\n\n{text}\n"


def read(tx: Transaction) -> str:
    return tx.get(SHARED, NAME) or ""


def mark_as_teammates(tx: Transaction, lines: Collection[str]) -> None:
    if hashes := {derived_id(line) for line in lines if line.strip()}:
        known = (tx.get(SHARED, _TEAMMATES_LINES) or "").split()
        tx.put(SHARED, _TEAMMATES_LINES, "\n".join(sorted({*known, *hashes})))


def has_teammates_lines(tx: Transaction) -> bool:
    """Whether `sync` brought some of it from a teammate. A line that was redacted since may be one of those."""
    hashes = set((tx.get(SHARED, _TEAMMATES_LINES) or "").split())
    return bool(hashes) and any(derived_id(line) in hashes or "[REDACTED" in line for line in read(tx).splitlines())


def version_at(tx: Transaction, position: int) -> Step:
    """A saved roadmap. Its text is the observation."""
    return cast(Step, reads.record_at(tx, VERSIONS, position))


def without_title(text: str) -> str:
    title = _TITLE.match(text)
    return text[title.end() if title else 0 :].removesuffix("\n")


def add(tx: Transaction, text: str, time: str | None = None) -> None:
    tx.extend(SHARED, NAME, roadmap_text.update(text, time) if time else f"\n{text}\n")


def rewrite(tx: Transaction, text: str) -> None:
    """Replace the roadmap. The old text is kept as a version, and so is the new, which an editor may overwrite."""
    tx.lock(SHARED)
    current, time = read(tx), reads.now()
    count = tx.head(VERSIONS).length
    last = version_at(tx, count - 1) if count else Step()
    versions: list[Step] = []
    for version in without_title(current), text:
        if version.strip() and version != last.observation:
            last = Step(observation=version, id=new_id(), time=time, previous=last.id, number=count + len(versions) + 1)
            versions.append(last)
    if versions:
        tx.append(VERSIONS, versions)
    title = _TITLE.match(current)
    tx.put(SHARED, NAME, page(text, (title and title["time"]) or time))
