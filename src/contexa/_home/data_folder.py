"""The user's data folder: a folder for each project, and the list that says which clones and remotes are whose."""

import os

from contexa._home.repositories import read_small

SIGNS_OF_A_CONTAINER = "CODESPACES", "REMOTE_CONTAINERS", "DEVCONTAINER", "DEVPOD", "GITPOD_WORKSPACE_ID"
LIST = "projects.tsv"
RULES = "rules"  # the folder of the rules for every project
RULES_OFF = "rules-off"  # in a memory's `.local/`: the refs of those that it has switched off
# What a row of the list says of its project.
REMOTE = "remote"  # its clones come from this address
CLONE = "clone"  # it was last seen in this folder of a git repository
FOLDER = "folder"  # it is this folder, which has no git
JOINED = "joined"  # it has taken in the project of this name

Row = tuple[str, str, str]  # a project's name, one of the above, and a value
_ESCAPES = ("%", "%25"), ("\t", "%09"), ("\n", "%0A"), ("\r", "%0D")


def path() -> str:
    """The data folder, which need not exist yet."""
    if chosen := os.environ.get("CONTEXA_HOME"):
        # Hooks and commands start in different folders, and must agree on a relative one.
        return os.path.normpath(os.path.join(os.path.expanduser("~"), os.path.expanduser(chosen)))
    shared = os.environ.get("XDG_DATA_HOME", "")
    return os.path.join(shared if os.path.isabs(shared) else os.path.expanduser("~/.local/share"), "contexa")


def of_projects() -> str:
    return os.path.join(path(), "projects")


def of_project(name: str) -> str:
    """A project's own folder, which holds its `.GCC/`."""
    return os.path.join(of_projects(), name)


def has_project(name: str) -> bool:
    """Whether the data folder has a project of this name.

    The name may come from a file in someone else's copy of a repository, so a path is none.
    """
    return name.replace("-", "").isalnum() and os.path.isdir(of_project(name))


def is_temporary() -> bool:
    """Whether this is a dev container or a cloud workspace, whose home folder goes when it is rebuilt."""
    has_a_sign = any(os.environ.get(name, "") not in ("", "false") for name in SIGNS_OF_A_CONTAINER)
    return has_a_sign and not os.environ.get("CONTEXA_HOME")


def is_scope(gcc_dir: str) -> bool:
    return os.path.basename(os.path.dirname(os.path.dirname(gcc_dir))) == ".scopes"


def rule_files() -> list[str]:
    folder = os.path.join(path(), RULES)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if name.endswith(".md") and not name.startswith(".")]


def rules_stamp(gcc_dir: str) -> str:
    """A text that changes when the rules for every project do, or a memory switches one."""
    stamps = []
    for file in *rule_files(), os.path.join(gcc_dir, ".local", RULES_OFF):
        try:
            status = os.stat(file)
        except OSError:
            continue
        stamps.append(f"{status.st_ino:x}.{status.st_ctime_ns:x}.{status.st_mtime_ns:x}.{status.st_size:x}")
    return " ".join(stamps)


def rows() -> list[Row]:
    lines = (line.split("\t") for line in read_small(os.path.join(path(), LIST)).split("\n"))
    return [(row[0], row[1], _unescaped(row[2].rstrip("\r"))) for row in lines if len(row) == 3]


def encoded(rows: list[Row]) -> bytes:
    return os.fsencode("".join(f"{name}\t{kind}\t{_escaped(value)}\n" for name, kind, value in rows))


def _escaped(value: str) -> str:
    for plain, escaped in _ESCAPES:
        value = value.replace(plain, escaped)
    return value


def _unescaped(value: str) -> str:
    for plain, escaped in reversed(_ESCAPES):
        value = value.replace(escaped, plain)
    return value
