"""What the catalogue holds of a session, already put into words."""

import json

from contexa._tuples import Any, NamedTuple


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


class Vocabulary(NamedTuple):
    """How often a session uses each word that a request is compared with."""

    words: dict[str, int]
    path_words: dict[str, int]  # those in the paths of the files that it changed


def load_digest(text: str) -> Digest:
    """The digest that `json.dumps` wrote, as lists within lists."""
    raw = Digest(*json.loads(text))
    rows: list[Any] = raw.files
    files = [ChangedFile(Text(*path), Text(*name), *rest) for path, name, *rest in rows]
    lines = lines_of(raw, "asked", "answered", "handoff", "details")
    return raw._replace(source=Text(*raw.source), gist=Text(*raw.gist), files=files, **lines)


def lines_of(raw: object, *fields: str) -> dict[str, Any]:
    """These fields of an entry that has been through JSON, as lists of `Text` again."""
    return {name: [Text(*each) for each in getattr(raw, name)] for name in fields}
