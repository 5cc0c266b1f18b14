"""`settings.json`, in the data folder and in a memory. It is JSON because a hook cannot afford another parser."""

import json
import os
import re

from contexa._home import data_folder
from contexa.errors import BrokenFile

FILE = "settings.json"
KEPT = FILE  # under `.local/`: the last that were seen, for a git branch that has none
_SCOPE = r"(.+)[/\\]\.scopes[/\\][0-9a-f]{32}[/\\]\.GCC"


class Settings:
    """Each attribute is a setting, with its default."""

    def __init__(self) -> None:
        self.scrub = True
        self.secret_patterns: list[str] = []
        self.exclude_paths: list[str] = []
        self.snapshot = False
        self.recall = True
        self.embeddings = ""  # a model for search by meaning
        self.agents_see_all_projects = False  # it counts only among the settings for every project


def load(gcc_dir: str) -> Settings:
    return load_with_warnings(gcc_dir)[0]


def load_with_warnings(gcc_dir: str) -> tuple[Settings, list[BrokenFile]]:
    """A memory's settings on top of those for every project, and the mistakes that were passed over."""
    if ".scopes" in gcc_dir and (scope := re.fullmatch(_SCOPE, gcc_dir)):
        # Its parent's secrets are its own, but it has no code to save.
        settings, warnings = load_with_warnings(scope[1])
        settings.snapshot = False
        return settings, warnings
    settings, own = Settings(), os.path.join(gcc_dir, FILE)
    warnings = apply(everywhere(), settings)
    return settings, warnings + apply(own if os.path.lexists(own) else os.path.join(gcc_dir, ".local", KEPT), settings)


def everywhere() -> str:
    """The file of the settings for every project."""
    return os.path.join(data_folder.path(), FILE)


def apply(path: str, settings: Settings) -> list[BrokenFile]:
    """Change settings by one file, and return the mistakes that were passed over.

    A list says what must never be stored. So it adds to the one before it, and a mistake in it is an error.
    """
    (text, found), warnings = read(path), []
    defaults = vars(Settings())
    for key, value in found.items():
        line = text.count("\n", 0, max(0, text.find(f'"{key}"'))) + 1
        if key not in defaults:
            warnings.append(BrokenFile(path, line, f"{key!r} is not a setting; there are {', '.join(defaults)}"))
        elif isinstance(defaults[key], list):
            if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
                raise BrokenFile(path, line, f"{key} must be a list of strings")
            for item in value:
                if problem := problem_with(key, item):
                    at = text.find(json.dumps(item, ensure_ascii=False), text.find(f'"{key}"'))
                    raise BrokenFile(path, max(line, text.count("\n", 0, max(0, at)) + 1), problem)
            setattr(settings, key, [*getattr(settings, key), *value])
        elif type(value) is type(defaults[key]):
            setattr(settings, key, value)
        else:
            wanted = {bool: "true or false", int: "a whole number", str: "a string"}[type(defaults[key])]
            warnings.append(BrokenFile(path, line, f"{key} must be {wanted}"))
    return warnings


def read(path: str) -> tuple[str, dict[str, object]]:
    """A settings file's text and values. The user's own may be a link, as dotfiles often are."""
    if os.path.isdir(path) or (os.path.islink(path) and path != everywhere()):
        raise BrokenFile(path, 1, "it is a symbolic link or a folder, and must be a file")
    try:
        with open(path, "rb") as file:
            data = file.read()
        from contexa._text.encoding import decode  # most users have no such file

        text = decode(data, "strict")
        found = json.loads(text) if text.strip() else {}
    except (FileNotFoundError, NotADirectoryError):
        return "", {}
    except (ValueError, RecursionError) as error:
        raise BrokenFile(path, getattr(error, "lineno", 1), f"this is not valid JSON ({error})") from None
    if not isinstance(found, dict):
        raise BrokenFile(path, 1, "expected a JSON object")
    return text, found


def problem_with(key: str, item: str) -> str:
    """Why a list cannot have this item. Empty if it can."""
    if key == "exclude_paths":
        if re.search(r"^\^|\$$|\.[*+]\\\.|^\.[*+]/|\\\.\(\w+\|", item.strip().removeprefix("!")):
            return f"{item!r} is a regular expression, and exclude_paths takes a path or a glob, such as *.csv"
        return ""
    try:
        re.compile(item)
    except (re.error, OverflowError, RecursionError) as error:
        return f"{item!r} is not a regular expression ({error})"
    return ""
