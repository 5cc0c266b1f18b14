"""`contexa run`: a command's output goes to the screen and to memory."""

import contextlib
import math
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import click

from contexa._cli.common import TEXT, as_data, command, current_memory, note, say, wants_json
from contexa._history.validation import LONGEST_FIELD
from contexa._operations import writes
from contexa._operations.memory import Memory
from contexa.models import OTARecord

_KEPT_AT_EACH_END = LONGEST_FIELD // 4


@command("run", context_settings={"allow_interspersed_args": False})
@click.option("--thought", "-t", type=TEXT, default="", help="Why the command is run.")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
def run(thought: str, words: tuple[str, ...]) -> None:
    """Run a command, show and record its output, and exit with its code.

    No shell is involved; for pipes, run `sh -c '...'`. With --json the output goes to standard error.
    """
    screen = (sys.stderr if wants_json() else sys.stdout).buffer

    def echo(chunk: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):  # the reader left, but memory still wants the rest
            while chunk:
                chunk = chunk[os.write(screen.fileno(), chunk) :]

    step, code = _run_and_log(current_memory(), words, thought, echo)
    say("", {**as_data(step), "exit_code": code})
    if sys.stderr.isatty():
        note(click.style(f"Logged {step.origin}:{step.step}", dim=True))
    sys.exit(code)


def _run_and_log(
    memory: Memory, words: Sequence[str], thought: str, echo: Callable[[bytes], None]
) -> tuple[OTARecord, int]:
    """Run a command, echo its output, and record it as a step. Returns the step and the exit code."""
    scrubber = memory.scrubber()
    try:
        process = subprocess.Popen(
            [_program(words[0]), *words[1:]],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
    except OSError as error:
        output, code = f"{words[0]}: {error.strerror}\n", 127 if isinstance(error, FileNotFoundError) else 126
        note(output.strip())
    else:
        with process, _outliving(process):
            output, code = _collect(process, echo), process.wait()
        code = code if code >= 0 else 128 - code
    if code:
        if output and not output.endswith("\n"):
            output += "\n"
        output += f"[exit code {code}]"
    output, action = scrubber.call(output, f"$ {shlex.join(words)}")
    return writes.log_step(memory, output, scrubber.text(thought), action), code


def _program(name: str) -> str:
    """The program to start. Windows itself would look only for NAME.exe, but `npm` and its like are .cmd files."""
    return (shutil.which(name) or name) if os.name == "nt" else name


@contextlib.contextmanager
def _outliving(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Stay to record an interrupted command. A terminal sends it Ctrl-C itself; we pass on a request to end."""
    before = {
        signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None),
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: process.terminate()),
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _output(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """The command's output, until it ends. A server that it left running may hold the pipe open for ever."""
    assert process.stdout
    ended = math.inf
    while time.monotonic() < ended + 1:
        if process.poll() is not None:
            ended = min(ended, time.monotonic())
        if _can_read(process.stdout.fileno(), 0.1):
            if not (chunk := process.stdout.read(1 << 16)):
                return
            yield chunk
        elif ended < math.inf:
            return


def _can_read(pipe: int, seconds: float) -> bool:
    """Whether output, or its end, comes within this time."""
    if sys.platform == "win32":  # where `select` takes only sockets
        import _winapi
        import msvcrt

        deadline = time.monotonic() + seconds
        with contextlib.suppress(BrokenPipeError):  # the end
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.002)
        return True
    return bool(select.select([pipe], [], [], seconds)[0])


def _collect(process: subprocess.Popen[bytes], echo: Callable[[bytes], None]) -> str:
    head, tail, tail_size, dropped = bytearray(), deque[bytes](), 0, 0
    for chunk in _output(process):
        echo(chunk)
        if len(head) < _KEPT_AT_EACH_END:
            head += chunk
            continue
        tail.append(chunk)
        tail_size += len(chunk)
        while tail_size > _KEPT_AT_EACH_END * 2:
            size = len(tail.popleft())
            tail_size, dropped = tail_size - size, dropped + size
    if dropped:
        head += f"\n[{dropped:,} bytes were not recorded: the output was too long for one step]\n".encode()
        note(f"Warning: the middle {dropped:,} bytes of the output were not recorded.")
    return (head + b"".join(tail)).decode(errors="surrogateescape")
