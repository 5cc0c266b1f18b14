"""What is kept of each cleaned record of a conversation, so that its copy in a forked transcript is known again.

A fork may give the copy another id, but it keeps the words and the time.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from contexa._format.record_text import derived_id
from contexa._format.records import Record, Step
from contexa._history.draft import new_id
from contexa._sessions import stored_sessions
from contexa._store import SHARED, Transaction

FOLDER = "fingerprints"
HOOKS_DELAY = timedelta(seconds=10)  # how far a hook's time for a request may lie from the transcript's


class Fingerprint(NamedTuple):
    checksum: str
    id: str
    time: str
    source: str  # `hook` or `import`; only an import has the transcript's own time
    session: str  # its ref
    went_with: str  # `session` or `branch` if it was forgotten as a part of one, and otherwise `record`


def checksum(observation: str = "", thought: str = "", action: str = "") -> str:
    """Four hexadecimal digits, which are too few to tell the text."""
    return derived_id(" ".join((action or observation or thought).split()))[:4]


def of_record(record: Record, went_with: str) -> Fingerprint:
    if isinstance(record, Step):
        summed = checksum(*record.texts)
    else:
        summed = checksum(record.previous_summary if record.has_summary else record.contribution)
    source = "hook" if record.is_live else "import"
    return Fingerprint(summed, record.id, record.time, source, stored_sessions.ref_of(record.session), went_with)


def add(tx: Transaction, new: Iterable[Fingerprint]) -> None:
    if text := "".join(" ".join(each) + "\n" for each in dict.fromkeys(new)):
        tx.put(SHARED, f"{FOLDER}/{new_id()}", text)


def by_checksum(tx: Transaction) -> dict[str, list[Fingerprint]]:
    found: dict[str, list[Fingerprint]] = {}
    for text in tx.get_many(SHARED, [f"{FOLDER}/{name}" for name in tx.documents(SHARED, FOLDER)]).values():
        for words in map(str.split, text.splitlines()):
            if len(words) == len(Fingerprint._fields):
                found.setdefault(words[0], []).append(Fingerprint(*words))
    return found
