"""The Markdown file that holds a note. People edit these files, so every key is optional."""

import re
from collections.abc import Callable
from typing import Any

from contexa._format.document_text import dump_yaml, load_yaml
from contexa._notes.note import Note
from contexa.errors import BrokenFile

FOLDER = "notes"
KINDS = ("rule", "decision", "dead-end", "fact")
_FRONT_MATTER = r"(?s)\s*---[ \t]*\n(.*?)^---[ \t]*$"
_STORED = Note._fields[Note._fields.index("kind") : Note._fields.index("unknown")]
_KEYS = {name: name for name in _STORED} | {"is_persons": "words_of", "is_forgotten": "forgotten"}
_LISTS = [name for name in _STORED if Note._field_defaults[name] == ()]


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

    def value_of(key: str, default: object) -> object:
        """A key's value, as the same type as its field's default."""
        value = keys.pop(key, None)
        if isinstance(default, bool):
            return bool(value)
        if not value:
            return default
        if isinstance(default, dict):
            if not isinstance(value, dict):
                raise broken(key, "must hold lines of `path: checksum`")
            return {str(name): str(state) for name, state in value.items()}
        if isinstance(default, tuple):
            if isinstance(value, dict):
                raise broken(key, "must be a list")
            return tuple(str(each).strip() for each in (value if isinstance(value, list) else str(value).split(",")))
        if isinstance(value, list | dict):
            raise broken(key, "must be one value")
        return str(value).strip()

    if (words_of := str(value_of("words_of", "")).lower()) not in ("", "user", "agent"):
        raise broken("words_of", "must be user or agent")
    values: dict[str, Any] = {name: value_of(key, Note._field_defaults[name]) for name, key in _KEYS.items()}
    if not (kind := kind_named(values["kind"] or "rule")):
        raise broken("kind", f"must be one of {', '.join(KINDS)}")
    values.update(kind=kind, is_persons=words_of != "agent", unknown=keys)
    return Note(ref, text[header.end() :].strip(), **values)


def dump(note: Note) -> str:
    keys = {key: list(getattr(note, name)) if name in _LISTS else getattr(note, name) for name, key in _KEYS.items()}
    keys["words_of"] = "user" if note.is_persons else "agent"
    header = dump_yaml({key: value for key, value in keys.items() if value} | dict(note.unknown))
    return f"---\n{header}---\n{note.text}\n"


def as_shared(text: str, path: str) -> str:
    """The file as every clone spells it, without what only this clone may say of it."""
    try:
        return dump(parse(text, path)._replace(received="", proposed=""))
    except BrokenFile:  # whoever goes on to read it reports that
        return text


def clean(text: str, path: str, clean_text: Callable[[str], str]) -> str:
    """The file with a string taken out of it. A broken one is cleaned as plain text."""
    try:
        note = parse(text, path)
    except BrokenFile:
        return clean_text(text)
    lists: dict[str, Any] = {name: tuple(map(clean_text, getattr(note, name))) for name in _LISTS}
    cleaned = note._replace(
        **lists,
        text=clean_text(note.text),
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
    merged = first._replace(**{name: value for name, value in second._asdict().items() if value != getattr(old, name)})
    texts = [text for text in dict.fromkeys([first.text, second.text]) if text != old.text] or [old.text]
    # Where one side took something out, the other's text may still hold it.
    texts = [text for text in texts if "[REDACTED" in text][:1] or texts
    return dump(merged._replace(text="\n\n".join(texts)))
