"""Tells whether an agent's note is in the user's own words, so that no tool's output can become the user's rule."""

import re

from contexa._format.records import Step
from contexa._history import reads, speakers
from contexa._sessions import stored_sessions
from contexa._store import Transaction
from contexa._text import sentences

_REQUESTS_READ = 200
_BREAK = "|"  # stands for any punctuation inside a sentence
_PAUSE = r"(?:[,;:]+|\.\.+)(?=\s|\Z)|\s[-–—]+\s|[—()，；：]"
_LEAD_IN = r"\||please|and|but|also|so|oh|ok|okay|remember|that|to|on|forward|future|rule"
_FOLLOW_UP = r"\||please|and|because|since|from now on|going forward|anymore|again"
# A quotation that leaves one of these out may say the opposite of its sentence.
_CONDITION = r"\b(?:if|when|unless|except|only|until)\b"
_CORRECTION = r"\A(?:(?:oh|ok|wait|no|nope|stop) )*(?:(?:no|nope|wait|stop) \| )+"  # it denies what the agent did
_NEGATION = r"\b(?:not|never|no|\w+n t|without|avoid|stop)\b"


def quoted_request(tx: Transaction, branch: str, text: str, user_name: str) -> Step | None:
    """The latest of the user's recent requests in which they typed every sentence of the text."""
    for name in reads.lineage(tx, branch):
        log = reads.steps_of(name)
        for index in reversed(range(tx.head(log).bookmarks)[-_REQUESTS_READ:]):
            step = reads.step_at(tx, name, tx.bookmark(log, index))
            if is_quoted_from(step, text) and _is_users(tx, step, user_name):
                return step
    return None


def is_quoted_from(request: Step, text: str) -> bool:
    wanted, said = _sentences(text), _sentences(speakers.typed_words(request))
    return bool(wanted) and all(any(_is_quoted(sentence, each) for each in said) for sentence in wanted)


def _is_users(tx: Transaction, request: Step, user_name: str) -> bool:
    """Whether the user made a request. A teammate's may lie in a repository or a database that both use."""
    session = stored_sessions.with_id(tx, request.session) if request.session else None
    return not (session and user_name and session.author not in ("", user_name))


def _sentences(text: str) -> list[str]:
    """The sentences of a text, each as its words in lower case, without Markdown or quotation marks."""
    found = []
    for sentence in (each for line in text.lower().split("\n") for each in sentences.of_line(" ".join(line.split()))):
        marked = re.sub(_PAUSE, f" {_BREAK} ", sentence.rstrip(".!。！").replace(_BREAK, " pipe "))
        words = " ".join(re.findall(r"[^\s*`\"'“”‘’]+", marked)).strip(f" {_BREAK}-")
        if words:
            found.append(words)
    return found


def _is_quoted(quotation: str, sentence: str) -> bool:
    """Whether the quotation is whole clauses of the sentence, and means there what it means alone."""
    words = rf" (?:\{_BREAK} )*".join(re.escape(word) for word in quotation.split() if word != _BREAK)
    found = re.search(rf"(?:\A|(?:\A| )(?:{_LEAD_IN}) )({words})(?=\Z| (?:{_FOLLOW_UP})(?: |\Z))", sentence)
    if not found:
        return False
    before, after = sentence[: found.start(1)], sentence[found.end(1) :]
    before = re.sub(_CORRECTION, "", before)
    is_question = sentence.endswith(("?", "？"))
    return not (is_question or re.search(_NEGATION, before) or re.search(_CONDITION, f"{before} {after}"))
