"""Sharing a private workspace through the project's git remote."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from contexa._forgetting import erasure, traces
from contexa._forgetting.targets import Target
from contexa._format.record_text import derived_id
from contexa._format.records import Record
from contexa._git import git
from contexa._history import reads
from contexa._home import repositories
from contexa._home.folder import Folder
from contexa._home.lock import Lock
from contexa._operations import inbox, removals
from contexa._operations.memory import Memory
from contexa._refs.documents import CLEANED
from contexa._secrets.scrubber import MARK
from contexa._sessions import session_document, stored_sessions
from contexa._sharing import agreement, baseline, incoming, outgoing, record_versions, remote, transfer
from contexa._sharing.agreement import Agreement
from contexa._sharing.baseline import Baseline
from contexa._sharing.incoming import Offers
from contexa._sharing.proposals import Proposals
from contexa._sharing.remote import Connection, Remote, SharedCopy
from contexa._sharing.seals import Seals
from contexa._sharing.sync_state import SyncState
from contexa._sharing.transfer import Changes, Transfer
from contexa._store import SHARED, Store
from contexa._store.files.store import FileStore
from contexa.errors import BadInput, BrokenFile, Busy, Damaged, NotFound

_ATTEMPTS = 8
During = Callable[[str], contextlib.AbstractContextManager[object]]


@dataclass
class Synced:
    remote: str
    share: str | None  # None until the user has chosen
    received: Changes = field(default_factory=Changes)
    sent: Changes = field(default_factory=Changes)  # in a dry run, what would be
    is_held_back: bool = False  # sessions were not sent, since they may hold what another clone has removed


def sync(
    memory: Memory,
    remote_name: str | None = None,
    *,
    share: str | None = None,
    logs: bool = False,
    dry_run: bool = False,
    ask: Callable[[str, str], str] | None = None,
    during: During = contextlib.nullcontext,
) -> Synced:
    """Take in what other clones have shared, and share ours. Whatever stops it, it can be run again.

    `share` is remembered for the remote's address, and `logs` is for this run alone. If there is no choice yet, `ask`
    is given the remote's name and address. Without it nothing is sent. `during` wraps each long stage, given its
    name. Fetching and pushing are none, since git may ask for a password.
    """
    if memory.is_remote:
        raise BadInput("This memory is in a database, which its users share already. There is nothing to sync.")
    if not memory.is_private:
        raise BadInput("This memory is in the repository, so it travels with the code. Run `contexa untrack` first.")
    repository = repositories.repository_of(str(memory.worktree))
    if not repository:
        raise NotFound("Memory is shared through a git remote, and this project is in no git repository.")
    memory.take_in()
    last = agreement.load(memory.gcc_dir)
    chosen = remote.choose(repository, remote_name or (last.remote if last else SyncState(memory.gcc_dir).last_remote))
    if last and (unchanged := _unchanged(memory, chosen, last, share, logs)):
        return unchanged
    state = SyncState(memory.gcc_dir)
    share = share or state.shares.get(derived_id(chosen.address)) or _older_choice(memory, chosen, state)
    if ask and not (share or logs or dry_run):
        share = ask(chosen.name, chosen.address)  # before the lock, since the answer may take long
    result = Synced(chosen.name, "logs" if logs else share)
    with _sync_lock(memory):
        state = SyncState(memory.gcc_dir)
        state.sign_as(chosen.identity or state.id)
        if share:
            state.shares[derived_id(chosen.address)] = share
        terms = _terms(chosen, result.share)
        for _ in range(_ATTEMPTS):
            with _scratch_folder(memory) as scratch:
                shared = SharedCopy(Connection(chosen, scratch))
                if dry_run:
                    _checked(shared)
                    _send(memory, shared, *_known(memory, shared, state), result)
                    return result
                if files := _exchange(memory, shared, state, result, during):
                    reached = Agreement(chosen.name, share, terms, shared.commit, files, result.is_held_back)
                    agreement.save(memory.gcc_dir, reached)
                    return result
    raise Busy(f"Other clones pushed first {_ATTEMPTS} times. Nothing is lost: run `contexa sync` again.")


def _sync_lock(memory: Memory) -> Lock:
    return Lock(Folder(memory.gcc_dir), traces.SYNC_LOCK)


def _terms(chosen: Remote, share: str | None) -> str:
    return derived_id(chosen.address, chosen.identity, share or "")


def _unchanged(memory: Memory, chosen: Remote, last: Agreement, share: str | None, logs: bool) -> Synced | None:
    """The result of a sync that has nothing to do, if that shows without reading either copy."""
    if not last.share or chosen.name != last.remote or share not in (None, last.share):
        return None
    result = Synced(chosen.name, "logs" if logs else last.share, is_held_back=last.is_held_back)
    if last.terms != _terms(chosen, result.share) or last.files != agreement.stamp_of_files(memory.gcc_dir):
        return None
    with _sync_lock(memory), _scratch_folder(memory) as scratch:
        return result if Connection(chosen, scratch).commit == last.commit else None


def _older_choice(memory: Memory, chosen: Remote, state: SyncState) -> str | None:
    """What version 2.1.0 sent, if the name still leads to the same remote. Only its pushes can show that."""
    project, name = Path(chosen.repository.top), chosen.name
    if name not in state.older_remotes:
        return None
    urls = {git.text(project, "remote", "get-url", *way, "--all", "--", name) for way in ([], ["--push"])}
    if len(urls) > 1 or "\n" in urls.pop():  # a fetch says nothing of where else a push goes
        return None
    with _sync_lock(memory), _scratch_folder(memory) as scratch:
        pushes = SharedCopy(Connection(chosen, scratch)).pushes
    return "sessions" if state.baselines.get(name, {}).keys() & pushes else None


def _known(memory: Memory, shared: SharedCopy, state: SyncState) -> tuple[Baseline, Seals]:
    known = state.baseline(shared.remote, shared.pushes)
    known.learn_deletions(memory.store, shared.deleted)
    return known, Seals(state.senders, shared.seals)


def _take_in(memory: Memory, shared: SharedCopy, state: SyncState, result: Synced) -> tuple[Baseline, Seals]:
    """Take in the shared copy. Returns its baseline as it was fetched, and its seals."""
    offers, fetched = _checked(shared)
    known, seals = _known(memory, shared, state)
    own = FileStore(memory.gcc_dir)
    with shared.store.transaction() as tx:
        shares_documents = outgoing.includes(result.share or "nothing", "sessions")
        arriving = incoming.Incoming(tx, own, known, seals, Proposals(memory.gcc_dir), shares_documents)
        arriving.take_in(offers, result.received)
    if cleaned := {each.session for each in result.received.updated if each.revision and not each.received}:
        with own.transaction(durable=True) as tx:
            erasure.digest_again(tx, cleaned, Target(mark=MARK), erasure.Removal())
    _settle(memory, result.received)
    return fetched, seals


def _exchange(memory: Memory, shared: SharedCopy, state: SyncState, result: Synced, during: During) -> str | None:
    """Receive, and then send. Returns the stamp of the files as sent, or None if another clone pushed first."""
    seals_before = dict(shared.seals)
    with during("Taking in what others shared"):
        fetched, seals = _take_in(memory, shared, state, result)
        seen = dict.fromkeys(shared.pushes[-1:], fetched)
        state.save(shared.remote, seen)
    files = agreement.stamp_of_files(memory.gcc_dir)
    if not result.share:
        return files
    with during("Gathering what to send"):
        _send(memory, shared, fetched, seals, result)
        if not result.sent and shared.seals == seals_before:
            return files
        shared.deleted += map(fetched.fingerprint, result.sent.removed)
        changed = {record.id for record in (*result.sent.added, *result.sent.updated)}
        # Saved first: after a kill, the next fetch shows which of the two is true.
        state.save(shared.remote, seen | {shared.next_push: fetched.after(changed, shared.store, shared.deleted)})
    return files if shared.push() else None


def _send(memory: Memory, shared: SharedCopy, known: Baseline, seals: Seals, result: Synced) -> None:
    share = result.share or outgoing.DEFAULT_SHARE
    if outgoing.includes(share, "sessions") and any(item.kind != "change" for item in inbox.changes(memory)):
        share, result.is_held_back = "notes", True
    with memory.transaction() as tx:
        result.sent = outgoing.send(tx, shared.store, known, seals, share)


@contextlib.contextmanager
def _scratch_folder(memory: Memory) -> Iterator[Path]:
    """A folder inside the workspace, where `forget`, `redact` and the next sync find the copy that a kill leaves."""
    parent = Folder(memory.gcc_dir).full(traces.SYNC_COPY)
    os.makedirs(parent, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            yield Path(folder)
    finally:
        shutil.rmtree(parent, ignore_errors=True)


def _checked(shared: SharedCopy) -> tuple[Offers, Baseline]:
    """Read all of the shared copy before any of it is taken in."""
    try:
        with shared.store.transaction() as tx:
            offers = [(stream, list(records)) for stream, records in transfer.everything(tx)]
        return offers, baseline.of(shared.store, shared.deleted, (each for _, records in offers for each in records))
    except BrokenFile as error:
        raise Damaged(
            f"The memory on {shared.remote} is damaged ({Path(error.path).name}: {error.problem}). Every clone has its "
            f"own copy, so run `git push {shared.remote} --delete {shared.ref}`, and then `contexa sync` in each."
        ) from None


def receive(memory: Memory, source: Store, known: Baseline, changes: Changes) -> None:
    """Merge a copy that is the user's own into this memory, and add what that did to `changes`."""
    for ref in _newly_forgotten_sessions(memory, source, known):
        removals.forget(memory, ref)
        changes.removed.append(stored_sessions.document_name(ref))
    changes.updated += _forget_as_in(memory, source)
    with source.transaction() as tx:
        joining = Transfer(tx, FileStore(memory.gcc_dir), known, source_wins=True, changes=changes)
        joining.branches()
        joining.documents()
        joining.records(transfer.everything(tx))
    _settle(memory, changes)


def _settle(memory: Memory, changes: Changes) -> None:
    memory.take_in()  # which cleans our own copies of what arrived cleaned
    texts = changes.written.items()
    was_replaced = any("[REDACTED" in text or "forgotten: true" in text or at.startswith(CLEANED) for at, text in texts)
    if was_replaced or changes.removed or changes.updated:
        traces.drop_indexes(memory.store, memory.gcc_dir)


def _newly_forgotten_sessions(memory: Memory, source: Store, known: Baseline) -> list[str]:
    """The refs of the sessions that another clone has forgotten. This one may have steps of theirs that never left."""
    with memory.transaction() as tx:
        remembered = {
            stored_sessions.document_name(session.ref): session.ref for session in stored_sessions.listing(tx)
        }
    with source.transaction() as tx:
        texts = tx.get_many(SHARED, list(remembered))
    changed = (path for path, text in texts.items() if not known.has_text(path, text))
    theirs = {path: session_document.parse(texts[path], path) for path in changed}
    return [remembered[path] for path, session in theirs.items() if session_document.is_forgotten(session)]


def _forget_as_in(memory: Memory, source: Store) -> list[Record]:
    """Repeat what another clone has forgotten or redacted, since only this one knows where else it has that text.

    Returns the shared records that it cleaned.
    """
    with source.transaction() as tx:
        cleaned = {record.id: record for _, records in transfer.everything(tx) for record in records if record.revision}
    with memory.transaction() as tx:
        found = (record for stream in reads.all_streams(tx) for record in reads.with_ids(tx, stream, cleaned))
        held = [record for record in found if not record.is_forgotten]
    changed: set[str] = set()
    for id in sorted({record.id for record in held if cleaned[record.id].is_forgotten}):
        changed.update(removals.forget(memory, id).records)
    for text in sorted({text for record in held for text in record_versions.redacted(record, cleaned[record.id])}):
        changed.update(removals.redact(memory, text).records)
    return [record for id, record in cleaned.items() if id in changed]
