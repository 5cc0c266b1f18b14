"""Runs `contexa` and `contexa-hook` in the test's own process or a fork of it. A fresh Python costs many times more."""

import contextlib
import gc
import io
import logging
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from unittest import mock

from helpers import PROGRAMS

from contexa import _cli, _hooks

_MAINS = {"contexa": _cli.main, "contexa-hook": _hooks.main}
_NEED_A_PROCESS = {"run", "mcp"}  # commands that work on the real standard streams
_SECONDS = 120


def run(program, arguments, folder, environment, input=b"", *, own_process=False):
    """Runs one of our programs, and returns what `subprocess.run` would. `own_process` gives it a fresh Python."""
    command = [str(PROGRAMS / program), *map(str, arguments)]
    if own_process:
        return subprocess.run(command, input=input, capture_output=True, cwd=folder, env=environment, timeout=_SECONDS)
    if _NEED_A_PROCESS & set(command) or threading.current_thread() is not threading.main_thread():
        return _run_apart(command, folder, environment, input)
    stdout, stderr = io.BytesIO(), io.BytesIO()
    code = _main(command, folder, environment, (io.BytesIO(input), stdout, stderr))
    return subprocess.CompletedProcess(command, code, stdout.getvalue(), stderr.getvalue())


@contextlib.contextmanager
def serving_command(folder, *arguments):
    """Runs one of our servers on a free port, in a process of its own, and gives its address."""
    reading, writing = os.pipe()
    with open(reading) as messages:
        with open(os.devnull, "r+b") as nowhere, open(writing, "wb") as stderr:
            command = [str(PROGRAMS / "contexa"), *arguments, "--port", "0"]
            server = _start(command, folder, os.environ, (nowhere, nowhere, stderr))
        try:
            yield re.search(r"http://\S+", messages.readline())[0]
        finally:
            server.terminate()
            server.wait()


def _main(command, folder, environment, streams):
    """Calls a program's `main` on these binary streams, and returns its exit code."""
    stdin, stdout, stderr = wrapped = [io.TextIOWrapper(stream, "utf-8", newline="\n") for stream in streams]
    with (
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, dict(environment), clear=True),
        mock.patch.multiple(sys, argv=command, stdin=stdin, stdout=stdout, stderr=stderr),
        mock.patch.multiple(gc, freeze=lambda: None, set_threshold=lambda *_: None),
        mock.patch.object(logging.root, "handlers", []),  # without pytest's, warnings go to standard error
    ):
        try:
            _MAINS[os.path.basename(command[0])]()
        except SystemExit as end:
            return end.code or 0
        finally:
            for stream in wrapped:
                stream.detach()
    return 0


def _run_apart(command, folder, environment, input):
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        stdin.write(input)
        stdin.seek(0)
        code = _start(command, folder, environment, (stdin, stdout, stderr)).wait()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, code, stdout.read(), stderr.read())


def _start(command, folder, environment, streams):
    if sys.platform == "linux":  # elsewhere a fork is impossible or unsafe
        return _Fork(command, folder, environment, streams)
    stdin, stdout, stderr = streams
    return subprocess.Popen(command, cwd=folder, env=environment, stdin=stdin, stdout=stdout, stderr=stderr)


class _Fork:
    """A program in a copy of this process, with what we need of `Popen`."""

    def __init__(self, command, folder, environment, streams):
        self._id = os.fork()
        if self._id:
            return
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_SECONDS)
            for number, stream in enumerate(streams):
                os.dup2(stream.fileno(), number)
            standard = [os.fdopen(number, mode) for number, mode in enumerate(["rb", "wb", "wb"])]
            os._exit(_main(command, folder, environment, standard))
        except BaseException:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(1)

    def terminate(self):
        os.kill(self._id, signal.SIGTERM)

    def wait(self):
        return os.waitstatus_to_exitcode(os.waitpid(self._id, 0)[1])
