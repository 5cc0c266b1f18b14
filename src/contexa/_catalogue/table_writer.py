"""The changes that can be made to the catalogue's tables."""

import contextlib
import json
import math
import sqlite3
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from contexa._catalogue import entries
from contexa._catalogue.entries import Digest, Vocabulary
from contexa._catalogue.project_entry import Progress, Project, dump_project
from contexa._catalogue.tables import LATEST, Catalogue, connected_to_write, marks
from contexa._home.cache import Cache
from contexa._learning.lessons.lesson import Learned


class Keys(NamedTuple):
    """All that a session is found by."""

    vocabulary: Vocabulary
    links: set[str]
    routine_words: dict[str, frozenset[str]]  # of each language that it is in, apart from English


@contextlib.contextmanager
def writing(cache: Cache | None, *, waits: bool = True) -> Iterator["WritableCatalogue"]:
    """Open the catalogue to write. Without a cache, it is in memory and lasts for the block."""
    with connected_to_write(cache, waits=waits) as database:
        yield WritableCatalogue(database)


class WritableCatalogue(Catalogue):
    """The changes that `updates.py` can make."""

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(database)
        self._run_each = database.executemany

    def is_new(self) -> bool:
        return not self._run("SELECT 1 FROM state").fetchone()

    def set_state(self, project: Project, progress: Progress) -> None:
        rows = ("project", dump_project(project)), ("progress", json.dumps(progress))
        self._run_each("REPLACE INTO state VALUES (?, ?)", rows)

    def set_lessons(self, lessons: list[Learned]) -> None:
        self._run("REPLACE INTO state VALUES ('lessons', ?)", [json.dumps(lessons)])

    def findings(self) -> list[tuple[str, str]]:
        """The ref of each session that lessons are drawn from, the latest first, with what was found in it."""
        return list(self._run("SELECT ref, progress FROM findings CROSS JOIN sessions USING (ref) ORDER BY ended DESC"))

    def stale_findings(self, count: int) -> list[tuple[str, int, str]]:
        """Of the latest sessions, those with steps that were not looked at: ref, stamp, and the findings so far."""
        query = (
            f"SELECT ref, digest_stamp, coalesce(progress, '') FROM ({LATEST}) CROSS JOIN listed USING (ref) "
            "LEFT JOIN findings USING (ref) WHERE findings.stamp IS NOT digest_stamp ORDER BY ended DESC"
        )
        return list(self._run(query, [count]))

    def set_findings(self, ref: str, stamp: int | None, progress: str) -> None:
        """Keep what a session has shown. With no stamp, the session has more to be read."""
        self._run("REPLACE INTO findings VALUES (?, ?, ?)", [ref, stamp, progress])

    def drop_findings(self, count: int) -> bool:
        """Keep those of the latest sessions only. Returns whether any went."""
        return self._run(f"DELETE FROM findings WHERE ref NOT IN (SELECT ref FROM ({LATEST}))", [count]).rowcount > 0

    def stamps(self) -> dict[str, int]:
        """By ref, the stamp of each document in the list."""
        return dict(self._run("SELECT ref, stamp FROM listed"))

    def set_listed(self, rows: Mapping[str, tuple[int, str]]) -> None:
        query = "INSERT INTO listed VALUES (?1, ?2, NULL, ?3) ON CONFLICT (ref) DO UPDATE SET stamp = ?2, entry = ?3"
        self._run_each(query, [(ref, *row) for ref, row in rows.items()])

    def unlist(self, ref: str) -> None:
        self.remove(ref)
        self._run("DELETE FROM listed WHERE ref = ?", [ref])

    def outdated(self) -> dict[str, str]:
        """By ref, the entries of the sessions whose documents have changed since their digests were made."""
        return dict(self._run("SELECT ref, entry FROM listed WHERE digest_stamp IS NOT stamp"))

    def set_digest_stamp(self, ref: str, stamp: int | None) -> None:
        self._run("UPDATE listed SET digest_stamp = ? WHERE ref = ?", [stamp, ref])

    def add(self, digest: Digest, keys: Keys) -> None:
        columns = digest.ref, digest.id, digest.ended, digest.git_branch, digest.is_open
        row, words = (*columns, json.dumps(digest), json.dumps(keys.vocabulary)), keys.vocabulary.words
        number = self._run(f"INSERT INTO sessions VALUES (NULL, {marks(row)})", row).lastrowid
        weights = {word: 1 + math.log(count) for word, count in words.items()}
        length = math.hypot(*weights.values()) * (1 if digest.is_work else 3)  # so that work is shortlisted first
        self._run_each("INSERT INTO uses VALUES (?, ?, ?)", [(word, number, weights[word] / length) for word in words])
        self._run_each(
            "INSERT INTO words VALUES (?, ?) ON CONFLICT (word) DO UPDATE SET sessions = sessions + excluded.sessions",
            [(word, digest.is_work) for word in words],  # many reviews of some work must not make its words common
        )
        self._run_each("INSERT INTO changes VALUES (?, ?)", [(path, number) for path in digest.paths])
        self._run_each("INSERT INTO links VALUES (?, ?)", [(key, number) for key in keys.links])
        for language, routine in keys.routine_words.items():
            self._run_each("INSERT OR IGNORE INTO routine VALUES (?, ?)", [(word, language) for word in routine])

    def remove(self, ref: str) -> None:
        """Remove a session's digest, with all that finds it."""
        self.set_digest_stamp(ref, None)
        if not (row := self._run("SELECT number, digest, words FROM sessions WHERE ref = ?", [ref]).fetchone()):
            return
        number, digest, words = row[0], entries.load_digest(row[1]), Vocabulary(*json.loads(row[2])).words
        self._run("DELETE FROM links WHERE session = ?", [number])
        self._run("DELETE FROM sessions WHERE number = ?", [number])
        self._run_each("DELETE FROM uses WHERE word = ? AND session = ?", [(word, number) for word in words])
        self._run_each(
            "UPDATE words SET sessions = sessions - ? WHERE word = ?", [(digest.is_work, each) for each in words]
        )
        is_unused = "NOT EXISTS (SELECT 1 FROM uses WHERE uses.word = words.word)"
        self._run_each(f"DELETE FROM words WHERE word = ? AND {is_unused}", zip(words))
        self._run_each("DELETE FROM changes WHERE path = ? AND session = ?", [(path, number) for path in digest.paths])
