"""What leaves the machine: as much as the user chose to share, and the cleaning of what has left before."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from contexa._format.records import PRUNED, Commit, Record, Step, StepRun
from contexa._history import coverage, reads
from contexa._notes import note_files
from contexa._refs import documents
from contexa._refs.documents import CLEANED, Document
from contexa._sessions import session_document, stored_sessions
from contexa._sharing import shared_notes, transfer
from contexa._sharing.baseline import Baseline
from contexa._sharing.record_versions import is_cleaning
from contexa._sharing.seals import Seals
from contexa._sharing.transfer import Changes, Transfer
from contexa._store import SHARED, Stream, Transaction
from contexa._store.files.store import FileStore
from contexa.errors import BrokenFile

SHARES = "nothing", "notes", "sessions", "logs"  # each includes those before it
DEFAULT_SHARE = "notes"


def includes(share: str, part: str) -> bool:
    return SHARES.index(share) >= SHARES.index(part)


def send(tx: Transaction, shared: FileStore, known: Baseline, seals: Seals, share: str) -> Changes:
    """Merge what may leave this machine into the fetched copy, and seal what is the user's."""
    leaving = Transfer(tx, shared, known, source_wins=False)
    shared_notes.send(tx, shared, seals, leaving.changes, only_cleaning=not includes(share, "notes"))
    if includes(share, "sessions"):
        leaving.branches()
        gone = _forgotten_elsewhere(tx, shared)
        leaving.documents(lambda document: documents.kind_of(document).name != "note" and document.path not in gone)
    else:
        _clean_documents(tx, shared, leaving.changes)
    offers = transfer.everything(tx)
    if share != "logs":
        with shared.transaction() as held:
            offers = iter(list(_without_logs(tx, held) if share == "sessions" else _cleaned_since(tx, held)))
    leaving.records((stream, _as_shared(records, known)) for stream, records in offers)
    if includes(share, "sessions") or leaving.changes:
        with shared.transaction() as held:
            seals.renew(tx, held, leaving.changes)
    return leaving.changes


def _forgotten_elsewhere(tx: Transaction, shared: FileStore) -> set[str]:
    """The paths of the sessions that another clone has forgotten. This one may keep them, but not share them again."""
    here = [
        stored_sessions.document_name(each.ref) for each in stored_sessions.listing(tx) if "forgotten" not in each.state
    ]
    with shared.transaction() as held:
        texts = held.get_many(SHARED, here)
    return {path for path, text in texts.items() if session_document.is_forgotten(session_document.parse(text, path))}


def _as_shared(records: Iterable[Record], known: Baseline) -> Iterator[Record]:
    """The records as they are sent. `prune` frees this clone's disk, and must not take an output from the others."""
    for record in records:
        is_pruned = isinstance(record, Step) and record.observation == PRUNED and not record.revision
        if not (is_pruned and record.id in known.records):
            yield replace(record, received="")


def _cleaned_since(tx: Transaction, shared: Transaction) -> Iterator[tuple[Stream, list[Record]]]:
    """The records that were shared before, and have been forgotten or redacted."""
    for stream in set(reads.all_streams(shared)) & set(reads.all_streams(tx)):
        records = (reads.record_at(tx, stream, at) for at in tx.locate(stream, shared.ids(stream)).values())
        cleaned = [record for record in records if record.revision]
        yield stream, [_abridged(each, [], 0) if isinstance(each, Commit) else each for each in cleaned]


def _clean_documents(tx: Transaction, shared: FileStore, changes: Changes) -> None:
    """Clean the shared copies of documents that no longer travel, without giving away what was added since."""
    with shared.transaction() as held:
        for document in documents.all_documents(held):
            kind, own, text = documents.kind_of(document), tx.get(*document), held.get(*document) or ""
            if own is None or not kind.travels or document.name.startswith((f"{note_files.FOLDER}/", CLEANED)):
                continue
            if (cleaned := _cleaned_copy(document, text, documents.as_shared(document.path, own))) != text:
                held.put(*document, cleaned)
                changes.written[document.path] = cleaned


def _cleaned_copy(document: Document, shared: str, own: str) -> str:
    is_session = documents.kind_of(document).name == "session"
    if is_session and "forgotten" in (session := session_document.parse(own, document.path)).state:
        copy = session_document.parse(shared, document.path)
        if (time := session.state["forgotten"]) != copy.state.get("forgotten"):
            return session_document.dump(session_document.forgotten(copy, time))
    if transfer.marks(own) <= transfer.marks(shared):
        return shared
    if is_cleaning(*(re.sub(r"""[\s'"]+""", " ", text) for text in (shared, own))):  # YAML may be laid out anew
        return own
    own_lines, lines = own.splitlines(keepends=True), []
    for at, line in enumerate(shared.splitlines(keepends=True)):
        same = line if line in own_lines else next((new for new in own_lines if is_cleaning(line, new)), "")
        # A digest's line that has grown as well may hold the text too, so it goes.
        lines.append(same or ("" if is_session and at >= len(session_document.LISTED_KEYS) else line))
    with contextlib.suppress(BrokenFile):
        documents.check(document, "".join(lines), document.path)
        return "".join(lines)
    return shared


def _without_logs(tx: Transaction, shared: Transaction) -> Iterator[tuple[Stream, list[Record]]]:
    """Commits with the requests that they answer, and what is shared already, since it may have been cleaned."""
    requests: dict[Stream, set[int]] = defaultdict(set)
    for stream in reversed(reads.all_streams(tx)):  # a branch's commits before its steps
        held = set(shared.ids(stream))
        if stream.kind == "commits":
            commits, requests[reads.steps_of(stream.branch)] = _commits(tx, stream.branch, held)
            yield stream, list(commits)
        else:
            positions = requests[stream] | set(tx.locate(stream, held).values())
            yield stream, [reads.record_at(tx, stream, position) for position in sorted(positions)]


def _commits(tx: Transaction, branch: str, held: set[str]) -> tuple[list[Commit], set[int]]:
    """A branch's commits as they leave, and the positions of the requests that the new ones answer."""
    log, offered, answered = reads.steps_of(branch), [], set[int]()
    breaks = tx.breaks(log)
    requests = {tx.bookmark(log, index) for index in range(tx.head(log).bookmarks)}
    waiting: dict[str, list[int]] = defaultdict(list)  # by session, the requests of commits that stay here
    for position, commit in enumerate(reads.all_commits(tx, branch)):
        if commit.id in held:
            waiting.pop(commit.session, None)
            offered.append(_abridged(commit, [], 0))
            continue
        covered = [at for steps in coverage.covered_by(tx, branch, position, breaks) for at in steps]
        own = [at for at in covered if at in requests]
        if commit.is_hosts_summary:  # it quotes files and tool output freely
            waiting[commit.session] += own
            continue
        steps = len(covered) if commit.covers is None else sum(run.length for run in commit.covers)
        positions = [*waiting.pop(commit.session, []), *own]
        answered.update(positions)
        ids = [reads.step_at(tx, branch, at).id for at in positions]
        offered.append(_abridged(commit, ids, commit.unshared_steps + steps - len(own)))
    return offered, answered


def _abridged(commit: Commit, request_ids: list[str], unshared_steps: int) -> Commit:
    """The commit for a log that has only its requests. A warning goes, since it may quote a program's error."""
    covers = tuple(StepRun(id, 1) for id in request_ids)
    return replace(commit, covers=covers, log_end=None, unshared_steps=unshared_steps, warning="")
