"""The copies that git makes of an in-repo workspace: in other worktrees, and by checking out an older commit.

A checkout also takes away the cleaned records, which would have outranked the old ones. So this clone keeps
them in its machine state. Of the removed text it keeps only a hash of each line that held it.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from contexa._forgetting import traces
from contexa._forgetting.erasure import Removal
from contexa._forgetting.targets import Target
from contexa._format import state_files
from contexa._format.record_text import decode, derived_id, encode
from contexa._git import git, in_repo
from contexa._history import reads
from contexa._home import locations, repositories
from contexa._home.folder import LOCAL, Folder
from contexa._notes import notebook
from contexa._notes.note import Note
from contexa._refs import documents
from contexa._sessions import session_document
from contexa._store import SHARED, Store, Stream, Transaction, layout_of
from contexa._store.files.store import FileStore
from contexa._store.record_entries import to_entry, to_record
from contexa.errors import BrokenFile, ContexaError

KEPT = "cleaned.json"  # under `.local/`
_LAST_CHECKOUT = "last-checkout"


@dataclass
class _Cleaned:
    records: dict[str, dict[str, str]] = field(default_factory=dict)  # by stream and id, as they are written
    lines: dict[str, str] = field(default_factory=dict)  # of documents, by a hash of the line as it was
    notes: list[str] = field(default_factory=list)  # the refs of those that were forgotten
    digests: dict[str, str] = field(default_factory=dict)  # by path, since their excerpts differ in each git commit

    def clean(self, text: str) -> str:
        return "\n".join(self.lines.get(derived_id(line), line) for line in text.split("\n"))


def remove_everywhere(store: Store, gcc_dir: str, worktree: Path, target: Target, *, dry_run: bool) -> Removal:
    """Remove a text from the workspace and from each worktree's copy, and keep it out after a checkout."""
    was_tracked = not store.server and in_repo.was_ever_tracked(worktree)
    cleaned = None
    if was_tracked and not dry_run and locations.locate_exactly(str(worktree)).kind == locations.IN_REPO:
        cleaned = state_files.load(gcc_dir, KEPT, _Cleaned)
        with store.transaction() as tx:
            _keep_documents(tx, target, cleaned)
    removal = traces.remove(store, gcc_dir, target, dry_run=dry_run)
    if cleaned:
        with store.transaction() as tx:
            _keep_records(tx, target, removal.records, cleaned)
            _keep_digests(tx, target, removal.files, cleaned)
        state_files.save(gcc_dir, KEPT, cleaned, flush=True)
    if was_tracked:
        for copy in _checked_out_copies(gcc_dir, worktree):
            _clean_copy(copy, target, removal)
        removal.unreached.append(
            "Git's history of .GCC/, here and in every clone, and stashes. If it was a credential, revoke it."
        )
    return removal


def _checked_out_copies(gcc_dir: str, worktree: Path) -> Iterator[Path]:
    repository = repositories.repository_of(str(worktree))
    if not repository:
        return
    for line in git.ask(worktree, "worktree", "list", "--porcelain").splitlines():
        if line.startswith(b"worktree "):
            copy = Path(os.fsdecode(line.removeprefix(b"worktree ")), repository.prefix, ".GCC")
            if (copy / "branches").is_dir() and not copy.samefile(gcc_dir):
                yield copy


def _clean_copy(copy: Path, target: Target, removal: Removal) -> None:
    try:
        there = traces.remove(FileStore(str(copy)), str(copy), target, dry_run=removal.dry_run)
    except (ContexaError, OSError) as error:
        removal.unreached.append(f"The copy in {copy}: {error}")
        return
    if there.records or there.files:
        removal.files.append(str(copy))


def _keep_documents(tx: Transaction, target: Target, cleaned: _Cleaned) -> None:
    """Note how the removal changes each document. Call this before it, while the lines are as they were."""

    def keep_lines(text: str) -> str:
        if target.clean(text) != text:
            for line in text.split("\n"):
                if (new := target.clean(line)) != line:
                    cleaned.lines[derived_id(line)] = new
        return text

    cleaned.notes += [note.ref for note in target.notes]
    cleaned.lines = {key: target.clean(line) for key, line in cleaned.lines.items()}
    for document in documents.all_documents(tx):
        with contextlib.suppress(BrokenFile):  # it must not stop the removal
            documents.kind_of(document).clean(tx.get(*document) or "", f".GCC/{document.path}", keep_lines)


def _keep_records(tx: Transaction, target: Target, ids: list[str], cleaned: _Cleaned) -> None:
    for key, records in cleaned.records.items():  # one that this git branch lacks may hold the new target
        cleaned.records[key] = {id: text for id, text in records.items() if target.clean(text) == text}
    for stream in reads.all_streams(tx):
        for record in reads.with_ids(tx, stream, ids):
            data = encode(layout_of(stream), to_entry(record))
            cleaned.records.setdefault("/".join(stream), {})[record.id] = data.decode()


def _keep_digests(tx: Transaction, target: Target, paths: list[str], cleaned: _Cleaned) -> None:
    cleaned.digests = {
        path: session_document.cleaned(text, path, target.clean) for path, text in cleaned.digests.items()
    }
    changed = [path for path in paths if documents.kind_of(documents.at_path(path)).name == "session"]
    for path, text in tx.get_many(SHARED, changed).items():
        with contextlib.suppress(BrokenFile):
            cleaned.digests[path] = session_document.dump(session_document.parse(text, path))


def _has_returned(text: str, kept: str, path: str) -> bool:
    """Whether a digest is from before it was cleaned. One that has gone on since was made from cleaned records."""
    held, clean = session_document.parse(text, path), session_document.parse(kept, path)
    return held.ended <= clean.ended and replace(held, is_open=clean.is_open) != clean


def clean_again(store: Store, gcc_dir: str) -> None:
    """Clean what git has put back since the last call. Whatever puts a file back also writes git's index."""
    folder, repository = Folder(gcc_dir), repositories.repository_of(os.path.dirname(gcc_dir))
    if not repository or not os.path.exists(index := os.path.join(repository.git_dir, "index")):
        return
    stamp = str(os.stat(index).st_mtime_ns).encode()
    if folder.read(f"{LOCAL}/{_LAST_CHECKOUT}") == stamp:
        return
    cleaned = state_files.load(gcc_dir, KEPT, _Cleaned)
    with store.transaction(durable=True) as tx:
        changes = [_clean_stream(tx, stream, cleaned) for stream in reads.all_streams(tx)]
        changes.append(_clean_documents(tx, cleaned))
    if any(changes):
        traces.drop_caches(folder)
    folder.write_local(_LAST_CHECKOUT, stamp)


def _clean_stream(tx: Transaction, stream: Stream, cleaned: _Cleaned) -> bool:
    kept, returned = cleaned.records.get("/".join(stream), {}), []
    for held in reads.with_ids(tx, stream, kept):
        record = to_record(stream, decode(layout_of(stream), kept[held.id].encode()))
        if held.revision < record.revision:
            returned.append(record)
    if returned:
        tx.replace(stream, returned)
    return bool(returned)


def _clean_documents(tx: Transaction, cleaned: _Cleaned) -> bool:
    has_changed = False
    for document in documents.all_documents(tx):
        text, kind = tx.get(*document) or "", documents.kind_of(document)
        with contextlib.suppress(BrokenFile):  # `doctor` names it, and the rest must still be cleaned
            if kind.name == "note" and document.stem in cleaned.notes:
                if (note := notebook.load(tx, document.stem)) and not note.is_forgotten:
                    notebook.save(tx, Note(note.ref, "", is_forgotten=True))
                    has_changed = True
            elif (kept := cleaned.digests.get(document.path)) and _has_returned(text, kept, document.path):
                tx.put(*document, kept)
                has_changed = True
            elif text and (new := kind.clean(text, f".GCC/{document.path}", cleaned.clean)) != text:
                tx.put(*document, new)
                has_changed = True
    return has_changed
