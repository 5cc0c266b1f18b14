"""The notes that an agent's call can bring up. They lie apart from the catalogue, so that its hook needs no SQLite."""

import json

from contexa._git import checksums
from contexa._home.cache import PATH_NOTES, Cache
from contexa._notes.note import Note


def save(cache: Cache, notes: list[Note]) -> None:
    cache.write(PATH_NOTES, "\n".join(json.dumps(note._asdict()) for note in notes if note.has_trigger))


def load(cache: Cache) -> list[Note]:
    """Those notes, newest first."""
    try:
        return [Note.from_json(json.loads(line)) for line in cache.read(PATH_NOTES).splitlines()]
    except (ValueError, TypeError, AttributeError):  # the next turn's end writes it again
        return []


def about(notes: list[Note], files: list[str]) -> list[Note]:
    return [note for note in notes if any(checksums.is_about(note.paths, file) for file in files)]
