"""The page that leads from a line of a file, or from a git commit, to the request behind it."""

from contexa._git import blame
from contexa._operations import provenance
from contexa._text.encoding import decode
from contexa._web.visit import Page, Visit
from contexa.errors import BadInput, NotFound

_LINES_A_PAGE, _LARGEST_FILE = 300, 4 << 20


def why(visit: Visit) -> Page:
    """`place` is FILE:LINE or a git commit. `path` asks only for a file's lines, to choose one from."""
    place, path, line = visit.text("place").strip(), visit.text("path"), 0
    origin, problem = None, ""
    try:
        origin = provenance.why(visit.memory, place) if place else None
    except (BadInput, NotFound) as error:  # the form stays, to be mended
        problem = str(error)
    if origin and origin.place:
        path, _, number = origin.place.rpartition(":")
        line = int(number)
    lines = _lines_of(visit, path) if path else []
    pager = visit.pager(len(lines), _LINES_A_PAGE, start=max(0, line - 1) // _LINES_A_PAGE * _LINES_A_PAGE)
    values = {"origin": origin, "problem": problem, "path": path, "line": line}
    return "why", values | {"lines": lines[pager.shown], "pager": pager}


def _lines_of(visit: Visit, path: str) -> list[str]:
    """Nothing of a file that git ignores, such as `.env`, or that lies outside the project."""
    root = visit.memory.worktree.resolve()
    if path not in (blame.files(root) or visit.project.listing().by_file):
        return []
    file = root / path
    if (
        file.resolve() != file
        or not (file.is_relative_to(root) and file.is_file())
        or file.stat().st_size > _LARGEST_FILE
    ):
        return []
    text = decode(file.read_bytes(), "replace")
    return [] if "\0" in text else text.replace("\r\n", "\n").removesuffix("\n").split("\n")
