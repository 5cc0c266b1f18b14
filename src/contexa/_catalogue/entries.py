"""What the catalogue holds: sessions, notes and the state of the project, already put into words."""

import json
from collections.abc import Iterable

from contexa._notes.note import Note
from contexa._text.excerpts import CUT, shortened
from contexa._tuples import Any, NamedTuple

_MOST_FILES = 30
_COMMON_NAMES = "index", "main", "mod", "__init__", "page", "route"


class Text(NamedTuple):
    """Words with their tokens counted beforehand, so that a hook need not load the tokenizer."""

    text: str
    tokens: int

    def __add__(self, other: "Text") -> "Text":  # type: ignore[override]
        return Text(text=self.text + other.text, tokens=self.tokens + other.tokens)


def plain(text: str) -> Text:
    """A phrase of ours, with a generous count. It must not hold anyone else's text."""
    return Text(text=text, tokens=-(-len(text) // 3))


def verbatim(text: str) -> Text:
    """A short name that nobody has counted. No token is shorter than a byte."""
    return Text(text=text, tokens=len(text.encode(errors="replace")))


def joined(texts: list[Text], separator: str) -> Text:
    return Text(text=separator.join(each.text for each in texts), tokens=sum(each.tokens + 1 for each in texts))


class ChangedFile(NamedTuple):
    path: Text
    name: Text  # the end of its path, enough to tell it from the session's other files
    checksum: str  # as the session left it; empty if no hook saw that
    other_worktree: str = ""  # where it was changed, if not in the session's own


class Digest(NamedTuple):
    """A `Session`, cut beforehand to the lines in which another is told of it."""

    ref: str
    id: str
    ended: float
    is_open: bool
    git_branch: str
    worktree: str
    source: Text  # its day, git branch, client and ref
    gist: Text  # what it was about, for a list
    asked: list[Text]  # ever longer versions of one line
    answered: list[Text]
    handoff: list[Text]  # what it left unfinished: its open to-dos and failing tests, and then the limits it was set
    details: list[Text]  # lines, the most useful first
    files: list[ChangedFile]  # the most edited first
    file_count: int
    is_work: bool  # and not an empty, cancelled, helper or reviewer session

    @property
    def paths(self) -> set[str]:
        return {file.path.text for file in self.files}


def source_of(day: str, git_branch: str, client: str) -> str:
    return ", ".join(filter(None, [day, git_branch and f"`{shortened(git_branch, 80)}`", client[:30]]))


def with_full_stop(text: str) -> str:
    return text if text.endswith((".", "?", "!", CUT)) else f"{text}."


def worth_naming(paths: Iterable[str]) -> list[str]:
    """Each of a session's changed files once, if it is the project's."""
    return [path for path in dict.fromkeys(paths) if len(path) <= 200 and not path.startswith(("/", "~", ".git/"))]


def short_names(paths: list[str]) -> dict[str, str]:
    """For the first paths, which are all that a digest has, as much of the end of each as tells it from the others."""
    ends = {path: (path.rpartition("/")[2], "/".join(path.split("/")[-2:])) for path in paths[:_MOST_FILES]}
    endings = [end for both in ends.values() for end in set(both)]
    names = {}
    for path, (name, with_folder) in ends.items():
        if endings.count(name) > 1 or name.partition(".")[0] in _COMMON_NAMES:
            name = with_folder
        names[path] = path if endings.count(name) > 1 else name
    return names


class Vocabulary(NamedTuple):
    """How often a session uses each word that a request is compared with."""

    words: dict[str, int]
    path_words: dict[str, int]  # those in the paths of the files that it changed


class Keys(NamedTuple):
    """All that a session is found by."""

    vocabulary: Vocabulary
    links: set[str]
    routine_words: dict[str, frozenset[str]]  # of each language that it is in, apart from English


class Project(NamedTuple):
    """All that belongs to no one session."""

    notes: list[Note]  # newest first
    problems: list[Text]  # about notes that could not be read
    roadmap: list[Text]  # the lines that fit in a briefing
    is_roadmap_shared: bool  # a teammate wrote some of it
    branches: list[Text]  # a few abandoned ones, and a few open ones
    has_open_branches: bool
    milestones: list[Text]  # commits that someone wrote, newest first
    loose_work: list[Text]  # the end of the log, if no session wrote it


class Progress(NamedTuple):
    """How far the catalogue has followed the store."""

    file_stamp: str  # of a workspace in files, taken before it was read
    notes_stamp: int
    commits_epoch: int
    commits_read: int
    milestone_positions: list[int]
    session_count: int  # in the store, of which a young catalogue may hold only the latest
    rough_stamp: str = ""  # of the sessions, if the caller that last read them all gave one


def load_digest(text: str) -> Digest:
    """The digest that `json.dumps` wrote, as lists within lists."""
    raw = Digest(*json.loads(text))
    rows: list[Any] = raw.files
    files = [ChangedFile(Text(*path), Text(*name), *rest) for path, name, *rest in rows]
    lines = _lines(raw, "asked", "answered", "handoff", "details")
    return raw._replace(source=Text(*raw.source), gist=Text(*raw.gist), files=files, **lines)


def dump_project(project: Project) -> str:
    """The project's entry as JSON. A note's fields go by name, so that a new one needs no new layout."""
    return json.dumps([[note._asdict() for note in project.notes], *project[1:]])


def load_project(text: str) -> Project:
    notes, *rest = json.loads(text)
    raw = Project([Note.from_json(each) for each in notes], *rest)
    return raw._replace(**_lines(raw, "problems", "roadmap", "branches", "milestones", "loose_work"))


def _lines(raw: Digest | Project, *fields: str) -> dict[str, Any]:
    return {name: [Text(*each) for each in getattr(raw, name)] for name in fields}
