"""The patterns of `exclude_paths`, and the paths that they are tried on, brought to one spelling.

That spelling is in lower case, with forward slashes, and from the project's folder for whatever lies in it.
Unlike a note's paths, a pattern matches at any depth and outside the project too, since a miss would leak a file.
"""

import os
import posixpath
import re
import unicodedata
from fnmatch import fnmatchcase

from contexa.errors import BadInput

_MOST_GLOBS = 200  # for one pattern, since braces multiply


class PathPatterns:
    """A list of patterns for paths.

    As in `.gitignore`, the last pattern that matches decides, and one that begins with `!` lets a file in.
    """

    def __init__(self, patterns: list[str], worktree: str) -> None:
        self._root = _tidy(worktree).rstrip("/")
        typed = [pattern.strip() for pattern in patterns]
        self._rules = [(not each.startswith("!"), self._globs(each.removeprefix("!"))) for each in reversed(typed)]

    def excludes(self, path: str) -> bool | None:
        """Whether the patterns exclude a path. None if none of them matches."""
        path = f"/{self._spelled(path)}/"
        for excludes, globs in self._rules:
            if any(fnmatchcase(path, f"*/{glob}/*") for glob in globs):
                return excludes
        return None

    def are_reached_by(self, glob: str) -> bool:
        """Whether a glob in a command takes in an excluded file."""
        name = _tidy(glob).rpartition("/")[2]
        own = (each for excludes, globs in self._rules if excludes for each in globs)
        whole = self._spelled(glob)
        return any(
            (len(name) > 2 and fnmatchcase(each, name)) or ("/" in whole and fnmatchcase(each, whole)) for each in own
        )

    def _globs(self, pattern: str) -> list[str]:
        pattern = pattern.strip("\"'").replace("\\ ", " ")
        spellings = {pattern, *([] if "{" in pattern else re.split(r"\s*[,;\n]\s*", pattern))} - {""}
        spellings |= {os.path.realpath(each) for each in spellings if os.path.isabs(each)}
        globs = []
        for path in map(self._spelled, spellings):
            globs += _without_braces(path.replace("**/", "{,*/}").removesuffix("/**"))
            globs += [path.replace("[", "[[]")] * ("[" in path)  # a folder may be called `[id]`
            if path == "." or f"{self._root}/".startswith(f"/{path}/"):
                globs += ["*"] * (path == "." or "/" in path)  # the whole project
        return globs

    def _spelled(self, path: str) -> str:
        path = _tidy(
            re.sub(r"^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[/\\])", lambda _: os.path.expanduser("~"), path)
        )
        if self._root and path.startswith("../"):
            path = posixpath.normpath(f"{self._root}/{path}")
        if self._root and f"{path}/".startswith(f"{self._root}/"):
            path = path[len(self._root) :]
        return path.strip("/") or "."


def _tidy(path: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", path).lower().replace("\\", "/")) if path else ""


def _without_braces(glob: str) -> list[str]:
    """Spell out braces, so that `*.{csv,tsv}` gives two globs."""
    globs, done = [glob], list[str]()
    while globs:
        if len(globs) + len(done) > _MOST_GLOBS:
            raise BadInput(f"exclude_paths has {glob!r}, which stands for over {_MOST_GLOBS} patterns. Use * in it.")
        first = globs.pop()
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", first):
            globs += [first[: braces.start()] + each.strip() + first[braces.end() :] for each in braces[1].split(",")]
        else:
            done.append(first)
    return done
