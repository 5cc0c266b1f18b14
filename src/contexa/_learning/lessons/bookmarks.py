"""Reads a session's steps into its findings, and keeps its place so that the end of a turn reads only that turn."""

import json
from dataclasses import asdict, dataclass, field

from contexa._format.records import Step
from contexa._learning.lessons import findings
from contexa._learning.lessons.findings import Failure, Findings, Fix, Seen
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Transaction

STEPS_A_READ = 500


@dataclass
class Bookmark:
    """A session's findings so far, and where reading has got to.

    Places and failures go by memory branch, since each subagent has its own.
    """

    found: Findings = field(default_factory=Findings)
    places: dict[str, list[int]] = field(default_factory=dict)  # the log's epoch, and the next position in it
    failures: dict[str, list[Failure]] = field(default_factory=dict)


def read_on(tx: Transaction, session: Session, bookmark: Bookmark) -> tuple[Bookmark, int]:
    """Take in more of a session's steps, and count them. Fewer than `STEPS_A_READ` means that none is left."""
    spans = [span for span in session.spans if span.kind == "steps" and not session.is_teammates]
    stretches = [(span, positions) for span in spans if (positions := stored_sessions.positions_of(tx, span))]
    epochs = {span.branch: tx.head(stored_sessions.stream_of(span)).epoch for span, _ in stretches}
    if any(epochs.get(branch) != epoch for branch, (epoch, _) in bookmark.places.items()):
        bookmark = Bookmark()
    roots = sorted(filter(None, (each.rstrip("/") for each in (session.worktree, *session.other_worktrees))))[::-1]
    count = 0
    for span, positions in sorted(stretches, key=lambda each: each[1].start):
        start = max(positions.start, bookmark.places.get(span.branch, [0, 0])[1])
        if (stop := min(positions.stop, start + STEPS_A_READ - count)) <= start:
            continue
        for step in tx.read(stored_sessions.stream_of(span), start, stop):
            if isinstance(step, Step) and stored_sessions.is_own(step, span, session):
                findings.take(bookmark.found, bookmark.failures.setdefault(span.branch, []), step, roots)
        bookmark.places[span.branch], count = [epochs[span.branch], stop], count + stop - start
    return bookmark, count


def dump(bookmark: Bookmark) -> str:
    failures = {branch: list(map(asdict, each)) for branch, each in bookmark.failures.items()}
    return json.dumps([vars(bookmark.found), bookmark.places, failures])


def load(text: str) -> Bookmark:
    """The inverse of `dump`. `typed_json` would take eight times as long, for each of hundreds of sessions."""
    if not text:
        return Bookmark()
    found, places, failures = json.loads(text)
    for name in "worked", "opened", "missing":
        found[name] = {key: Seen(*seen) for key, seen in found[name].items()}
    found["fixes"] = [Fix(*fix) for fix in found["fixes"]]
    still_open = {branch: [Failure(**failure) for failure in each] for branch, each in failures.items()}
    return Bookmark(Findings(**found), places, still_open)
