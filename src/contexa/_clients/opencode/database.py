"""OpenCode's SQLite database, which holds the sessions of all projects. It is only ever read.

Version 2 has tables of its own in the same file, and copies the sessions of version 1 into them.
"""

import contextlib
import json
import math
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from contexa._clients.setups import folder_from
from contexa._transcripts.run import Json
from contexa.errors import BadInput

_SESSION_TABLES = "session", "session_v2"


def paths() -> list[Path]:
    """A build that is not a release has a database of its own, named after its channel."""
    folder = folder_from("XDG_DATA_HOME", ".local/share") / "opencode"
    found = [*sorted(folder.glob("opencode*.db")), folder / os.environ.get("OPENCODE_DB", "")]
    return [path for path in dict.fromkeys(found) if path.is_file()]


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield connection
    except sqlite3.Error as error:
        raise BadInput(
            f"{path} cannot be read as OpenCode's database ({error}). Export its sessions, and import those instead."
        ) from None


def sessions(path: Path, *, parent: str | None = None, id: str = "") -> list[dict[str, Json]]:
    """The session with this id, or else those with this parent, oldest first. Each is as in an export."""
    condition, value = ("id = ?", id) if id else ("parent_id IS ?", parent)
    with _opened(path) as connection:
        tables = [table for table in _SESSION_TABLES if _has(connection, table)]
        if not tables:
            raise sqlite3.DatabaseError("it has no table of sessions that Contexa knows")
        selects = (f"SELECT id, parent_id, directory, title, time_updated FROM {table}" for table in tables)
        query = (
            f"SELECT id, parent_id, directory, title, max(time_updated) AS time FROM ({' UNION ALL '.join(selects)}) "
            f"WHERE {condition} GROUP BY id ORDER BY time, id"
        )
        rows = connection.execute(query, [value])
        return [dict(zip(("id", "parentID", "directory", "title"), row[:4], strict=True)) for row in rows]


def revert(path: Path, session: str) -> Json:
    """What the user has undone in a session, as in an export, or None."""
    with _opened(path) as connection:
        for table in reversed(_SESSION_TABLES):
            if "revert" in [column[1] for column in connection.execute(f"PRAGMA table_info({table})")]:
                for (data,) in connection.execute(f"SELECT revert FROM {table} WHERE id = ?", [session]):
                    return found if isinstance(found := _parsed(data or "null"), dict) else None
    return None


def standing_requests(path: Path, session: str) -> set[str]:
    """The times of a session's requests. `/undo` hides some, and the next prompt deletes those."""
    queries = {
        "session": "SELECT id, data FROM message WHERE session_id = ? AND data LIKE '%\"user\"%'",
        "session_v2": "SELECT id, data FROM session_message WHERE session_id = ? AND type = 'user'",
    }
    with _opened(path) as connection:
        found = (connection.execute(query, [session]) for table, query in queries.items() if _has(connection, table))
        times = {id: _parsed(data)["time"]["created"] for rows in found for id, data in rows}
    undone_from = times.get((revert(path, session) or {}).get("messageID"), math.inf)
    return {str(time) for time in times.values() if time < undone_from}


def messages(path: Path, session: str) -> Iterator[Json]:
    """A session's messages, one at a time, each as in an export of the version that wrote it."""
    with _opened(path) as connection:
        older = set()  # their times, which a copy keeps
        if _has(connection, "session"):
            query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
            for id, created, data in connection.execute(query, [session]):
                older.add(created)
                parts = connection.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [id])
                yield {"id": id, "info": _parsed(data), "parts": [_parsed(part) for (part,) in parts]}
        if _has(connection, "session_v2"):
            query = "SELECT id, time_created, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
            for id, created, kind, data in connection.execute(query, [session]):
                if created not in older:
                    yield _message_of_version_2(connection, id, kind, _parsed(data))


def _message_of_version_2(connection: sqlite3.Connection, id: str, kind: str, message: Json) -> Json:
    """A message of OpenCode 2. If an answer has parts in a table of their own, those are its content."""
    if not isinstance(message, dict):
        return None
    if kind == "assistant" and _has(connection, "session_part"):
        parts = connection.execute("SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal", [id])
        message["content"] = [_parsed(part) for (part,) in parts] or message.get("content")
    return message | {"id": id, "type": kind}


def _has(connection: sqlite3.Connection, table: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone())


def _parsed(data: str) -> Json:
    """A row's JSON, or None if it is damaged, which the reader then passes over with a warning."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None
