"""A session, and the document that holds it.

The document is YAML with one key a line and each value written as JSON. So it is read without PyYAML, which
would take seconds for a project's sessions.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from contexa._format.document_text import load_yaml
from contexa._format.record_text import moment
from contexa._format.records import FROM_TEAMMATE
from contexa._format.typed_json import WrongShape, typed
from contexa._sessions import RUNNING_SECONDS
from contexa.errors import BrokenFile

_NOT_IN_YAML = "[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"


class GitCommit(NamedTuple):
    hash: str  # abbreviated; empty if git did not print it
    subject: str


class Span(NamedTuple):
    """A stretch of one branch's steps or commits that starts and ends with a session's own.

    A few of other sessions' may lie in it. The positions are hints, which a merge of clones can outdate.
    """

    branch: str
    kind: str  # `steps` or `commits`
    first_position: int
    first_id: str
    last_position: int
    last_id: str
    is_unstamped: bool = False  # version 2.0.0 wrote its records, which name no session; all are the session's own


@dataclass(frozen=True, slots=True, kw_only=True)
class Session:
    """One conversation with an agent, its subagents included. Its texts are exact excerpts, and never tool output."""

    # Version 2.1.0 lists sessions by the first four lines of each document, so these come first, even if empty.
    started: str = ""
    ended: str = ""  # when it last did anything
    git_branch: str = ""  # the last that it was on
    first_git_branch: str = ""

    id: str  # its client's name for it
    ref: str = ""  # what `show` takes
    client: str = ""
    author: str = ""  # git's user
    worktree: str = ""  # the folder that it worked in
    other_worktrees: tuple[str, ...] = field(default=(), repr=False)  # the project's, in which it changed files too
    follows: str = ""  # the id of the session that it was cleared, forked or resumed from
    is_open: bool = False  # its client has not said that it is over

    task: str = ""  # the first request that states one
    outcome: str = ""  # from its most telling reply
    later_task: str = ""  # the request that the outcome answers, if the session had moved on from its task
    afterwards: str = ""  # from a later reply that went over the outcome's work again, and so may overrule it
    last_test: str = ""  # the last run of tests, and its verdict
    left_open: str = ""  # what its last words say is still to do
    requests: tuple[str, ...] = ()  # the user's, in short; of very many, the first and the latest
    files: tuple[str, ...] = ()  # those that it changed, the most recently changed last
    edits: Mapping[str, int] = field(default_factory=dict, repr=False, hash=False)  # how often it changed each
    # Of each file, when the session last changed it. Only hooks see that.
    checksums: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    git_commits: tuple[GitCommit, ...] = ()
    pull_requests: tuple[str, ...] = ()  # the addresses of those that it opened
    request_count: int = 0
    step_count: int = 0

    subagents: tuple[str, ...] = field(default=(), repr=False)  # their memory branches
    spans: tuple[Span, ...] = field(default=(), repr=False)  # where its records lie, oldest first
    # What the next turn needs in order to bring the digest up to date, and what a later version stored.
    state: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    @property
    def received(self) -> str:
        """How `sync` brought it. Empty for one that ran here."""
        return str(self.state.get("received", ""))

    @property
    def is_teammates(self) -> bool:
        return self.received == FROM_TEAMMATE

    @property
    def unanswered(self) -> str:
        """Its last request, if that has no reply. Its outcome is then from before."""
        return self.requests[-1] if self.requests and self.state.get("digest", {}).get("awaits reply") else ""

    def project_path(self, file: str) -> str:
        """One of its files as the project names it, even if it was changed in another worktree."""
        folder = next((each for each in self.other_worktrees if file.startswith(f"{each}/")), None)
        return file.removeprefix(f"{folder}/") if folder else file

    @property
    def is_running(self) -> bool:
        """Whether it has not ended, and did something in the last hour."""
        return self.is_open and datetime.now(UTC) - moment(self.ended) < timedelta(seconds=RUNNING_SECONDS)


def forgotten(session: Session, now: str) -> Session:
    """What stays of a forgotten session. Nothing that it did before `now` is taken in again."""
    kept = Session(id=session.id, ref=session.ref, ended=session.ended, state={"forgotten": now})
    return replace(kept, spans=session.spans, subagents=session.subagents)


def forgotten_at(session: Session) -> datetime | None:
    """When it was last forgotten. Version 2.1.0 kept only that it was, so then it is the session's end."""
    time = session.state.get("forgotten")
    return moment(time if isinstance(time, str) else session.ended) if time else None


def as_received(session: Session, received: str) -> Session:
    state = {key: value for key, value in session.state.items() if key != "received"}
    return replace(session, state=state | ({"received": received} if received else {}))


def is_forgotten(session: Session) -> bool:
    """Whether it was forgotten, and has said nothing since."""
    return "forgotten" in session.state and not (session.requests or session.outcome or session.files)


_KEYS = [each.name for each in fields(Session) if each.name != "state"]
LISTED_KEYS = _KEYS[:4]
_NEVER_CLEANED = "id", "ref", "started", "ended", "follows", "subagents", "spans", "forgotten"
_EMPTY = Session(id="")
_TYPES: dict[str, Any] = {each.name: each.type for each in fields(Session) if each.name != "state"}


def line(key: str, value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if not (text.isascii() and text.isprintable()):
        text = re.sub(_NOT_IN_YAML, lambda found: f"\\u{ord(found[0]):04x}", text)
    return f"{key}: {text}\n"


def dump(session: Session) -> str:
    values = {key: getattr(session, key) for key in _KEYS} | dict(session.state)
    return "".join(line(key, value) for key, value in values.items() if value or key in LISTED_KEYS)


def parse(text: str, path: str) -> Session:
    """The session in a document's text. Keys that are not its fields go into its `state`."""
    values = _values(text, path)
    known: dict[str, Any] = {}
    if "id" not in values:
        raise BrokenFile(path, 1, "this is not a session: it lacks an `id`")
    for key in [key for key in values if key in _TYPES]:
        try:
            if (value := values.pop(key)) is not None or key == "id":
                known[key] = typed(_TYPES[key], value)
        except WrongShape as error:
            number = text.count("\n", 0, text.find(f"\n{key}:") + 1) + 1
            raise BrokenFile(path, number, f"the value of `{key}` is of the wrong kind: {error}") from None
    return Session(**known, state=values)


def _values(text: str, path: str) -> dict[str, Any]:
    """The keys and values of a document.

    Each line that we write is a key and a JSON value, so that is read as JSON. PyYAML takes 200 times as long.
    """
    try:
        members = ['"' + each.replace(": ", '": ', 1) for each in text.split("\n") if each]
        return dict(json.loads("{" + ",".join(members) + "}"))
    except ValueError:  # a person or another program has written it in another style of YAML
        values = load_yaml(text, path)
    return json.loads(json.dumps(values, default=str, skipkeys=True)) if isinstance(values, dict) else {}


def cleaned(text: str, path: str, clean: Callable[[str], str]) -> str:
    """The document with each text cleaned, except the names and times by which its records are found."""

    def within(value: Any) -> Any:
        if isinstance(value, dict):
            return {clean(key): within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [within(item) for item in value]
        return clean(value) if isinstance(value, str) else value

    values = _values(text, path)
    result = {key: value if key in _NEVER_CLEANED else within(value) for key, value in values.items()}
    return text if result == values else "".join(line(key, value) for key, value in result.items())


def as_shared(text: str, path: str) -> str:
    """The document without its folder and the files outside it, whose paths tell of this machine and its user."""
    session = parse(text, path)
    inside = tuple(file for file in session.files if not _is_outside(file))
    shared = replace(
        as_received(session, ""),
        worktree="",
        files=inside,
        edits={file: count for file, count in session.edits.items() if not _is_outside(file)},
        checksums={file: value for file, value in session.checksums.items() if not _is_outside(file)},
    )
    if folder := session.worktree.rstrip("/"):
        shared = replace(shared, last_test=session.last_test.replace(f"{folder}/", "").replace(folder, "."))
    return text if shared == session else dump(shared)


def _is_outside(file: str) -> bool:
    return bool(re.match(r"[/\\~]|[A-Za-z]:[/\\]|\.\.[/\\]", file))


def merge(path: str, base: str, ours: str, theirs: str) -> str:
    """Two clones' documents of one session. The one that knows more of it leads, and lists keep both sides."""
    if ours == base or not ours:
        return theirs
    if theirs == base or not theirs:
        return ours
    if as_shared(ours, path) == base and not is_forgotten(session := parse(theirs, path)):
        own = parse(ours, path)
        files = tuple(dict.fromkeys((*filter(_is_outside, own.files), *session.files)))
        return dump(replace(session, worktree=session.worktree or own.worktree, files=files))
    older, newer = sorted(
        (parse(ours, path), parse(theirs, path)),
        key=lambda session: (moment(session.ended), session.step_count, not session.is_open, dump(session)),
    )
    if forgotten_sides := list(filter(is_forgotten, (older, newer))):
        return dump(max(forgotten_sides, key=lambda side: str(forgotten_at(side))))
    facts = "client", "author", "worktree", "follows", "git_branch", "first_git_branch"
    merged: dict[str, Any] = {key: getattr(newer, key) or getattr(older, key) for key in facts}
    before = parse(base, path) if base else _EMPTY
    for key in "files", "git_commits", "pull_requests", "subagents", "other_worktrees":
        # What one side has taken out may have been redacted there, and must not come back.
        dropped = set(getattr(before, key)) - (set(getattr(older, key)) & set(getattr(newer, key)))
        both = dict.fromkeys((*getattr(newer, key), *getattr(older, key)))
        merged[key] = tuple(item for item in both if item not in dropped)
    for key in "task", "outcome", "later_task", "afterwards", "last_test", "left_open", "requests":
        if base and getattr(newer, key) == getattr(before, key):
            merged[key] = getattr(older, key)
    starts = {(span.branch, span.first_id) for span in newer.spans}
    merged["spans"] = (*(span for span in older.spans if (span.branch, span.first_id) not in starts), *newer.spans)
    merged["started"] = min(older.started or newer.started, newer.started or older.started, key=moment)
    return dump(replace(newer, **merged))
