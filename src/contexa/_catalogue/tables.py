"""The catalogue: one local SQLite file with its own text. It is a cache, so any damage deletes it."""

import _sqlite3 as sqlite3  # `sqlite3` only adds adapters for dates, for a seventh of Python's own start
import contextlib
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping

from contexa._catalogue import entries
from contexa._catalogue.entries import Digest, Vocabulary
from contexa._home import data_folder
from contexa._home.cache import Cache
from contexa._home.folder import Folder, stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._catalogue.project_entry import Progress, Project
    from contexa._learning.lessons.lesson import Learned
    from contexa._notes.note import Note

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
LATEST = "SELECT ref, ended FROM sessions ORDER BY ended DESC LIMIT ?"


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
def connected_to_write(cache: Cache | None, *, waits: bool) -> Iterator[sqlite3.Connection]:
    """Begin a transaction on the tables, which it makes if need be."""
    if cache:
        cache.make(_FILE)
    with _connected(cache.full(_FILE) if cache else ":memory:", _WRITERS_WAIT if waits else _READERS_WAIT) as database:
        database.executescript(_SCHEMA)
        yield database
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


def marks(values: Collection[object], mark: str = "?") -> str:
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

    def project(self) -> "Project":
        from contexa._catalogue.project_entry import load_project

        return load_project(self._state("project"))

    def notes_with(self, is_wanted: Callable[[list[str], list[str]], bool]) -> "list[Note]":
        """The notes whose words and paths pass a test. At most requests none does, and their modules stay unloaded."""
        notes, *_ = json.loads(self._state("project"))
        wanted = {each["ref"] for each in notes if is_wanted(each["words"], each["paths"])}
        return [note for note in self.project().notes if note.ref in wanted] if wanted else []

    def progress(self) -> "Progress":
        from contexa._catalogue.project_entry import Progress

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
        return [ref for ref, _ in self._run(LATEST, [count])]

    def with_id(self, id: str) -> Digest | None:
        return next(self._digests("id = ?", id), None)

    def open_since(self, time: float) -> Iterator[Digest]:
        return self._digests("is_open AND ended > ?", time)

    def sessions_using(self, words: Collection[str]) -> dict[str, int]:
        """How many sessions use each of these words, leaving out those that none does."""
        query = "SELECT word, sessions FROM json_each(?) CROSS JOIN words ON word = value"
        return dict(self._run(query, [json.dumps(list(words))]))

    def best_for(self, weights: Mapping[str, float], count: int) -> list[tuple[Digest, Vocabulary]]:
        """The sessions that make most use of these words, each with the counts of all its own."""
        rows = self._run(
            f"WITH asked (word, weight) AS (VALUES {marks(weights, '(?,?)')}) "
            "SELECT digest, words FROM sessions WHERE number IN (SELECT session FROM asked JOIN uses USING (word) "
            "GROUP BY session ORDER BY sum(asked.weight * uses.weight) DESC, session DESC LIMIT ?)",
            [*(value for pair in weights.items() for value in pair), count],
        )
        return [(self._digest(digest), Vocabulary(*json.loads(words))) for digest, words in rows]

    def routine_among(self, words: Collection[str]) -> list[set[str]]:
        """Those of these words that are routine, for each language of the project's that has any of them."""
        found: dict[str, set[str]] = {}
        for word, language in self._run(f"SELECT * FROM routine WHERE word IN ({marks(words)})", list(words)):
            found.setdefault(language, set()).add(word)
        return list(found.values())

    def links_among(self, keys: Collection[str]) -> set[str]:
        """Those of these keys under which a session is filed."""
        return {key for (key,) in self._run(f"SELECT key FROM links WHERE key IN ({marks(keys)})", list(keys))}

    def linked(self, key: str) -> Iterator[Digest]:
        return self._digests("number IN (SELECT session FROM links WHERE key = ?)", key)

    def is_changed_after(self, path: str, time: float) -> bool:
        """Whether a session that ended later changed this file."""
        query = "SELECT 1 FROM changes JOIN sessions ON number = session WHERE path = ? AND ended > ?"
        return bool(self._run(f"{query} ORDER BY session DESC LIMIT 1", [path, time]).fetchone())
