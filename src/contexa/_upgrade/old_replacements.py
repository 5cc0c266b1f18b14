"""Lists the notes that releases before 3.0 retired for their wording alone, so that they stand again.

Those releases marked such a note just as they marked one that its writer named. Only their comparison of words can
tell the two apart, so it is kept here, unchanged. It never hides a note.

The notes' own files stay as they are: one may be a teammate's, and whoever commits a change to it becomes its author.
"""

import contextlib
import re

from contexa._home import cache
from contexa._notes import notebook
from contexa._notes.note import Note
from contexa._store import SHARED, Store
from contexa.errors import BrokenFile

_FILLER = r"a|an|the|th(?:is|at|ese)|its?|is|are|be|to|of|in|on|for|and|or|we|you|y?our|i|please|must|should|do|always"
_ENDING = r"(?<=[a-z]{3})(?:ing|ed|es|e|s)$"
_SHARE_OF_WORDS_KEPT = 0.7


def revive(store: Store, gcc_dir: str) -> None:
    with store.transaction(durable=True) as tx:
        found, refs = notebook.read_all(tx), []
        listed = notebook.revived(tx)
        for note in *found.current, *found.replaced:
            with contextlib.suppress(BrokenFile):  # that file is reported when it is read for itself
                old = notebook.as_stored(tx, note.ref) if note.replaced_by or note.ref in listed else None
                later = notebook.as_stored(tx, old.replaced_by) if old and not old.replaced_at else None
                if old and later and _was_by_resemblance(old, later):
                    refs.append(old.ref)
        if set(refs) == set(listed):
            return
        tx.put(SHARED, notebook.REVIVED, "".join(f"{ref}\n" for ref in sorted(refs)))
    cache.delete_all(gcc_dir)  # it goes by the notes' files


def _was_by_resemblance(old: Note, new: Note) -> bool:
    """Whether such a release would have put the new note in the old one's place unasked, though they differ."""
    if old.kind != new.kind or set(old.paths) - set(new.paths) or old.is_same_as(new):
        return False
    before, after = _telling_words(old.text), _telling_words(new.text)
    if not before or not after:
        return old.text == new.text
    if before < after:
        return len(before) >= _SHARE_OF_WORDS_KEPT * len(after) and all(word.isalpha() for word in after - before)
    return before == after


def _telling_words(text: str) -> set[str]:
    text = re.sub(r"\b(?:do not|don['’]t|must not|not|no)\b", "never", text.lower().replace("from now on", ""))
    words = (word.rstrip(".-") for word in re.findall(r"\w[\w./-]*", text))
    return {_stem(word) for word in words if not re.fullmatch(_FILLER, word)}


def _stem(word: str) -> str:
    return re.sub(r"(.)\1$", r"\1", re.sub(_ENDING, "", word)) if word.isalpha() else word
