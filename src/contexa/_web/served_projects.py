"""The projects that one viewer serves, and what it keeps of each between requests."""

import os
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from contexa import _opener
from contexa._capture import agent_state
from contexa._catalogue.session_list import SessionList, rough_stamp
from contexa._history import reads
from contexa._home.locations import PRIVATE, Location
from contexa._operations import projects, recalls, sessions, stats
from contexa._operations.memory import Memory, open_memory
from contexa._search import index_updates, stores
from contexa._store import MAIN
from contexa._web.chore import Chore
from contexa._web.mishaps import Mishaps
from contexa.errors import NotFound

_SECONDS_FOR_A_DATABASE = 1  # a page would rather say that it is away, and ask again


class ServedProject:
    """One memory. Its pages follow the branch that the work is on, unless one is pinned."""

    def __init__(self, memory: Memory, root: str, *, is_pinned: bool = False) -> None:
        if memory.store.server:
            memory.store.server.patience = _SECONDS_FOR_A_DATABASE
        self.memory, self._is_pinned = memory, is_pinned
        self.root = root  # with which its addresses start
        self._listing_at = lru_cache(1)(lambda stamp: sessions.listing(memory))
        self._sizes_at = lru_cache(1)(lambda *stamps: stats.sizes(memory))
        self.mishaps = Mishaps(self.listing)
        self.indexing, self.counting = Chore(_index), Chore(self.mishaps.update)
        self.learning = Chore(_learn, once=True)  # after that, each page's own reading keeps the catalogue up

    def listing(self) -> SessionList:
        """The catalogue's list. A page cannot wait for every document's stamp, so it goes by their folder's."""
        return self._listing_at(rough_stamp(self.memory.store))

    def sizes(self, listing: SessionList) -> stats.Sizes:
        """The sizes. In files they hold until a record is written, or the list of sessions is read again."""
        if self.memory.store.server:
            return stats.sizes(self.memory)
        with self.memory.store.transaction() as tx:
            stamps = tuple(tx.stream_stamps().items())
        return self._sizes_at(listing, stamps)

    def current(self) -> Memory:
        """A handle for one request."""
        memory = _opener.caught_up(replace(self.memory, looks_often=True))  # the spool says where sessions are
        with memory.transaction() as tx:
            if not self._is_pinned:
                branch = agent_state.latest_branch(memory.gcc_dir, str(memory.worktree))
                memory.branch = branch if reads.is_branch(tx, branch) else MAIN
        return memory


def _index(memory: Memory, progress: index_updates.Progress) -> None:
    stores.with_index(memory.store, memory.gcc_dir, lambda index: index_updates.catch_up(memory.store, index, progress))


def _learn(memory: Memory, progress: index_updates.Progress) -> None:
    """Bring the catalogue that hooks answer from up to date, and the lessons in it."""
    recalls.read_catalogue(memory, lambda found: None)


class ProjectChoice(NamedTuple):
    """A project as the switcher lists it."""

    label: str
    project: ServedProject
    is_gone: bool = False
    is_off: bool = False


class Projects:
    """The one in which the viewer was started, if any, and the user's private memories."""

    def __init__(self, home: ServedProject | None, shows_others: bool) -> None:
        self.home, self.shows_others = home, shows_others
        self._opened: dict[tuple[str, str], ServedProject] = {}

    def choices(self) -> list[ProjectChoice]:
        """The projects, listed anew each time, since a session may start one and the user may remove one."""
        listed = [ProjectChoice(each.name, self._served(each), each.is_gone, each.is_off) for each in self._listing()]
        if self.home and all(each.project is not self.home for each in listed):
            listed.append(ProjectChoice(self.home.memory.worktree.name, self.home))
        namesakes = Counter(each.project.memory.worktree.name for each in listed)
        for at, each in enumerate(listed):
            if namesakes[name := each.project.memory.worktree.name] == 1:
                listed[at] = each._replace(label=name)
        return sorted(listed, key=lambda each: each.label.casefold())

    def named(self, name: str | None) -> ServedProject:
        """The project that an address names, or else the home."""
        if name is None and self.home:
            return self.home
        for each in self._listing():
            if each.name == name:
                return self._served(each)
        raise NotFound("There is no such project." if name else "This page belongs to a project. Choose one first.")

    def _listing(self) -> list[projects.ListedProject]:
        return [each for each in projects.listing() if os.path.isdir(each.gcc_dir)] if self.shows_others else []

    def _served(self, listed: projects.ListedProject) -> ServedProject:
        if self.home and listed.gcc_dir == self.home.memory.gcc_dir:
            return self.home
        folder = listed.folders[0] if listed.folders else os.path.dirname(listed.gcc_dir)
        if (key := (listed.name, folder)) not in self._opened:
            memory = open_memory(Location(PRIVATE, listed.gcc_dir, folder, listed.name))
            self._opened.setdefault(key, ServedProject(memory, f"/p/{quote(listed.name)}"))
        return self._opened[key]
