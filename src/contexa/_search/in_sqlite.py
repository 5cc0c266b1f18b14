"""The search index of a workspace in files: one SQLite file, with the tables of `002_search.sql`."""

import contextlib
import json
import os
import sqlite3
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from contexa._home.folder import CACHE, Folder
from contexa._search.index import DamagedIndex
from contexa._search.sql_index import Sql, Tables
from contexa.errors import BadInput, Busy

if TYPE_CHECKING:
    from contexa._search.index import Vector

FILE = f"{CACHE}/search.sqlite"
_VERSION = 3  # of the tables, and of the terms in them
_WAIT_SECONDS = 60
_SCHEMA = f"""
CREATE TABLE search_indexes (space INTEGER PRIMARY KEY, next_number, texts, terms, model);
INSERT INTO search_indexes VALUES (1, 0, 0, 0, '');
CREATE TABLE search_sources (
    key INTEGER PRIMARY KEY AUTOINCREMENT, space, branch, kind, name, epoch, length, stamp,
    UNIQUE (space, branch, kind, name)
);
CREATE TABLE search_texts (space, number, digest, terms, is_dead, has_vector);
CREATE INDEX text_by_number ON search_texts (number, space);
CREATE INDEX text_by_digest ON search_texts (digest, space);
CREATE INDEX dead_texts ON search_texts (space) WHERE is_dead;
CREATE INDEX texts_without_vectors ON search_texts (space) WHERE NOT has_vector AND NOT is_dead;
CREATE TABLE search_entries (
    source, position, space, number, id, kind, time, session, is_remark, shape, PRIMARY KEY (source, position)
) WITHOUT ROWID;
CREATE INDEX entry_by_number ON search_entries (number, space);
CREATE TABLE search_postings (space, block, term, data, PRIMARY KEY (space, block, term)) WITHOUT ROWID;
CREATE TABLE search_vectors (space, number INTEGER PRIMARY KEY, data);
CREATE TABLE search_signs (numbers, data);
PRAGMA user_version = {_VERSION}
"""


def too_old() -> str:
    """Why this Python's SQLite will not do for search. Empty if it will."""
    is_old = sqlite3.sqlite_version_info < (3, 35)  # which brought RETURNING
    return f"Search needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}" if is_old else ""


def delete(gcc_dir: str) -> None:
    """What is deleted from an SQLite file survives in it, so the whole file goes."""
    for suffix in "", "-journal":
        Folder(gcc_dir).remove_file(FILE + suffix)


@contextlib.contextmanager
def opened(gcc_dir: str, *, in_memory: bool = False) -> Iterator["SqliteIndex"]:
    """Open the index. SQLite's errors come out as Busy or DamagedIndex."""
    if problem := too_old():
        raise BadInput(f"{problem}. Install Contexa with a Python that has a newer one, such as uv's own.")
    folder, path = Folder(gcc_dir), ":memory:"
    if not in_memory:
        with contextlib.suppress(OSError):  # a read-only workspace is indexed anew for each query
            # Closing a file drops all of the process's locks on it, so one that may be in use is not opened here.
            if os.path.islink(folder.full(FILE)) or not os.access(folder.full(FILE), os.W_OK):
                folder.make_directory(CACHE)
                folder.open(FILE, os.O_RDWR | os.O_CREAT).close()
            path = folder.full(FILE)
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
            yield SqliteIndex(database)
    except (sqlite3.DatabaseError, UnicodeDecodeError, struct.error) as error:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
            raise Busy("Another process is holding the search index. Try again.") from None
        raise DamagedIndex(f"{error}") from error


class _Sql:
    """Runs the queries of `sql_index.py`, so that they are written once.

    They differ from SQLite's in three spellings, which hold no user's text. Any other would fail in every test.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        query = query.replace("contexa.", "").replace("= ANY(%s)", "IN (SELECT value FROM json_each(%s))")
        given = [json.dumps(value) if isinstance(value, list) else value for value in values]
        return self._database.execute(query.replace("%s", "?"), given).fetchall()

    def insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        if rows:
            self._database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def add_postings(self, space: int, block: int, by_term: Mapping[str, bytes], *, is_new_block: bool) -> None:
        query = """INSERT INTO search_postings VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET data = CAST(data || excluded.data AS BLOB)"""
        self._database.executemany(query, [(space, block, *posting) for posting in by_term.items()])


def _pieces(data: bytes, count: int, kept: list[int]) -> bytes:
    """Cut data into `count` pieces of equal size, and join those at the places `kept`."""
    size = len(data) // count
    return b"".join(data[at * size : (at + 1) * size] for at in kept)


class SqliteIndex(Tables):
    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(space=1)
        self._database, self._model = database, ""
        database.execute("PRAGMA synchronous = OFF")  # what a power cut spoils is rebuilt
        if self._version() == 0:
            with self._transaction(writes=True):
                for statement in _SCHEMA.split(";") if self._version() == 0 else ():
                    database.execute(statement)
        if self._version() != _VERSION:
            raise DamagedIndex("it is of another version")

    def _version(self) -> int:
        return int(self._database.execute("PRAGMA user_version").fetchone()[0])

    @contextlib.contextmanager
    def _transaction(self, *, writes: bool = False) -> Iterator[Sql]:
        with self._database:
            self._database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield _Sql(self._database)

    def drop_dead(self) -> None:
        super().drop_dead()
        self._database.execute("VACUUM")  # which writes every page anew, so that no deleted row survives

    def _drop_vectors(self, sql: Sql, numbers: list[int]) -> None:
        """Delete these texts' vectors and signs. It needs no NumPy, since forgetting must work without the extra."""
        super()._drop_vectors(sql, numbers)
        dropped = set(numbers)
        for key, packed, signs in sql.rows("SELECT rowid, numbers, data FROM search_signs"):
            held = struct.unpack(f"<{len(packed) // 4}i", packed)
            if dropped.isdisjoint(held):
                continue
            sql.rows("DELETE FROM search_signs WHERE rowid = %s", key)
            if kept := [at for at, number in enumerate(held) if number not in dropped]:
                sql.insert("search_signs", [(_pieces(packed, len(held), kept), _pieces(signs, len(held), kept))])

    def use_model(self, model: str, dimensions: int) -> None:
        self._model = model
        with self._transaction() as sql:
            if self._has_model(sql, model):
                return
        with self._transaction(writes=True) as sql:
            if not self._has_model(sql, model):
                self._change_model(sql, model)
                sql.rows("DELETE FROM search_signs")

    def add_vectors(self, by_digest: Mapping[int, "Vector"]) -> None:
        from contexa._search import packed_vectors

        with self._transaction(writes=True) as sql:
            numbers = self._claim_for_vectors(sql, self._model, by_digest)
            if new := {number: by_digest[digest] for digest, number in numbers.items()}:
                sql.insert("search_vectors", [(self._space, key, packed_vectors.pack(new[key])) for key in new])
                sql.insert("search_signs", [packed_vectors.signs(new)])

    def nearest(self, question: "Vector", count: int) -> list[int]:
        from contexa._search import packed_vectors

        with self._transaction() as sql:
            rows = sql.rows("SELECT numbers, data FROM search_signs") if self._has_model(sql, self._model) else []
        return packed_vectors.nearest(rows, question, count)

    def cosines(self, question: "Vector", numbers: Collection[int]) -> dict[int, float]:
        from contexa._search import packed_vectors

        with self._transaction() as sql:
            query = "SELECT number, data FROM search_vectors WHERE number = ANY(%s)"
            rows = sql.rows(query, list(numbers)) if self._has_model(sql, self._model) else []
        return packed_vectors.cosines(rows, question)
