"""What `sync` keeps on this machine between its runs, and what becomes of that when two memories are joined."""

import json

from contexa._format.record_text import derived_id
from contexa._git.in_repo import SYNC_STATE
from contexa._history.draft import new_id
from contexa._home.folder import LOCAL, Folder
from contexa._sharing.baseline import Baseline
from contexa._sharing.outgoing import SHARES


class SyncState:
    """The remote that was used last, what the user chose to send where, and each remote's baselines by push."""

    def __init__(self, gcc_dir: str) -> None:
        self._folder = Folder(gcc_dir)
        self.shares: dict[str, str] = {}  # by a hash of the remote's address
        self.id = new_id()  # stands for the user, if git does not know who that is
        self.senders: list[str] = []  # a hash of each git identity that has synced from here, the latest last
        self.older_remotes: list[str] = []  # those that version 2.1.0 synced with, and this one has not yet
        try:
            stored = json.loads(self._folder.read(f"{LOCAL}/{SYNC_STATE}") or b"{}")
            self.last_remote: str | None = stored["remote"]
            self.baselines = {
                remote: {push: Baseline(**values) for push, values in by_push.items()}
                for remote, by_push in stored["baselines"].items()
            }
            self.shares, self.id = dict(stored.get("shares", {})), stored.get("id", self.id)
            self.senders = list(stored.get("senders", ()))
            self.older_remotes = list(stored.get("older remotes", self.baselines))
        except (ValueError, KeyError, TypeError, AttributeError):
            self.last_remote, self.baselines = None, {}

    def baseline(self, remote: str, pushes: list[str]) -> Baseline:
        """The latest baseline that the remote's copy descends from. It is empty if someone has reset its ref."""
        known = self.baselines.get(remote, {})
        return next((known[push] for push in reversed(pushes) if push in known), Baseline())

    def all_known(self) -> Baseline:
        """All that any remote has held, by the baselines."""
        known = Baseline()
        for baseline in (each for by_push in self.baselines.values() for each in by_push.values()):
            known.records |= baseline.records
            known.documents |= baseline.documents
        return known

    def sign_as(self, identity: str) -> None:
        sender = derived_id(identity)
        self.senders = [*(each for each in self.senders if each != sender), sender]

    def save(self, remote: str, baselines: dict[str, Baseline]) -> None:
        self.last_remote, self.baselines[remote] = remote, baselines
        self.older_remotes = [name for name in self.older_remotes if name != remote]
        self.write()

    def write(self) -> None:
        stored = {
            name: {push: vars(baseline) for push, baseline in by_push.items()}
            for name, by_push in self.baselines.items()
        }
        state = {"remote": self.last_remote, "shares": self.shares, "id": self.id, "older remotes": self.older_remotes}
        data = json.dumps(state | {"senders": self.senders, "baselines": stored}).encode()
        self._folder.write_local(SYNC_STATE, data, flush=True)


def common_baseline(earlier: SyncState, later: SyncState) -> Baseline:
    """What both had from one remote, as it was when the first of them last synced. It tells whose edit is new."""
    old, new = earlier.all_known(), later.all_known()
    paths = old.documents.keys() & new.documents.keys()
    if not any(path.startswith(("notes/", "sessions/")) for path in paths):  # every memory has a roadmap
        return Baseline()
    records = {id: hashed for id, hashed in old.records.items() if id in new.records}
    return Baseline(records, {path: old.documents[path] for path in paths})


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
