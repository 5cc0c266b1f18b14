"""Reaching the server: within a deadline, from one pool, and never saying the password.

Nothing is set for a whole session, so a pooler may give each transaction another server connection.
"""

import atexit
import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import quote

from contexa._home import probe
from contexa.errors import BadInput, Busy, Interrupted, Unreachable, needing_extra

with needing_extra("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo

    from contexa._store.postgres import schema

Connection = psycopg.Connection[tuple[Any, ...]]
MOST_CONNECTIONS = 16
_MOST_IDLE = 8
_LOCK_SECONDS = 30
_REFUSAL_SECONDS = 1  # a server that is up and refuses may only be full, or have started this moment
_LIMITS = f"SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'; SET LOCAL idle_in_transaction_session_timeout = '5min'"


def begin(connection: Connection, isolation: Literal["READ COMMITTED", "REPEATABLE READ"], setting: str = "") -> None:
    """Begin a transaction, whatever the server's defaults are."""
    connection.execute(f"BEGIN ISOLATION LEVEL {isolation}; {_LIMITS}; SET LOCAL jit = off; {setting}", prepare=False)


def is_in_transaction(connection: Connection) -> bool:
    return connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE


class _Pool:
    """One process's connections to one database.

    psycopg_pool connects in the background. There a wrong password would show only as a timeout, and each hook
    would start threads for the sake of one connection.
    """

    def __init__(self) -> None:
        self._idle: list[Connection] = []
        self._places = threading.BoundedSemaphore(MOST_CONNECTIONS)

    @contextlib.contextmanager
    def lend(self, connect: Callable[[], Connection]) -> Iterator[Connection]:
        if not self._places.acquire(timeout=_LOCK_SECONDS):
            raise Busy(
                f"All {MOST_CONNECTIONS} connections to the database stayed busy, so nothing was done. Try again."
            )
        try:
            connection = self._take_idle() or connect()
            try:
                yield connection
            finally:
                self._give_back(connection)
        finally:
            self._places.release()

    def _take_idle(self) -> Connection | None:
        while True:
            try:
                connection = self._idle.pop()
                connection.pgconn.consume_input()  # a server that has gone first says so,
                connection.pgconn.consume_input()  # and then closes the socket
                return connection
            except IndexError:
                return None
            except psycopg.Error:
                connection.close()

    def _give_back(self, connection: Connection) -> None:
        if is_in_transaction(connection) and not connection.closed:
            connection.pgconn.exec_(b"ROLLBACK")  # psycopg's `rollback` would also drop the prepared statements
        if is_in_transaction(connection) or len(self._idle) >= _MOST_IDLE:
            connection.close()
        else:
            self._idle.append(connection)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


_pools: dict[tuple[int, str], _Pool] = {}  # by process too, since a forked child must not share a socket


@atexit.register
def _close_pools() -> None:
    for (process, _), pool in _pools.items():
        if process == os.getpid():
            pool.close()


@dataclass
class Server:
    """A database, and the name of one workspace in it."""

    url: str = field(repr=False)  # without the workspace
    workspace: str
    patience: float = 15  # how many seconds to wait for a server that is away

    @staticmethod
    def at(url: str) -> "Server":
        return Server(*probe.split_url(url))

    def __post_init__(self) -> None:
        try:
            settings = conninfo_to_dict(self.url)
        except psycopg.Error:
            settings = {"host": "@"}
        # A URL that was misread may have part of its password in any field, so none of it is repeated.
        if any("@" in str(settings.get(key, "")) for key in ("host", "port", "dbname")) or "\0" in self.workspace:
            raise BadInput(
                "The store's URL cannot be read. Write postgresql://USER:PASSWORD@HOST/DATABASE?workspace=NAME, "
                "with any special characters in the password percent-encoded."
            )
        self._settings = probe.CONNECTION_DEFAULTS | settings | {"client_encoding": "utf8"}
        self.name = f"postgresql://{settings.get('host', '')}/{settings.get('dbname', '')}?workspace={self.workspace}"

    @contextlib.contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection outside any transaction; see `begin`. What is not committed by the end is rolled back."""
        key = os.getpid(), self.url
        with (_pools.get(key) or _pools.setdefault(key, _Pool())).lend(self._connect) as connection:
            try:
                yield connection
            except psycopg.Error as error:
                raise self._failure(connection, error) from None

    def stamp(self) -> str:
        """What a hook's probe compares a cache with. Take it before reading what is to be cached."""
        with self.connection() as connection:
            return str(
                psycopg.RawCursor(connection).execute(probe.STAMP, [self.workspace], prepare=False).fetchall()[0][0]
            )

    def _failure(self, connection: Connection, error: psycopg.Error) -> Exception:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return Busy(
                f"Another writer has held its lock for {_LOCK_SECONDS} seconds, so nothing was done. Try again."
            )
        message = f"{self.name} failed: {self._without_password(error)}. Nothing was written."
        if connection.broken or isinstance(error, psycopg.errors.DeadlockDetected):
            return Interrupted(message)
        return Unreachable(message)

    def _without_password(self, error: Exception) -> str:
        text = " ".join(str(error).split())
        if password := str(self._settings.get("password") or ""):
            text = text.replace(password, "***").replace(quote(password), "***")
        return text[:300]

    def _connect(self) -> Connection:
        connection = self._wait_for_connection()
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(connection.close)
            try:
                # A pooler makes up the process id, and may not keep prepared statements between transactions.
                if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
                    connection.prepare_threshold = None
                schema.migrate(connection)
            except psycopg.errors.InsufficientPrivilege as error:
                raise Unreachable(
                    f"Cannot create or update Contexa's tables in {self.name}: {self._without_password(error)}. "
                    "Run any contexa command once as the database's owner."
                ) from None
            except psycopg.Error as error:
                raise self._failure(connection, error) from None
            on_failure.pop_all()
        return connection

    def _wait_for_connection(self) -> Connection:
        address, deadline = make_conninfo("", **self._settings), time.monotonic() + self.patience
        while True:
            try:
                return psycopg.connect(address, autocommit=True)
            except psycopg.Error as error:
                if time.monotonic() > deadline or not isinstance(error, psycopg.OperationalError):
                    raise Unreachable(
                        f"Cannot use {self.name}: {self._without_password(error)}. Check the server and the URL."
                    ) from None
            # An error from connecting has no code, but a ping tells a refusal from a server that is away.
            if psycopg.pq.PGconn.ping(address.encode()) in (psycopg.pq.Ping.OK, psycopg.pq.Ping.NO_ATTEMPT):
                deadline = min(deadline, time.monotonic() + _REFUSAL_SECONDS)
            time.sleep(0.25)
