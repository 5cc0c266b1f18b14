"""Marks as teammates' the notes and sessions that the `sync` of 2.1.0 took in, which it left unmarked."""

import os
from pathlib import Path

from contexa._git.in_repo import SYNC_STATE
from contexa._home.folder import LOCAL


def mark(gcc_dir: str, worktree: Path) -> None:
    if not os.path.exists(f"{gcc_dir}/{LOCAL}/{SYNC_STATE}"):  # most have never synced, and the rest loads slowly
        return
    from contexa._capture import agent_state
    from contexa._git import git
    from contexa._sessions import stored_sessions
    from contexa._sharing import incoming
    from contexa._sharing.sync_state import SyncState
    from contexa._store.files.store import FileStore

    if not (state := SyncState(gcc_dir)).older_remotes:
        return
    store = FileStore(gcc_dir)
    with store.transaction() as tx:
        sessions = stored_sessions.listing(tx)
    # The user may have had another name in git, and the hook that runs this may not see git's settings.
    ran_here = {each.author for each in sessions if agent_state.load(gcc_dir, each.id).client}
    incoming.mark_by_authors(store, state.all_known().documents, {"", git.user_name(worktree), *ran_here})
