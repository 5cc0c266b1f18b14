"""A note: its fields, its line, and whether its files have changed. Hooks import this, so it stays light."""

import os
from collections.abc import Mapping

from contexa._git import checksums
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa._tuples import Any, NamedTuple

LONGEST_TEXT = 1000


class Note(NamedTuple):
    """A rule, decision, dead end or fact that someone chose to keep. `show` and `forget` take its `ref`."""

    ref: str
    text: str
    # The keys of its file, in their order. A new text, flag or tuple of texts needs only its line here.
    kind: str = "rule"
    paths: tuple[str, ...] = ()  # the files, folders or globs that it is about
    before: tuple[str, ...] = ()  # patterns of the commands that a rule stops, such as `git push * main`
    block: bool = False  # it refuses a call every time, and not only once
    when_done: bool = False  # it sends the agent back at the end of a turn that changed files
    told_only: bool = False  # it stops nothing, whatever its words and paths show
    is_persons: bool = True  # a person wrote it, or it quotes a request; otherwise it is only an agent's word
    author: str = ""
    time: str = ""
    source: str = ""  # the ref of the request that it quotes, or of the session that wrote it
    replaced_by: str = ""
    replaced_at: str = ""  # releases before 3.0 did not write it
    is_forgotten: bool = False
    files: Mapping[str, str] = {}  # the checksums of its paths, back then
    received: str = ""  # how it came, if it was not written here
    proposed: str = ""  # the file as another clone has changed it, until the user decides
    unknown: Mapping[str, Any] = {}  # keys that others added
    # The rest is not in its file.
    is_everywhere: bool = False  # the user keeps it for every project
    # `marked` works out these two,
    changed: tuple[str, ...] = ()  # those of its files that have changed since
    gone: tuple[str, ...] = ()  # and those that no longer exist
    # and the catalogue these, so that a hook need not.
    words: tuple[str, ...] = ()
    tokens: int = 0  # of its line, unmarked
    short_tokens: int = 0

    def __hash__(self) -> int:
        return hash((self.ref, self.text))

    def __repr__(self) -> str:
        return f"Note(ref={self.ref!r}, text={self.text!r}, kind={self.kind!r}, paths={self.paths!r})"

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Note":
        """The note whose `_asdict` has been through JSON."""
        fields: dict[str, Any] = {key: tuple(each) if isinstance(each, list) else each for key, each in values.items()}
        return cls(**fields)

    @property
    def has_trigger(self) -> bool:
        """Whether something that an agent does can bring it up."""
        return bool(self.paths or self.before or self.when_done)

    @property
    def is_teammates(self) -> bool:
        return self.received == "teammate"  # `records.FROM_TEAMMATE`, whose module is too heavy for a hook

    @property
    def is_users(self) -> bool:
        """Whether it is the user's own word, and neither an agent's nor a teammate's. Nothing else decides that."""
        return self.is_persons and not self.is_teammates

    @property
    def is_users_rule(self) -> bool:
        return self.kind == "rule" and self.is_users

    def is_same_as(self, other: "Note") -> bool:
        """Whether both have one kind, the same paths and, but for spacing, the same text."""
        return (self.kind, set(self.paths), self.text.split()) == (other.kind, set(other.paths), other.text.split())

    def enforcement(self) -> dict[str, Any]:
        """The fields that say, with its paths, how a rule holds."""
        return {"before": self.before, "block": self.block, "when_done": self.when_done, "told_only": self.told_only}

    def adds_to(self, same: "Note") -> bool:
        """Whether it was given commands or a strength, and others than the same note has."""
        return any(self.enforcement().values()) and self.enforcement() != same.enforcement()

    def marked(self, worktree: str | os.PathLike[str]) -> "Note":
        """The note, with those of its files that have changed or gone since it was written."""
        then = {path: self.files[path] for path in self.paths if path in self.files}
        now = checksums.states(worktree, then)
        changed = tuple(path for path in now if now[path] != then[path])
        return self._replace(changed=changed, gone=tuple(path for path in then if path not in now))

    def _told_text(self) -> str:
        """Its text as an agent is told it. The user's own rule is never cut: its end may hold its exception."""
        return self.text if self.is_users_rule else shortened(self.text, LONGEST_TEXT)

    def short_line(self) -> str:
        """Its text and paths alone, for a briefing that is short of room."""
        unnamed = [path for path in self.paths if path not in self.text]
        return flat(self._told_text() + (f" (about {_first_few(unnamed)})" if unnamed else ""))

    def __str__(self) -> str:
        """One line that says what it is, whose word it is, and whether it may be out of date."""
        kind = self.kind.replace("-", " ")
        lead = f"{kind.capitalize()}: "
        if self.kind == "rule":
            lead = "" if self.is_users else "An agent's own rule, not the user's: "
        if self.is_teammates:
            lead = f"A teammate's {kind}, not the user's: "
        facts = [f"note {self.ref}", self.author, self.time[:10], "for every project" * self.is_everywhere]
        if unnamed := [path for path in self.paths if path not in self.text]:
            facts.append(f"about {_first_few(unnamed)}")
        marks = [
            f"{_first_few(paths)} {what}"
            for paths, what in ((self.changed, "changed since"), (self.gone, "gone"))
            if paths
        ]
        if self.replaced_by:
            marks.append(f"replaced by note {self.replaced_by}")
        details = "; ".join([", ".join(filter(None, facts)), *marks])
        return flat(f"{lead}{self._told_text()} ({details})")


def bare_ref(typed: str) -> str:
    """A note's ref as a person or a model gave it, which may be `note REF`, as a note's line has it."""
    return typed.strip().removeprefix("note ")


def _first_few(paths: tuple[str, ...] | list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
