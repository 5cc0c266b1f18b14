"""A transcript file, as the JSON values in it. A long file of JSON lines is never held in memory.

It may come through a pipe, with no name, so its start tells what it is: rows, one document, a database or packed.
"""

import contextlib
import json
import mmap
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

from contexa._text.encoding import decode, decode_stream
from contexa._transcripts.line_limit import limited
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa.errors import BadInput, NotFound

LARGEST_FILE = 2 << 30
_HEAD_CHARACTERS, _HEAD_LINES = 4 << 20, 20  # a file that is longer in both is read as its rows are asked for
_ZSTANDARD = b"\x28\xb5\x2f\xfd"  # Codex packs its older transcripts
_LONGEST_TAIL = 32 << 20
_TAIL_WITHOUT_IDS = 4 << 20
_BEFORE_A_CALL = 512 << 10  # room for the request and the reasoning that led to it


@dataclass
class Source:
    path: Path
    values: list[Json]  # one for a JSON document, or one a line; of a long file, only the first
    warnings: list[str]
    alone: bool = False  # leave out the files of its subagents
    session: str = ""  # the one to read, in a file that holds many
    is_whole: bool = True  # whether `values` is all of the file
    share_read: float = 1  # of a long file, so far
    _broken_lines: set[int] = field(default_factory=set)  # those that have had their warning

    @property
    def head(self) -> list[dict[str, Json]]:
        """The first rows, by which a format is recognised. They may have been saved as one array."""
        is_array = len(self.values) == 1 and isinstance(self.values[0], list)
        return [value for value in (self.values[0] if is_array else self.values) if isinstance(value, dict)]

    @property
    def document(self) -> dict[str, Json]:
        return self.values[0] if len(self.values) == 1 and isinstance(self.values[0], dict) else {}

    def rows(self) -> Iterator[dict[str, Json]]:
        """Every object in the file, from the start."""
        if self.is_whole:
            yield from self.head
            return
        with _opened(self.path) as (text, file):
            size = self.path.stat().st_size
            for value in self.parse(_numbered(text)):
                self.share_read = file.tell() / size
                if isinstance(value, dict):
                    yield value

    def each(self, rows: Iterable[Json], read: Callable[[Json], None]) -> None:
        for number, row in enumerate(rows, 1):
            self._read_or_warn(number, row, read)

    def stream(self, rows: Iterable[Json], read: Callable[[Json], None], recorder: Recorder) -> Iterator[Event | Run]:
        """Like `each`, and of a long file it hands on the recorder's events as they come."""
        for number, row in enumerate(rows, 1):
            self._read_or_warn(number, row, read)
            if not self.is_whole:
                yield from recorder.take_settled()

    def _read_or_warn(self, number: int, row: Json, read: Callable[[Json], None]) -> None:
        """Clients change their formats often. One entry of a shape that we do not know must not stop the rest."""
        try:
            read(row)
        except (AttributeError, KeyError, TypeError, IndexError, RecursionError):
            self.warnings.append(f"{self.path}: entry {number} has an unexpected shape and was passed over.")

    def parse(self, lines: Iterable[tuple[int, str]]) -> Iterator[Json]:
        """The value on each numbered line. A broken line is a warning."""
        for number, line in lines:
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                if number not in self._broken_lines:
                    self._broken_lines.add(number)
                    self.warnings.append(
                        f"{self.path}: line {number} is not JSON and was passed over."
                        if line.endswith("\n")
                        else f"{self.path}: the last line ({number}) is half-written. Import again once it is whole."
                    )


def load(path: Path, warnings: list[str], session: str = "") -> Source:
    """Read a file's start. One that is not JSON has no values, and a client with a database reads that from `path`."""
    if not path.exists():
        raise NotFound(f"There is no file {path}. Check the path.")
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Name the transcripts in it, such as {path / '*.jsonl'}.")
    source = Source(path, [], warnings, session=session)
    if is_database(path):
        return source
    if path.stat().st_size > LARGEST_FILE:
        raise BadInput(f"{path} is larger than {LARGEST_FILE >> 30} GiB. Split it between lines.")
    with _opened(path) as (text, _):
        numbered = _numbered(text)
        lines = list(islice(numbered, _HEAD_LINES))
        if len(lines) < 2 or not _are_rows(lines[0][1], lines[1][1]):
            if lines and lines[0][1].lstrip().startswith(("{", "[")):
                whole = "\n" * (lines[0][0] - 1) + "".join(line for _, line in lines) + text.read()
                source.values = [_document(path, whole)]
            return source
        size = sum(len(line) for _, line in lines)
        for number, line in numbered:
            if size > _HEAD_CHARACTERS and path.is_file():  # a pipe cannot be read again
                source.is_whole = False
                break
            lines.append((number, line))
            size += len(line)
    source.values = list(source.parse(lines))
    return source


def is_database(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def first_rows(path: Path) -> Iterator[dict[str, Json]]:
    """The objects in a file of JSON lines, read only as far as they are asked for."""
    return Source(path, [], [], is_whole=False).rows()


def load_tail(path: Path, start: int) -> Source:
    """A file's first line, which may describe its session, and its whole lines after the offset `start`."""
    source = Source(path, [], [], alone=True)
    with path.open("rb") as file:
        first = file.readline(_BEFORE_A_CALL)
        if start > len(first):
            file.seek(start)
            file.readline()
        lines = [first, *file.read(_LONGEST_TAIL + _BEFORE_A_CALL).split(b"\n")]
    source.values = list(source.parse(enumerate(decode(line) for line in lines)))
    return source


def tail_start(path: Path, call_id: str | None) -> int:
    """An offset somewhat before a recent call, or before the end of the file if the call is not there.

    None is for a client whose calls have no ids to look for.
    """
    if call_id is None:
        return max(0, path.stat().st_size - _TAIL_WITHOUT_IDS)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = data.find(call_id.encode(errors="replace"), max(0, len(data) - _LONGEST_TAIL)) if call_id else -1
        return max(0, (found if found >= 0 else len(data)) - _BEFORE_A_CALL)


def import_order(path: Path) -> tuple[bool, str]:
    """Sorts by the last time in each file, so that the newest session leads the briefing. Subagents come last."""
    if not path.is_file():
        return False, ""
    with contextlib.suppress(OSError, BadInput), _opened(path) as (text, file):
        start = text.read(2000)
        file.seek(max(0, path.stat().st_size - (1 << 18)))
        times = re.findall(r'"timestamp": ?"([\d:.T-]+)', start + decode(file.read()))
        return "subagents" in path.parts or '{"subagent"' in start.replace(" ", ""), max(times, default="")
    return False, ""


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[str], IO[bytes]]]:
    """A file's text, unpacked if it is compressed, and the file itself."""
    with path.open("rb") as file:
        if not file.peek(4).startswith(_ZSTANDARD):
            yield decode_stream(limited(file, path)), file
            return
        import zstandard

        unpacked = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        try:
            yield decode_stream(limited(unpacked, path)), file
        except zstandard.ZstdError as error:
            raise BadInput(f"{path} is compressed, and damaged ({error}). Import a whole copy.") from None


def _numbered(text: IO[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(text, 1) if not line.isspace())


def _are_rows(first: str, second: str) -> bool:
    """Whether a file that begins with these lines has an object on each line, and is not one document."""
    # The first row may be broken, as in a piece that was cut from a longer file.
    may_be_broken = first.strip() != "{" and not first.lstrip().startswith("[")
    return _is_object(first) or (may_be_broken and _is_object(second))


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _document(path: Path, text: str) -> Json:
    try:
        return json.loads(text)
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply to be a transcript.") from None
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{path}, line {error.lineno}: the JSON is broken or cut short ({error.msg.removesuffix(' at')}). "
            "If it is still being written, import it again once it is whole."
        ) from None
    except ValueError as error:
        raise BadInput(f"{path} cannot be read as JSON: {error}") from None
