"""The first lines of every document in a folder, kept beside a stamp so that an unchanged file costs one `stat`."""

import json
import os
import stat
from collections.abc import Iterator

from contexa._format.document_text import FIRST_LINES_SIZE, whole_first_lines
from contexa._home.folder import CACHE, Folder

_STALE_ROWS_ALLOWED = 16  # reading so few files again costs less than writing the cache


def first_lines(folder: Folder, path: str, count: int) -> dict[str, str]:
    """The first `count` lines of each file in a folder, by its name."""
    cache = f"{path.replace('/', '-')}.{count}.lines"
    try:
        known = {name: (stamp, str(text)) for name, stamp, text in json.loads(folder.read(f"{CACHE}/{cache}") or b"[]")}
    except (ValueError, TypeError):
        known = {}
    rows, stale = [], 0
    for name, stamp in _stamps(folder, path):
        known_stamp, text = known.pop(name, (None, ""))
        if known_stamp != stamp:
            with folder.open(f"{path}/{name}") as file:
                text = whole_first_lines(file.read(FIRST_LINES_SIZE), count)
            stale += 1
        rows.append((name, stamp, text))
    if known or stale > _STALE_ROWS_ALLOWED:
        folder.write_cache(cache, json.dumps(rows).encode())
    return {name: text for name, _, text in rows}


def _stamps(folder: Folder, path: str) -> Iterator[tuple[str, int]]:
    if not folder.is_directory(path):
        return
    with os.scandir(folder.full(path)) as entries:
        for entry in entries:
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISREG(status.st_mode):
                changed = max(status.st_ctime_ns, status.st_mtime_ns)  # on Windows, the first is when it was created
                yield entry.name, changed + status.st_ino + (status.st_size << 32)
