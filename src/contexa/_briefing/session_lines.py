"""A past session as an agent is told it: a few lines within a budget, marked where its files have changed since."""

import os
import time
from collections.abc import Iterable, Mapping
from itertools import takewhile

from contexa._catalogue.entries import ChangedFile, Digest, Text, joined, plain
from contexa._catalogue.tables import Catalogue
from contexa._git import checksums
from contexa._home import repositories
from contexa._sessions import RUNNING_SECONDS
from contexa._tuples import NamedTuple

_FIRST_FILES, _MOST_FILES, _WHOLE_PATHS = 3, 12, 3
_CLOCK_SLACK = 5  # seconds


class Reader(NamedTuple):
    """The agent that is told, and where it works."""

    worktree: str
    git_branch: str
    session: str = ""
    ended_sessions: frozenset[str] = (
        frozenset()
    )  # they have said that they are over, and the catalogue does not know yet

    def sees_running(self, digest: Digest) -> bool:
        is_recent = time.time() - digest.ended < RUNNING_SECONDS
        return digest.is_open and is_recent and digest.id not in self.ended_sessions

    def is_apart_from(self, digest: Digest) -> bool:
        """Whether the session worked in another worktree, which is still there. Its changes are then not here."""
        if digest.worktree == self.worktree or not os.path.isdir(digest.worktree):
            return False
        return _top_of(digest.worktree) != _top_of(self.worktree)


def _top_of(folder: str) -> str:
    """The top of a folder's git worktree. A session may have started in a subfolder, or have come by a link."""
    repository = repositories.repository_of(folder := os.path.realpath(folder))
    return repository.top if repository else folder


def file_support(sessions: Iterable[tuple[Digest, float]]) -> dict[str, float]:
    """How likely each file is to be changed next, by the weights of the sessions that changed it."""
    support: dict[str, float] = {}
    for digest, weight in sessions:
        for rank, file in enumerate(digest.files):
            support[file.path.text] = support.get(file.path.text, 0) + weight / (1 + rank / 10)
    return support


def likeliest_files(digest: Digest, support: Mapping[str, float]) -> list[ChangedFile]:
    return sorted(digest.files, key=lambda file: -support.get(file.path.text, 0))


def is_unfinished(digest: Digest, catalogue: Catalogue) -> bool:
    """Whether it left work open that no later session has taken up, as far as their files tell."""
    if not digest.handoff:
        return False
    if digest.files:
        return not any(catalogue.is_changed_after(file.path.text, digest.ended) for file in digest.files[:_FIRST_FILES])
    later = takewhile(lambda each: each.ended > digest.ended, catalogue.latest(digest.git_branch))
    return not any(each.files for each in later)


def story(
    digest: Digest, reader: Reader, catalogue: Catalogue, budget: int, support: Mapping[str, float]
) -> list[Text]:
    """The most that fits of a session, or nothing."""
    marked = [(file, _mark(file, digest, reader, catalogue)) for file in likeliest_files(digest, support)[:_MOST_FILES]]
    asked, answered = digest.asked, digest.answered
    details = [(f"detail {at}", line) for at, line in enumerate(digest.details)]
    handoff = [(f"handoff {at}", line) for at, line in enumerate(digest.handoff) if is_unfinished(digest, catalogue)]
    chosen = dict.fromkeys(["source", "asked", "answered", "files", *dict(handoff), *dict(details)], plain(""))
    # A later offer for the same part replaces the earlier one, if it fits.
    offers = [
        ("source", plain("Session of ") + digest.source + plain(_state(digest, reader))),
        *(("asked", line) for line in asked[:1]),
        *handoff,
        ("files", _files_line(marked[:_FIRST_FILES], digest)),
        *(("answered", line) for line in answered[:1]),
        ("files", _files_line(marked[: _FIRST_FILES * 2], digest)),
        *(("answered", line) for line in answered[1:2]),
        ("files", _files_line(marked, digest)),
        *details[:2],
        *(("asked", line) for line in asked[1:2]),
        *details[2:],
        *(("answered", line) for line in answered[2:]),
        *(("asked", line) for line in asked[2:]),
    ]
    for part, line in offers:
        if sum(each.tokens + 1 for each in (chosen | {part: line}).values() if each.text) <= budget:
            chosen[part] = line
    lines = [line for line in chosen.values() if line.text]
    return lines if chosen["source"].text and len(lines) > 1 else []


def list_item(digest: Digest, reader: Reader, files: list[ChangedFile]) -> Text:
    """One line for a session, with some of its files."""
    text = plain("- ") + digest.source + plain(_state(digest, reader) + ": ") + digest.gist
    if files:
        text += plain(" Changed ") + joined([file.name for file in files], ", ") + _rest(digest, len(files))
    return text


def _state(digest: Digest, reader: Reader) -> str:
    state = ", in another worktree" if reader.is_apart_from(digest) else ""
    if reader.sees_running(digest):
        state += f", active {max(0, int(time.time() - digest.ended)) // 60} min ago and maybe still running"
    return state


def _files_line(marked: list[tuple[ChangedFile, str]], digest: Digest) -> Text:
    """Files with the same mark share it. The first paths show where the work was, so names do for the rest."""
    if not marked:
        return plain("")
    by_mark: dict[str, list[Text]] = {"": []}
    for at, (file, mark) in enumerate(marked):
        by_mark.setdefault(mark, []).append(file.path if at < _WHOLE_PATHS else file.name)
    groups = []
    for mark, names in by_mark.items():
        if mark and names:
            groups.append(joined(names, ", ") + plain(f" ({f'these {len(names)} ' if len(names) > 1 else ''}{mark})"))
        elif names:
            groups.append(joined(names, ", "))
    return plain("Changed: ") + joined(groups, "; ") + _rest(digest, len(marked))


def _rest(digest: Digest, named: int) -> Text:
    return plain(f" and {digest.file_count - named} more" if digest.file_count > named else "")


def _mark(file: ChangedFile, digest: Digest, reader: Reader, catalogue: Catalogue) -> str:
    path = file.path.text
    if file.other_worktree:
        return "in your worktree" if file.other_worktree == reader.worktree else "in another worktree"
    if reader.is_apart_from(digest) or os.path.isabs(path) or os.path.isdir(os.path.join(reader.worktree, path)):
        return ""
    is_same_branch = digest.git_branch == reader.git_branch
    if not (real_path := checksums.inside(reader.worktree, path)):
        return "gone now" if is_same_branch and digest.worktree == reader.worktree else "not here"
    if file.checksum:
        if checksums.checksum(reader.worktree, path) == file.checksum:
            return ""
        return "changed again since" if is_same_branch else "different here"
    # An imported session has no checksums.
    if digest.worktree == reader.worktree:
        is_changed = os.path.getmtime(real_path) > digest.ended + _CLOCK_SLACK
    else:
        is_changed = catalogue.is_changed_after(path, digest.ended)
    return "changed again since" if is_changed else ""
