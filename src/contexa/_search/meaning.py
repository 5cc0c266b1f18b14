"""Search by meaning: gives texts their vectors, and scores them by how near they are to a question."""

import time
from collections.abc import Collection

from contexa._search import sources
from contexa._search.index import Index, IndexedText
from contexa._search.index_updates import Progress
from contexa._search.model import Model
from contexa._store import Store

_TEXTS_A_WRITE = 64
_WEIGHT = 2  # of a cosine, where the best score by words is 1
_NEAREST = 200
_LEAST_COSINE = 0.25  # below this, a text that is not among the best by words is no match
_FEW_ENOUGH_TO_COMPARE = 2000


def catch_up(store: Store, index: Index, model: Model, deadline: float, progress: Progress | None = None) -> int:
    """Make the missing vectors, the newest first, until a time on the monotonic clock. Returns how many are left."""
    index.use_model(model.id, model.dimensions)
    missing = index.without_vectors()
    total = len(missing)
    while missing and time.monotonic() < deadline:
        entries = {entry.number: entry for entry in index.entries(missing[-_TEXTS_A_WRITE:])}
        del missing[-_TEXTS_A_WRITE:]
        with store.transaction() as tx:
            texts = [sources.text_at(tx, entry) for entry in entries.values()]
        index.add_vectors({text.digest: model.vector(_passages(text)) for text in texts if text})
        if progress:
            progress(total - len(missing), total)
    return len(missing)


def _passages(text: IndexedText) -> list[str]:
    """The start of what was said, and of what was seen."""
    return [" ".join(part[:5000].split()) for part in (text.said, text.seen) if part.strip()] or [""]


def scores(
    index: Index, model: Model, question: str, best_by_words: list[int], allowed: Collection[int] | None
) -> dict[int, float]:
    """What to add to the scores of the best texts by words, and of those nearest in meaning."""
    vector = model.vector([question])
    # A narrow filter might allow none of the nearest.
    near = (
        allowed if allowed is not None and len(allowed) <= _FEW_ENOUGH_TO_COMPARE else index.nearest(vector, _NEAREST)
    )
    by_words = set(best_by_words)
    return {
        number: _WEIGHT * max(0, cosine)
        for number, cosine in index.cosines(vector, by_words.union(near)).items()
        if cosine >= _LEAST_COSINE or number in by_words
    }
