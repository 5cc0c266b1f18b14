"""Small JSON files of machine state under `.local/`, as typed values.

A hook that the agent waits for cannot afford `typing`, so the few files that it reads are parsed where they are used.
"""

import json
from dataclasses import asdict
from typing import TypeVar

from contexa._format.typed_json import typed
from contexa._home.folder import LOCAL, Folder

T = TypeVar("T")


def load(gcc_dir: str, name: str, shape: type[T]) -> T:
    """The value in a file. One that is missing or damaged gives the empty value, which is `shape()`."""
    try:
        return typed(shape, json.loads(Folder(gcc_dir).read(f"{LOCAL}/{name}") or b"{}"))
    except (ValueError, RecursionError):
        return shape()


def save(gcc_dir: str, name: str, value: object, *, flush: bool = False) -> None:
    """Replace a file, in one move, with a value that `load` can read."""
    folder = Folder(gcc_dir)
    folder.make_private_directory(LOCAL)
    folder.make_directory(f"{LOCAL}/{name}".rpartition("/")[0])
    folder.write_local(name, json.dumps(value, default=asdict).encode(), flush=flush)
