"""Finding records and documents."""

import functools
import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from contexa._history import validation
from contexa._home import settings
from contexa._notes import user_wide
from contexa._notes.note import Note
from contexa._operations.memory import Memory
from contexa._search import hits, index_updates, named, queries, request, search_terms, stores, user_wide_hits
from contexa._search.hits import Hits
from contexa._search.index import Filter, Index
from contexa._search.index_updates import Progress
from contexa._search.ranking import Ranking
from contexa._store.retries import retried
from contexa.errors import BrokenFile, warn

if TYPE_CHECKING:
    from contexa._search.model import Model

_SECONDS_FOR_VECTORS = 2


@retried
def search(
    memory: Memory,
    query: str,
    *,
    branch: str | None = None,
    limit: int = 10,
    skip: int = 0,
    kind: str | None = None,
    since: request.Moment = None,
    until: request.Moment = None,
    session: str | None = None,
    git_branch: str | Sequence[str] | None = None,
    by_session: bool = False,
    progress: Progress | None = None,
    most_to_index: int | None = None,
    waits_for_vectors: bool = False,
    rules: list[Note] | None = None,
) -> Hits:
    """A page of hits. Unless it waits for all vectors, it makes a few and uses those that exist.

    Rules for every project come first. Those searched are the `rules`, or else the ones that hold in this memory.
    """
    validation.at_least(limit, 1, "limit")
    validation.at_least(skip, 0, "skip")
    validation.text(query, "A query", search_terms.LONGEST_QUERY)
    branch = branch and memory.branch_or_current(branch)
    ids = _sessions_on(memory, git_branch)
    with memory.transaction() as tx:
        only = request.checked_filter(tx, branch, kind, since, until, session, ids)
    wanted = queries.SearchRequest(search_terms.parse(query), only, limit, skip, by_session)
    if not wanted.query.words:
        return Hits()
    model = model_of(memory)

    def find(index: Index) -> queries.Matches:
        index_updates.catch_up(memory.store, index, progress, most_to_index)
        if not model:
            return queries.find(index, wanted)
        from contexa._search import meaning

        deadline = math.inf if waits_for_vectors else time.monotonic() + _SECONDS_FOR_VECTORS
        meaning.catch_up(memory.store, index, model, deadline, progress)
        return queries.find(index, wanted, functools.partial(meaning.scores, index, model, query))

    matches = stores.with_index(memory.store, memory.gcc_dir, find)
    first = user_wide_hits.among(user_wide.in_force(memory.gcc_dir) if rules is None else rules, wanted)
    shown = first[skip : skip + limit]
    with memory.store.transaction() as tx:
        page = hits.page(tx, wanted._replace(skip=max(0, skip - len(first)), limit=limit - len(shown)), matches)
    return Hits([*shown, *page], len(first) + page.total)


@retried
def survey(
    memory: Memory,
    query: str,
    *,
    limit: int,
    rules: list[Note],
    kind: str | None = None,
    since: request.Moment = None,
    until: request.Moment = None,
    git_branch: str | Sequence[str] | None = None,
    by_session: bool = False,
    progress: Progress | None = None,
) -> queries.Survey:
    """How many hits a search by words would have, and how strong the best are. It costs a small part of a search."""
    validation.text(query, "A query", search_terms.LONGEST_QUERY)
    ids = _sessions_on(memory, git_branch)
    with memory.transaction() as tx:
        only = request.checked_filter(tx, None, kind, since, until, None, ids)
        is_ref = only == Filter() and bool(named.entries(tx, query))
    wanted = queries.SearchRequest(search_terms.parse(query), only, limit, by_session=by_session)

    def look(index: Index) -> queries.Survey:
        index_updates.catch_up(memory.store, index, progress)
        return queries.survey(index, wanted)

    total, best = stores.with_index(memory.store, memory.gcc_dir, look)
    first = is_ref + len(user_wide_hits.among(rules, wanted))
    return queries.Survey(total + first, [queries.Strength(math.inf, 0, -1)] * first + best)


def _sessions_on(memory: Memory, git_branch: str | Sequence[str] | None) -> set[str] | None:
    if not git_branch:
        return None
    from contexa._catalogue import session_list

    names = [git_branch] if isinstance(git_branch, str) else git_branch
    entries = session_list.read(memory.store, memory.gcc_dir).entries
    return {entry.id for entry in session_list.on_git_branches(entries, names)}


@retried
def phrases_held(memory: Memory, query: search_terms.Query, numbers: list[int]) -> Counter[int]:
    """How many of a query's phrases each of these texts of a survey holds."""
    entries = stores.with_index(memory.store, memory.gcc_dir, lambda index: index.entries(set(numbers)))
    with memory.store.transaction() as tx:
        return Ranking(tx, query).phrases_held(entries)


def model_of(memory: Memory) -> "Model | None":
    """The model for search by meaning, or None if that is off."""
    try:
        name = settings.load(memory.gcc_dir).embeddings if memory.embeddings is None else memory.embeddings
    except BrokenFile as error:
        warn(f"This search goes by words alone, since the settings cannot be read. {error}")
        return None
    if not name:
        return None
    from contexa._search import model

    while memory.parent:  # a scope has no project of its own
        memory = memory.parent
    return model.load(name, [memory.worktree, memory.root])
