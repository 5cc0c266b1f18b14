"""A three-way merge of a log or commit file, by record id. Git's own, by lines, fuses records that look alike."""

import io
import re
from typing import NamedTuple

from contexa._format.record_text import STEPS, Entry, Layout, decode, encode
from contexa._format.scan import ScannedRecord, scan
from contexa._secrets.scrubber import MARK


class Piece(NamedTuple):
    lead: bytes  # notes and merge headings since the record before
    data: bytes
    entry: Entry


class Side(NamedTuple):
    title: bytes
    pieces: dict[str, Piece]
    tail: bytes


def _parsed(layout: Layout, data: bytes) -> Side:
    title = re.match(rb"(?:\xef\xbb\xbf)?# .*\n\s*|", data)
    assert title
    pieces, end = dict[str, Piece](), title.end()
    for record in scan(layout, io.BytesIO(data)):
        if isinstance(record, ScannedRecord):
            text = data[record.offset : record.offset + record.length]
            key = record.id
            while key in pieces:  # another port's merge may have copied it twice
                key += "+"
            pieces[key] = Piece(data[end : record.offset], text.removesuffix(b"\n") + b"\n", decode(layout, text))
            end = record.offset + record.length
    return Side(title[0], pieces, data[end:])


def merge(layout: Layout, *versions: bytes) -> tuple[bytes, int]:
    """Merge three versions of a file. Returns the result, and how many real conflicts it has."""
    base, *sides = (_parsed(layout, version) for version in versions)
    # Each side's new records stay together, and the side that worked last comes last, whoever merges.
    first, second = sorted(sides, key=lambda side: [(p.entry.time, p.data) for p in side.pieces.values()][-1:])
    output, conflicts, seen_tail = [first.title or second.title], 0, False
    rivals = _edited_on_both_sides(base, first, second)
    for key, piece in (first.pieces | {k: p for k, p in second.pieces.items() if k not in first.pieces}).items():
        old, other = base.pieces.get(key), second.pieces.get(key if key in second.pieces else rivals.get(key, ""))
        if key in rivals.values() or (old and not (other and key in first.pieces) and old.entry == piece.entry):
            continue  # or one side deleted it, and the other left it as it was
        lead = other.lead if other and old and piece.lead == old.lead else piece.lead
        if base.tail.strip() and not old and lead.startswith(base.tail):
            lead, seen_tail = lead.removeprefix(base.tail) if seen_tail else lead, True
        data = _one_of(layout, old, piece, other or piece)
        if data is None and other:
            data = b"<<<<<<< one clone\n%b=======\n%b>>>>>>> the other\n" % (piece.data, other.data)
            conflicts += 1
        output += [lead, data or b""]
    tails = dict.fromkeys(side.tail for side in (first, second) if side.tail != base.tail)
    tails = tails or {base.tail: None}
    return b"".join([*output, *tails]), conflicts


def _edited_on_both_sides(base: Side, first: Side, second: Side) -> dict[str, str]:
    """Pair the two sides' edits of one record.

    Another port's record gets a new id when it is edited, but keeps its number and time.
    """
    gone = {
        piece.entry[:2] for key, piece in base.pieces.items() if key not in first.pieces and key not in second.pieces
    }
    ours, theirs = (
        {p.entry[:2]: k for k, p in side.pieces.items() if k not in base.pieces} for side in (first, second)
    )
    return {ours[name]: theirs[name] for name in gone & ours.keys() & theirs.keys() if ours[name] != theirs[name]}


class Standing(NamedTuple):
    """What ranks two versions of a record. The one with the greater standing holds."""

    is_forgotten: bool
    revision: int
    has_result: bool


def standing(entry: Entry) -> Standing:
    return Standing("forgotten" in entry.attrs, entry.attrs.get("revision", 0), "pending" not in entry.attrs)


def _one_of(layout: Layout, old: Piece | None, first: Piece, second: Piece) -> bytes | None:
    lower, higher = sorted((first, second), key=lambda piece: (standing(piece.entry), piece.data))
    if lower.entry.fields == higher.entry.fields or (old and old.entry.fields == lower.entry.fields):
        return higher.data
    if standing(lower.entry).revision and not standing(higher.entry).is_forgotten:
        return encode(layout, cleaned_by_both(higher.entry, lower.entry))
    if standing(lower.entry) != standing(higher.entry):
        return higher.data
    if old and old.entry.fields == higher.entry.fields:
        return lower.data
    # Both imported it: the texts around a reply may differ with what each had before it.
    own_text = slice(0, 3) if layout is STEPS else slice(2, 3)
    return higher.data if not old and lower.entry.fields[own_text] == higher.entry.fields[own_text] else None


def cleaned_by_both(one: Entry, other: Entry) -> Entry:
    """Merge a record that both sides have redacted.

    Each may still show what the other took out, so only what they start and end with alike can stay.
    """

    def alike(first: str, second: str) -> int:
        return next(
            (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), min(len(first), len(second))
        )

    def common(first: str, second: str) -> str:
        if first == second:
            return first
        start = alike(first, second)
        end = alike(first[start:][::-1], second[start:][::-1])
        return first[:start] + MARK + first[len(first) - end :]

    fields = tuple(map(common, one.fields, other.fields))
    return one._replace(fields=fields, attrs={**one.attrs, "revision": one.attrs["revision"] + 1})
