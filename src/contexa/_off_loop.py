"""Running our blocking calls for an async program, and its coroutines for our blocking calls."""

import asyncio
import contextvars
import functools
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_THREADS = 32
_IDLE_SECONDS, _LONGEST_WAIT = 0.005, 0.1
_callers_loop: contextvars.ContextVar[asyncio.AbstractEventLoop] = contextvars.ContextVar("callers_loop")


class _Workers:
    """Threads that take turns. Python runs one thread at a time, so each busy one makes the loop wait longer.

    A call starts when no other is running, or when those that are have left the processor idle, as they do while
    they wait for a database, a lock or a summarizer.
    """

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(_THREADS, "contexa")  # not the loop's own, in which it looks up host names
        self._first_in_line, self._change = threading.Lock(), threading.Condition()
        self._running = 0

    def run(self, call: Callable[[], T]) -> T:
        with self._first_in_line, self._change:
            deadline = time.monotonic() + _LONGEST_WAIT
            while self._running and time.monotonic() < deadline:
                used = time.process_time()
                was_woken = self._change.wait(_IDLE_SECONDS)
                if not was_woken and time.process_time() - used < _IDLE_SECONDS / 4:
                    break
            self._running += 1
        try:
            return call()
        finally:
            with self._change:
                self._running -= 1
                self._change.notify()


@functools.cache
def _workers(process: int) -> _Workers:
    """A forked process has none of its parent's threads."""
    return _Workers()


async def off_loop(function: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> T:
    """Call a function in a thread. If this is cancelled, the function either never starts or runs to its end."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(_callers_loop.set, loop)
    workers, call = _workers(os.getpid()), functools.partial(context.run, function, *arguments, **options)
    return await loop.run_in_executor(workers.threads, workers.run, call)


def awaited(awaitable: Awaitable[T], seconds: float) -> T:
    """From a thread, wait for a result. It is made on the loop that called `off_loop`, where its clients live."""
    limited = asyncio.wait_for(awaitable, seconds)
    if loop := _callers_loop.get(None):
        return asyncio.run_coroutine_threadsafe(limited, loop).result(seconds)
    return asyncio.run(limited)
