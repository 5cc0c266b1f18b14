"""A commit that corrects an earlier one. A small file beside the earlier one points to it, so that
nobody has to read all later commits to learn of it, and clones can merge their corrections without conflict.
"""

from contexa._format.records import Commit
from contexa._history import reads
from contexa._store import Transaction

FOLDER = "corrections"


def save(tx: Transaction, wrong: Commit, right: Commit) -> None:
    tx.put(wrong.branch, f"{FOLDER}/{wrong.id}.{right.id}", f"{right.branch}\n")


def latest(tx: Transaction, commit: Commit) -> Commit:
    """The commit that has the last word on this one: itself, unless it was corrected."""
    seen = {commit.id}
    while later := [correction for correction in _corrections_of(tx, commit) if correction.id not in seen]:
        commit = max(later, key=lambda correction: correction.time)
        seen.add(commit.id)
    return commit


def _corrections_of(tx: Transaction, commit: Commit) -> list[Commit]:
    found = []
    for name in tx.documents(commit.branch, FOLDER):
        wrong, _, right = name.partition(".")
        if wrong == commit.id:
            branch = (tx.get(commit.branch, f"{FOLDER}/{name}") or "").rstrip("\n")
            if branch in tx.branches() and (correction := reads.commit_with_id(tx, branch, right)):
                found.append(correction)
    return found


def corrected_on(tx: Transaction, branch: str) -> list[Commit]:
    ids = dict.fromkeys(name.partition(".")[0] for name in tx.documents(branch, FOLDER))
    return [commit for id in ids if (commit := reads.commit_with_id(tx, branch, id))]
