"""The Markdown file that holds a note. People edit these files, so every key is optional."""

import functools
import posixpath
import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from contexa._format.document_text import dump_yaml, load_yaml
from contexa._notes.note import Note
from contexa.errors import BrokenFile

FOLDER = "notes"
KINDS = ("rule", "decision", "dead-end", "fact")
_FRONT_MATTER = r"(?s)\s*---[ \t]*\n(.*?)^---[ \t]*$"
_BARE_KEYS = r"(?i)\s*((?:(?:kind|paths?) *:.*\n)+)"  # from someone who left out the dashes
_STORED = Note._fields[Note._fields.index("kind") : Note._fields.index("unknown")]
_KEYS = {name: name for name in _STORED} | {"is_persons": "words_of", "is_forgotten": "forgotten"}
_TYPED_KEYS = "kind", "paths", "before", "block", "when_done", "told_only", "words_of"
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0", "none", ""), False)
_LISTS = [name for name in _STORED if Note._field_defaults[name] == ()]
_MOST_CACHED = 2000  # a command reads every note several times, and YAML is slow to parse


def kind_named(name: str) -> str | None:
    """The kind that people mean by `Dead end` or `dead_end`."""
    letters = re.sub(r"[ _-]", "", name.lower()).removesuffix("s")
    return next((kind for kind in KINDS if kind.replace("-", "") == letters), None)


@functools.lru_cache(_MOST_CACHED)
def parse(text: str, path: str) -> Note:
    """Read a note. A file of plain text is a person's rule."""
    ref = ref_of(path)
    header = re.match(_FRONT_MATTER, text, re.MULTILINE) or re.match(_BARE_KEYS, text)
    # Contexa dates what it writes, and may have been given that character.
    if "\ufffd" in text and not (header and re.search("(?m)^time:", header[1])):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise BrokenFile(path, line, "this is not UTF-8, which is how a note must be saved")
    if not header:
        if re.match(r"\s*---", text):
            raise BrokenFile(path, 1, "the `---` line that ends the note's keys is missing")
        return Note(ref, text.strip())
    # Blank lines in place of the opening one keep an error's line number right.
    keys = load_yaml("\n" * text.count("\n", 0, header.start(1)) + header[1], path) or {}
    if not isinstance(keys, dict):
        raise BrokenFile(path, 2, "expected lines of `key: value`")

    def broken(key: str, problem: str) -> BrokenFile:
        return BrokenFile(
            path, text.count("\n", 0, text.lower().find(f"\n{key.lower()}") + 1) + 1, f"`{key}` {problem}"
        )

    keys = _respelled(keys, broken)

    def value_of(key: str, default: object) -> object:
        """A key's value, as the same type as its field's default."""
        value = keys.pop(key, None)
        if isinstance(default, bool):
            if str(value).strip().lower() not in _FLAGS:
                raise broken(key, "must be true or false")
            return _FLAGS[str(value).strip().lower()]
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
    paths = dict.fromkeys(filter(None, (_plain_path(line) for each in values["paths"] for line in each.splitlines())))
    if keys and not (text[header.end() :].strip() or values["time"] or values["is_forgotten"]):
        raise BrokenFile(path, text.count("\n", 0, header.end()) + 1, "the note has no text below its keys")
    values.update(paths=tuple(paths), kind=kind, is_persons=words_of != "agent", unknown=keys)
    return Note(ref, text[header.end() :].strip(), **values)


def ref_of(path: str) -> str:
    """A note's ref: its file's name, after the subfolders of `notes/` that it lies in."""
    within = re.fullmatch(r"(?:.*\.GCC/|)notes/(.+)", path)
    return (within[1] if within else path.rpartition("/")[2]).removesuffix(".md")


def check_name(path: str) -> None:
    """Raise BrokenFile for a file of text in `notes/` that would be passed over because of its name."""
    if re.search(r"[/\\][^./\\][^/\\]*\.(?!md$)(?i:md|mdc|markdown|txt)$", path):
        raise BrokenFile(path, 1, "a note's name must end in .md")


def _respelled(keys: dict[Any, Any], broken: Callable[[str, str], BrokenFile]) -> dict[Any, Any]:
    """The keys, with ours in their own spelling. A slip in one would silently change what the note does."""
    found: dict[Any, Any] = {}
    for key, value in keys.items():
        name = re.sub(r"[ -]", "_", str(key).strip().lower())
        if name in ("path", "file") or (name == "files" and not isinstance(value, dict)):
            name = "paths"
        if name in found:
            raise broken(str(key), f"gives `{name}` a second time")
        if name not in _KEYS.values() and (meant := get_close_matches(name, _TYPED_KEYS, 1, 0.75)):
            raise broken(str(key), f"is not a key of a note, but `{meant[0]}` is")
        found[name if name in _KEYS.values() else key] = value
    return found


def _plain_path(path: str) -> str:
    """A path with forward slashes and no `./`. The project's own folder is no limit, so it gives nothing."""
    path = path.strip().strip("`").replace("\\", "/")
    plain = posixpath.normpath(path)
    return "" if plain in (".", "/") else plain + "/" * path.endswith("/")


def dump(note: Note) -> str:
    keys = {key: list(getattr(note, name)) if name in _LISTS else getattr(note, name) for name, key in _KEYS.items()}
    keys["words_of"] = "user" if note.is_persons else "agent"
    header = dump_yaml({key: value for key, value in keys.items() if value} | dict(note.unknown))
    return f"---\n{header}---\n{note.text}\n"


@functools.lru_cache(_MOST_CACHED)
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
