"""The part of an index that is the same SQL on SQLite and on PostgreSQL. `002_search.sql` describes the tables."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from contexa._search import postings
from contexa._search.index import Cursor, Filter, IndexChange, IndexedText, IndexEntry, IndexSource, Totals
from contexa._search.search_terms import Terms

_MOST_COMPLETIONS = 50
_DEAD_TERMS_TOLERATED = 1_000_000


class Sql(Protocol):
    """A transaction. Queries are written as for PostgreSQL."""

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]: ...

    def insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None: ...

    def add_postings(self, space: int, block: int, by_term: Mapping[str, bytes], *, is_new_block: bool) -> None: ...


class Tables(ABC):
    """The index's queries. A subclass for each database supplies the transactions."""

    def __init__(self, space: int) -> None:
        self._space = space  # the key of the workspace's index
        self._terms = Terms()

    @abstractmethod
    def _transaction(self, *, writes: bool = False) -> AbstractContextManager[Sql]:
        """Open a transaction. Those that write take turns."""

    def _rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with self._transaction() as sql:
            return sql.rows(query, self._space, *values)

    def cursors(self) -> dict[IndexSource, Cursor]:
        rows = self._rows(
            "SELECT branch, kind, name, epoch, length, stamp FROM contexa.search_sources WHERE space = %s"
        )
        return {IndexSource(*row[:3]): Cursor(*row[3:]) for row in rows}

    def totals(self) -> Totals:
        rows = self._rows("SELECT next_number, texts, terms FROM contexa.search_indexes WHERE space = %s")
        return Totals(*rows[0]) if rows else Totals(0, 0, 0)

    def postings(self, terms: Collection[str], blocks: range) -> list[tuple[str, int, bytes]]:
        query = """SELECT term, block, data FROM contexa.search_postings
            WHERE space = %s AND block = ANY(%s) AND term = ANY(%s)"""
        return self._rows(query, list(blocks), list(terms))

    def terms_starting(self, prefix: str, blocks: range) -> list[str]:
        query = """SELECT DISTINCT term FROM contexa.search_postings
            WHERE space = %s AND block = ANY(%s) AND term > %s AND term < %s ORDER BY term LIMIT %s"""
        return [term for (term,) in self._rows(query, list(blocks), prefix, prefix + "\U0010ffff", _MOST_COMPLETIONS)]

    def dead(self) -> list[int]:
        return [row[0] for row in self._rows("SELECT number FROM contexa.search_texts WHERE space = %s AND is_dead")]

    def sessions(self, only: Filter) -> dict[int, str]:
        on_branch = "source IN (SELECT key FROM contexa.search_sources WHERE branch IN (%s, ''))"
        tests = on_branch, "kind = %s", "time >= %s", "time <= %s", "session = ANY(%s)"
        given = {test: value for test, value in zip(tests, only, strict=True) if value is not None}
        query = " AND ".join(["SELECT number, session FROM contexa.search_entries WHERE space = %s", *given])
        return dict(self._rows(query, *given.values()))

    def entries(self, numbers: Collection[int]) -> list[IndexEntry]:
        with self._transaction() as sql:
            query = """SELECT number, source, position, id, kind, session, is_remark, shape FROM contexa.search_entries
                WHERE space = %s AND number = ANY(%s)"""
            rows = sql.rows(query, self._space, list(numbers))
            query = "SELECT key, branch, kind, name FROM contexa.search_sources WHERE key = ANY(%s)"
            sources = {key: IndexSource(*row) for key, *row in sql.rows(query, list({row[1] for row in rows}))}
        return [IndexEntry(number, sources[key], *rest) for number, key, *rest in rows if key in sources]

    def is_mostly_dead(self) -> bool:
        """Whether most of the index is of texts that are gone.

        Taking one text's postings out means reading its whole block, so those of edited texts stay for a while.
        """
        ((dead,),) = self._rows("SELECT sum(terms) FROM contexa.search_texts WHERE space = %s AND is_dead")
        return bool(dead) and dead > _DEAD_TERMS_TOLERATED and dead > self.totals().terms / 2

    def drop_dead(self) -> None:
        for block in sorted({number // postings.BLOCK for number in self.dead()}):
            with self._transaction(writes=True) as sql:
                self._drop_dead_of_block(sql, block)

    def _drop_dead_of_block(self, sql: Sql, block: int) -> None:
        first = block * postings.BLOCK
        query = """DELETE FROM contexa.search_texts WHERE space = %s AND is_dead AND number >= %s AND number < %s
            RETURNING number, terms, has_vector"""
        dead = sql.rows(query, self._space, first, first + postings.BLOCK)
        query = "UPDATE contexa.search_indexes SET texts = texts - %s, terms = terms - %s WHERE space = %s"
        sql.rows(query, len(dead), sum(terms for _, terms, _ in dead), self._space)
        if with_vectors := [number for number, _, has_vector in dead if has_vector]:
            self._drop_vectors(sql, with_vectors)

        places = {number - first for number, _, _ in dead}
        query = "SELECT term, data FROM contexa.search_postings WHERE space = %s AND block = %s"
        rows = sql.rows(query, self._space, block)
        changed = {term: rest for term, data in rows if (rest := postings.without(data, places)) != data}
        query = "DELETE FROM contexa.search_postings WHERE space = %s AND block = %s AND term = ANY(%s)"
        sql.rows(query, self._space, block, list(changed))
        sql.add_postings(self._space, block, {term: rest for term, rest in changed.items() if rest}, is_new_block=False)

    def _drop_vectors(self, sql: Sql, numbers: list[int]) -> None:
        sql.rows("DELETE FROM contexa.search_vectors WHERE space = %s AND number = ANY(%s)", self._space, numbers)

    def apply(self, changes: Sequence[IndexChange]) -> None:
        with self._transaction(writes=True) as sql:
            placed: list[tuple[int, int, IndexedText]] = []
            for change in changes:
                if (key := self._move_cursor(sql, change)) and change.after:
                    first = change.after.length - len(change.texts)
                    placed += [(key, position, text) for position, text in enumerate(change.texts, first)]
            if placed:
                numbers = self._numbers(sql, {text.digest: text for _, _, text in placed})
                rows = [(key, at, self._space, numbers[text.digest], *text[3:]) for key, at, text in placed]
                sql.insert("search_entries", rows)

    def _move_cursor(self, sql: Sql, change: IndexChange) -> int | None:
        """Note how far a source is indexed. Returns its key, or None if another process has been quicker."""
        source, before, after, _ = change
        query = """SELECT key, epoch, length, stamp FROM contexa.search_sources
            WHERE space = %s AND branch = %s AND kind = %s AND name = %s"""
        found = sql.rows(query, self._space, *source)
        key: int | None = found[0][0] if found else None
        if (Cursor(*found[0][1:]) if found else None) != before:
            return None
        if before and after and before.epoch == after.epoch:
            sql.rows("UPDATE contexa.search_sources SET length = %s, stamp = %s WHERE key = %s", *after[1:], key)
            return key
        if key:
            self._drop(sql, key)
        if not after:
            return None
        query = """INSERT INTO contexa.search_sources (space, branch, kind, name, epoch, length, stamp)
            VALUES (%s, %s, %s, %s, %s, %s, %s) RETURNING key"""
        return int(sql.rows(query, self._space, *source, *after)[0][0])

    def _drop(self, sql: Sql, key: int) -> None:
        sql.rows("DELETE FROM contexa.search_sources WHERE key = %s", key)
        numbers = {
            row[0] for row in sql.rows("DELETE FROM contexa.search_entries WHERE source = %s RETURNING number", key)
        }
        query = "SELECT number FROM contexa.search_entries WHERE space = %s AND number = ANY(%s)"
        self._mark(sql, numbers - {row[0] for row in sql.rows(query, self._space, list(numbers))}, is_dead=True)

    def _mark(self, sql: Sql, numbers: Collection[int], *, is_dead: bool) -> None:
        if numbers:
            query = "UPDATE contexa.search_texts SET is_dead = %s WHERE space = %s AND number = ANY(%s)"
            sql.rows(query, is_dead, self._space, list(numbers))

    def _numbers(self, sql: Sql, texts: Mapping[int, IndexedText]) -> dict[int, int]:
        """Each text's number, by its digest. Those that are new are indexed."""
        query = "SELECT digest, number, is_dead FROM contexa.search_texts WHERE space = %s AND digest = ANY(%s)"
        known = sql.rows(query, self._space, list(texts))
        self._mark(sql, [number for _, number, is_dead in known if is_dead], is_dead=False)
        numbers = {digest: number for digest, number, _ in known}
        if new := [text for digest, text in texts.items() if digest not in numbers]:
            numbers |= {text.digest: number for number, text in enumerate(new, self._add_texts(sql, new))}
        return numbers

    def _add_texts(self, sql: Sql, texts: list[IndexedText]) -> int:
        """Index new texts, which must fit one block. Returns the first one's number."""
        ((start,),) = sql.rows("SELECT next_number FROM contexa.search_indexes WHERE space = %s", self._space)
        block, place = divmod(int(start), postings.BLOCK)
        if place + len(texts) > postings.BLOCK:
            block, place = block + 1, 0
        first = block * postings.BLOCK + place
        by_term, lengths = postings.packed(texts, place, self._terms)
        sql.add_postings(self._space, block, by_term, is_new_block=not place)
        rows = [(self._space, first + at, text.digest, lengths[at], False, False) for at, text in enumerate(texts)]
        sql.insert("search_texts", rows)
        query = """UPDATE contexa.search_indexes SET next_number = %s, texts = texts + %s, terms = terms + %s
            WHERE space = %s"""
        sql.rows(query, first + len(texts), len(texts), sum(lengths), self._space)
        return first

    def has_vectors(self) -> bool:
        return bool(self._rows("SELECT 1 FROM contexa.search_texts WHERE space = %s AND has_vector LIMIT 1"))

    def without_vectors(self) -> list[int]:
        query = "SELECT number FROM contexa.search_texts WHERE space = %s AND NOT has_vector AND NOT is_dead"
        return sorted(row[0] for row in self._rows(query))

    def _has_model(self, sql: Sql, model: str) -> bool:
        return sql.rows("SELECT model FROM contexa.search_indexes WHERE space = %s", self._space) == [(model,)]

    def _change_model(self, sql: Sql, model: str) -> None:
        sql.rows("DELETE FROM contexa.search_vectors WHERE space = %s", self._space)
        sql.rows("UPDATE contexa.search_texts SET has_vector = false WHERE space = %s AND has_vector", self._space)
        sql.rows("UPDATE contexa.search_indexes SET model = %s WHERE space = %s", model, self._space)

    def _claim_for_vectors(self, sql: Sql, model: str, digests: Collection[int]) -> dict[int, int]:
        """The numbers, by digest, of those texts that nobody else has given vectors meanwhile."""
        if not self._has_model(sql, model):
            return {}
        query = "SELECT digest, number, has_vector FROM contexa.search_texts WHERE space = %s AND digest = ANY(%s)"
        numbers = {digest: number for digest, number, done in sql.rows(query, self._space, list(digests)) if not done}
        query = "UPDATE contexa.search_texts SET has_vector = true WHERE space = %s AND number = ANY(%s)"
        sql.rows(query, self._space, list(numbers.values()))
        return numbers
