"""What `forget` or `redact` is to take out: which records, and which texts wherever they were copied."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from contexa._forgetting import forks
from contexa._format.records import Commit, Record
from contexa._history import reads, validation
from contexa._notes import notebook
from contexa._notes.note import Note, bare_ref
from contexa._refs import refs
from contexa._secrets.scrubber import MARK
from contexa._sessions import stored_sessions
from contexa._sessions.stored_sessions import Session
from contexa._store import MAIN, Transaction
from contexa.errors import BadInput

FORGOTTEN = "[REDACTED: forgotten]"
_SHORTEST_SECRET = 3
_DISTINCTIVE = 20  # characters; a shorter text may stand elsewhere by chance
_EARLIER_MARK = r"(\[REDACTED(?:: [a-z ]+)?\])"


@dataclass(frozen=True)
class Target:
    """What is to be removed, and the mark that takes its place."""

    literals: tuple[str, ...] = ()
    pattern: re.Pattern[str] | None = None
    mark: str = FORGOTTEN
    ids: frozenset[str] = frozenset()  # of records that lose all their text
    branches: frozenset[str] = frozenset()  # whose documents lose all their text
    session: Session | None = None
    notes: tuple[Note, ...] = ()  # a note, and those that it replaced

    @property
    def is_redaction(self) -> bool:
        return self.mark == MARK

    @property
    def is_whole(self) -> bool:
        """Whether it is a whole session or branch."""
        return bool(self.session or self.branches)

    @property
    def extent(self) -> str:
        """Whether its records go with their `session`, with their `branch`, or each as a `record`."""
        return "session" if self.session else "branch" if self.branches else "record"

    def clean(self, text: str) -> str:
        """The text with marks in it. Earlier marks are passed over, so that a second run changes nothing."""
        if not self.is_in(text):
            return text
        if any(MARK[:-1] in literal for literal in self.literals):
            return self._marked(text)
        parts = re.split(_EARLIER_MARK, text)
        parts[::2] = map(self._marked, parts[::2])
        return "".join(parts)

    def is_in(self, text: str) -> bool:
        return any(literal in text for literal in self.literals) or bool(self.pattern and self.pattern.search(text))

    def _marked(self, text: str) -> str:
        if not self.is_redaction:  # there the pattern has every spelling of the one literal
            for literal in self.literals:
                text = text.replace(literal, self.mark)
        return self.pattern.sub(lambda match: self.mark if match[0] else "", text) if self.pattern else text


def of_text(text: str, *, is_pattern: bool) -> Target:
    """The target of `redact`."""
    validation.filled(text, "The text to redact", validation.LONGEST_YAML_TEXT)
    if len(text.strip()) < _SHORTEST_SECRET:
        raise BadInput(f"That would be found all over memory. Give at least {_SHORTEST_SECRET} characters.")
    try:
        pattern = re.compile(text if is_pattern else _any_spelling(text))
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"The pattern is not a regular expression: {error}.") from None
    if pattern.fullmatch(""):
        raise BadInput("The pattern matches empty text. Give one that needs at least one character.")
    return Target(() if is_pattern else (text,), pattern, MARK)


def _any_spelling(text: str) -> str:
    """A pattern for the text with either line ending, and as it stands inside a tool's JSON."""
    in_json = [re.escape(json.dumps(text, ensure_ascii=is_ascii)[1:-1]) for is_ascii in (True, False)]
    any_line_ending = r"\r?\n".join(re.escape(line) for line in re.split(r"\r?\n", text))
    return "|".join(dict.fromkeys([*in_json, any_line_ending]))


def of_ref(tx: Transaction, ref: str, current: str) -> Target:
    """The target of `forget`: a note, a session, a branch or one record."""
    validation.filled(ref, "A ref", 1000)
    if note := notebook.load(tx, bare_ref(ref)):
        return Target(notes=tuple(notebook.with_earlier_versions(tx, note)))  # nothing copies a note's text
    if session := stored_sessions.load(tx, ref.strip().removeprefix("session ")):
        if reads.is_branch(tx, ref):
            raise BadInput(f"{ref!r} names a session and a branch. Give `session {ref}` or `{ref}/`.")
        return _of_session(tx, session)
    found = refs.look_up(tx, ref, current)
    if isinstance(found, refs.Named) and found.kind == "branch":
        return _of_branch(tx, found.branch)
    if isinstance(found, refs.One):
        return _of_record(tx, reads.record_at(tx, *found))
    raise BadInput(f"{ref!r} is not one record, note, session or branch. Give an id, as `show {ref}` lists it.")


def _of_record(tx: Transaction, record: Record) -> Target:
    texts = _own_texts(record)
    items = [record.contribution] if isinstance(record, Commit) else []
    if record.branch != MAIN and reads.is_branch(tx, record.branch):
        # A subagent's branch has the start of its task as its purpose.
        purpose = reads.metadata(tx, record.branch).purpose
        if purpose and not isinstance(record, Commit) and " ".join(record.observation.split()).startswith(purpose):
            items.append(purpose)
    return replace(_of_copied([*texts, *items], items), ids=frozenset({record.id}))


def _of_session(tx: Transaction, session: Session) -> Target:
    ids = forks.ids_of_copies(tx, session)
    for span in session.spans:  # only its spans tell of records that version 2.0.0 wrote
        positions = stored_sessions.positions_of(tx, span)
        records = tx.read(stored_sessions.stream_of(span), positions.start, positions.stop) if positions else ()
        ids |= {record.id for record in records if stored_sessions.is_own(record, span, session)}
    branches = {name for name in session.subagents if reads.is_branch(tx, name)}
    return _of_whole(tx, Target(ids=frozenset(ids), branches=frozenset(branches), session=session))


def _of_branch(tx: Transaction, branch: str) -> Target:
    known = tx.all_metadata()
    branches = {branch}
    for name in known:
        lineage = reads.lineage(tx, name, known)
        if branch in lineage and all(between.startswith("agent-") for between in lineage[: lineage.index(branch)]):
            branches.add(name)
    return _of_whole(tx, Target(branches=frozenset(branches)))


def _of_whole(tx: Transaction, whole: Target) -> Target:
    """Add every record of a session or of some branches, and the texts that Contexa itself copies from them."""
    ids, commits = set(whole.ids), []
    for stream in reads.all_streams(tx):
        for record in reads.all_records(tx, stream):
            if stream.branch and _belongs_to(record, whole):
                ids.add(record.id)
                if isinstance(record, Commit):
                    commits.append(record)
    purposes = [reads.metadata(tx, branch).purpose for branch in whole.branches - {MAIN}]
    merged = [commit.contribution for commit in commits if commit.branch != MAIN or commit.merged_branch]
    copied = _of_copied([*purposes, *(text for commit in commits for text in _own_texts(commit))], merged + purposes)
    return replace(whole, ids=frozenset(ids), literals=copied.literals, pattern=copied.pattern)


def _belongs_to(record: Record, whole: Target) -> bool:
    if record.id in whole.ids or record.branch in whole.branches:
        return True
    if isinstance(record, Commit) and record.merged_branch in whole.branches:
        return True  # it sums that branch up
    return whole.session is not None and record.session == whole.session.id


def _own_texts(record: Record) -> list[str]:
    if not isinstance(record, Commit):
        return list(record.texts)
    return [record.contribution, record.previous_summary] if record.has_summary else [record.contribution]


def _of_copied(texts: Iterable[str], items: Iterable[str]) -> Target:
    """What to look for where a record's texts were copied.

    Distinctive texts count wherever they stand. Short `items` count only as a whole value, or an item of a merge.
    """
    stripped = {text.strip() for text in texts if text.strip() != FORGOTTEN}
    literals = sorted((text for text in stripped if len(text) >= _DISTINCTIVE), key=lambda text: (-len(text), text))
    short = "|".join(sorted({re.escape(item) for item in items if 0 < len(item.strip()) < _DISTINCTIVE}))
    pattern = re.compile(rf"(?:\A|(?<=: )|(?<=\| ))(?:{short})(?=\Z| \| |\n)") if short else None
    return Target(tuple(literals), pattern)
