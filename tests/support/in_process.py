"""Runs `contexa` and `contexa-hook` in the test's own process, which costs a small part of starting one."""

import contextlib
import gc
import io
import logging
import os
import subprocess
import sys
import threading
from unittest import mock

from helpers import PROGRAMS

from contexa import _cli, _hooks

_MAINS = {"contexa": _cli.main, "contexa-hook": _hooks.main}
_NEED_A_PROCESS = {"run", "mcp"}  # commands that work on the real standard streams


def run(program, arguments, folder, environment, input=b"", *, own_process=False):
    """Runs one of our programs, and returns what `subprocess.run` would."""
    command = [str(PROGRAMS / program), *map(str, arguments)]
    if own_process or _NEED_A_PROCESS & set(command) or threading.current_thread() is not threading.main_thread():
        return subprocess.run(command, input=input, capture_output=True, cwd=folder, env=environment, timeout=120)
    stdin, stdout, stderr = (io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="\n") for data in (input, b"", b""))
    code = 0
    with (
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, dict(environment), clear=True),
        mock.patch.multiple(sys, argv=command, stdin=stdin, stdout=stdout, stderr=stderr),
        mock.patch.multiple(gc, freeze=lambda: None, set_threshold=lambda *_: None),
        mock.patch.object(logging.root, "handlers", []),  # without pytest's, warnings go to standard error
    ):
        try:
            _MAINS[program]()
        except SystemExit as end:
            code = end.code or 0
    return subprocess.CompletedProcess(command, code, stdout.detach().getvalue(), stderr.detach().getvalue())
