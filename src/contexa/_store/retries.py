"""Tries a call again, since a server may restart in the middle of one."""

import functools
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from contexa.errors import Interrupted

P = ParamSpec("P")
T = TypeVar("T")
_ATTEMPTS = 8


def retried(call: Callable[P, T]) -> Callable[P, T]:
    """Make a call start again when it is interrupted.

    Use it for one that writes in its last transaction only, or whose writes go by id.
    """

    @functools.wraps(call)
    def retrying(*arguments: P.args, **options: P.kwargs) -> T:
        for attempt in range(_ATTEMPTS - 1):
            try:
                return call(*arguments, **options)
            except Interrupted:
                time.sleep(0.05 * attempt)
        return call(*arguments, **options)

    return retrying
