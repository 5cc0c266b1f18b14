"""The processes that speed up a large import. One reads and scrubs ahead of it, and two index and learn behind it.

None writes a record, and the import does whatever one leaves undone. Each ends when its pipe to the import closes.
"""

import contextlib
import gc
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from contexa.errors import Interrupted

if TYPE_CHECKING:
    from contexa._capture.readings import Reading, Transcript

_DONE, _FAILED = "done", "failed"  # one of them follows each transcript's readings
_WAKE, _FINISH = b".", b"!"
_PIECE, _PIECES_AHEAD = 1 << 18, 64  # in bytes, and how many of them may wait for the import


class _Worker:
    def __init__(self, job: Literal["read", "index", "learn"], gcc_dir: str, worktree: str) -> None:
        command = [sys.executable, "-P", "-m", __name__, job, gcc_dir, worktree]  # -P keeps the project's modules out
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def _send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._input.write(data)
            self._input.flush()

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError):
            self._input.close()
        self._process.wait()
        self._output.close()


class ReadAhead(_Worker):
    """Reads the transcripts in their order, since one's secrets are looked for in the next of its session."""

    def __init__(self, transcripts: "list[Transcript]", gcc_dir: str, worktree: str) -> None:
        super().__init__("read", gcc_dir, worktree)
        self._send(pickle.dumps(transcripts))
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


class Follower(_Worker):
    """Takes in what the import has stored, a round at a time."""

    def wake(self) -> None:
        self._send(_WAKE)

    def finish(self) -> None:
        """Wait for a last round."""
        self._send(_FINISH)
        self._process.wait()


def _read(gcc_dir: str, worktree: str) -> None:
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

    transcripts = pickle.load(sys.stdin.buffer)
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


def _rounds() -> Iterator[None]:
    """Yields whenever a follower has more to do. All the calls that come during one round make one more."""
    is_due, is_last = threading.Event(), threading.Event()

    def listen() -> None:
        while calls := os.read(sys.stdin.fileno(), 1 << 16):
            if _FINISH in calls:
                is_last.set()
            is_due.set()
        os._exit(0)  # the import has ended

    threading.Thread(target=listen, daemon=True).start()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.nice(5)  # reading and storing are one chain, so they go first
    has_finished = False
    while not has_finished:
        is_due.wait()
        is_due.clear()
        has_finished = is_last.is_set()
        yield


def _index(gcc_dir: str, worktree: str) -> None:
    from contexa._search import in_sqlite, index_updates
    from contexa._store.files.store import FileStore

    with in_sqlite.opened(gcc_dir) as index:
        for _ in _rounds():
            index_updates.catch_up(FileStore(gcc_dir), index)


def _learn(gcc_dir: str, worktree: str) -> None:
    from pathlib import Path

    from contexa._operations import recalls
    from contexa._operations.memory import Memory
    from contexa._store.files.store import FileStore

    for _ in _rounds():
        recalls.refresh(Memory(FileStore(gcc_dir), gcc_dir, Path(worktree)), math.inf)


if __name__ == "__main__":
    gc.set_threshold(200_000)  # they keep millions of small objects, and looking them over would take a fifth longer
    {"read": _read, "index": _index, "learn": _learn}[sys.argv[1]](*sys.argv[2:])
    os._exit(0)  # without freeing each of those, while the import waits
