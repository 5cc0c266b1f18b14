"""The wording that a stored session's digest shares with that of a session in mid-turn."""

from collections.abc import Iterable

from contexa._text.excerpts import CUT, shortened

_MOST_FILES = 30
_COMMON_NAMES = "index", "main", "mod", "__init__", "page", "route"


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
