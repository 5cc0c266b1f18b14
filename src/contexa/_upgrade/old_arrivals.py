"""Marks as teammates' the notes and sessions that the `sync` of 2.1.0 took in, which it left unmarked."""

import os
from pathlib import Path

from contexa._git.in_repo import SYNC_STATE
from contexa._home.folder import LOCAL


def mark(gcc_dir: str, worktree: Path) -> None:
    if not os.path.exists(f"{gcc_dir}/{LOCAL}/{SYNC_STATE}"):  # most have never synced, and the rest loads slowly
        return
    from contexa._git import git
    from contexa._sharing import incoming
    from contexa._sharing.sync_state import SyncState
    from contexa._store.files.store import FileStore

    if (state := SyncState(gcc_dir)).older_remotes:
        incoming.mark_by_authors(FileStore(gcc_dir), state.all_known().documents, ("", git.user_name(worktree)))
