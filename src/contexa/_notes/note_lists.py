"""A hand-written file that lists several notes. Each item is a note, whose ref is the file's and a key of its text."""

import re
from collections.abc import Iterator
from zlib import crc32

from contexa._notes.note import Note

_ITEM = r"(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?"
_PLAIN_TITLE = r"(?i)(?:(?:my|our|the|house|project|team|general|standing) )*(?:rules|notes|conventions|guidelines)"
_ITEM_REF = r"(.+)--[0-9a-f]{6}"


def holder_of(ref: str) -> str:
    """The ref of the file that lists an item. It is empty for a ref that is no item's."""
    found = re.fullmatch(_ITEM_REF, ref)
    return found[1] if found else ""


def notes_in(file: Note) -> list[Note]:
    """The items of a list, or else the note itself."""
    return list({item.ref: item for item, _ in _items(file)}.values()) or [file]


def without(file: Note, ref: str) -> Note:
    """The file without the lines of one item. What is left of a list of one has no text."""
    items = _items(file)
    gone = {number for item, numbers in items if item.ref == ref for number in numbers}
    lines = [line for number, line in enumerate(file.text.splitlines()) if number not in gone]
    return file._replace(text="\n".join(lines).strip() if any(item.ref != ref for item, _ in items) else "")


def _items(file: Note) -> list[tuple[Note, list[int]]]:
    """Each item, with the numbers of its lines. A note that Contexa dated, or that has other prose, is one note."""
    lines, found = file.text.splitlines(), list[tuple[str, list[int]]]()
    for scope, number in () if file.time or file.replaced_by else _scoped(lines):
        line = lines[number]
        if re.match(_ITEM, line) and not (line[0].isdigit() and scope.endswith(":")):  # those are steps of one thing
            found.append((scope, [number]))
        elif found and (line[0].isspace() or found[-1][1][-1] == number - 1):
            found[-1][1].append(number)
        else:
            return []
    return [(_item(file, scope, [lines[number] for number in numbers]), numbers) for scope, numbers in found]


def _scoped(lines: list[str]) -> Iterator[tuple[str, int]]:
    """The number of each line of text, with the headings and the lead-in above it, such as "Never:"."""
    above: dict[int, str] = {}  # by depth
    for number, line in enumerate(map(str.rstrip, lines)):
        heading = re.match(r"(#{1,6}) +(.*)", line)
        if heading or (line.endswith(":") and not line[0].isspace() and not re.match(_ITEM, line)):
            depth, title = (len(heading[1]), heading[2]) if heading else (7, line)
            above = {level: text for level, text in above.items() if level < depth}
            above |= {} if re.fullmatch(_PLAIN_TITLE, title.rstrip(":")) else {depth: title}
        elif line:
            yield ", ".join(above.values()), number


def _item(file: Note, scope: str, lines: list[str]) -> Note:
    text = " ".join(re.sub(f"^{_ITEM}", "", " ".join(lines)).split())
    text = f"{scope.rstrip(':')}: {text}" if scope else text
    return file._replace(ref=f"{file.ref}--{crc32(text.encode(errors='replace')) >> 8:06x}", text=text)
