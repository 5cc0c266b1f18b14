"""What a ref names. No branch name holds a slash, so the refs that have one are never ambiguous."""

import re
from typing import Literal, NamedTuple

from contexa._format.records import Commit
from contexa._history import reads, roadmap, validation
from contexa._refs import documents
from contexa._sessions import stored_sessions
from contexa._store import SHARED, Stream, Transaction
from contexa.errors import BadInput, NotFound

FORMS = "an id, a session, BRANCH, BRANCH:N, BRANCH:N-M, BRANCH/log, BRANCH/commits, metadata/NAME, branches or roadmap"


class One(NamedTuple):
    stream: Stream
    position: int


class Several(NamedTuple):
    """The ref fits more than one record."""

    candidates: list[One]


class Stretch(NamedTuple):
    stream: Stream
    positions: range


class Named(NamedTuple):
    kind: Literal["roadmap", "branches", "branch", "segment"]
    branch: str = ""
    segment: str = ""


def look_up(tx: Transaction, ref: str, current: str) -> One | Several | Stretch | Named | documents.Document:
    """What a ref names. `current` is the branch for a ref that gives none."""
    validation.filled(ref, "A ref", 1000)
    branches = tx.branches()
    if ref not in branches:
        ref = ref.strip().strip("`")
    if ref in ("roadmap", "branches"):
        return Named("roadmap" if ref == "roadmap" else "branches")
    if ref in branches:
        return Named("branch", ref)
    if version := re.fullmatch(r"roadmap/(\d{1,18})", ref):
        return One(roadmap.VERSIONS, _stretch(tx, roadmap.VERSIONS, ref, version[1], version[1]).positions[0])
    if segment := re.fullmatch(r"(?:([^/]+)/)?metadata/([^/]+)", ref):
        return Named("segment", _branch(segment[1] or current, branches), segment[2])
    if listing := re.fullmatch(r"([^/]+)/(?:(log|commits)(?:/(\d{1,18})-(\d{1,18}))?)?", ref):
        branch = _branch(listing[1], branches)
        if not listing[2]:
            return Named("branch", branch)
        stream = reads.steps_of(branch) if listing[2] == "log" else reads.commits_of(branch)
        return _stretch(tx, stream, ref, listing[3], listing[4])
    if short := re.fullmatch(r"(.+):(\d{1,18})(?:-(\d{1,18}))?", ref):
        stream = reads.steps_of(_branch(short[1], branches))
        if short[3]:
            return _stretch(tx, stream, ref, short[2], short[3])
        written = tx.find(stream, int(short[2])) if int(short[2]) else []
        positions = written or _stretch(tx, stream, ref, short[2], short[2]).positions
        return _only([One(stream, position) for position in positions])
    if session := stored_sessions.load(tx, ref):  # before ids, which must be looked for on every branch
        return documents.Document(SHARED, stored_sessions.document_name(session.ref))
    if re.fullmatch("[0-9a-f]{6,16}", ref) and (found := with_id(tx, ref, [current, *branches])):
        return _only(found)
    if document := documents.with_ref(tx, ref):
        return document
    raise NotFound(f"Nothing has the ref {ref[:80]!r}. Give {FORMS}.")


def with_id(tx: Transaction, prefix: str, branches: list[str]) -> list[One]:
    """One place for each id with this prefix. A step and its merged copies are the same record."""
    found: dict[str, One] = {}
    for branch in filter(tx.has_branch, dict.fromkeys(branches)):
        for stream in reads.commits_of(branch), reads.steps_of(branch):
            for position in tx.find(stream, prefix):
                found.setdefault(reads.record_at(tx, stream, position).id, One(stream, position))
            if found and len(prefix) == 16:
                return list(found.values())
    return list(found.values())


def positions_between(tx: Transaction, stream: Stream, after: str | None, before: str | None) -> range:
    """The positions in a stream that lie strictly between two refs, for scrolling."""

    def position(ref: str) -> int:
        found = look_up(tx, ref, stream.branch)
        if isinstance(found, One) and (places := tx.find(stream, reads.record_at(tx, *found).id)):
            return places[0]
        raise NotFound(f"{ref!r} is not one of the {stream.kind} of {stream.branch!r}. Give a ref from that branch.")

    return range(position(after) + 1 if after else 0, position(before) if before else tx.head(stream).length)


def _only(found: list[One]) -> One | Several:
    return found[0] if len(found) == 1 else Several(found)


def _branch(name: str, branches: list[str]) -> str:
    if name not in branches:
        raise NotFound(f"Branch {name[:80]!r} does not exist. {validation.suggestion(name, branches)}")
    return name


def _stretch(tx: Transaction, stream: Stream, ref: str, first: str | None, last: str | None) -> Stretch:
    length = tx.head(stream).length
    if first is None or last is None:
        return Stretch(stream, range(length))
    if not 1 <= int(first) <= min(int(last), length):
        owner = f"Branch {stream.branch!r}" if stream.branch else "The workspace"
        raise NotFound(f"There is no {ref!r}. {owner} has {length:,} {stream.kind}, counted from 1.")
    return Stretch(stream, range(int(first) - 1, min(int(last), length)))


def commit_to_correct(tx: Transaction, ref: str, current: str) -> Commit:
    found = look_up(tx, ref, current)
    if not isinstance(found, One) or found.stream.kind != "commits":
        raise BadInput(f"{ref!r} does not name one commit. Give the id of the commit to correct.")
    return reads.commit_at(tx, found.stream.branch, found.position)
