"""Creating a workspace in the database, and transactions that write to it."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from contexa._format.document_text import encode_document, load_metadata
from contexa._format.record_text import Entry, encode, is_bookmarked, moment
from contexa._format.records import Record
from contexa._store import MAIN, METADATA, SHARED, Finding, Head, Stream, layout_of
from contexa._store.postgres import schema
from contexa._store.postgres.connections import Connection, Server
from contexa._store.postgres.reader import PostgresReader
from contexa._store.record_entries import to_entry
from contexa._store.retries import retried
from contexa.errors import AlreadyExists, Busy, Interrupted, NotFound, Unreachable

_COLUMNS = "contexa.records (stream, position, id, number, landmark, is_break, time, data)"
_MOVE_HEAD = "UPDATE contexa.streams SET length = %s, landmarks = %s, size = %s, last_id = %s WHERE key = %s"
_PUT = """INSERT INTO contexa.documents AS old VALUES (%s, %s, %s, %s, %s)
    ON CONFLICT (workspace, branch, name) DO UPDATE SET """
_ERASE_RECORDS = """WITH gone AS (DELETE FROM contexa.streams WHERE workspace = %s RETURNING key)
    DELETE FROM contexa.records WHERE stream = ANY(ARRAY(SELECT key FROM gone))"""
_INDEX_TABLES = {"search_texts", "search_entries", "search_postings", "search_vectors"}  # that have no foreign key


def erase_search_index(connection: Connection, workspace: str) -> None:
    """Delete a workspace's words and vectors."""
    query = "DELETE FROM contexa.search_indexes WHERE workspace = %s RETURNING space"
    for key in connection.execute(query, [workspace]).fetchall():
        for table in schema.tables(connection) & _INDEX_TABLES:
            connection.execute(f"DELETE FROM contexa.{table} WHERE space = %s", key)


def no_workspace(name: str) -> NotFound:
    return NotFound(f"There is no workspace at {name}. Create one with `contexa init` or init().")


class PostgresStore:
    def __init__(self, server: Server) -> None:
        self.server, self.name, self._was_found = server, server.name, False

    def beside(self, workspace: str) -> "PostgresStore":
        """Another workspace in the same database, reached through the same connections."""
        return PostgresStore(dataclasses.replace(self.server, workspace=workspace))

    @retried
    def erase(self) -> None:
        """Delete every row of this workspace, if it exists, and of its search index: all or none."""
        with self._transaction() as tx:
            tx.begin_writing()
            tx.lock(SHARED, *tx.branches())
            tx.connection.execute(_ERASE_RECORDS, [tx.workspace])
            tx.connection.execute("DELETE FROM contexa.documents WHERE workspace = %s", [tx.workspace])
            erase_search_index(tx.connection, tx.workspace)
            tx.connection.commit()
        self._was_found = False

    def exists(self) -> bool:
        with self.server.connection() as connection:
            return PostgresReader(connection, self.server.workspace).has_branch(MAIN)

    def create(self, documents: Mapping[tuple[str, str], str]) -> None:
        with self._transaction() as tx:
            if not tx.add_stream(Stream(SHARED, "roadmaps")):
                raise AlreadyExists(
                    f"There is a workspace at {self.server.name} already. Use it, or choose another name."
                )
            tx.add_branch(MAIN, {})
            for (branch, name), text in documents.items():
                tx.put(branch, name, text)

    @contextlib.contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator["PostgresTransaction"]:
        """Always durable: other machines may act on a write as soon as they can see it."""
        with self._transaction() as tx:
            self._was_found = self._was_found or tx.has_branch(MAIN)
            if not self._was_found:
                raise no_workspace(self.name)
            yield tx

    @contextlib.contextmanager
    def _transaction(self) -> Iterator["PostgresTransaction"]:
        committing: PostgresTransaction | None = None
        try:
            with self.server.connection() as connection:
                yield (tx := PostgresTransaction(connection, self.server.workspace))
                if tx.write():
                    committing = tx
                    connection.commit()
        except Interrupted:
            if not (committing and self._was_committed(committing)):
                raise

    def _was_committed(self, lost: "PostgresTransaction") -> bool:
        try:
            return self._has_receipt(lost)
        except (Unreachable, Busy):
            raise Unreachable(
                f"{self.name} was lost while a write was being committed, so it may have been saved. "
                "When the server is back, look at the latest records before you repeat it."
            ) from None

    @retried
    def _has_receipt(self, lost: "PostgresTransaction") -> bool:
        with self.server.connection() as connection:
            tx = PostgresReader(connection, self.server.workspace)
            tx.lock(*lost.locked)  # this makes sure that the lost transaction is over, one way or the other
            if lost.lone:
                return bool(tx.find(*lost.lone))
            return bool(tx.rows("SELECT 1 FROM contexa.receipts WHERE id = %s", lost.receipt))

    def check(self, *, fix: bool) -> list[Finding]:
        query = """
            SELECT branch, kind FROM contexa.streams, LATERAL (
                SELECT count(*), coalesce(max(position) + 1, 0) AS reach FROM contexa.records WHERE stream = key
            ) found WHERE workspace = %s AND (count <> length OR reach <> length)"""
        with self.transaction() as tx:
            what, advice = "has records missing or added outside Contexa", "Restore the database from a backup."
            findings = [Finding("problem", "/".join(row), what, advice) for row in tx.rows(query, tx.workspace)]
            unsafe = tx.rows(
                "SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'"
            )
        return findings + [
            Finding("note", self.server.name, f"has {name} off", "A crash may lose writes.") for (name,) in unsafe
        ]


class PostgresTransaction(PostgresReader):
    """Queues changes, and writes them under the locks of their branches."""

    def __init__(self, connection: Connection, workspace: str) -> None:
        super().__init__(connection, workspace)
        self._changes: list[tuple[str, Callable[[], object]]] = []
        self.lone: tuple[Stream, str] | None = None  # a single new record is its own receipt
        self.receipt = ""

    def write(self) -> bool:
        if not self._changes:
            return False
        self.lock(*(branch for branch, _ in self._changes))
        if SHARED in self.locked and not self.keyed_head(Stream(SHARED, "roadmaps"))[0]:
            raise no_workspace(self.workspace)  # it was erased meanwhile
        for _, change in self._changes:
            change()
        if len(self._changes) > 1 or not self.lone:
            self.lone, self.receipt = None, os.urandom(12).hex()
            old = "SELECT id FROM contexa.receipts WHERE made < now() - interval '1 day' LIMIT 9 FOR UPDATE SKIP LOCKED"
            query = (
                f"WITH _ AS (DELETE FROM contexa.receipts WHERE id IN ({old})) INSERT INTO contexa.receipts VALUES (%s)"
            )
            self.connection.execute(query, [self.receipt])
        return True

    def add_stream(self, stream: Stream) -> bool:
        self.begin_writing()
        self.heads.pop(stream, None)
        query = """INSERT INTO contexa.streams (workspace, branch, kind, epoch) VALUES (%s, %s, %s, %s)
            ON CONFLICT DO NOTHING"""
        return bool(self.connection.execute(query, [self.workspace, *stream, int.from_bytes(os.urandom(6))]).rowcount)

    def add_branch(self, name: str, documents: Mapping[str, str]) -> None:
        def change() -> None:
            if not (self.add_stream(Stream(name, "steps")) and self.add_stream(Stream(name, "commits"))):
                raise AlreadyExists(f"Branch '{name}' already exists. Switch to it, or choose another name.")

        self._changes.append((SHARED, change))
        for path, text in documents.items():
            self.put(name, path, text)

    def append(self, stream: Stream, records: Iterable[Record], merge: tuple[str, str] | None = None) -> None:
        if isinstance(records, list) and len(records) == 1:
            self.lone = stream, records[0].id
        self._changes.append((stream.branch, lambda: self._append(stream, map(to_entry, records))))

    def _append(self, stream: Stream, entries: Iterator[Entry]) -> None:
        key, (epoch, length, bookmarks, size, last_id) = self.keyed_head(stream)
        while batch := list(islice(entries, 500)):
            rows = []
            for entry in batch:
                data, attrs = encode(layout_of(stream), entry), entry.attrs
                number = int(entry.label) if stream.kind != "commits" and "merged" not in attrs else None
                is_break = bool(length) and attrs.get("prev", last_id) != last_id
                mark = bookmarks if is_bookmarked(attrs) else None
                rows.append((key, length, entry.id, number, mark, is_break, moment(entry.time).timestamp(), data))
                length, size, last_id = length + 1, size + len(data), entry.id
                bookmarks += mark is not None
            head = length, bookmarks, size, last_id, key
            if len(rows) == 1:  # one round trip
                query = f"WITH _ AS ({_MOVE_HEAD}) INSERT INTO {_COLUMNS} VALUES (%s, %s, %s, %s, %s, %s, %s, %b)"
                self.connection.execute(query, (*head, *rows[0]))
                continue
            with self.connection.cursor().copy(f"COPY {_COLUMNS} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            self.connection.execute(_MOVE_HEAD, head)
        self.heads[stream] = key, Head(epoch, length, bookmarks, size, last_id)

    def replace(self, stream: Stream, records: Iterable[Record]) -> None:
        def change() -> None:
            key = self.keyed_head(stream)[0]
            rows = [(encode(layout_of(stream), to_entry(record)), key, record.id) for record in records]
            self.connection.cursor().executemany(
                "UPDATE contexa.records SET data = %s WHERE stream = %s AND id = %s", rows
            )
            self.connection.execute("UPDATE contexa.streams SET epoch = epoch + 1 WHERE key = %s", [key])

        self._changes.append((stream.branch, change))

    def put(self, branch: str, name: str, text: str) -> None:
        parsed = json.dumps(load_metadata(text, name)) if name == METADATA else None
        values = self.workspace, branch, name, encode_document(text), parsed
        query = _PUT + "data = excluded.data, metadata = excluded.metadata"
        self._changes.append((branch, lambda: self.connection.execute(query, values)))

    def extend(self, branch: str, name: str, text: str) -> None:
        values = self.workspace, branch, name, encode_document(text), None
        self._changes.append(
            (branch, lambda: self.connection.execute(_PUT + "data = old.data || excluded.data", values))
        )
