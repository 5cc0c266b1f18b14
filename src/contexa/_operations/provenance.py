"""Why a line or a git commit is there."""

import contextlib
import os
import re
from pathlib import Path

from contexa._git import blame
from contexa._history import coverage, validation
from contexa._operations.memory import Memory
from contexa._sessions.origins import Origin, Tracer
from contexa._store.retries import retried
from contexa._text.encoding import decode
from contexa.errors import BadInput, NotFound

# As editors, compilers and forges write one: `a.py:12`, `a.py:12:5:`, `a.py:12-20` or `a.py#L12`.
_PLACE = re.compile(r"(.+?)(?::L?|#L)(\d{1,9})(?:[:-]L?\d+)?:?")
_HASH = re.compile(r"(?i)\^?([0-9a-f]{6,64})")  # `git blame` marks a first commit with ^


def if_asked(memory: Memory, text: str, start: Path | None = None) -> Origin | None:
    """Answer as `why` does, if a text that is no ref means a line or a git commit. A scope has no code."""
    if memory.parent:
        return None
    if place := _PLACE.fullmatch(_bare(text)):
        is_file = re.search(r"[./\\]", place[1]) or os.path.isfile((start or memory.worktree) / place[1])
        return why(memory, text, start) if is_file else None
    with contextlib.suppress(NotFound):
        return why(memory, text) if _HASH.fullmatch(_bare(text)) else None
    return None


def _bare(text: str) -> str:
    return text.strip().strip("`\"'")


@retried
def why(memory: Memory, target: str, start: Path | None = None) -> Origin:
    """The sessions and requests behind `FILE:LINE` or a git commit. A path is tried from `start` first."""
    validation.filled(target, "A line or a git commit", 4096)
    target = _bare(target)
    if place := _PLACE.fullmatch(target):
        origin = _of_line(memory, _project_file(memory, place[1], start or memory.worktree), int(place[2]))
    else:
        origin = _of_commit(memory, target)
    with memory.transaction() as tx:
        step_refs = coverage.StepRefs(tx)
        for link in origin.links:
            link.causes[:] = [cause._replace(step=step_refs.checked(cause.step)) for cause in link.causes]
    return origin


def _of_commit(memory: Memory, name: str) -> Origin:
    hash = found[1].lower() if (found := _HASH.fullmatch(name)) else ""
    tracer = Tracer(memory.store, memory.worktree)
    if revision := blame.revision(memory.worktree, hash or name):
        return Origin("", revision.hash, revision, tracer.of_revision(revision))
    if hash and (links := tracer.of_hash(hash)):
        return Origin("", hash, None, links)
    raise NotFound(
        f"{name[:80]!r} is neither FILE:LINE, such as src/app.py:12, nor a commit that git or memory knows. "
        "For a whole file, run `contexa sessions --file FILE`."
    )


def _of_line(memory: Memory, path: str, number: int) -> Origin:
    lines = decode((memory.worktree / path).read_bytes(), "replace").removesuffix("\n").split("\n")
    if not 1 <= number <= len(lines):
        raise BadInput(f"{path} has no line {number}. Give one from 1 to {len(lines)}.")
    tracer = Tracer(memory.store, memory.worktree)

    def traced(blamed: blame.Blamed) -> Origin:
        revision = blame.revision(memory.worktree, blamed.hash) if blamed.hash else None
        links = tracer.of_line({path, blamed.path}, lines, number - 1, revision)
        return Origin(f"{path}:{number}", blamed.hash, revision, links)

    origin = traced(in_file := blame.of_line(memory.worktree, path, number))
    if not origin.links and (moved := blame.of_line(memory.worktree, path, number, across_files=True)) != in_file:
        return earlier if (earlier := traced(moved)).links else origin
    return origin


def _project_file(memory: Memory, typed: str, start: Path) -> str:
    """The file that is meant, from the project's folder. The end of a path will do, if only one file has it."""
    root, path = memory.worktree.resolve(), os.path.expanduser(typed.replace("\\", "/"))
    for folder in start, root:
        if os.path.isfile(folder / path) and (file := (folder / path).resolve()).is_relative_to(root):
            return file.relative_to(root).as_posix()
    wanted = os.path.normpath(path).replace(os.sep, "/").removeprefix(f"{root.as_posix()}/").casefold()
    known = [each for each in blame.files(root) if (root / each).is_file() and not (root / each).is_symlink()]
    found = [each for each in known if each.casefold() == wanted]
    found = found or [each for each in known if each.casefold().endswith(f"/{wanted}")]
    if len(found) > 1:
        raise BadInput(f"{typed[:200]!r} may be {' or '.join(found[:5])}. Give more of its path.")
    if not found:
        raise NotFound(
            f"This project has no file {typed[:200]!r}. For a deleted one, give a git commit that changed it."
        )
    return found[0]
