"""Real kills at a chosen write.

A fork costs in proportion to the process, and the frameworks make the tests' own a large one. So a small one forks.
"""

import contextlib
import importlib
import multiprocessing
import os
import signal
import traceback
from concurrent.futures import ProcessPoolExecutor

from failing_disk import failing

_IMPORTED_ON_USE = (  # or each fork would, anew
    *("yaml", "contexa._sessions.code_state", "contexa._git.git", "contexa._format.scan"),
    *("contexa._store.files.journal", "contexa._store.files.copies", "contexa._store.files.vanished"),
)


@contextlib.contextmanager
def killer():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as small_process:

        def kill_at(at, work, *arguments):
            code = small_process.submit(_exit_code, dict(os.environ), at, work, arguments).result()
            assert code in (0, -signal.SIGKILL)
            return bool(code)

        yield kill_at


def _exit_code(environment, at, work, arguments):
    for name in _IMPORTED_ON_USE:
        importlib.import_module(name)
    os.environ.clear()
    os.environ.update(environment)
    if not (child := os.fork()):
        try:
            with failing(at, "kill"):
                work(*arguments)
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
