"""Vectors as bytes, for a store that cannot compare them itself.

Reading every vector would take ten times as long as a search by words. So the signs of each are kept apart, a bit
for each dimension. They find the candidates, and only those are read.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray

if TYPE_CHECKING:
    from contexa._search.index import Vector

_SCALE = 2**15 - 1


def pack(vector: "Vector") -> bytes:
    return (vector * _SCALE).round().astype("<i2").tobytes()


def cosines(rows: list[tuple[Any, ...]], question: "Vector") -> dict[int, float]:
    """Each text's cosine with a question, from rows of its number and its packed vector."""
    vectors = numpy.frombuffer(b"".join(data for _, data in rows), "<i2").reshape(-1, question.size)
    products = numpy.einsum("ij,j->i", vectors, question) / _SCALE
    return dict(zip((number for number, _ in rows), products.tolist(), strict=True))


def _bits(vectors: "Vector") -> NDArray[numpy.uint64]:
    padded = numpy.pad(vectors > 0, [(0, 0), (0, -vectors.shape[1] % 64)])
    return numpy.packbits(padded, axis=1).view(numpy.uint64)


def signs(by_number: Mapping[int, "Vector"]) -> tuple[bytes, bytes]:
    """The texts' numbers, and the signs of their vectors."""
    return numpy.array(list(by_number), "<i4").tobytes(), _bits(numpy.stack(list(by_number.values()))).tobytes()


def nearest(rows: list[tuple[Any, ...]], question: "Vector", count: int) -> list[int]:
    """From rows that `signs` made, the texts that share the most signs with a question."""
    numbers, (wanted,) = numpy.frombuffer(b"".join(row[0] for row in rows), "<i4"), _bits(question[None])
    if len(numbers) > count:
        bits = numpy.frombuffer(b"".join(row[1] for row in rows), numpy.uint64).reshape(-1, len(wanted))
        distances = numpy.zeros(len(numbers), numpy.uint16)
        for column, word in enumerate(wanted):
            distances += numpy.bitwise_count(bits[:, column] ^ word)
        numbers = numbers[numpy.argpartition(distances, count)[:count]]
    return list(numbers.tolist())
