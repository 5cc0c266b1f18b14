"""Which texts hold a term, and their BM25 scores.

Texts are numbered in blocks, and an index has one row for each term of a block. So adding a text touches only the
last block, and a question reads a few hundred rows. A posting is two 16-bit numbers: the text's place in its block,
and a code for how often it holds the term and how long it is.
"""

import math
import struct
import sys
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from itertools import chain, pairwise

from contexa._search.index import IndexedText, Totals
from contexa._search.search_terms import Terms

BLOCK = 4096
_LENGTHS_A_DOUBLING = 8
_FEW_HOLDERS = 10_000
_PLACES_A_LOOKUP = 10  # that a pass over them all gets through in the same time
_K1, _B = 1.2, 0.75


def blocks_of(totals: Totals) -> range:
    return range(math.ceil(totals.end / BLOCK))


def packed(texts: Iterable[IndexedText], first_place: int, terms: Terms) -> tuple[dict[str, bytes], list[int]]:
    """The postings of each term in order, and each text's length, for texts that follow each other in one block."""
    lengths = []
    postings: defaultdict[str, list[bytes]] = defaultdict(list)
    for place, text in enumerate(texts, first_place):
        said, seen = terms.of(text.said), terms.of(text.seen)
        lengths.append(len(said) + len(seen))
        counts = Counter(chain(said, said, seen))  # what was said tells more about a step than what a tool printed
        base = place | round(math.log2(lengths[-1] + 1) * _LENGTHS_A_DOUBLING) << 24
        codes = {count: (base | min(count, 255) << 16).to_bytes(4, "little") for count in set(counts.values())}
        for term, count in counts.items():
            postings[term].append(codes[count])
    return {term: b"".join(postings[term]) for term in sorted(postings)}, lengths


def without(data: bytes, places: Container[int]) -> bytes:
    """A term's postings, less those of the texts at these places in its block."""
    starts = [4 * at for at, (place, _) in enumerate(struct.iter_unpack("<HH", data)) if place in places]
    return b"".join(data[start + 4 : stop] for start, stop in pairwise([-4, *starts, len(data)]))


def holding_all(rows: list[tuple[str, int, bytes]], terms: Collection[str]) -> list[int]:
    """The numbers of the texts that hold every one of these terms."""
    by_block: defaultdict[int, dict[str, bytes]] = defaultdict(dict)
    for term, block, data in rows:
        if term in terms:
            by_block[block][term] = data
    numbers = []
    for block, by_term in by_block.items():
        if len(by_term) == len(terms):
            shared, *others = map(_places, sorted(by_term.values(), key=len))
            for places in others:
                shared = _among(shared, places)
            numbers += [block * BLOCK + place for place in shared]
    return numbers


def _places(data: bytes) -> Sequence[int]:
    """The places in a term's postings, which are in order."""
    values = array("H", data)
    if sys.byteorder == "big":
        values.byteswap()
    return values[::2]


def _among(few: Sequence[int], places: Sequence[int]) -> list[int]:
    """Those of a few places that are among these. A rare word's are looked up, to spare a pass over a common one's."""
    if len(few) * _PLACES_A_LOOKUP > len(places):
        return list(set(few).intersection(places))
    return [place for place in few if places[bisect_right(places, place) - 1] == place]


class _Frequencies(dict[int, float]):
    """What a posting's code is worth."""

    def __init__(self, totals: Totals) -> None:
        self._usual_length = max(1, totals.terms / max(1, totals.texts))

    def __missing__(self, code: int) -> float:
        count, length = code & 255, 2 ** ((code >> 8) / _LENGTHS_A_DOUBLING)
        self[code] = worth = count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * length / self._usual_length))
        return worth


def _rarity(holders: int, texts: int) -> float:
    """A term's weight, by how few texts hold it.

    BM25's own is nothing for a term in half of the texts, and in a new workspace many terms are.
    """
    odds = (max(0, texts - holders) + 0.5) / (holders + 0.5)
    return max(math.log(odds), math.log(1 + odds) / 4)


def scores(rows: list[tuple[str, int, bytes]], weights: Mapping[str, float], totals: Totals) -> list[float]:
    """The score of every text, by its number. It is 0 for one that holds none of the terms."""
    holders: Counter[str] = Counter()
    for term, _, data in rows:
        holders[term] += len(data) // 4
    # In a large index, a term that half of the texts hold takes the most time and says next to nothing.
    too_common = {term for term, count in holders.items() if count > max(_FEW_HOLDERS, totals.texts / 2)}
    if any(weights[term] == 1 for term in holders.keys() - too_common):
        rows = [row for row in rows if row[0] not in too_common]
    frequencies, blocks = _Frequencies(totals), [[0.0] * BLOCK for _ in blocks_of(totals)]
    for term, block, data in sorted(rows):  # in one order, so that sums round alike every time
        weight, sums = weights[term] * _rarity(holders[term], totals.texts), blocks[block]
        for place, code in struct.iter_unpack("<HH", data):
            sums[place] += weight * frequencies[code]
    return list(chain.from_iterable(blocks))
