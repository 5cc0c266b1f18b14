"""Keeps the search indexes up in a server, so that no search has to index a busy hour's work."""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from contexa._operations import scopes, searches
from contexa._operations.memory import Memory
from contexa._search import index_updates, stores
from contexa._search.index import Index
from contexa._store.retries import retried
from contexa.errors import ContexaError, warn

if TYPE_CHECKING:
    from contexa._search.model import Model

_SECONDS_BETWEEN_ROUNDS = 5
_SECONDS_A_WORKSPACE = 0.05  # so that looking at thousands of idle scopes takes a small share of the time
_SECONDS_FOR_VECTORS = 2
_SECONDS_WITHOUT_A_MODEL = 60  # since each try may ask the hub


def keep_indexes_up(memory: Memory, stop: threading.Event | None = None) -> None:
    """Index a workspace and its scopes until `stop`, in a server's thread. It outlasts a database's restart."""
    keeper, stop = _Keeper(replace(memory)), stop or threading.Event()
    while not stop.wait(keeper.run_round()):
        pass


class _Keeper:
    """Indexes a workspace and its scopes, a round at a time."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._next_try_of_model = memory, 0.0
        self._last_problem: dict[str, str] = {}  # by what it is about

    def run_round(self) -> float:
        """Index all new words, and then make vectors until the next round is due. Returns how long that still is."""
        workspaces = [self._memory]
        with self._reporting("The list of scopes"):
            workspaces += scopes.all_below(self._memory)
        for each in workspaces:
            self._update(each, None)
        model = self._model()
        due = time.monotonic() + max(_SECONDS_BETWEEN_ROUNDS, _SECONDS_A_WORKSPACE * len(workspaces))
        while model and workspaces:  # in turns, so that a large one does not keep the others waiting
            workspaces = [each for each in workspaces if self._update(each, model)]
            if time.monotonic() > due:
                break
        return max(0, due - time.monotonic())

    def _update(self, memory: Memory, model: "Model | None") -> bool:
        with self._reporting(f"The {'vectors' if model else 'words'} of {memory.store.name}"):
            return _update_index(memory, model)
        return False

    def _model(self) -> "Model | None":
        if time.monotonic() >= self._next_try_of_model:
            with self._reporting("The model"):
                return searches.model_of(self._memory)
            self._next_try_of_model = time.monotonic() + _SECONDS_WITHOUT_A_MODEL
        return None

    @contextlib.contextmanager
    def _reporting(self, subject: str) -> Iterator[None]:
        """Warn of a failure in the block, once while it lasts, and go on."""
        try:
            yield
        except (ContexaError, OSError) as error:
            if self._last_problem.get(subject) != str(error):
                warn(f"A search index is not being kept up to date. {subject}: {error}")
            self._last_problem[subject] = str(error)
        else:
            self._last_problem.pop(subject, None)


@retried
def _update_index(memory: Memory, model: "Model | None") -> bool:
    """Index all that is new and, with a model, make a few vectors. Returns whether more are to be made."""

    def update(index: Index) -> bool:
        index_updates.catch_up(memory.store, index)
        if not model:
            return False
        from contexa._search import meaning

        return meaning.catch_up(memory.store, index, model, time.monotonic() + _SECONDS_FOR_VECTORS) > 0

    memory.take_in()
    return stores.with_index(memory.store, memory.gcc_dir, update)
