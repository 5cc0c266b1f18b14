"""Refuses a line that is too long while it is still bytes, since as text it could take eight times the memory."""

import io
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from contexa.errors import BadInput

if TYPE_CHECKING:
    from _typeshed import SupportsRead, WriteableBuffer

LONGEST_LINE = 64 << 20
_PIECE = 1 << 16


def limited(file: "SupportsRead[bytes]", path: Path) -> io.BufferedReader:
    """The same bytes. Reading raises `BadInput` at a line of more than `LONGEST_LINE` of them."""
    return io.BufferedReader(_Limited(file, path), _PIECE)


class _Limited(io.RawIOBase):
    """Holds a long line back until it has seen its end."""

    def __init__(self, file: "SupportsRead[bytes]", path: Path) -> None:
        self._file, self._path = file, path
        self._held: deque[bytes] = deque()
        self._line_length = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not self._held:
            self._read_to_a_line_end()
        room, piece = memoryview(buffer), self._held.popleft() if self._held else b""
        if len(piece) > len(room):
            self._held.appendleft(piece[len(room) :])
            piece = piece[: len(room)]
        room[: len(piece)] = piece
        return len(piece)

    def _read_to_a_line_end(self) -> None:
        while piece := self._file.read(_PIECE):
            self._held.append(piece)
            end = piece.find(b"\n")
            self._line_length += end if end >= 0 else len(piece)
            if self._line_length > LONGEST_LINE:
                self._held.clear()
                raise BadInput(
                    f"{self._path} has a line of more than {LONGEST_LINE >> 20} MiB. If the file is one JSON value, "
                    "spread it over lines with `jq .`. Otherwise take that line out."
                )
            if end >= 0:
                self._line_length = len(piece) - piece.rfind(b"\n") - 1
                return
