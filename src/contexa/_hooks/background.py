"""Lets a hook answer at once, and finish its work in a child process that ends with that work."""

import contextlib
import os
import sys
import time
from collections.abc import Callable

from contexa._capture import spool
from contexa._home.folder import Folder, sync_directory
from contexa._hooks.deadline import Deadline
from contexa.errors import Damaged

_LOCK = ".local/background-lock"  # which all such children share
_SECONDS = 20

if sys.platform == "win32":  # it cannot fork

    def start(gcc_dir: str, work: Callable[[], None]) -> bool:
        return False

    def wait(gcc_dir: str, seconds: float) -> None:
        pass

else:
    import fcntl

    def start(gcc_dir: str, work: Callable[[], None]) -> bool:
        """Hand work to a child. Returns false if there can be none, and the caller must do it."""
        try:
            with Folder(gcc_dir).open_local(_LOCK, os.O_RDWR) as lock:
                fcntl.flock(lock, fcntl.LOCK_SH)  # before the fork, so that no later hook can miss the child
                if not os.fork():
                    try:
                        _leave_the_client(lock.fileno())
                        _do(gcc_dir, work)
                    finally:
                        os._exit(0)
        except (OSError, Damaged):
            return False
        return True

    def wait(gcc_dir: str, seconds: float) -> None:
        """Wait until no child is at work."""
        deadline = time.monotonic() + seconds
        with contextlib.suppress(OSError, Damaged), Folder(gcc_dir).open(_LOCK, os.O_RDWR) as lock:
            while time.monotonic() < deadline:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return
                time.sleep(0.005)

    def _leave_the_client(kept: int) -> None:
        """Close the pipes that the client waits for, and leave the process group that it may end as it exits."""
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(nowhere, standard)
        os.closerange(3, kept)
        os.closerange(kept + 1, 1024)


def _do(gcc_dir: str, work: Callable[[], None]) -> None:
    try:
        with Deadline(_SECONDS):
            _flush_spool(gcc_dir)
            work()
    except BaseException as error:
        from contexa._secrets.scrubber import scrub

        if os.path.isdir(gcc_dir):
            spool.note_failure(gcc_dir, scrub(f"A turn could not be stored: {error or type(error).__name__}"))


def _flush_spool(gcc_dir: str) -> None:
    """Make the spool outlast a power cut, since the user sees that the turn has ended before it is stored."""
    folder = spool.folder(gcc_dir)
    for path in *(f"{folder}/{name}" for name in spool.events(gcc_dir)), folder, os.path.dirname(folder):
        with contextlib.suppress(OSError):  # another process may be storing it
            sync_directory(path)
