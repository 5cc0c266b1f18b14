"""Keeps the texts that agents were told, while the removal of a note empties the cache that they lie in."""

import contextlib
from collections.abc import Iterable, Iterator

from contexa._briefing import told
from contexa._notes.note import Note
from contexa._text.safe_text import flat

_START = 30  # characters of a note, which even a line that cuts it short has


@contextlib.contextmanager
def kept(gcc_dir: str, *, without: Iterable[Note]) -> Iterator[None]:
    """Put the texts back after the block, but for those that name or quote these notes."""
    signs = [sign for note in without for sign in (note.ref, flat(note.text)[:_START])]
    saved = told.texts(gcc_dir)
    yield
    for name, entries in saved.items():
        clean = [
            each for each in entries if not any(sign in flat(f"{each['text']} {each['reason']}") for sign in signs)
        ]
        told.restore_texts(gcc_dir, name, clean)
