"""A note, and the Markdown file that holds it. People edit these files, so every key is optional."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from contexa._format.document_text import dump_yaml, load_yaml
from contexa._format.records import FROM_TEAMMATE
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa.errors import BrokenFile

FOLDER = "notes"
KINDS = ("rule", "decision", "dead-end", "fact")
LONGEST_TEXT = 1000
_FRONT_MATTER = r"(?s)\s*---[ \t]*\n(.*?)^---[ \t]*$"


@dataclass(frozen=True)
class Note:
    """A rule, decision, dead end or fact that someone chose to keep. `show` and `forget` take its `ref`."""

    ref: str
    text: str
    kind: str = "rule"
    paths: tuple[str, ...] = ()  # the files, folders or globs that it is about
    author: str = ""
    time: str = ""
    source: str = ""  # the ref of the request that it quotes, or of the session that wrote it
    is_persons: bool = True  # a person wrote it, or it quotes a request; otherwise it is only an agent's word
    changed: tuple[str, ...] = ()  # those of its files that have changed since; worked out on reading
    gone: tuple[str, ...] = ()  # and those that no longer exist
    replaced_by: str = ""
    is_forgotten: bool = False
    files: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)  # their checksums back then
    unknown: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)  # keys that others added
    replaced_at: str = field(default="", repr=False)  # releases before 3.0 did not write it
    received: str = field(default="", repr=False)  # how it came, if it was not written here
    proposed: str = field(default="", repr=False)  # the file as another clone has changed it, until the user decides

    @property
    def is_teammates(self) -> bool:
        return self.received == FROM_TEAMMATE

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

    def short_line(self) -> str:
        """Its text and paths alone, for a briefing that is short of room."""
        unnamed = [path for path in self.paths if path not in self.text]
        return flat(shortened(self.text, LONGEST_TEXT) + (f" (about {_first_few(unnamed)})" if unnamed else ""))

    def __str__(self) -> str:
        """One line that says what it is, whose word it is, and whether it may be out of date."""
        kind = self.kind.replace("-", " ")
        lead = f"{kind.capitalize()}: "
        if self.kind == "rule":
            lead = "" if self.is_users else "An agent's own rule, not the user's: "
        if self.is_teammates:
            lead = f"A teammate's {kind}, not the user's: "
        facts = [f"note {self.ref}", self.author, self.time[:10]]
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
        return flat(f"{lead}{shortened(self.text, LONGEST_TEXT)} ({details})")


def _first_few(paths: tuple[str, ...] | list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")


def kind_named(name: str) -> str | None:
    """The kind that people mean by `Dead end` or `dead_end`."""
    kind = re.sub(r"[ _]", "-", name.strip().lower())
    return kind if kind in KINDS else None


def parse(text: str, path: str) -> Note:
    """Read a note. A file of plain text is a person's rule."""
    ref = path.rpartition("/")[2].removesuffix(".md")
    header = re.match(_FRONT_MATTER, text, re.MULTILINE)
    if not header:
        if re.match(r"\s*---", text):
            raise BrokenFile(path, 1, "the `---` line that ends the note's keys is missing")
        return Note(ref, text.strip())
    # Blank lines in place of the opening one keep an error's line number right.
    keys = load_yaml("\n" * text.count("\n", 0, header.start(1)) + header[1], path) or {}
    if not isinstance(keys, dict):
        raise BrokenFile(path, 2, "expected lines of `key: value`")

    def broken(key: str, problem: str) -> BrokenFile:
        return BrokenFile(path, text.count("\n", 0, text.find(f"\n{key}") + 1) + 1, f"`{key}` {problem}")

    def word(key: str) -> str:
        value = keys.pop(key, None) or ""
        if isinstance(value, list | dict):
            raise broken(key, "must be one value")
        return str(value).strip()

    kind, words_of = kind_named(word("kind") or "rule"), word("words_of").lower()
    paths, files = keys.pop("paths", None) or [], keys.pop("files", None) or {}
    if not kind:
        raise broken("kind", f"must be one of {', '.join(KINDS)}")
    if words_of not in ("", "user", "agent"):
        raise broken("words_of", "must be user or agent")
    if isinstance(paths, dict):
        raise broken("paths", "must be a list")
    if not isinstance(files, dict):
        raise broken("files", "must hold lines of `path: checksum`")
    return Note(
        ref,
        text[header.end() :].strip(),
        kind,
        tuple(str(each).strip() for each in (paths if isinstance(paths, list) else str(paths).split(","))),
        author=word("author"),
        time=word("time"),
        source=word("source"),
        is_persons=words_of != "agent",
        received=word("received"),
        proposed=word("proposed"),
        replaced_by=word("replaced_by"),
        replaced_at=word("replaced_at"),
        is_forgotten=bool(keys.pop("forgotten", False)),
        files={str(name): str(state) for name, state in files.items()},
        unknown=keys,
    )


def dump(note: Note) -> str:
    keys = {
        "kind": note.kind,
        "paths": list(note.paths),
        "words_of": "user" if note.is_persons else "agent",
        "author": note.author,
        "time": note.time,
        "source": note.source,
        "replaced_by": note.replaced_by,
        "replaced_at": note.replaced_at,
        "forgotten": note.is_forgotten,
        "files": dict(note.files),
        "received": note.received,
        "proposed": note.proposed,
    }
    header = dump_yaml({key: value for key, value in keys.items() if value} | dict(note.unknown))
    return f"---\n{header}---\n{note.text}\n"


def as_shared(text: str, path: str) -> str:
    """The file as every clone spells it, without what only this clone may say of it."""
    try:
        return dump(replace(parse(text, path), received="", proposed=""))
    except BrokenFile:  # whoever goes on to read it reports that
        return text


def clean(text: str, path: str, clean_text: Callable[[str], str]) -> str:
    """The file with a string taken out of it. A broken one is cleaned as plain text."""
    try:
        note = parse(text, path)
    except BrokenFile:
        return clean_text(text)
    cleaned = replace(
        note,
        text=clean_text(note.text),
        paths=tuple(map(clean_text, note.paths)),
        author=clean_text(note.author),
        proposed=note.proposed and clean(note.proposed, path, clean_text),
        files={clean_text(name): state for name, state in note.files.items()},
        unknown={
            key: value for key, value in note.unknown.items() if clean_text(f"{key}: {value}") == f"{key}: {value}"
        },
    )
    return text if cleaned == note else dump(cleaned)


def merge(path: str, base: str, ours: str, theirs: str) -> str:
    """Merge two clones' edits, with the same result whichever of them does it. Forgetting wins over any edit."""
    old, (first, second) = parse(base, path), (parse(text, path) for text in sorted((ours, theirs)))
    for side in first, second:
        if side.is_forgotten:
            return dump(side)
    edited = {key.name: getattr(second, key.name) for key in fields(Note)}
    merged = replace(first, **{name: value for name, value in edited.items() if value != getattr(old, name)})
    texts = [text for text in dict.fromkeys([first.text, second.text]) if text != old.text] or [old.text]
    # Where one side took something out, the other's text may still hold it.
    texts = [text for text in texts if "[REDACTED" in text][:1] or texts
    return dump(replace(merged, text="\n\n".join(texts)))
