"""The two processes that speed up a large import. One reads and scrubs ahead of it, and one indexes behind it.

Neither writes a record, and the import does whatever one leaves undone. Each ends when its pipe to the import closes.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from contexa.errors import Interrupted

if TYPE_CHECKING:
    from contexa._capture.readings import Reading, Transcript

_DONE, _FAILED = "done", "failed"  # one of them follows each transcript's readings
_PIECE, _PIECES_AHEAD = 1 << 18, 64  # in bytes, and how many of them may wait for the import


class _Worker:
    def __init__(self, job: str, gcc_dir: str) -> None:
        command = [sys.executable, "-P", "-m", __name__, job, gcc_dir]  # -P keeps the project's modules out
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def _send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._input.write(data)
            self._input.flush()

    def wait(self) -> None:
        """Let it finish its work."""
        with contextlib.suppress(OSError):
            self._input.close()
        self._process.wait()

    def close(self) -> None:
        self._process.kill()
        self.wait()
        self._output.close()


class ReadAhead(_Worker):
    """Reads the transcripts in their order, since one's secrets are looked for in the next of its session."""

    def __init__(self, transcripts: "list[Transcript]", gcc_dir: str, worktree: str) -> None:
        super().__init__("read", gcc_dir)
        self._send(pickle.dumps((transcripts, worktree)))
        self._asked = self._finished = 0

    def next_transcript(self) -> "Iterator[Reading]":
        """The readings of the next file.

        Its readings raise `Interrupted` if the worker fails. Reading the file again then gives the real error.
        """
        self._asked += 1
        return self._readings(self._asked)

    def _readings(self, number: int) -> "Iterator[Reading]":
        while self._finished < number:
            is_wanted = self._finished == number - 1  # an import may have left the one before unfinished
            try:
                message = pickle.load(self._output)
            except (EOFError, pickle.UnpicklingError):
                message = _FAILED
            if isinstance(message, str):
                self._finished += 1
                if is_wanted and message == _FAILED:
                    raise Interrupted("The transcript could not be read ahead.")
            elif is_wanted:
                yield message


class Indexer(_Worker):
    def __init__(self, gcc_dir: str) -> None:
        super().__init__("index", gcc_dir)

    def wake(self) -> None:
        self._send(b".")


def _read(gcc_dir: str) -> None:
    import queue
    import threading

    from contexa._capture import readings

    # A pipe holds too little: the import and this process would take turns to wait for each other.
    waiting: queue.Queue[bytes] = queue.Queue(_PIECES_AHEAD)

    def pass_on() -> None:
        with contextlib.suppress(OSError), open(sys.stdout.fileno(), "wb") as output:
            while piece := waiting.get():
                output.write(piece)
                output.flush()
        os._exit(0)  # all is sent, or the import has ended

    def send(message: object) -> None:
        data = pickle.dumps(message)
        for start in range(0, len(data), _PIECE):
            waiting.put(data[start : start + _PIECE])

    transcripts, worktree = pickle.load(sys.stdin.buffer)
    (sender := threading.Thread(target=pass_on, daemon=True)).start()
    for transcript in transcripts:
        try:
            for reading in readings.read(transcript, gcc_dir, worktree):
                send(reading)
        except Exception:
            send(_FAILED)
        else:
            send(_DONE)
    waiting.put(b"")
    sender.join()


def _index(gcc_dir: str) -> None:
    from contexa._search import in_sqlite, index_updates
    from contexa._store.files.store import FileStore

    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.nice(5)  # nothing waits for it until the end, when learning leaves it a core
    with in_sqlite.opened(gcc_dir) as index:
        while os.read(sys.stdin.fileno(), 1 << 16):  # all the calls that came during the last round
            index_updates.catch_up(FileStore(gcc_dir), index)


if __name__ == "__main__":
    gc.set_threshold(200_000)  # both keep millions of small objects, and looking them over would take a fifth longer
    {"read": _read, "index": _index}[sys.argv[1]](sys.argv[2])
    os._exit(0)  # without freeing each of those, while the import waits
