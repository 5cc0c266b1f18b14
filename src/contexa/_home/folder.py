"""The `.GCC/` folder: where things are, and opening them without following a link out of it."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from io import FileIO

from contexa.errors import Busy, Damaged

LOCAL = ".local"
FOUND = f"{LOCAL}/found"  # the notes and sessions that were there before this machine first used the folder
CACHE = f"{LOCAL}/cache"  # all that can be built again. Forgetting empties it, so derived text belongs here
STOPS = f"{LOCAL}/stops"  # a log for each session that a rule has stopped
SET_ASIDE = ".set-aside"
SCOPES = ".scopes"  # the dot keeps it out of every list of documents, in earlier versions too
APPEND = os.O_RDWR | os.O_APPEND
NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL

_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_BINARY = getattr(os, "O_BINARY", 0)
_IN_USE = 32  # Windows' number for this error
_SECONDS_FOR_READERS = 2 if os.name == "nt" else 0


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def stamp_of(status: os.stat_result) -> int:
    """A number that changes when a file does. On Windows, `st_ctime` is when it was created."""
    return (max(status.st_ctime_ns, status.st_mtime_ns) + status.st_ino + (status.st_size << 32)) % 2**63


def sync_directory(path: str) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def keep_to_owner(root: str) -> None:
    """Let nobody else read a folder, or anything in it."""
    for directory, _, names in os.walk(root):
        os.chmod(directory, 0o700)
        for path in (os.path.join(directory, name) for name in names):
            try:
                if not os.path.islink(path):
                    os.chmod(path, 0o600)
            except FileNotFoundError:
                pass  # another process's draft


def move_over(source: str, target: str) -> None:
    when_closed(lambda: os.replace(source, target))


def replace_file(path: str, data: bytes) -> None:
    """Replace a file outside any memory in one move, with the permissions that it had. `Folder` does those inside."""
    draft = f"{path}.{os.getpid()}.draft"
    try:
        with open(draft, "wb") as file:
            if os.path.exists(path):
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        move_over(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def when_closed(change: Callable[[], None]) -> None:
    """Make a change to a file, and try again while it is open.

    Windows replaces or deletes no file that is open, and a hook or a virus scanner may be reading it just now.
    """
    deadline = time.monotonic() + _SECONDS_FOR_READERS
    while True:
        try:
            return change()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.01)


class Folder:
    """Takes paths relative to `.GCC/`. It remembers the directories it has checked, so keep it briefly."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._directories = {""}

    def is_directory(self, path: str) -> bool:
        if path in self._directories:
            return True
        parent = path.rpartition("/")[0]
        if parent not in self._directories and not self.is_directory(parent):
            return False
        try:
            mode = os.lstat(f"{self.root}/{path}").st_mode
        except FileNotFoundError:
            return False
        if stat.S_ISLNK(mode):
            raise self._link(path)
        if stat.S_ISDIR(mode):
            self._directories.add(path)
        return path in self._directories

    def full(self, path: str) -> str:
        """The whole path, once no directory on the way to it is a link."""
        if (parent := path.rpartition("/")[0]) not in self._directories:
            self.is_directory(parent)
        return f"{self.root}/{path}".replace("/", os.sep)

    def descriptor(self, path: str, flags: int) -> int:
        full = self.full(path)
        if not _NO_FOLLOW and os.path.islink(full):
            raise self._link(path)
        try:
            return os.open(full, flags | _NO_FOLLOW | _BINARY, 0o666 & self._mode() if flags & os.O_CREAT else 0)
        except OSError:
            if os.path.islink(full):
                raise self._link(path) from None
            raise

    def open(self, path: str, flags: int = os.O_RDONLY) -> FileIO:
        return FileIO(self.descriptor(path, flags), "r+" if flags & (os.O_RDWR | os.O_WRONLY) else "r")

    def read(self, path: str) -> bytes | None:
        try:
            with self.open(path) as file:
                return file.readall()
        except FileNotFoundError:
            return None

    def names(self, path: str) -> list[str]:
        return sorted(os.listdir(f"{self.root}/{path}")) if self.is_directory(path) else []

    def files_under(self, path: str) -> list[str]:
        """The names of the files in a folder and in its subfolders, hidden subfolders aside."""
        if not self.is_directory(path):
            return []
        found = []
        with os.scandir(f"{self.root}/{path}") as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    found.append(entry.name)
                elif not entry.name.startswith("."):
                    found += [f"{entry.name}/{name}" for name in self.files_under(f"{path}/{entry.name}")]
        return sorted(found)

    def statuses(self, path: str, names: list[str], ending: str = "") -> Iterator[tuple[str, os.stat_result]]:
        """Those of these names in a folder that exist, with their statuses. An `ending` leads to a file below each."""
        full = self.full(path)
        # From a descriptor, each lookup is shorter.
        directory = os.open(full, os.O_RDONLY) if names and os.stat in os.supports_dir_fd else None
        prefix = f"{full}/" if directory is None else ""
        try:
            for name in names:
                try:
                    yield name, os.lstat(f"{prefix}{name}{ending}", dir_fd=directory)
                except (FileNotFoundError, NotADirectoryError):  # editors and git take no lock
                    continue
        finally:
            if directory is not None:
                os.close(directory)

    def make_directory(self, path: str) -> None:
        if not self.is_directory(path):
            self.make_directory(path.rpartition("/")[0])
            try:
                os.mkdir(f"{self.root}/{path}", self._mode())
            except FileExistsError:
                pass

    def remove(self, path: str) -> None:
        """Delete a file or a folder, which need not exist."""
        try:
            if self.is_directory(path):
                self.remove_directory(path)
            else:
                self.remove_file(path)
        except FileNotFoundError:
            pass

    def remove_older(self, path: str, seconds: float) -> None:
        """Delete the files in a folder that have not been written for so long."""
        for file in (self.full(f"{path}/{name}") for name in self.names(path)):
            try:
                if os.lstat(file).st_mtime < time.time() - seconds:
                    os.unlink(file)
            except FileNotFoundError:
                pass  # another process was quicker

    def remove_directory(self, path: str) -> None:
        import shutil

        self._directories = {""}
        when_closed(lambda: shutil.rmtree(self.full(path)))

    def remove_file(self, path: str) -> None:
        """Delete a file, if it exists."""
        try:
            when_closed(lambda: os.unlink(self.full(path)))
        except FileNotFoundError:
            pass
        except PermissionError as error:
            if getattr(error, "winerror", 0) != _IN_USE:
                raise
            raise Busy(f"Another program has {self.full(path)} open. Try again once it has finished.") from None

    def make_private_directory(self, path: str) -> None:
        """Make a folder that never shows in `git status`."""
        if not self.is_directory(path):
            os.makedirs(self.root, exist_ok=True)  # a workspace in a database has only machine state here
            found = self.found_here() if path == LOCAL else []
            self.make_directory(path)
            if found:
                self.replace(FOUND, os.fsencode("\n".join(found)))
        if not self.read(f"{path}/.gitignore"):
            with self.open(f"{path}/.gitignore", os.O_WRONLY | os.O_CREAT) as file:
                write_all(file.fileno(), b"*\n")

    def found_here(self) -> list[str]:
        """The paths of the notes and sessions that came without machine state, as in a clone or an archive."""
        if self.is_directory(LOCAL):
            return os.fsdecode(self.read(FOUND) or b"").splitlines()
        folders = (name for name in ("notes", "sessions") if os.path.isdir(self.full(name)))
        return [f"{folder}/{name}" for folder in folders for name in os.listdir(self.full(folder))]

    def open_local(self, path: str, flags: int) -> FileIO:
        """Open a file of machine state to write, once its folder exists and is hidden from git."""
        self.make_private_directory(LOCAL)
        self.make_directory(path.rpartition("/")[0])
        return self.open(path, flags | os.O_CREAT)

    def write_new(self, path: str, chunks: Iterable[bytes], *, flush: bool = True) -> None:
        self.make_directory(path.rpartition("/")[0])
        with self.open(path, NEW) as file:
            for chunk in chunks:
                write_all(file.fileno(), chunk)
            if flush:
                os.fsync(file.fileno())

    def write_local(self, name: str, data: bytes, *, flush: bool = False) -> None:
        """Replace a small file of machine state in one move."""
        self.replace(f"{LOCAL}/{name}", data, flush=flush)

    def write_cache(self, name: str, data: bytes) -> None:
        """Replace a file that can be built again. Where it cannot be written, do without it."""
        try:
            self.make_private_directory(LOCAL)
            self.make_directory(f"{CACHE}/{name}".rpartition("/")[0])
            self.replace(f"{CACHE}/{name}", data)
        except OSError:
            pass

    def replace(self, path: str, data: bytes, *, flush: bool = False) -> None:
        """Replace a file in one move."""
        self.make_private_directory(LOCAL)
        draft = f"{LOCAL}/{os.urandom(8).hex()}.draft"
        try:
            self.write_new(draft, [data], flush=flush)
            move_over(self.full(draft), self.full(path))
        except BaseException:
            self.remove_file(draft)
            raise

    def set_aside(self, path: str, chunks: Iterable[bytes]) -> str:
        """Keep bytes that are about to leave a file. Returns where they are."""
        self.make_private_directory(SET_ASIDE)
        kept = f"{SET_ASIDE}/{os.urandom(4).hex()}-{'-'.join(path.split('/')[-2:])[-60:]}"
        self.write_new(kept, chunks)
        sync_directory(self.full(SET_ASIDE))
        return self.full(kept)

    def _mode(self) -> int:
        """What is made in a folder that is its owner's alone is so too. Elsewhere the umask decides."""
        return 0o777 if os.stat(self.root).st_mode & 0o077 else 0o700

    def _link(self, path: str) -> Damaged:
        return Damaged(
            f"{self.root}/{path} is a symbolic link, and Contexa follows none inside .GCC/. "
            "Remove it, or put the real file or folder in its place."
        )
