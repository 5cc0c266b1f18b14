"""The search index of a workspace on PostgreSQL. Any worker catches it up for all, and pgvector compares vectors."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import psycopg

from contexa._search.sql_index import Sql, Tables
from contexa._store import MAIN
from contexa._store.postgres import schema
from contexa._store.postgres.connections import Connection, Server, begin
from contexa._store.postgres.reader import PostgresReader
from contexa._store.postgres.store import erase_search_index, no_workspace
from contexa.errors import Interrupted, Unreachable

if TYPE_CHECKING:
    from contexa._search.index import Vector

# Just after a large import the server's statistics say that the tables are empty, and it would scan them.
_BY_INDEX = "SET LOCAL enable_seqscan = off"
_OLDEST_PGVECTOR = [0, 8]  # the first whose scans go on until enough rows pass a filter
_VECTORS = """CREATE TABLE IF NOT EXISTS contexa.search_vectors (
    space bigint NOT NULL, number int NOT NULL, dimensions int NOT NULL, vector halfvec NOT NULL,
    PRIMARY KEY (space, number))"""
_GRAPH = """CREATE INDEX IF NOT EXISTS search_vectors_{0} ON contexa.search_vectors
    USING hnsw ((vector::halfvec({0})) halfvec_ip_ops) WHERE dimensions = {0}"""


def delete(server: Server) -> None:
    with server.connection() as connection:
        begin(connection, "READ COMMITTED")
        erase_search_index(connection, server.workspace)
        connection.commit()


class _Sql:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        given: list[object] = [_array(value) if isinstance(value, list) else value for value in values]
        # A prepared statement would keep the plan that was made while the tables were small.
        cursor = self._connection.execute(query, given, binary=True, prepare=False)
        return cursor.fetchall() if cursor.description else []

    def insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        with self._connection.cursor().copy(f"COPY contexa.{table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def add_postings(self, space: int, block: int, by_term: Mapping[str, bytes], *, is_new_block: bool) -> None:
        if is_new_block:
            with self._connection.cursor().copy("COPY contexa.search_postings FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(["int8", "int4", "text", "bytea"])
                for term, data in by_term.items():
                    copy.write_row((space, block, term, data))
            return
        query = """INSERT INTO contexa.search_postings AS old SELECT %s, %s, * FROM unnest(%b::text[], %b::bytea[])
            ON CONFLICT (space, block, term) DO UPDATE SET data = old.data || excluded.data"""
        if by_term:
            self._connection.execute(query, [space, block, list(by_term), list(by_term.values())])


def _array(values: list[Any]) -> object:
    """A list as a query's value. Numbers go as a literal, to take the column's type, which its index needs."""
    return "{" + ",".join(map(str, values)) + "}" if values and isinstance(values[0], int) else values


def _literal(vector: "Vector") -> str:
    return "[" + ",".join(f"{value:.4f}" for value in vector.tolist()) + "]"


class PostgresIndex(Tables):
    def __init__(self, server: Server) -> None:
        self._server, self._model = server, ""
        with server.connection() as connection:
            query = "SELECT space FROM contexa.search_indexes WHERE workspace = %s"
            while not (found := connection.execute(query, [server.workspace]).fetchone()):
                if not PostgresReader(connection, server.workspace).has_branch(
                    MAIN
                ):  # as when a scope has just been deleted
                    raise no_workspace(server.name)
                connection.commit()
                begin(connection, "READ COMMITTED")
                insert = "INSERT INTO contexa.search_indexes (workspace) VALUES (%s) ON CONFLICT DO NOTHING"
                connection.execute(insert, [server.workspace])
                connection.commit()
        super().__init__(found[0])

    @contextlib.contextmanager
    def _transaction(self, *, writes: bool = False) -> Iterator[Sql]:
        with self._server.connection() as connection:
            begin(connection, "READ COMMITTED", _BY_INDEX)
            sql = _Sql(connection)
            if writes and not sql.rows("SELECT 1 FROM contexa.search_indexes WHERE space = %s FOR UPDATE", self._space):
                # What this worker has read may have been forgotten since, and must not be indexed.
                raise Interrupted("The search index was deleted while it was being built. Try again.")
            yield sql
            connection.commit()

    def use_model(self, model: str, dimensions: int) -> None:
        self._model = model
        with self._transaction() as sql:
            if self._has_model(sql, model):
                return
        self._make_vector_table(dimensions)
        with self._transaction(writes=True) as sql:
            if not self._has_model(sql, model):
                self._change_model(sql, model)

    def _make_vector_table(self, dimensions: int) -> None:
        with self._server.connection() as connection:
            schema.begin_change(connection)
            if _Sql(connection).rows("SELECT to_regclass(%s)::text", f"contexa.search_vectors_{dimensions}")[0][0]:
                return
            try:
                connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
                ((version,),) = connection.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
                if list(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
                    raise self._without_pgvector(f"it has version {version}")
                before = schema.tables(connection)
                connection.execute(_VECTORS)
                connection.execute(_GRAPH.format(dimensions))
            except (psycopg.ProgrammingError, psycopg.NotSupportedError, psycopg.errors.UndefinedFile) as error:
                raise self._without_pgvector(str(error.diag.message_primary)) from None
            schema.share_grants(connection, schema.tables(connection) - before)
            connection.commit()

    def _without_pgvector(self, reason: str) -> Unreachable:
        return Unreachable(
            f"Search by meaning needs pgvector 0.8 or later in {self._server.name}, but {reason}. Install it, run "
            "`CREATE EXTENSION vector` as a superuser, and search once as the database's owner; or turn embeddings off."
        )

    def add_vectors(self, by_digest: Mapping[int, "Vector"]) -> None:
        with self._transaction(writes=True) as sql:
            numbers = self._claim_for_vectors(sql, self._model, by_digest)
            rows = [(self._space, numbers[key], by_digest[key].size, _literal(by_digest[key])) for key in numbers]
            sql.insert("search_vectors", rows)

    def nearest(self, question: "Vector", count: int) -> list[int]:
        size = question.size
        query = f"""SELECT number FROM contexa.search_vectors WHERE space = %s AND dimensions = {size}
            ORDER BY vector::halfvec({size}) <#> %s::halfvec({size}) LIMIT %s"""
        with self._transaction() as sql:
            sql.rows("SET LOCAL hnsw.iterative_scan = relaxed_order")
            return [number for (number,) in sql.rows(query, self._space, _literal(question), count)]

    def cosines(self, question: "Vector", numbers: Collection[int]) -> dict[int, float]:
        query = """SELECT number, -(vector <#> %s::halfvec) FROM contexa.search_vectors
            WHERE space = %s AND number = ANY(%s) AND dimensions + 0 = %s"""  # the sum keeps the server off the graph
        with self._transaction() as sql:
            return dict(sql.rows(query, _literal(question), self._space, list(numbers), question.size))
