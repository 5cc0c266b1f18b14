"""Finds the records in a log or commit file, in one pass and with bounded memory."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from contexa._format.damage import UTF_16_MARKS, MergeConflict, WrongEncoding, WrongLineEndings
from contexa._format.record_text import COMMITS, MERGE_HEADING, STEPS, Layout, attributes, derived_id, header_time
from contexa.errors import BrokenFile

_CHUNK = 1 << 20
_LONGEST_HEADER = 1 << 16
_RULE = re.compile(rb"\n(?:---|--------)[ \t]*\r?(?:\n|\Z)")
_CONFLICT = re.compile(rb"^<{7}(?: .*)?\r?(?:\n|\Z)(?P<splits_record>\*\*[A-Z][\w' ]+:\*\*)?", re.MULTILINE)
_NOT_ALPHANUMERIC = bytes(byte for byte in range(128) if not chr(byte).isalnum())


class ScannedRecord(NamedTuple):
    """Where a record lies in its file, and what its header says."""

    offset: int
    length: int
    id: str
    label: str
    time: str
    attrs: dict[str, Any]  # empty for another port's record
    opening: bytes  # the first letters of the text, which survive another port's copying


class Heading(NamedTuple):
    """The line that a merge writes before its copies."""

    offset: int
    branch: str
    time: str


class Torn(NamedTuple):
    """The start of a record that was never finished."""

    offset: int
    length: int


class Unreadable(Exception):
    """Damage at an offset in a file whose name the scan does not know."""

    def __init__(self, offset: int, problem: str, kind: type[BrokenFile] = BrokenFile) -> None:
        super().__init__(offset, problem)
        self.offset, self.problem, self.kind = offset, problem, kind


def scan(layout: Layout, file: BinaryIO, start: int = 0) -> Iterator[ScannedRecord | Heading | Torn]:
    """Everything from `start`, which must lie between records. Notes between records are passed over."""
    opened: tuple[int, re.Match[bytes]] | None = None
    pieces: list[bytes] = []
    for offset, block in _blocks(layout, file, start):
        if not offset and block.startswith(UTF_16_MARKS):
            raise Unreadable(0, "the file is saved as UTF-16", WrongEncoding)
        if not offset and re.match(rb"[^\r\n]*+\r++(?!\n)", block):
            raise Unreadable(0, "the file's lines end in CR alone", WrongLineEndings)
        header = layout.header_pattern.match(block)
        if opened and header and _follows(layout, opened[1], header):
            yield _torn(opened[0], b"".join(pieces))
            opened, pieces = None, []
        if not opened:
            if not header or not _starts_a_record(layout, header):
                yield from _between_records(layout, offset, block)
                continue
            opened = offset, header
        # Other ports do not escape headers, so one inside an unfinished record is part of its text.
        pieces.append(block)
        if end := _end_of_record(layout, block, ours=opened[1]["attrs"] is not None):
            record = _record(layout, *opened, b"".join([*pieces[:-1], block[:end]]))
            yield record
            if end < len(block):
                yield from _between_records(layout, offset + end, block[end:])
            opened, pieces = None, []
    if opened:
        yield _torn(opened[0], b"".join(pieces))


def _blocks(layout: Layout, file: BinaryIO, start: int) -> Iterator[tuple[int, bytes]]:
    """The file, cut before everything that looks like a header."""
    buffer, searched = bytearray(), 1
    while True:
        file.seek(start + len(buffer))
        chunk = file.read(_CHUNK)
        buffer += chunk
        settled = len(buffer) - _LONGEST_HEADER if chunk else len(buffer)
        cuts = [match.start() for match in layout.header_pattern.finditer(buffer, searched)]
        taken = 0
        for cut in cuts:
            if cut < settled:
                yield start + taken, bytes(buffer[taken:cut])
                taken = cut
        del buffer[:taken]
        start, searched = start + taken, max(1, settled - taken)
        if not chunk:
            yield start, bytes(buffer)
            return


def _starts_a_record(layout: Layout, header: re.Match[bytes]) -> bool:
    """Whether a heading starts a record, and is not part of a person's note.

    A record may have been cut short, or edited above its first label.
    """
    text, labels = header.string[header.end() :], [label.encode() for label in layout.labels]
    is_cut = labels[0].startswith(text) or b"<!-- gcc".startswith(text[:8])
    return header["attrs"] is not None or is_cut or any(label in text for label in labels)


def _follows(layout: Layout, unfinished: re.Match[bytes], header: re.Match[bytes]) -> bool:
    """Whether the header starts the next record. A pasted log is older than the step that quotes it."""
    if not header_time(header)[:4].isdigit() and header["attrs"] is None:
        return False
    if unfinished["attrs"] is not None or not unfinished.string.startswith(layout.labels[0].encode(), unfinished.end()):
        return True
    is_next = layout is COMMITS or int(header["label"]) - int(unfinished["label"]) in (0, 1)
    return is_next and header_time(header) > header_time(unfinished)


def _end_of_record(layout: Layout, block: bytes, *, ours: bool) -> int:
    """Where the closing rule ends, or 0. The Zig port leaves rules in its text, so there it is the last."""
    end = 0
    for rule in _RULE.finditer(block, max(0, block.rfind(b"\n" + layout.labels[2].encode()))):
        end = rule.end()
        if ours:
            break
    return end


def _record(layout: Layout, offset: int, header: re.Match[bytes], data: bytes) -> ScannedRecord:
    _refuse_conflict(offset, data, may_be_text=header["attrs"] is None)
    try:
        if data.startswith(b"<!-- gcc", header.end()):
            raise ValueError("it is not closed")
        attrs = attributes(header)
    except ValueError as error:
        raise Unreadable(offset, f"the `<!-- gcc` comment under this header is broken: {error}") from None
    label, time, body = header["label"].decode(errors="replace"), header_time(header), data[header.end() :]
    opening = body[len(layout.labels[0]) :][:400].translate(None, _NOT_ALPHANUMERIC)[:24]
    if attrs:
        return ScannedRecord(offset, len(data), attrs["id"], label, time, attrs, opening)
    identity = derived_id(label, time, body.translate(None, b" \t\r\n").replace(b"\\---", b"---"))
    if layout is not STEPS and re.fullmatch("[0-9a-f]{8}", label):
        identity = label + identity[8:]  # so that a commit's short id is always the start of its ref
    return ScannedRecord(offset, len(data), identity, label, time, attrs, opening)


def _torn(offset: int, data: bytes) -> Torn:
    _refuse_conflict(offset, data, may_be_text=True)
    return Torn(offset, len(data))


def _between_records(layout: Layout, offset: int, text: bytes) -> Iterator[Heading | Torn]:
    _refuse_conflict(offset, text, may_be_text=False)
    for match in MERGE_HEADING.finditer(text):
        branch, time = (group.decode(errors="replace") for group in match.groups())
        yield Heading(offset + match.start(), branch, time)
    # A header that was cut short: all that follows it is the rest of that header.
    opening = layout.opening.encode()
    start = text.rfind(opening)
    if start < 0 or not re.fullmatch(rb"[\d`].*(?:\n[<*].*)*\n?|", text[start + len(opening) :]):
        start = text.rfind(b"\n") + 1
        if start == len(text) or not opening.startswith(text[start:]):
            return
    yield Torn(offset + start, len(text) - start)


def _refuse_conflict(offset: int, data: bytes, *, may_be_text: bool) -> None:
    if b"<<<<<<<" in data:
        for match in _CONFLICT.finditer(data):
            if not may_be_text or match["splits_record"]:
                raise Unreadable(offset + match.start(), "git left a merge conflict here", MergeConflict)
