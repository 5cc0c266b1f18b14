"""Where in `.GCC/` each stream, side table and document lies."""

import os
from functools import lru_cache
from zlib import crc32

from contexa._home.folder import LOCAL
from contexa._store import Stream, layout_of

JOURNAL, TABLE_ENDING = f"{LOCAL}/journal", ".offsets"
_STREAM_FILES = {"steps": "log.md", "commits": "commit.md", "roadmaps": "roadmap-versions.md"}
NOT_DOCUMENTS = {*_STREAM_FILES.values(), "branches", "settings.json"}


def document_path(branch: str, name: str) -> str:
    return f"branches/{branch}/{name}" if branch else name


def stream_path(stream: Stream) -> str:
    return document_path(stream.branch, _STREAM_FILES[stream.kind])


@lru_cache(maxsize=256)
def table_path(stream: Stream) -> str:
    return f"{LOCAL}/{stream.branch[:50]}.{crc32(os.fsencode(stream_path(stream))):08x}{TABLE_ENDING}"


def title_of(stream: Stream) -> bytes:
    title = layout_of(stream).title.format(stream.branch) if stream.branch else "# Roadmap versions\n\n"
    return title.encode(errors="replace")
