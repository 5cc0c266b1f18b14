"""Searching all of the user's projects at once, listing their sessions, and opening what was found."""

import contextlib
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from contexa._home import locations, settings
from contexa._home.locations import Location
from contexa._notes import user_wide
from contexa._operations import projects, searches, sessions
from contexa._operations.memory import Memory, open_memory
from contexa._refs import refs
from contexa._search import queries, search_terms
from contexa._search.hits import Hit
from contexa._sessions.session_document import Session
from contexa._store import MAIN
from contexa.errors import BadInput, ContexaError, NotFound

T = TypeVar("T")
Place = tuple[queries.Strength, int]  # a match, and which of the projects has it
_READ_AT_FIRST, _ENOUGH_WITH_A_PHRASE = 25, 10


class OpenProject(NamedTuple):
    name: str  # the shortest that tells it from the others
    memory: Memory

    def ref(self, own: str) -> str:
        """One of its refs, as `show` takes it anywhere."""
        return f"{own}@{self.name}"


@dataclass
class Results(Generic[T]):
    found: list[tuple[OpenProject, T]] = field(default_factory=list)
    total: int = 0  # on all pages
    left_out: dict[str, str] = field(default_factory=dict)  # why each project that could not be read could not


def is_open_to_agents() -> bool:
    """Whether agents may look in every project.

    Only the settings for every project count, since a project's own may have come with its code.
    """
    chosen = settings.Settings()
    settings.apply(settings.everywhere(), chosen)
    return chosen.agents_see_all_projects


class Everywhere:
    """The projects that are on: those in the data folder, and `here` wherever its memory lies. Scopes are none."""

    def __init__(self, catch_up: Callable[[Memory], object], here: Memory | None = None, *, for_agent: bool) -> None:
        """List the projects. `catch_up` is called for each memory before it is read."""
        if for_agent and not is_open_to_agents():
            raise BadInput(
                "Agents see only the project that they work in. The user can change that in a terminal of their own, "
                "with `contexa config agents_see_all_projects true --everywhere`."
            )
        self._catch_up = catch_up
        known = projects.listing()
        namesakes = Counter(each.name.rpartition("-")[0] for each in known)
        self._by_name: dict[str, OpenProject] = {}
        for each in known:
            if _is_on(each):
                short = each.name.rpartition("-")[0]
                folder = each.folders[0] if each.folders else os.path.dirname(each.gcc_dir)
                is_here = here and here.gcc_dir == each.gcc_dir
                memory = here if here and is_here else open_memory(Location(locations.PRIVATE, each.gcc_dir, folder))
                self._by_name[each.name] = OpenProject(short if short and namesakes[short] == 1 else each.name, memory)
        if here and all(each.gcc_dir != here.gcc_dir for each in known):
            name = "-".join(Path(here.worktree).name.lower().replace("@", " ").split()) or "here"
            name += "-here" if name in namesakes else ""
            if not locations.locate_exactly(str(here.worktree)).is_off:
                self._by_name[name] = OpenProject(name, here)

    def _in_each(self, read: Callable[[Memory], T]) -> Results[T]:
        results, errors = Results[T](), []
        for project in self._by_name.values():
            try:
                self._catch_up(project.memory)
                results.found.append((project, read(project.memory)))
            except (ContexaError, OSError) as error:
                results.left_out[project.name] = str(error)
                errors.append(error)
        if not results.found and (refusal := next((each for each in errors if isinstance(each, BadInput)), None)):
            raise refusal  # the question is at fault, and no project
        return results

    def search(self, query: str, *, limit: int = 10, skip: int = 0, **options: Any) -> Results[Hit]:
        """A page of hits, with the options of `searches.survey`.

        The indexes and a few texts say which places go to which project, so only
        the projects on the page are searched in full.
        """

        def options_for(memory: Memory) -> dict[str, Any]:
            """The options for one project. A rule for every project opens in any, so only the first gives it."""
            is_first = memory is next(iter(self._by_name.values())).memory
            return options | {"rules": user_wide.read_all()[0] if is_first else []}

        surveyed = self._in_each(
            lambda memory: searches.survey(memory, query, limit=skip + limit, **options_for(memory))
        )
        places = [(strength, at) for at, (_, each) in enumerate(surveyed.found) for strength in each.strengths]
        places.sort(key=lambda place: place[0][:2], reverse=True)
        memories = [project.memory for project, _ in surveyed.found]
        order = [at for _, at in _phrases_first(places, memories, search_terms.parse(query))[: skip + limit]]
        results = Results[Hit]([], sum(each.total for _, each in surveyed.found), surveyed.left_out)
        pages = {}
        for at, count in Counter(order[skip:]).items():
            project = surveyed.found[at][0]
            try:
                chosen = options_for(project.memory)
                pages[at] = searches.search(project.memory, query, skip=order[:skip].count(at), limit=count, **chosen)
            except (ContexaError, OSError) as error:
                results.left_out[project.name] = str(error)
        results.found = [(surveyed.found[at][0], pages[at].pop(0)) for at in order[skip:] if pages.get(at)]
        return results

    def sessions(self, *, last: int | None = None, **filters: Any) -> Results[Session]:
        """Sessions, oldest first, with the filters of `sessions.picked`."""
        looked = self._in_each(lambda memory: sessions.picked(memory, last=last, **filters))
        found = [(project, session) for project, (_, listed) in looked.found for session in listed]
        found.sort(key=lambda each: each[1].started)
        return Results(found[-last:] if last else found, sum(count for _, (count, _) in looked.found), looked.left_out)

    def holder(self, ref: str) -> tuple[OpenProject, str]:
        """The project that a ref leads to, and the ref within it. An id needs no `@PROJECT` if only one has it."""
        own, at, name = ref.strip().strip("`").rpartition("@")
        if at:
            for whole, project in self._by_name.items():
                if name.lower() in (whole, project.name):
                    self._catch_up(project.memory)
                    return project, own
            raise NotFound(f"No one project that is on has the name {name[:80]!r}. `contexa projects` lists them.")
        holders = [project for project, has_it in self._in_each(lambda memory: _has(memory, name)).found if has_it]
        if len(holders) > 1:
            raise BadInput(f"{name!r} may be {' or '.join(each.ref(name) for each in holders[:5])}. Give one of these.")
        if not holders:
            raise NotFound(f"No project has the ref {name[:80]!r}. `contexa search --everywhere` gives refs.")
        return holders[0], name


def _phrases_first(places: list[Place], memories: list[Memory], query: search_terms.Query) -> list[Place]:
    """Move the texts that hold the query's phrases ahead. No more are read in all projects than would be in one."""
    unread = [place for place in places if 0 < place[0].complete < math.inf][: queries.most_read(query)]
    held: dict[tuple[int, int], float] = {(at, each.number): math.inf for each, at in places if each.number < 0}
    size = _READ_AT_FIRST
    while unread and list(held.values()).count(len(query.phrases)) < _ENOUGH_WITH_A_PHRASE:
        numbers = defaultdict(list)
        for strength, at in unread[:size]:
            numbers[at].append(strength.number)
        for at, some in numbers.items():
            with contextlib.suppress(ContexaError, OSError):  # the search that follows tells of it
                counts = searches.phrases_held(memories[at], query, some)
                held |= {(at, number): count for number, count in counts.items()}
        unread, size = unread[size:], 4 * size
    return sorted(places, key=lambda place: -held.get((place[1], place[0].number), 0))


def _is_on(project: projects.ListedProject) -> bool:
    clones = () if project.is_gone else project.folders
    return not (project.is_off or any(Location(locations.PRIVATE, project.gcc_dir, each).is_off for each in clones))


def _has(memory: Memory, ref: str) -> bool:
    with memory.transaction() as tx:
        try:
            refs.look_up(tx, ref, MAIN)
        except NotFound:
            return False
    return True
