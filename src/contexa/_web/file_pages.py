"""Pages about the project's files: which were changed, the history of one, and the request behind a line."""

from contexa._catalogue.session_list import loaded
from contexa._git import blame
from contexa._operations import notes, provenance
from contexa._operations.sessions import files_at, in_project, with_same_name
from contexa._text.encoding import decode
from contexa._text.note_paths import is_about
from contexa._views.sessions import changes_to
from contexa._web.page_visit import Page, PageVisit
from contexa.errors import BadInput, NotFound

_SESSIONS_OF_A_FILE, _LINES_A_PAGE, _LARGEST_FILE = 10, 300, 4 << 20


def file_list(visit: PageVisit) -> Page:
    listing = visit.project.listing()
    paths = listing.files_named(visit.text("name"))
    pager = visit.pager(len(paths))
    return "files", {"files": [(path, listing.by_file[path]) for path in paths[pager.shown]], "pager": pager}


def file_history(visit: PageVisit) -> Page:
    listing, path = visit.project.listing(), visit.text("path")
    if path not in listing.by_file:
        path = in_project(visit.memory, path)
    entries = listing.changing(path)
    pager, histories = visit.pager(len(entries), _SESSIONS_OF_A_FILE), []
    for entry in entries[pager.shown]:
        with visit.memory.store.transaction() as tx:  # one for each, so that writers get their turns
            histories += [(each, changes_to(tx, each, files_at(each, path))) for each in loaded(tx, [entry])]
    about_it = [note for note in notes.current(visit.memory) if is_about(note.paths, path)]
    namesakes = [] if entries else with_same_name(path, listing.by_file)
    values = {"path": path, "is_file": path in listing.by_file, "histories": histories, "pager": pager}
    return "file", values | {"notes": about_it, "namesakes": namesakes}


def why(visit: PageVisit) -> Page:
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


def _lines_of(visit: PageVisit, path: str) -> list[str]:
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
