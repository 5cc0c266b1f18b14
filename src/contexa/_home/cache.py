"""The folder of all that hooks answer from, such as the catalogue. It is local, and forgetting deletes it.

The hook before a call looks here, and cannot afford to import `Folder` for that.
"""

import os
from zlib import crc32

from contexa._home.repositories import read_small

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from contexa._home.folder import Folder

    T = TypeVar("T")

RECALL_CACHE = ".local/cache/recall"
PATH_NOTES = "triggered-notes-1.jsonl"  # empty if no note is about a path, which a hook sees without loading any
STAMP = "stamp"  # that a database had before the catalogue, its side files and the rules were last brought up to date
ERROR_LESSONS = "error-lessons-1.json"  # the lessons that an error can bring up


def _key(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"


class Cache:
    """The files of one store. Several workspaces in a database may be used from one project folder."""

    def __init__(self, gcc_dir: str, database_name: str = "") -> None:
        self.gcc_dir, self.is_of_a_database = gcc_dir, bool(database_name)
        self._prefix = f"{RECALL_CACHE}/{_key(database_name)}-" if database_name else f"{RECALL_CACHE}/"

    @property
    def _folder(self) -> "Folder":
        from contexa._home.folder import Folder

        return Folder(self.gcc_dir)

    def path(self, name: str) -> str:
        """Where a file is. Unlike `full`, it does not check for links on the way."""
        return f"{self.gcc_dir}/{self._prefix}{name}"

    def full(self, name: str) -> str:
        return self._folder.full(self._prefix + name)

    def read(self, name: str) -> str:
        return (self._folder.read(self._prefix + name) or b"").decode(errors="replace")

    def stamp(self) -> str:
        return read_small(self.path(STAMP))

    def make(self, name: str) -> None:
        """Create an empty file, unless it is there."""
        # Closing a file drops all of the process's locks on it, so one that may be in use is not opened here.
        if os.path.islink(path := self.full(name)) or not os.access(path, os.W_OK):
            self._make_folder()
            os.close(self._folder.descriptor(self._prefix + name, os.O_RDWR | os.O_CREAT))

    def write(self, name: str, text: str) -> None:
        if self.read(name) != text:
            self._make_folder()
            self._folder.replace(self._prefix + name, text.encode())

    def _make_folder(self) -> None:
        folder = self._folder
        folder.make_private_directory(RECALL_CACHE.partition("/")[0])
        folder.make_directory(RECALL_CACHE)


def for_url(gcc_dir: str, url: str) -> Cache:
    """The cache of the store at a URL, or of the files if there is none."""
    return Cache(gcc_dir, (read_small(Cache(gcc_dir).path(f"{_key(url)}.name")) or url) if url else "")


def name_url(gcc_dir: str, url: str, database_name: str) -> None:
    """Leave word of which store a URL means, since only the database's driver can tell, and that loads slowly."""
    Cache(gcc_dir).write(f"{_key(url)}.name", database_name)


def on_disk_or_in_memory(use: "Callable[[bool], T]", *failures: type[Exception]) -> "T":
    """Call a function that uses an SQLite cache, and tell it whether to keep that in memory.

    A file that is damaged gets deleted as it fails, so the second try builds it anew. If that fails too, the disk is
    full, read-only or busy.
    """
    for _ in range(2):
        try:
            return use(False)
        except failures:
            continue
    return use(True)


def delete_all(gcc_dir: str) -> None:
    import contextlib

    from contexa._home.folder import Folder
    from contexa._home.lock import on_caches

    folder = Folder(gcc_dir)
    with on_caches(gcc_dir, to_delete=True), contextlib.suppress(FileNotFoundError):
        if folder.is_directory(RECALL_CACHE):
            folder.remove_directory(RECALL_CACHE)
