"""What `sync` knows, when two of the user's memories become one."""

from contexa._sharing.baseline import Baseline, SyncState
from contexa._sharing.outgoing import SHARES


def common_baseline(earlier: SyncState, later: SyncState) -> Baseline:
    """What both had from one remote, as it was when the first of them last synced. It tells whose edit is new."""
    old, new = _all_known(earlier), _all_known(later)
    paths = old.documents.keys() & new.documents.keys()
    if not any(path.startswith(("notes/", "sessions/")) for path in paths):  # every memory has a roadmap
        return Baseline()
    records = {id: hashed for id, hashed in old.records.items() if id in new.records}
    return Baseline(records, {path: old.documents[path] for path in paths})


def ever_shared(state: SyncState) -> set[str]:
    """The paths of the documents that a remote has held."""
    return set(_all_known(state).documents)


def _all_known(state: SyncState) -> Baseline:
    known = Baseline()
    for baseline in (each for by_push in state.baselines.values() for each in by_push.values()):
        known.records |= baseline.records
        known.documents |= baseline.documents
    return known


def join(ours: SyncState, theirs: SyncState) -> None:
    """Join the sync states of two memories.

    Leave to send one memory is none to send the other. So an address keeps only what both were to send there.
    """
    both = ours.shares.keys() & theirs.shares.keys()
    ours.shares = {key: min(ours.shares[key], theirs.shares[key], key=SHARES.index) for key in both}
    ours.older_remotes = [name for name in ours.older_remotes if name in theirs.older_remotes]
    ours.senders = list(dict.fromkeys([*theirs.senders, *ours.senders]))
    for remote, by_push in theirs.baselines.items():
        ours.baselines[remote] = by_push | ours.baselines.get(remote, {})
    if remote_name := ours.last_remote or theirs.last_remote:
        ours.last_remote = remote_name
        ours.write()
