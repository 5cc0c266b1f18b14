"""The reading half of a transaction on PostgreSQL."""

import fnmatch
import re
from collections.abc import Collection, Iterator
from typing import Any, Literal, LiteralString

from contexa._format.document_text import decode_document
from contexa._format.record_text import decode
from contexa._format.records import Record
from contexa._store import SHARED, Head, Stream, layout_of
from contexa._store.postgres.connections import Connection, begin, is_in_transaction
from contexa._store.record_entries import to_record
from contexa.models import BranchMetadata

_ABSENT = 0, Head(0, 0, 0, 0, None)
_HEAD = """SELECT key, epoch, length, landmarks, size, last_id FROM contexa.streams
    WHERE workspace = %s AND branch = %s AND kind = %s"""


class PostgresReader:
    """Reads from one snapshot until it takes a lock. After that it must see what the lock's last holder wrote."""

    def __init__(self, connection: Connection, workspace: str) -> None:
        self.connection, self.workspace = connection, workspace
        self.heads: dict[Stream, tuple[int, Head]] = {}
        self.locked: set[str] = set()
        self._is_writing = False

    def rows(self, query: LiteralString, *values: object) -> list[tuple[Any, ...]]:
        if not is_in_transaction(self.connection):
            begin(self.connection, "REPEATABLE READ")
        return self.connection.execute(query, values, binary=True).fetchall()

    def begin_writing(self) -> None:
        if not self._is_writing:
            if is_in_transaction(self.connection):
                self.connection.execute("COMMIT")  # of the snapshot
            begin(self.connection, "READ COMMITTED")
            self._is_writing = True

    def _column(self, query: LiteralString, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def keyed_head(self, stream: Stream, locking: LiteralString = "") -> tuple[int, Head]:
        if stream not in self.heads:
            found = self.rows(_HEAD + locking, self.workspace, *stream)
            self.heads[stream] = (found[0][0], Head(*found[0][1:])) if found else _ABSENT
        return self.heads[stream]

    def lock(self, *branches: str) -> None:
        """Lock these branches until the transaction ends.

        A branch's lock is its log's row. They are taken in one order, with the shared one last.
        """
        self.begin_writing()
        for branch in sorted(set(branches) - self.locked, key=lambda name: (name == SHARED, name)):
            self.heads = {stream: head for stream, head in self.heads.items() if stream.branch != branch}
            self.keyed_head(Stream(branch, "steps" if branch else "roadmaps"), " FOR UPDATE")
            self.locked.add(branch)

    def branches(self) -> list[str]:
        return sorted(
            self._column("SELECT branch FROM contexa.streams WHERE workspace = %s AND kind = 'steps'", self.workspace)
        )

    def has_branch(self, name: str) -> bool:
        return bool(self.keyed_head(Stream(name, "steps"))[0])

    def all_metadata(self) -> dict[str, BranchMetadata]:
        query = "SELECT branch, metadata FROM contexa.documents WHERE workspace = %s AND metadata IS NOT NULL"
        rows = sorted(self.rows(query, self.workspace), key=lambda row: row[0])
        return {branch: BranchMetadata(**values) for branch, values in rows}

    def stream_stamps(self) -> dict[Stream, int]:
        query = "SELECT branch, kind, epoch + length FROM contexa.streams WHERE workspace = %s"
        return {Stream(branch, kind): stamp for branch, kind, stamp in self.rows(query, self.workspace)}

    def document_stamps(self, pattern: str, *, on_branch: bool) -> dict[tuple[str, str], int]:
        """A stamp for each document that fits a pattern. A row's stamp is the transaction that wrote it."""
        query = "SELECT branch, name, xmin::text::bigint FROM contexa.documents WHERE workspace = %s AND name >= %s"
        query += " AND name < %s AND branch > ''" if on_branch else " AND name < %s AND branch = ''"  # by the index
        start = re.split(r"[*?\[]", pattern)[0]
        rows = self.rows(query, self.workspace, start, f"{start}\U0010ffff")
        matches = re.compile(fnmatch.translate(pattern)).match
        return {(branch, name): stamp for branch, name, stamp in rows if matches(name)}

    def folder_stamp(self, folder: str) -> int:
        query = """SELECT coalesce(sum(xmin::text::bigint), 0) FROM contexa.documents
            WHERE workspace = %s AND branch = '' AND name > %s AND name < %s"""
        return int(self._column(query, self.workspace, f"{folder}/", f"{folder}0")[0])

    def head(self, stream: Stream) -> Head:
        return self.keyed_head(stream)[1]

    def total(self, kind: Literal["steps", "commits"]) -> tuple[int, int]:
        query = "SELECT sum(length), sum(size) FROM contexa.streams WHERE workspace = %s AND kind = %s"
        ((length, size),) = self.rows(query, self.workspace, kind)
        return int(length or 0), int(size or 0)

    def read(self, stream: Stream, start: int, stop: int) -> Iterator[Record]:
        key, head = self.keyed_head(stream)
        stop, batch = min(stop, head.length), max(1, min(500, (4 << 20) * head.length // max(head.size, 1)))
        query = (
            "SELECT data FROM contexa.records WHERE stream = %s AND position >= %s AND position < %s ORDER BY position"
        )
        for first in range(start, stop, batch):
            for data in self._column(query, key, first, min(stop, first + batch)):
                entry = decode(layout_of(stream), data)
                if "merged" not in entry.attrs:
                    entry.attrs["on"] = stream.branch
                yield to_record(stream, entry)

    def ids(self, stream: Stream) -> list[str]:
        key, head = self.keyed_head(stream)
        return self._column(
            "SELECT id FROM contexa.records WHERE stream = %s AND position < %s ORDER BY position", key, head.length
        )

    def locate(self, stream: Stream, ids: Collection[str]) -> dict[str, int]:
        key, head = self.keyed_head(stream)
        query = "SELECT id, min(position) FROM contexa.records WHERE stream = %s AND id = ANY(%s) GROUP BY id"
        return {id: position for id, position in self.rows(query, key, list(ids)) if position < head.length}

    def find(self, stream: Stream, key: int | str) -> list[int]:
        number, head = self.keyed_head(stream)
        select = "SELECT position FROM contexa.records WHERE stream = %s AND "
        if isinstance(key, str):
            found = self._column(select + "id >= %s AND id < %s", number, key, key + "g")
        else:  # a step's number is nearly always its place, and only the others are indexed
            found = self._column(select + "position = %s AND number = %s", number, key - 1, key)
            found += self._column(select + "number = %s AND number <> position + 1", number, key)
        return sorted(position for position in found if position < head.length)

    def bookmark(self, stream: Stream, index: int) -> int:
        query = "SELECT position FROM contexa.records WHERE stream = %s AND landmark = %s"
        return int(self._column(query, self.keyed_head(stream)[0], index)[0])

    def breaks(self, stream: Stream) -> list[int]:
        key, head = self.keyed_head(stream)
        return sorted(
            self._column(
                "SELECT position FROM contexa.records WHERE stream = %s AND is_break AND position < %s",
                key,
                head.length,
            )
        )

    def get(self, branch: str, name: str) -> str | None:
        query = "SELECT data FROM contexa.documents WHERE workspace = %s AND branch = %s AND name = %s"
        return next((decode_document(data, name) for data in self._column(query, self.workspace, branch, name)), None)

    def get_many(self, branch: str, names: Collection[str]) -> dict[str, str]:
        query = "SELECT name, data FROM contexa.documents WHERE workspace = %s AND branch = %s AND name = ANY(%s)"
        rows = self.rows(query, self.workspace, branch, list(names))
        return {name: decode_document(data, name) for name, data in rows}

    def documents(self, branch: str, folder: str) -> list[str]:
        query = "SELECT name FROM contexa.documents WHERE workspace = %s AND branch = %s AND name > %s AND name < %s"
        names = self._column(query, self.workspace, branch, f"{folder}/", f"{folder}0")
        return sorted(name.removeprefix(f"{folder}/") for name in names)

    def all_documents(self, branch: str) -> list[str]:
        query = "SELECT name FROM contexa.documents WHERE workspace = %s AND branch = %s"
        return sorted(self._column(query, self.workspace, branch))
