"""What the index holds: sessions, notes and the state of the project, already put into words."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda decorated: decorated


@dataclass_transform(kw_only_default=True)
class Fields:
    """A dataclass to the type checker. A real one would cost a hook as much time as starting Python does."""

    def __init__(self, **values: object) -> None:
        vars(self).update(values)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


class Text(Fields):
    """Words with their tokens counted beforehand, so that a hook need not load the tokenizer."""

    text: str
    tokens: int

    def __add__(self, other: "Text") -> "Text":
        return Text(text=self.text + other.text, tokens=self.tokens + other.tokens)


def plain(text: str) -> Text:
    """A phrase of ours, with a generous count. It must not hold anyone else's text."""
    return Text(text=text, tokens=-(-len(text) // 3))


def verbatim(text: str) -> Text:
    """A short name that nobody has counted. No token is shorter than a byte."""
    return Text(text=text, tokens=len(text.encode(errors="replace")))


def joined(texts: list[Text], separator: str) -> Text:
    return Text(text=separator.join(each.text for each in texts), tokens=sum(each.tokens + 1 for each in texts))


class ChangedFile(Fields):
    path: Text
    name: Text  # the end of its path, enough to tell it from the session's other files
    checksum: str  # as the session left it; empty if no hook saw that
    other_worktree: str = ""  # where it was changed, if not in the session's own


class Digest(Fields):
    """A session, as it is told to another."""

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
    details: list[Text]  # lines, the most useful first
    files: list[ChangedFile]  # the most edited first
    file_count: int

    @property
    def paths(self) -> set[str]:
        return {file.path.text for file in self.files}


class KeptNote(Fields):
    """A note as the index keeps it, ready to be matched and told."""

    ref: str
    is_users_rule: bool
    is_teammates_rule: bool = False
    line: Text
    short_line: Text  # without its ref, author and date
    words: list[str]
    paths: list[str]
    checksums: list[tuple[str, str]]  # of its files, when it was written


class Project(Fields):
    """All that belongs to no one session."""

    notes: list[KeptNote]  # newest first
    problems: list[Text]  # about notes that could not be read
    roadmap: list[Text]  # the lines that fit in a briefing
    is_roadmap_shared: bool = False  # a teammate wrote some of it
    branches: list[Text]  # a few abandoned ones, and a few open ones
    has_open_branches: bool
    milestones: list[Text]  # commits that someone wrote, newest first
    loose_work: list[Text]  # the end of the log, if no session wrote it


class Progress(Fields):
    """How far the index has followed the store."""

    file_stamp: str  # of a workspace in files, taken before it was read
    notes_stamp: int
    commits_epoch: int
    commits_read: int
    milestone_positions: list[int]
    session_count: int  # in the store, of which a young index may hold only the latest
    folder_stamp: int | None = None  # of the sessions, if a caller that looks often read them last
    swept_at: float = 0  # when every session's document was last checked for changes


_KINDS = {kind.__name__: kind for kind in (Text, ChangedFile, Digest, KeptNote, Project, Progress)}


def dump(entry: Fields) -> str:
    return json.dumps(entry, default=lambda each: {"is": type(each).__name__, **vars(each)}, separators=(",", ":"))


def load(text: str) -> "Any":
    return json.loads(text, object_hook=lambda values: _KINDS[values.pop("is")](**values))
