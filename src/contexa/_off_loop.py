"""Running our blocking calls for an async program, and its coroutines for our blocking calls."""

import asyncio
import contextvars
import functools
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_THREADS = 32
_callers_loop: contextvars.ContextVar[asyncio.AbstractEventLoop] = contextvars.ContextVar("callers_loop")


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """The pool of a process. A forked one has none of its parent's threads.

    `asyncio.to_thread` would fill the loop's own pool with calls that wait for an async summarizer, which needs that
    pool to look up its host's name.
    """
    return ThreadPoolExecutor(_THREADS, "contexa")


async def off_loop(function: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> T:
    """Call a function in a thread. If this is cancelled, the function either never starts or runs to its end."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(_callers_loop.set, loop)
    call = functools.partial(context.run, function, *arguments, **options)
    return await loop.run_in_executor(_threads(os.getpid()), call)


def awaited(awaitable: Awaitable[T], seconds: float) -> T:
    """Wait in a thread for a result. It is made on the loop that called `off_loop`, where its clients live."""
    limited = asyncio.wait_for(awaitable, seconds)
    if loop := _callers_loop.get(None):
        return asyncio.run_coroutine_threadsafe(limited, loop).result(seconds)
    return asyncio.run(limited)
