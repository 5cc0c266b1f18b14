"""The catalogue: one local SQLite file with its own text. It is a cache, so anything wrong with it deletes it."""

import contextlib
import json
import math
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping

from contexa._catalogue import entries
from contexa._catalogue.entries import Digest, Keys, Progress, Project, Vocabulary
from contexa._home import data_folder
from contexa._home.cache import Cache
from contexa._home.folder import Folder, stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._learning.lessons.lesson import Learned

_FILE = "catalogue-6.sqlite"  # a new layout takes a new name
_READERS_WAIT, _WRITERS_WAIT = 0.05, 0.75  # seconds
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS listed (ref TEXT PRIMARY KEY, stamp INTEGER, digest_stamp INTEGER, entry TEXT);
CREATE TABLE IF NOT EXISTS sessions (
    number INTEGER PRIMARY KEY, ref TEXT UNIQUE, id TEXT, ended REAL, git_branch TEXT, is_open INTEGER,
    digest TEXT, words TEXT
);
CREATE INDEX IF NOT EXISTS by_id ON sessions (id);
CREATE INDEX IF NOT EXISTS by_time ON sessions (ended);
CREATE INDEX IF NOT EXISTS by_git_branch ON sessions (git_branch, ended);
CREATE INDEX IF NOT EXISTS still_open ON sessions (ended) WHERE is_open;
CREATE TABLE IF NOT EXISTS findings (ref TEXT PRIMARY KEY, stamp INTEGER, progress TEXT);
CREATE TABLE IF NOT EXISTS words (word TEXT PRIMARY KEY, sessions INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS uses (word TEXT, session INTEGER, weight REAL, PRIMARY KEY (word, session)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS changes (path TEXT, session INTEGER, PRIMARY KEY (path, session)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS links (key TEXT, session INTEGER, PRIMARY KEY (key, session)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_session ON links (session);
CREATE TABLE IF NOT EXISTS routine (word TEXT, language TEXT, PRIMARY KEY (word, language)) WITHOUT ROWID;
COMMIT; -- at once, since a reader takes a file without its tables for damaged
BEGIN IMMEDIATE;
"""
_LATEST = "SELECT ref, ended FROM sessions ORDER BY ended DESC LIMIT ?"


class Unavailable(Exception):
    """The catalogue is missing, busy or damaged."""


@contextlib.contextmanager
def reading(cache: Cache) -> Iterator["Catalogue"]:
    if not os.path.isfile(path := cache.full(_FILE)) or os.path.islink(path):
        raise Unavailable
    with _connected(path, _READERS_WAIT) as database:
        database.execute("BEGIN")
        yield Catalogue(database)


@contextlib.contextmanager
def writing(cache: Cache | None, *, waits: bool = True) -> Iterator["WritableCatalogue"]:
    """Open the catalogue to write. Without a cache, it is in memory and lasts for the block."""
    if cache:
        cache.make(_FILE)
    with _connected(cache.full(_FILE) if cache else ":memory:", _WRITERS_WAIT if waits else _READERS_WAIT) as database:
        database.executescript(_SCHEMA)
        yield WritableCatalogue(database)
        database.commit()


def exists(cache: Cache) -> bool:
    """Whether there is one for hooks to answer from, even if it is busy. One that only lists sessions will not do."""
    try:
        with reading(cache) as found:
            return bool(found.progress())
    except Unavailable as error:
        return _is_busy(error.__cause__)


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY


@contextlib.contextmanager
def _connected(path: str, wait: float) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(path, wait, isolation_level=None)) as database:
            yield database
    except (sqlite3.Error, json.JSONDecodeError) as error:
        if not _is_busy(error) and path != ":memory:":
            for name in path, f"{path}-journal":
                with contextlib.suppress(OSError):
                    os.unlink(name)
        raise Unavailable from error


def file_stamp(gcc_dir: str) -> str:
    """A text that changes when a workspace in files does, as far as the catalogue cares, whoever changed it."""
    notes = (f"notes/{name}" for name in Folder(gcc_dir).files_under("notes"))
    stamps = [data_folder.rules_stamp(gcc_dir)]
    for path in "main.md", "sessions", "branches", "branches/main/log.md", "branches/main/commit.md", *notes:
        with contextlib.suppress(FileNotFoundError):
            status = os.lstat(f"{gcc_dir}/{path}")
            stamps.append(f"{status.st_mtime_ns:x}.{status.st_size:x}")
    return " ".join(stamps)


def _marks(values: Collection[object], mark: str = "?") -> str:
    return ",".join([mark] * len(values))


class Catalogue:
    """The queries that a reader can make."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database, self._run = database, database.execute
        self.refs_read: set[str] = set()  # of the sessions whose digests it has given out

    def _state(self, name: str) -> str:
        if row := self._run("SELECT value FROM state WHERE name = ?", [name]).fetchone():
            return str(row[0])
        raise Unavailable

    def project(self) -> Project:
        return entries.load_project(self._state("project"))

    def progress(self) -> Progress:
        return Progress(*json.loads(self._state("progress")))

    def lessons(self) -> "list[Learned]":
        from contexa._learning.lessons.lesson import Learned

        return [Learned(*each) for each in json.loads(self._state("lessons"))]

    def size(self) -> int:
        """How many sessions it holds."""
        return int(self._run("SELECT count(*) FROM sessions").fetchone()[0])

    def _digest(self, text: str) -> Digest:
        digest = entries.load_digest(text)
        self.refs_read.add(digest.ref)
        return digest

    def _digests(self, condition: str, *values: object) -> Iterator[Digest]:
        rows = self._run(f"SELECT digest FROM sessions WHERE {condition} ORDER BY ended DESC", values)
        return (self._digest(digest) for (digest,) in rows)

    def latest(self, git_branch: str | None = None) -> Iterator[Digest]:
        """Sessions from the one that was active last backwards, each read when it is asked for."""
        return self._digests("1") if git_branch is None else self._digests("git_branch = ?", git_branch)

    def listed(self) -> dict[str, tuple[int, str]]:
        """By ref, the stamp of each session's document, and its entry in the list."""
        return {ref: (stamp, entry) for ref, stamp, entry in self._run("SELECT ref, stamp, entry FROM listed")}

    def digest_stamp(self, ref: str) -> int | None:
        """The stamp that a session's document had when its digest was made."""
        row = self._run("SELECT digest_stamp FROM listed WHERE ref = ?", [ref]).fetchone()
        return row[0] if row else None

    def is_edited(self, gcc_dir: str, ref: str) -> bool:
        """Whether a session's file has changed since its digest was made. A folder's stamp misses an edit in place."""
        try:
            return stamp_of(os.lstat(f"{gcc_dir}/sessions/{ref}.yaml")) != self.digest_stamp(ref)
        except FileNotFoundError:  # it is a rule's ref, or that of a session in its first turn
            return False

    def latest_refs(self, count: int) -> list[str]:
        return [ref for ref, _ in self._run(_LATEST, [count])]

    def with_id(self, id: str) -> Digest | None:
        return next(self._digests("id = ?", id), None)

    def open_since(self, time: float) -> Iterator[Digest]:
        return self._digests("is_open AND ended > ?", time)

    def sessions_using(self, words: Collection[str]) -> dict[str, int]:
        """How many sessions use each of these words, leaving out those that none does."""
        return dict(self._run(f"SELECT word, sessions FROM words WHERE word IN ({_marks(words)})", list(words)))

    def best_for(self, weights: Mapping[str, float], count: int) -> list[tuple[Digest, Vocabulary]]:
        """The sessions that make most use of these words, each with the counts of all its own."""
        rows = self._run(
            f"WITH asked (word, weight) AS (VALUES {_marks(weights, '(?,?)')}) "
            "SELECT digest, words FROM sessions WHERE number IN (SELECT session FROM asked JOIN uses USING (word) "
            "GROUP BY session ORDER BY sum(asked.weight * uses.weight) DESC, session DESC LIMIT ?)",
            [*(value for pair in weights.items() for value in pair), count],
        )
        return [(self._digest(digest), Vocabulary(*json.loads(words))) for digest, words in rows]

    def routine_among(self, words: Collection[str]) -> list[set[str]]:
        """Those of these words that are routine, for each language of the project's that has any of them."""
        found: dict[str, set[str]] = {}
        for word, language in self._run(f"SELECT * FROM routine WHERE word IN ({_marks(words)})", list(words)):
            found.setdefault(language, set()).add(word)
        return list(found.values())

    def links_among(self, keys: Collection[str]) -> set[str]:
        """Those of these keys under which a session is filed."""
        return {key for (key,) in self._run(f"SELECT key FROM links WHERE key IN ({_marks(keys)})", list(keys))}

    def linked(self, key: str) -> Iterator[Digest]:
        return self._digests("number IN (SELECT session FROM links WHERE key = ?)", key)

    def is_changed_after(self, path: str, time: float) -> bool:
        """Whether a session that ended later changed this file."""
        query = "SELECT 1 FROM changes JOIN sessions ON number = session WHERE path = ? AND ended > ?"
        return bool(self._run(f"{query} ORDER BY session DESC LIMIT 1", [path, time]).fetchone())


class WritableCatalogue(Catalogue):
    """The changes that `updates.py` can make."""

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(database)
        self._run_each = database.executemany

    def is_new(self) -> bool:
        return not self._run("SELECT 1 FROM state").fetchone()

    def set_state(self, project: Project, progress: Progress) -> None:
        rows = ("project", entries.dump_project(project)), ("progress", json.dumps(progress))
        self._run_each("REPLACE INTO state VALUES (?, ?)", rows)

    def set_lessons(self, lessons: "list[Learned]") -> None:
        self._run("REPLACE INTO state VALUES ('lessons', ?)", [json.dumps(lessons)])

    def findings(self) -> list[tuple[str, str]]:
        """The ref of each session that lessons are drawn from, the latest first, with what was found in it."""
        return list(self._run("SELECT ref, progress FROM findings CROSS JOIN sessions USING (ref) ORDER BY ended DESC"))

    def stale_findings(self, count: int) -> list[tuple[str, int, str]]:
        """Of the latest sessions, those with steps that were not looked at: ref, stamp, and the findings so far."""
        query = (
            f"SELECT ref, digest_stamp, coalesce(progress, '') FROM ({_LATEST}) CROSS JOIN listed USING (ref) "
            "LEFT JOIN findings USING (ref) WHERE findings.stamp IS NOT digest_stamp ORDER BY ended DESC"
        )
        return list(self._run(query, [count]))

    def set_findings(self, ref: str, stamp: int | None, progress: str) -> None:
        """Keep what a session has shown. With no stamp, the session has more to be read."""
        self._run("REPLACE INTO findings VALUES (?, ?, ?)", [ref, stamp, progress])

    def drop_findings(self, count: int) -> bool:
        """Keep those of the latest sessions only. Returns whether any went."""
        return self._run(f"DELETE FROM findings WHERE ref NOT IN (SELECT ref FROM ({_LATEST}))", [count]).rowcount > 0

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
        number = self._run(f"INSERT INTO sessions VALUES (NULL, {_marks(row)})", row).lastrowid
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
