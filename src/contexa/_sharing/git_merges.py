"""The merge driver of an in-repo workspace, registering it with git, and mending a merge that ran without it."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from contexa._format import merge_records
from contexa._format.document_text import decode_document, encode_document
from contexa._format.record_text import LAYOUT_BY_FILE
from contexa._format.scan import Unreadable
from contexa._git import git, in_repo
from contexa._home.folder import Folder
from contexa._refs import documents
from contexa._text.encoding import decode
from contexa.errors import BadInput, BrokenFile

_DRIVER_SECTION = "merge.contexa"
_DRIVER_SETTING = f"{_DRIVER_SECTION}.driver"
_MERGED_PATTERNS = (*LAYOUT_BY_FILE, *(kind.pattern for kind in documents.KINDS if kind.merge))
_ATTRIBUTES = (
    in_repo.UNCONVERTED,
    *(f"{pattern} merge=contexa" for pattern in _MERGED_PATTERNS),
    "**/segments/** merge=text",
)
_CONFLICT = re.compile(
    rb"(?ms)^<{7}[^\n]*\n(?P<ours>.*?)"
    rb"(?:^\|{7}[^\n]*\n.*?)?"  # the base, which the diff3 style adds
    rb"^={7}\r?\n(?P<theirs>.*?)^>{7}[^\n]*\n?"
)
_BASE_OURS_THEIRS = 1, 2, 3  # the stages of git's index

Stages = dict[int, str]  # a conflicted file's blob at each stage


def merge(path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, int]:
    """Merge two versions of a file. Returns the result, and how many real conflicts it has."""
    if layout := LAYOUT_BY_FILE.get(os.path.basename(path)):
        try:
            return merge_records.merge(layout, base, ours, theirs)
        except Unreadable as error:
            raise BadInput(f"One side of {path} is broken: {error.args[1]}. Mend it there first.") from None
    merge_texts = documents.kind_of(documents.at_path(path)).merge
    if not merge_texts:
        raise BadInput(f"Contexa cannot merge {path}. Choose between its versions in an editor.")
    texts = (decode_document(data, path) for data in (base, ours, theirs))
    return encode_document(merge_texts(path, *texts)), 0


def _can_merge(path: str) -> bool:
    return os.path.basename(path) in LAYOUT_BY_FILE or bool(documents.kind_of(documents.at_path(path)).merge)


def is_registered(root: Path, driver: str) -> bool:
    configured = git.ask(root, "config", _DRIVER_SETTING).decode(errors="replace").strip()
    return configured == driver and not _missing_attributes(Folder(str(root / ".GCC")))


def _missing_attributes(folder: Folder) -> list[str]:
    present = decode(folder.read(".gitattributes") or b"").splitlines()
    return [line for line in _ATTRIBUTES if line not in present]


def register(root: Path, driver: str) -> None:
    """Make git use the driver. Git does not clone its settings, so each clone must do this once."""
    folder = Folder(str(root / ".GCC"))
    if missing := _missing_attributes(folder):
        present = folder.read(".gitattributes") or b""
        if present and not present.endswith(b"\n"):
            present += b"\n"
        folder.replace(".gitattributes", present + "".join(f"{line}\n" for line in missing).encode())
    git.run(root, "config", "--local", _DRIVER_SETTING, driver)


def unregister(root: Path) -> bool:
    """Take the driver out of this clone's settings, and say if it was there. The attributes are the team's."""
    if not git.is_repository(root) or not git.text(root, "config", "--local", _DRIVER_SETTING, fine=(0, 1)):
        return False
    git.run(root, "config", "--local", "--remove-section", _DRIVER_SECTION)
    return True


def mend_conflicts(gcc_dir: Path) -> Iterator[tuple[str, str]]:
    """Mend and stage each conflicted file. Gives its path, and why it is still in conflict if it is."""
    folder, unmerged = Folder(str(gcc_dir)), _unmerged(gcc_dir)
    for path in sorted({*unmerged, *_broken_by_markers(folder)}):
        problem = _mend(folder, path, unmerged.get(path))
        if path in unmerged and not problem:
            git.run(gcc_dir, "add", "--force", "--", f":(literal){path}")
        yield path, problem


def _mend(folder: Folder, path: str, stages: Stages | None) -> str:
    current = folder.read(path) or b""
    has_markers = bool(_CONFLICT.search(current))
    if not _can_merge(path):
        return "both sides changed it; choose in an editor" if has_markers else ""
    if current and not has_markers:
        return ""  # someone has mended it, or one side deleted what the other still uses
    if stages:
        merged, conflicts = merge(path, *_versions_in_index(Path(folder.root), stages))
    else:
        merged, conflicts = merge(path, *_versions_between_markers(current))
        folder.set_aside(path, [current])
    folder.replace(path, merged)
    return f"{conflicts} record(s) were edited on both sides; keep one version of each" if conflicts else ""


def _unmerged(gcc_dir: Path) -> dict[str, Stages]:
    unmerged: dict[str, Stages] = {}
    if git.is_repository(gcc_dir):
        for row in git.rows(git.run(gcc_dir, "ls-files", "--unmerged", "-z")):
            facts, _, path = row.partition(b"\t")
            _mode, blob, stage = facts.decode().split()
            unmerged.setdefault(os.fsdecode(path), {})[int(stage)] = blob
    return unmerged


def _versions_in_index(gcc_dir: Path, stages: Stages) -> Iterator[bytes]:
    for stage in _BASE_OURS_THEIRS:
        yield git.run(gcc_dir, "cat-file", "blob", stages[stage]) if stage in stages else b""


def _versions_between_markers(data: bytes) -> tuple[bytes, bytes, bytes]:
    """The base and both sides of a file whose conflict markers were committed.

    Only in a roadmap can the lines outside them stand in for the base.
    """
    base = _CONFLICT.sub(b"", data) if data.startswith(b"# Project Roadmap") else b""
    return base, _CONFLICT.sub(rb"\g<ours>", data), _CONFLICT.sub(rb"\g<theirs>", data)


def _broken_by_markers(folder: Folder) -> Iterator[str]:
    """The files that conflict markers make unreadable. Markers that another port merely quoted do not count."""
    root = Path(folder.root)
    for pattern in _MERGED_PATTERNS:
        for found in (*root.glob(pattern), *root.glob(f"branches/*/{pattern}")):
            path = found.relative_to(root).as_posix()
            data = folder.read(path) or b""
            if _can_merge(path) and _CONFLICT.search(data) and not _is_readable(path, data):
                yield path


def _is_readable(path: str, data: bytes) -> bool:
    with contextlib.suppress(BadInput, BrokenFile):
        merge(path, data, data, data)
        return True
    return False
