"""Shows on standard error that a long job is under way."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

import click

from contexa._text.excerpts import CUT, shortened

_ERASE = "\r\x1b[K"
_SECONDS_BETWEEN_TICKS = 1.0
_LEAST_FOR_A_PIPE = 2000
_USUAL_WIDTH = 80


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with how much is done, of how much. Nothing may ask the user meanwhile.

    A terminal gets one line that rewrites itself, and counts the seconds even if the job reports nothing.
    A pipe gets a line for each tenth of a long job.
    """
    if sys.stderr.isatty():
        with _line_in_terminal(label) as report:
            yield report
        return
    reported = 0

    def report_tenths(done: int, total: int) -> None:
        nonlocal reported
        # The share falls when a second job follows, as vectors do words.
        if total >= _LEAST_FOR_A_PIPE and done * 10 // total != reported:
            reported = done * 10 // total
            click.echo(f"{label}: {done:,} of {total:,}", err=True)

    yield report_tenths


@contextlib.contextmanager
def _line_in_terminal(label: str) -> Iterator[Callable[[int, int], None]]:
    import threading

    started, has_ended, count, is_shown = time.monotonic(), threading.Event(), "", False

    def show() -> None:
        nonlocal is_shown
        is_shown, seconds = True, int(time.monotonic() - started)
        click.echo(_ERASE + _on_one_row(f"{label}{count}{f' ({seconds} s)' if seconds else ''}"), nl=False, err=True)

    def report(done: int, total: int) -> None:
        nonlocal count
        count = f": {done:,} of {total:,}"
        show()

    def tick() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_TICKS):
            show()

    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield report
    finally:
        has_ended.set()
        clock.join()
        if is_shown:
            erase()


def _on_one_row(line: str) -> str:
    """A line without as much of its middle as the terminal lacks room for. One that wraps cannot be rewritten."""
    try:
        width = os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_WIDTH
    except (OSError, ValueError):
        width = _USUAL_WIDTH
    return shortened(line, width - len(f" {CUT} ") - 1, tail=0.6)


def erase() -> None:
    """Make room for a message. A job that is still running shows its line again."""
    if sys.stderr.isatty():
        click.echo(_ERASE, nl=False, err=True)
