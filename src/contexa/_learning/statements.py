"""What the user typed, request by request. Suggestions are made of these, and of nothing else."""

from collections.abc import Iterable
from typing import NamedTuple

from contexa._history import speakers
from contexa._sessions import session_digest, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Transaction
from contexa._text import request_text

_LONGEST = 2000  # characters. A request that goes on is the brief of one task


class Statement(NamedTuple):
    """The typed words of one request, or a quotation from them."""

    time: str  # in UTC, so that statements sort by it
    step: str  # the request's id
    session: str  # its session's ref
    words: str
    start: int = 0  # where a quotation starts in the typed words

    def part(self, start: int, end: int) -> "Statement":
        return self._replace(words=self.words[start:end], start=self.start + start)


def in_sessions(tx: Transaction, sessions: Iterable[Session], most_of_each: int | None = None) -> list[Statement]:
    """What the user typed in these sessions. Only requests are read, so the agent's work adds nothing to the cost."""
    found = []
    for session in (each for each in sessions if not session_digest.is_reviewers(each)):
        for step in stored_sessions.requests(tx, session, most_of_each):
            words = "" if step.is_forgotten else speakers.typed_words(step)[:_LONGEST].strip()
            if _says_something(words):
                found.append(Statement(session_digest.utc(step.time), step.id, session.ref, words))
    return found


def distinct(statements: list[Statement]) -> list[Statement]:
    """The statements, oldest first and each once: a fork repeats the requests of the session that it came from."""
    return sorted({(each.time, each.words): each for each in reversed(statements)}.values())


def _says_something(words: str) -> bool:
    only_leads_in = words.endswith(":") and len(words.split()) <= 4  # to something that was pasted
    return bool(request_text.content_words(words)) and not only_leads_in


def sessions_of(statements: Iterable[Statement]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.session for each in statements))
