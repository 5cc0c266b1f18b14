"""Asks a database whether a cache still holds, in a tenth of the time that loading its driver and the store takes.

Another machine may have forgotten or changed what this one has cached. So a cache keeps the stamp that the database
had before it was read, and a hook compares that before it tells anything. The driver's own libpq does the talking.
"""

import _thread
import contextlib
import os
import sys
import time
from collections.abc import Callable, Mapping

from contexa._tuples import Any

CONNECTION_DEFAULTS = {
    "connect_timeout": 4,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}

# A row's `xmin` is the transaction that wrote it, so these sums see every writer, of any release.
_SUM = "SELECT sum(hashtext(xmin::text)) FROM"
# A stamp's first word. It changes with a note, a forgotten record or a dismissed lesson, and not with more work.
_EDITS = f"""concat(
    (SELECT number FROM contexa.version), '/',
    (SELECT epoch FROM contexa.streams WHERE workspace = $1 AND branch = '' AND kind = 'roadmaps'), '/',
    ARRAY(SELECT ({_SUM} contexa.documents
                  WHERE workspace = $1 AND branch = '' AND name > folder || '/' AND name < folder || '0')
          FROM unnest(ARRAY['notes', 'cleaned', 'decided']) AS folder))"""
STAMP = f"""SELECT concat({_EDITS}, ' ',
    ({_SUM} contexa.documents WHERE workspace = $1 AND branch <> '/cache'), '/',
    ({_SUM} contexa.streams WHERE workspace = $1 AND branch = 'main'))"""
_EDITS_AND_DOCUMENTS = f"""SELECT concat({_EDITS}, ' ', coalesce(sum(xmin::text::bigint), 0)) FROM contexa.documents
    WHERE workspace = $1 AND branch = '' AND name = ANY(string_to_array($2, ' '))"""

_MOST_SECONDS = 5  # that a hook waits in all: more than one try to connect, and well within its deadline
_BUNDLES = "psycopg_binary.libs", "psycopg_binary/.dylibs"  # in the wheels for Linux and Windows, and for macOS
_CONNECTION_OK, _TUPLES_OK, _OPENSSL_INIT_NO_ATEXIT = 0, 2, 0x80000


def split_url(url: str) -> tuple[str, str]:
    """A store's URL as libpq takes it, and the name of its workspace."""
    base, _, query = url.rpartition("?") if "?" in url else (url, "", "")
    options = [option for option in query.split("&") if option]
    names = [option.partition("=")[2] for option in options if option.startswith("workspace=")]
    others = "&".join(option for option in options if not option.startswith("workspace="))
    workspace = names[-1] if names and names[-1] else "default"
    if "%" in workspace:
        from urllib.parse import unquote

        workspace = unquote(workspace)
    return f"{base}?{others}" if others else base, workspace


def edits_in(stamp: str) -> str:
    return stamp.partition(" ")[0]


class Probe:
    """A connection that is made in the background, while the hook works out what to say.

    It raises nothing, and keeps no error's text. Without a libpq or an answer, it confirms nothing.
    """

    def __init__(self, url: str) -> None:
        self.has_answered = False
        self.seconds_lost = 0.0  # on a connection or an answer that never came
        self._seconds_waited = 0.0
        self._connection: int | None = None
        self._is_idle = _thread.allocate_lock()
        self._libpq = _load_libpq()
        address, self._workspace = split_url(url)
        if self._libpq:
            _keep_stderr_to_python()
            self._start(lambda: self._connect(address))

    def __del__(self) -> None:  # only now is it sure that no thread uses the connection
        if self._connection:
            self._libpq.PQfinish(self._connection)

    def is_unchanged(self, stamp: str) -> bool:
        """Whether nothing has been written since, apart from steps and commits on other memory branches."""
        return self._ask(STAMP) == stamp

    def is_unedited(self, stamp: str, documents: Mapping[str, int]) -> bool:
        """Whether only work has been added since, and these shared documents still have these stamps of their own."""
        return self._ask(_EDITS_AND_DOCUMENTS, " ".join(documents)) == f"{edits_in(stamp)} {sum(documents.values())}"

    def _start(self, work: Callable[[], None]) -> None:
        """Call libpq in a thread, since a hook's deadline could not interrupt it in this one."""

        def run() -> None:
            try:
                work()
            finally:
                self._is_idle.release()

        self._is_idle.acquire()
        try:
            _thread.start_new_thread(run, ())
        except RuntimeError:
            self._is_idle.release()

    def _wait(self) -> bool:
        """Wait for the thread, and return whether it finished in time."""
        while not self._is_idle.acquire(timeout=0.1):  # on Windows, a signal comes only between two waits
            self._seconds_waited += 0.1
            if self._seconds_waited > _MOST_SECONDS:
                self.seconds_lost = self._seconds_waited
                return False
        self._is_idle.release()
        return True

    def _connect(self, address: str) -> None:
        libpq, began = self._libpq, time.monotonic()
        # What the URL says overrides the settings before it, and not those after it.
        settings = CONNECTION_DEFAULTS | {"dbname": address, "client_encoding": "utf8"}
        connection = libpq.PQconnectdbParams(_array(*settings), _array(*settings.values()), 1)
        if libpq.PQstatus(connection) == _CONNECTION_OK:
            self._connection = connection
        else:
            self.seconds_lost = time.monotonic() - began
            libpq.PQfinish(connection)

    def _ask(self, query: str, *values: str) -> str | None:
        """The one value that a query gives. Its first parameter is the workspace."""
        libpq, answer = self._libpq, None

        def ask() -> None:
            nonlocal answer
            given = _array(self._workspace, *values)
            result = libpq.PQexecParams(self._connection, query.encode(), 1 + len(values), None, given, None, None, 0)
            if libpq.PQresultStatus(result) == _TUPLES_OK:
                answer = libpq.PQgetvalue(result, 0, 0).decode()
            libpq.PQclear(result)

        if self._wait() and self._connection:
            self._start(ask)
            self._wait()
        self.has_answered = answer is not None
        return answer


def _keep_stderr_to_python() -> None:
    """Silence libpq, which prints a server's warnings while it connects, before it can be told not to."""
    if sys.stderr and sys.stderr is sys.__stderr__:
        with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
            sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace", closefd=False)
            os.dup2(nowhere.fileno(), 2)


def _array(*values: object) -> object:
    """C strings, and a null pointer after them."""
    from ctypes import c_char_p

    return (c_char_p * (len(values) + 1))(*(str(value).encode(errors="replace") for value in values))


def _libpq_path() -> str:
    """The one that came with the driver or, for its other builds on Linux, the system's."""
    for folder in (os.path.join(place, bundle) for place in sys.path if os.path.isabs(place) for bundle in _BUNDLES):
        with contextlib.suppress(OSError, StopIteration):
            return os.path.join(folder, next(name for name in os.listdir(folder) if name.startswith("libpq")))
    if sys.platform != "linux":  # where a bare name is also looked for in the working folder
        raise FileNotFoundError
    return "libpq.so.5"


def _load_libpq() -> Any:
    try:
        from ctypes import CDLL, c_char_p, c_int, c_uint64, c_void_p

        libpq: Any = CDLL(_libpq_path())
    except (ImportError, OSError):
        return None
    for function, result, arguments in (
        (libpq.PQconnectdbParams, c_void_p, [c_void_p, c_void_p, c_int]),
        (libpq.PQstatus, c_int, [c_void_p]),
        (libpq.PQexecParams, c_void_p, [c_void_p, c_char_p, c_int, c_void_p, c_void_p, c_void_p, c_void_p, c_int]),
        (libpq.PQresultStatus, c_int, [c_void_p]),
        (libpq.PQgetvalue, c_char_p, [c_void_p, c_int, c_int]),
        (libpq.PQclear, None, [c_void_p]),
        (libpq.PQfinish, None, [c_void_p]),
    ):
        function.restype, function.argtypes = result, arguments
    # A hook with nothing to tell exits at once, and OpenSSL must not free what the thread is still using.
    with contextlib.suppress(AttributeError):  # Windows ends the threads first
        libpq.OPENSSL_init_crypto(c_uint64(_OPENSSL_INIT_NO_ATEXIT), None)
    return libpq
