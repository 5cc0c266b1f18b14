"""Ties a commit to the code: git's HEAD, and the state of the files that its steps changed."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from contexa._calls import tool_calls
from contexa._format.records import Commit
from contexa._git import checksums
from contexa._history import reads
from contexa._home import settings
from contexa._sessions import session_coverage
from contexa._store import Transaction
from contexa.errors import ContexaError

_STEPS_READ, _MOST_FILES = 300, 40
_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]\w{0,5}\b")


class Touched(NamedTuple):
    edited: list[str]
    named: list[str]  # perhaps changed, by a script: their times will tell
    since: float
    edited_by_others: set[str]  # by other sessions, whose edits must not pass for this one's scripts


def touched(tx: Transaction, branch: str, session: str = "") -> Touched:
    """The files that a branch's uncommitted steps changed, or may have. With a `session`, only its own steps count."""
    last = reads.last_commit(tx, branch)
    since = reads.moment(last.time if last else reads.metadata(tx, branch).created_at)
    edited: list[str] = []
    named: list[str] = []
    edited_by_others: set[str] = set()
    stretches = session_coverage.uncovered(tx, branch, session)
    if session and stretches:  # with the others' steps that lie among and after its own
        stretches = [range(stretches[0].start, tx.head(reads.steps_of(branch)).length)]
    for positions in stretches[-3:]:
        for step in reads.steps(tx, branch, positions[-_STEPS_READ:]):
            changed = tool_calls.of(step).changed if step.action else ()
            if session and step.session not in ("", session):
                edited_by_others.update(changed)
                continue
            edited += changed
            named += _FILE.findall(step.action[:2000])
            if session and step.is_live:  # another session may have committed since this turn began
                since = min(since, reads.moment(step.time))
    return Touched(edited, named, since.timestamp() - 0.02, edited_by_others)  # a file's clock runs a tick behind


def tied_to_code(commit: Commit, gcc_dir: str, worktree: Path, found: Touched, snapshot: bool | None) -> Commit:
    """The commit with git's HEAD, checksums of the changed files, and a snapshot if one is wanted."""
    from contexa._git import git

    files: dict[str, str] = {}
    mentioned = _FILE.findall(commit.contribution[:20_000])
    others = {checksums.inside(worktree, name) for name in found.edited_by_others}
    for name in dict.fromkeys([*reversed(found.edited), *mentioned, *reversed(found.named)]):
        path = checksums.inside(worktree, name) if len(files) < _MOST_FILES else None
        if path and (name in found.edited or (path not in others and os.path.getmtime(path) >= found.since)):
            relative = Path(path).relative_to(os.path.realpath(worktree)).as_posix()
            files[relative] = checksums.checksum(worktree, relative)
    saved, warning = take_snapshot(gcc_dir, worktree, snapshot)
    return replace(
        commit, git_head=git.head(worktree) or "", files=files, snapshot=commit.snapshot or saved, warning=warning
    )


def take_snapshot(gcc_dir: str, worktree: Path, wanted: bool | None) -> tuple[str, str]:
    """Save the working tree, by default if the settings say so. Returns its git commit and a warning, if any.

    One that was asked for must succeed. One that only the setting wants never costs the commit.
    """
    from contexa._git import git

    if wanted is False:
        return "", ""
    try:
        chosen = settings.load(gcc_dir)
        if not wanted and not (chosen.snapshot and git.is_repository(worktree)):
            return "", ""
        from contexa._git import snapshots

        tree = snapshots.present_tree(worktree, chosen)
        return snapshots.save(worktree, tree), tree.notice
    except ContexaError as error:
        if wanted:
            raise
        return "", f"Made without a snapshot: {error}"


def changed_since(worktree: Path, commits: Iterable[Commit]) -> dict[str, list[str]]:
    """For each commit's id, the files that are no longer as it saw them."""
    states: dict[str, str] = {}
    changed = {}
    for commit in commits:
        states |= {name: checksums.checksum(worktree, name) for name in commit.files if name not in states}
        changed[commit.id] = [name for name, state in commit.files.items() if states[name] != state]
    return changed
