"""The notes that an agent's call can bring up. They lie apart from the catalogue, so that its hook needs no SQLite."""

import json

from contexa._home.cache import PATH_NOTES, Cache
from contexa._text.note_paths import is_about

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._notes.note import Note


def save(cache: Cache, notes: "list[Note]") -> None:
    cache.write(PATH_NOTES, "\n".join(json.dumps(note._asdict()) for note in notes if note.paths))


def about(cache: Cache, files: list[str]) -> "list[Note]":
    """The notes about any of these files, newest first."""
    try:
        rows = map(json.loads, cache.read(PATH_NOTES).splitlines() if files else ())
        found = [row for row in rows if any(is_about(row["paths"], file) for file in files)]
        if not found:
            return []
        from contexa._notes.note import Note

        return [Note.from_json(row) for row in found]
    except (ValueError, TypeError, AttributeError, KeyError):  # the next turn's end writes it again
        return []
