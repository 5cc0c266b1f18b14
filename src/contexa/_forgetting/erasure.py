"""Rewrites every record and document that holds a target.

A cleaned record keeps its id and gets a higher revision, which wins every merge and blocks a second import.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from contexa._forgetting.targets import FORGOTTEN, Target
from contexa._format.records import Commit, Record, Step
from contexa._history import reads, segments
from contexa._history.draft import new_id
from contexa._notes import notebook
from contexa._notes.note import Note
from contexa._refs import documents
from contexa._refs.documents import CLEANED, Document
from contexa._sessions import fingerprints, session_document, session_updates, stored_sessions
from contexa._store import SHARED, Stream, Transaction
from contexa.errors import BrokenFile


@dataclass
class Removal:
    """What was changed or, in a dry run, would be; and what is out of reach."""

    records: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    dry_run: bool = False


def erase(tx: Transaction, target: Target, removal: Removal) -> set[str]:
    """Clean records and documents, and say so in `removal`. Returns the ids of the sessions that this touches."""
    if target.notes:
        _erase_notes(tx, target.notes, removal)
        return set()
    tx.lock(SHARED, *tx.branches())
    touched = _erase_records(tx, target, removal)
    for document in documents.all_documents(tx):
        _erase_document(tx, document, target, removal)
    removal.unreached += _left_in_place(tx, target)
    return touched


def _erase_notes(tx: Transaction, forgotten: tuple[Note, ...], removal: Removal) -> None:
    """Empty the forgotten notes. An empty file stays for each, so that another clone's copy does not bring it back."""
    for each in forgotten:
        removal.files.append(f"notes/{each.ref}.md")
        if not removal.dry_run:
            notebook.save(tx, Note(each.ref, "", is_forgotten=True))


def _erase_records(tx: Transaction, target: Target, removal: Removal) -> set[str]:
    touched, cleaned_ids, prints = set(), [], []
    for stream in reads.all_streams(tx):
        changed = []
        for old in _candidates(tx, stream, target):
            new = _cleaned(old, target)
            if new != old:
                changed.append(replace(new, digest="", revision=old.revision + 1))
                if old.session and (old.id in target.ids or target.is_redaction):
                    prints.append(fingerprints.of_record(old, target.extent))
            if new != old or old.id in target.ids:  # an earlier run may have ended before it came to the digests
                touched.add(old.session)
        cleaned_ids += [record.id for record in changed]
        if changed and not removal.dry_run:
            tx.replace(stream, changed)
    removal.records = list(dict.fromkeys(cleaned_ids))
    if removal.records and not removal.dry_run:
        tx.put(SHARED, f"{CLEANED}/{new_id()}", "".join(f"{id}\n" for id in removal.records))
        fingerprints.add(tx, prints)
    return touched


def _candidates(tx: Transaction, stream: Stream, target: Target) -> Iterator[Record]:
    if target.is_redaction or stream.kind != "steps":
        return reads.all_records(tx, stream)
    return reads.with_ids(tx, stream, target.ids)  # other steps that say the same are records of their own


def _cleaned(record: Record, target: Target) -> Record:
    if record.id in target.ids:
        return _forgotten(record, target)
    new = _cleaned_step(record, target) if isinstance(record, Step) else _cleaned_commit(record, target)
    return replace(new, unknown=documents.cleaned_value(record.unknown, target.clean))


def _forgotten(record: Record, target: Target) -> Record:
    record = replace(record, unknown={}, is_forgotten=True)
    if isinstance(record, Step):
        return replace(record, observation=FORGOTTEN, thought="", action="", call=None, is_pending=False)
    summary = FORGOTTEN if record.has_summary or target.is_whole else record.previous_summary
    purpose = FORGOTTEN if record.branch in target.branches else record.purpose
    return replace(record, purpose=purpose, previous_summary=summary, contribution=FORGOTTEN, files={}, warning="")


def _cleaned_step(step: Step, target: Target) -> Step:
    observation, thought, action = map(target.clean, step.texts)
    # A call's paths and command are pieces of the action, in which a longer text would not be found.
    call = step.call if action == step.action else None
    if call:
        paths, changed = tuple(map(target.clean, call.paths)), tuple(map(target.clean, call.changed))
        call = replace(call, paths=paths, changed=changed, command=target.clean(call.command))
    return replace(step, observation=observation, thought=thought, action=action, call=call)


def _cleaned_commit(commit: Commit, target: Target) -> Commit:
    purpose, summary, contribution = map(target.clean, commit.texts)
    if not target.is_redaction and not commit.merged_branch:
        # Another commit may say the same by chance. Only a merge is sure to repeat it.
        is_quoted = not target.is_whole and any(text in commit.contribution for text in target.literals)
        if not is_quoted:
            contribution = commit.contribution
        if commit.previous in target.ids and not commit.has_summary:
            summary = FORGOTTEN
    return replace(
        commit,
        purpose=purpose,
        previous_summary=summary,
        contribution=contribution,
        files=documents.cleaned_value(commit.files, target.clean),
        warning=target.clean(commit.warning),
    )


def _erase_document(tx: Transaction, document: Document, target: Target, removal: Removal) -> None:
    try:
        text = tx.get(*document) or ""
    except BrokenFile as error:
        removal.unreached.append(f"{document.path}, which cannot be read: {error.problem}.")
        return
    cleaned = _cleaned_document(document, text, target) if text else text
    if cleaned != text:
        removal.files.append(document.path)
        if not removal.dry_run:
            tx.put(*document, cleaned)


def _cleaned_document(document: Document, text: str, target: Target) -> str:
    if target.session and document == (SHARED, stored_sessions.document_name(target.session.ref)):
        return session_document.dump(session_document.forgotten(target.session, reads.now()))
    clean = _wiped if document.branch in target.branches else target.clean
    try:
        return documents.kind_of(document).clean(text, f".GCC/{document.path}", clean)
    except BrokenFile:  # it must not keep the text, or stop the rest from being cleaned
        return clean(text)


def _wiped(text: str) -> str:
    return FORGOTTEN if text else ""


def _left_in_place(tx: Transaction, target: Target) -> list[str]:
    if target.is_redaction:
        names = [name for branch in tx.branches() for name in (branch, *segments.own_names(tx, branch))]
        if any(map(target.is_in, names)):
            return ["The name of a branch or a metadata segment holds it. Rename that folder or file."]
        return []
    quoting = [note for note in notebook.read_all(tx).current if note.source in target.ids]
    return [f"Note {note.ref} quotes it. Forget that too, if it should go." for note in quoting]


def digest_again(tx: Transaction, session_ids: Collection[str], target: Target, removal: Removal) -> None:
    """Rebuild these sessions' digests, whose clipped excerpts no search for a whole text would find.

    An empty id stands for records of version 2.0.0, which name no session.
    """
    tx.lock(SHARED)
    for session in stored_sessions.listing(tx):
        is_unnamed = "" in session_ids and any(span.is_unstamped for span in session.spans)
        if session.id not in session_ids and not is_unnamed:
            continue
        new = session_updates.rebuilt(tx, session)
        if target.is_redaction:  # these come from outputs, which may have been pruned since
            new = replace(new, git_commits=session.git_commits, pull_requests=session.pull_requests)
            new = replace(new, last_test=session.last_test)
        elif new is session and session.id in session_ids:
            # Its steps are not in this clone, so it cannot be told which excerpt came from where.
            new = replace(session, task="", later_task="", outcome="", afterwards="", left_open="", requests=())
            new = replace(new, state={**new.state, "digest": {**new.state.get("digest", {}), "latest task": ""}})
        if new != session:
            stored_sessions.save(tx, new)
            removal.files.append(stored_sessions.document_name(session.ref))
