"""A conversation's latest fold, kept so that any process sends the same prefix."""

import json
from typing import NamedTuple

from contexa._format.record_text import derived_id
from contexa._home.folder import CACHE, Folder
from contexa._operations.memory import Memory
from contexa._store.retries import retried

FOLDS = "folds"


class Fold(NamedTuple):
    cut: int  # the first message that is still sent
    made_at: int  # how many messages there were
    witness: str  # the id of the last event before then, which stands for the whole history
    briefing: str


def save_fold(memory: Memory, key: str, fold: Fold) -> None:
    """Losing it costs only one more fold."""
    name, data = f"{FOLDS}/{derived_id(key)}", json.dumps(fold).encode()
    if server := memory.store.server:  # a conversation's next request may go to a worker on any machine
        from contexa._store.postgres import services

        retried(services.cache)(server, name, data)
        return
    Folder(memory.gcc_dir).write_cache(name, data)


def load_fold(memory: Memory, key: str) -> Fold | None:
    name, data = f"{FOLDS}/{derived_id(key)}", None
    if server := memory.store.server:
        from contexa._store.postgres import services

        data = services.cached(server, name)
    try:
        return Fold(*json.loads(data or Folder(memory.gcc_dir).read(f"{CACHE}/{name}") or b""))
    except (ValueError, TypeError, OSError):
        return None
