"""A disk that fails at a chosen write."""

import contextlib
import errno
import itertools
import os
import signal

import pytest

from contexa._store.files.table import Table


@contextlib.contextmanager
def failing(at, how):
    """Counts the calls that change the disk. The one numbered `at` does half its write, if any, and fails."""
    calls, reached = itertools.count(), []

    def wrap(name, real):
        def call(*arguments, **options):
            number = next(calls)
            needs_space = name not in ("unlink", "rmdir", "ftruncate")
            if number == at or (number > at and (how == "dead disk" or (how == "full disk" and needs_space))):
                reached.append(name)
                if number == at and name in ("write", "_write", "pwrite"):
                    real(*(each[: len(each) // 2] if isinstance(each, bytes) else each for each in arguments))
                if how == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in "write", "pwrite", "fsync", "rename", "replace", "mkdir", "unlink", "rmdir", "ftruncate":
            # Windows has no `pwrite`, and a kill before an `fsync` leaves what one before the next call does.
            if hasattr(os, name) and (name, how) != ("fsync", "kill"):
                patch.setattr(os, name, wrap(name, getattr(os, name)))
        patch.setattr(Table, "_write", wrap("_write", Table._write))
        yield reached
