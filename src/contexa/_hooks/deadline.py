"""The time limit of a hook, which ends it with a report before the client would end it without one."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # `signal` only wraps its numbers in enums, for a twentieth of Python's own start


class _OutOfTime(BaseException):
    """Not an Exception, so that nothing on the way takes it for an error to carry on from."""


class Deadline:
    """Raises `_OutOfTime` in a block that takes too long."""

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, self._give_up)
            signal.alarm(self._seconds)
        elif self._seconds:  # Windows has no alarm, so a thread sends the one signal that ends a sleep there
            import threading

            self._handler = signal.signal(signal.SIGINT, self._give_up)
            self._timer = threading.Timer(self._seconds, signal.raise_signal, [signal.SIGINT])
            self._timer.start()

    def __exit__(self, *_: object) -> None:
        if sys.platform != "win32":
            signal.alarm(0)
        elif self._seconds:
            self._timer.cancel()
            signal.signal(signal.SIGINT, self._handler)

    def _give_up(self, *_: object) -> None:
        raise _OutOfTime(f"it took more than {self._seconds} seconds; the machine may be busy, or the workspace locked")
