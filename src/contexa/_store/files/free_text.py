"""Text that a person has typed between the records of a log or commit file."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from contexa._format.record_text import Layout
from contexa._format.scan import ScannedRecord, scan
from contexa._home.folder import Folder
from contexa._store import Stream, layout_of
from contexa._store.files.paths import stream_path

_OUR_HEADING = rb"(?m)^((?:\xef\xbb\xbf)?(?:# OTA Log|# Commit History|# Roadmap versions|## Merged from `).*)"


def stretches(layout: Layout, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of everything but whole records, titles, merge headings and blank lines."""
    records = [
        (item.offset, item.offset + item.length) for item in scan(layout, file) if isinstance(item, ScannedRecord)
    ]
    offset = 0
    for start, stop in [*records, (file.seek(0, os.SEEK_END), 0)]:
        file.seek(offset)
        for index, part in enumerate(re.split(_OUR_HEADING, file.read(start - offset))):
            is_heading = index % 2 == 1
            if part.strip() and not is_heading:
                yield offset, part
            offset += len(part)
        offset = stop


def of_stream(folder: Folder, stream: Stream) -> list[str]:
    try:
        with folder.open(stream_path(stream)) as file:
            return [part.decode(errors="replace").strip() for _, part in stretches(layout_of(stream), file)]
    except FileNotFoundError:
        return []
