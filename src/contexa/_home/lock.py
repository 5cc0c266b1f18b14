"""Locks that have a deadline and die with their holder."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator

from contexa._home.folder import LOCAL, Folder
from contexa.errors import Busy

DEADLINE_SECONDS = 30.0
CANNOT_WRITE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)

_OURS = f"{LOCAL}/lock"
_OTHER_PORTS = ".lock"


def _busy(folder: Folder) -> Busy:
    return Busy(
        f"Another process has held {folder.root} for {DEADLINE_SECONDS:g} seconds, so nothing was done. "
        "Try again, or end that process if it is stuck: its lock ends with it."
    )


class Lock:
    """Held from construction, until `release` or the end of a `with` block.

    Fresh descriptors make threads exclude each other as processes do.
    """

    def __init__(self, folder: Folder, path: str = _OURS, seconds: float | None = None) -> None:
        self._held: list[int] = []
        self._seconds = DEADLINE_SECONDS if seconds is None else seconds
        try:
            self._take(folder, _open_ours(folder, path))
            # Never created here: a leftover `.lock` stalls the TypeScript and Elixir ports.
            if path == _OURS and os.access(f"{folder.root}/{_OTHER_PORTS}", os.F_OK):
                self._take(folder, _open_existing(folder, _OTHER_PORTS))
        except BaseException:
            self.release()
            raise

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.release()

    def _take(self, folder: Folder, descriptor: int | None) -> None:
        if descriptor is None:
            return
        self._held.append(descriptor)
        if not _lock(descriptor, self._seconds):
            raise _busy(folder)

    def release(self) -> None:
        while self._held:
            release(self._held.pop())


def take_if_free(root: str) -> int | None:
    """Take a workspace's lock if that needs no waiting, no new file and no other port's lock. It is for `release`."""
    try:
        descriptor = os.open(f"{root}/{_OURS}", os.O_RDWR | os.O_NOFOLLOW)
    except OSError:
        return None
    is_taken = False
    try:
        is_taken = _lock(descriptor, 0) and not os.access(f"{root}/{_OTHER_PORTS}", os.F_OK)
    finally:
        if not is_taken:
            release(descriptor)
    return descriptor if is_taken else None


def release(descriptor: int) -> None:
    _unlock(descriptor)
    os.close(descriptor)


@contextlib.contextmanager
def on_caches(root: str, *, to_delete: bool = False) -> Iterator[None]:
    """Keep deleting a workspace's caches apart from filling them, which many may do at once.

    Otherwise a process that had read a text before it was removed would write it into a new cache.
    """
    with contextlib.ExitStack() as held:
        if sys.platform != "win32":  # where deleting waits by itself, until the catalogue is closed
            with contextlib.suppress(OSError):  # there may be no folder, or its disk cannot lock one
                held.callback(os.close, descriptor := os.open(root, os.O_RDONLY))
                if to_delete:
                    _lock(descriptor, DEADLINE_SECONDS)
                else:
                    fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield


def _open_ours(folder: Folder, path: str) -> int | None:
    if (descriptor := _open_existing(folder, path)) is not None:
        return descriptor
    try:
        folder.make_private_directory(LOCAL)
        return folder.descriptor(path, os.O_RDWR | os.O_CREAT)
    except OSError as error:
        if error.errno in CANNOT_WRITE:
            return None  # a read-only workspace can still be read
        raise


def _open_existing(folder: Folder, path: str) -> int | None:
    try:
        return folder.descriptor(path, os.O_RDWR)  # NFS locks only what is open for writing
    except FileNotFoundError:
        return None
    except OSError as error:
        if error.errno not in CANNOT_WRITE:
            raise
        return folder.descriptor(path, os.O_RDONLY) if os.path.lexists(folder.full(path)) else None


if sys.platform == "win32":
    import msvcrt
    import time

    _LOCKED_BYTE = 1 << 30  # past the end, since Windows would keep a backup from reading a byte that is locked

    def _lock(descriptor: int, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        while True:
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
                return True
            except PermissionError:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.002)

    def _unlock(descriptor: int) -> None:
        with contextlib.suppress(PermissionError):  # it was never taken
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int, seconds: float) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return seconds > 0 and _wait_for(descriptor, seconds)
        return True

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, since a forked child may share the descriptor

    def _wait_for(descriptor: int, seconds: float) -> bool:
        """Wait for the lock, and return whether it came in time.

        `flock` has no timeout, and polling starves beside a busy writer, so a thread does the waiting.
        """
        import threading

        duplicate, taken = os.dup(descriptor), threading.Event()

        def wait() -> None:
            try:
                fcntl.flock(duplicate, fcntl.LOCK_EX)
                taken.set()
            finally:
                os.close(duplicate)  # after a timeout this is the last descriptor, and closing it unlocks

        threading.Thread(target=wait, daemon=True).start()
        return taken.wait(seconds)
