"""From ranked matches to a page of hits."""

import dataclasses
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from contexa._format.records import Commit, Record
from contexa._history import commit_corrections, coverage, reads
from contexa._history.record_lines import TAKEN_BACK
from contexa._notes import note_files
from contexa._refs import documents
from contexa._search import exact_phrases, named, snippet, sources
from contexa._search.index import Filter, IndexEntry, IndexSource
from contexa._search.queries import Matches, SearchRequest
from contexa._search.ranking import Ranking, parts_of
from contexa._sessions import stored_sessions
from contexa._store import SHARED, Transaction
from contexa._text.safe_text import flat
from contexa.models import CommitRecord, OTARecord, public_commit, public_step, short_ref


@dataclass(frozen=True)
class Hit:
    """A record or document that matches. `show(hit.ref, offset=hit.offset)` opens it at the match."""

    ref: str
    kind: str
    branch: str
    snippet: str
    score: float
    offset: int
    mark: str  # empty, or why it may no longer hold or is not the user's
    record: OTARecord | CommitRecord | str = dataclasses.field(repr=False)  # the text itself, where there is no record
    time: str = ""  # empty for a document that has none
    session: str = ""  # the ref of its session
    field: str = ""  # the record's field that holds the match; empty where the record is a text
    span: tuple[int, int] = (0, 0)  # where the match starts and ends in that field
    more: int = 0  # how many other matches its session has, if hits are grouped by session

    @property
    def name(self) -> str:
        """A short ref, for people and briefings."""
        return self.ref if isinstance(self.record, str) else short_ref(self.record)

    def __str__(self) -> str:
        facts = [
            self.time[:10] if self.kind != "note" else "",  # a note's text has its date
            f"session {self.session}" if self.session else "",
            f"{self.more} more there" if self.more else "",
        ]
        pieces = [
            self.name,
            f"(commit on {self.branch})" if self.kind == "commit" else "",
            f"offset={self.offset}" if self.offset > 2000 else "",
            f"[{self.mark}]" if self.mark else "",
            self.snippet,
            f"({', '.join(filter(None, facts))})" if any(facts) else "",
        ]
        return flat(" ".join(pieces))


class Hits(list[Hit]):
    """One page of hits, best first. `total` is how many there are on all pages."""

    def __init__(self, hits: Iterable[Hit] = (), total: int = 0) -> None:
        super().__init__(hits)
        self.total = total


class _Found(NamedTuple):
    """A hit whose text is still to be cut."""

    key: object
    score: float
    entry: IndexEntry
    record: Record | None = None  # if it is read already
    mark: str = ""


def page(tx: Transaction, request: SearchRequest, matches: Matches) -> Hits:
    """The page of hits that a request asks for, with the count of all."""
    wanted = min(request.skip + request.limit, sys.maxsize - 1)  # the most that `islice` takes
    found = list(islice(_without_doubles(_in_order(tx, request, matches)), wanted + 1))
    # A correction may be a hit without having the words, so the count of matches can be a little short.
    total = len(found) if len(found) <= wanted else max(matches.total, len(found))
    maker = _HitMaker(tx, request, matches)
    return Hits(filter(None, map(maker.hit, found[request.skip : wanted])), total)


def _without_doubles(found: Iterable[_Found]) -> Iterator[_Found]:
    seen = set()
    for each in found:
        if each.key not in seen:
            seen.add(each.key)
            yield each


def _in_order(tx: Transaction, request: SearchRequest, matches: Matches) -> Iterator[_Found]:
    """The matches, best first.

    A correction or a note comes before what it replaces, whether or not it has the words itself.
    """
    seen_sessions = set()
    by_ref = named.entries(tx, request.query.text) if request.only == Filter() else []
    for entry, score in Ranking(tx, request.query).best_first(matches, by_ref):
        if request.by_session and entry.session:
            if entry.session in seen_sessions:
                continue
            seen_sessions.add(entry.session)
        if entry.kind == "commit" and isinstance(commit := sources.record_of(tx, entry), Commit):
            latest = commit_corrections.latest(tx, commit)
            yield _Found(latest.id, score, entry, latest)
            yield _Found(commit.id, score, entry, commit, f"corrected by {latest.ref}")
        elif entry.kind == "note":
            current = _current_note(tx, entry.source)
            yield _Found(current, score, entry._replace(source=current))
            yield _Found(entry.source, score, entry, mark=f"replaced by {sources.document_of(current).stem}")
        else:
            yield _Found(entry.id or entry.source, score, entry)


def _current_note(tx: Transaction, source: IndexSource) -> IndexSource:
    seen = {source}
    while (note := sources.note_of(tx, source)) and note.replaced_by:
        later = IndexSource(SHARED, "note", f"{note_files.FOLDER}/{note.replaced_by}.md")
        replacement = sources.note_of(tx, later)
        if later in seen or not replacement or replacement.is_forgotten:
            break
        seen.add(source := later)
    return source


class _HitMaker:
    """Reads the record or document behind a match, and makes its hit."""

    def __init__(self, tx: Transaction, request: SearchRequest, matches: Matches) -> None:
        self._tx, self._needles, self._in_sessions = tx, snippet.needles(request.query), matches.in_sessions
        self._phrases = [exact_phrases.pattern(phrase.text) for phrase in request.query.phrases]
        self._step_refs = coverage.StepRefs(tx)
        self._session_refs = {"": ""}
        self._is_abandoned = {SHARED: False}

    def hit(self, found: _Found) -> Hit | None:
        entry, mark = found.entry, found.mark
        whole: OTARecord | CommitRecord | str
        if not sources.stream_of(entry.source):
            document = sources.document_of(entry.source)
            ref, branch = documents.kind_of(document).ref_of(document), document.branch
            whole = documents.text_of(self._tx, document)
            parts, time, session = {"": whole}, sources.time_of(self._tx, entry.source), ""
        elif record := found.record or sources.record_of(self._tx, entry):
            ref, branch, time, session, parts = record.id, record.branch, record.time, record.session, parts_of(record)
            mark = mark or (TAKEN_BACK if record.is_taken_back else "")
            mark = mark or ("a teammate's" if record.is_teammates else "")
            if isinstance(record, Commit):
                whole = public_commit(record)
            elif entry.kind == "roadmap":
                ref, branch, mark = f"roadmap/{entry.position + 1}", SHARED, "earlier version"
                whole, parts = record.observation, {"": record.observation}
            else:
                whole = public_step(self._step_refs.checked(record))
        else:
            return None  # edited since it was indexed
        text, offset, field, span = snippet.cut(parts, self._needles, self._phrases)
        mark = ", ".join(filter(None, ["abandoned" if self._on_a_dead_end(branch) else "", mark]))
        more = max(0, self._in_sessions[entry.session] - 1)
        session = self._session_ref(session)
        return Hit(ref, entry.kind, branch, text, found.score, offset, mark, whole, time, session, field, span, more)

    def _on_a_dead_end(self, branch: str) -> bool:
        if branch not in self._is_abandoned:
            is_there = reads.is_branch(self._tx, branch)
            self._is_abandoned[branch] = is_there and reads.metadata(self._tx, branch).status == "abandoned"
        return self._is_abandoned[branch]

    def _session_ref(self, id: str) -> str:
        if id not in self._session_refs:
            session = stored_sessions.with_id(self._tx, id)
            self._session_refs[id] = session.ref if session else ""
        return self._session_refs[id]
