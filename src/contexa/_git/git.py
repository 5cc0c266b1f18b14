"""Running git."""

import io
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from contexa.errors import BadInput, NotFound

Variables = Mapping[str, str]  # added to git's environment
LEAST_VERSION = 2, 31  # the first that takes settings from the environment
# What git gives its hooks and aliases, and which would turn each command of ours to its repository, index or options.
_OF_THE_CALLING_GIT = re.compile(
    r"GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|\w*OBJECT_DIRECTOR\w+|QUARANTINE_PATH"
    r"|\w+_PATHSPECS|(GRAFT|SHALLOW)_FILE|CONFIG)"
)
_AS_CONTEXA = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Contexa"), ("EMAIL", "contexa@localhost"))
}


class TreeFile(NamedTuple):
    path: bytes
    mode: bytes
    blob: bytes
    size: int


def run(
    folder: Path,
    *arguments: str,
    input: bytes = b"",
    fine: tuple[int, ...] = (0,),
    variables: Variables | None = None,
    seconds: float | None = None,
) -> bytes:
    """Run git and return its output. An exit code that is not `fine` is an error, and so is outlasting `seconds`."""
    environment = {name: value for name, value in os.environ.items() if not _OF_THE_CALLING_GIT.fullmatch(name)}
    environment.update(variables or {})
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, input=input, capture_output=True, env=environment, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"git {arguments[0]} took more than {seconds} seconds.") from None
    except FileNotFoundError:
        raise NotFound("This needs git, which is not installed.") from None
    if done.returncode not in fine:
        raise BadInput(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done.stdout


def text(folder: Path, *arguments: str, fine: tuple[int, ...] = (0,), variables: Variables | None = None) -> str:
    """Run git for a short answer, such as an id or a setting."""
    return run(folder, *arguments, fine=fine, variables=variables).decode(errors="replace").strip()


def ask(folder: Path, *arguments: str, input: bytes = b"") -> bytes:
    """Run git for an answer that the caller can do without. It is empty if git fails, or is not installed."""
    try:
        return run(folder, *arguments, input=input)
    except (BadInput, NotFound):
        return b""


def rows(output: bytes) -> list[bytes]:
    """Split what git prints with `-z`."""
    return output.split(b"\0")[:-1]


def authors_by_path(folder: Path, *arguments: str) -> dict[str, list[str]]:
    """For each file that `git log` lists with these arguments, the authors of its commits, the latest first."""
    options = "-z", "--format=/%an", "--name-only", "--relative", "--no-show-signature"
    found, author = dict[str, list[str]](), ""
    for row in rows(run(folder, "log", *options, *arguments)):
        if (line := os.fsdecode(row).removeprefix("\n")).startswith("/"):
            author = line[1:]
        else:
            found.setdefault(line, []).append(author)
    return found


def as_rows(items: Iterable[bytes]) -> bytes:
    """Join what git reads with `-z`."""
    return b"".join(item + b"\0" for item in sorted(items))


def too_old() -> str:
    """Why the git on the PATH will not do for `sync`. Empty if it will, or if there is none."""
    found = re.search(r"(\d+)\.(\d+)", ask(Path(os.sep), "version").decode(errors="replace"))
    if found and (int(found[1]), int(found[2])) < LEAST_VERSION:
        return f"`sync` needs git {'.'.join(map(str, LEAST_VERSION))} or later, and this is {found[0]}"
    return ""


def with_settings(settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Variables that give git these settings. Unlike `-c`, they show no credential in the list of processes."""
    if problem := too_old():
        raise BadInput(f"{problem}. Install a newer one.")
    variables: dict[str, str] = {}
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for key, value in settings:
        variables |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
        count += 1
    return variables | {"GIT_CONFIG_COUNT": str(count)}


def commit_tree(
    folder: Path, tree: str, message: bytes, parent: str | None = None, variables: Variables | None = None
) -> str:
    """Make a git commit of a tree, in Contexa's name and on no branch. Returns its hash."""
    parents = ["-p", parent] if parent else []
    as_contexa = {**_AS_CONTEXA, **(variables or {})}
    commit = run(folder, "commit-tree", "--no-gpg-sign", *parents, tree, input=message, variables=as_contexa)
    return commit.decode().strip()


def regular_files(folder: Path, tree: str, *options: str, variables: Variables | None = None) -> list[TreeFile]:
    """The files of a tree, without links and submodules."""
    files = []
    for row in rows(run(folder, "ls-tree", "-r", "-z", "--long", *options, tree, variables=variables)):
        facts, _, path = row.partition(b"\t")
        mode, _, blob, size = facts.split()
        if mode.startswith(b"100"):
            files.append(TreeFile(path, mode, blob, int(size)))
    return files


def contents(
    folder: Path, files: list[TreeFile], variables: Variables | None = None
) -> Iterator[tuple[TreeFile, bytes]]:
    """Each file with its bytes, exactly as git has them."""
    wanted = b"".join(file.blob + b"\n" for file in files)
    output = io.BytesIO(run(folder, "cat-file", "--batch", input=wanted, variables=variables))
    for file in files:
        output.readline()
        yield file, output.read(file.size)
        output.readline()


def is_repository(folder: Path) -> bool:
    return any(os.path.exists(parent / ".git") for parent in (folder, *folder.parents))


def head(folder: Path) -> str:
    """The hash of the commit that is checked out. Empty if there is none."""
    return ask(folder, "rev-parse", "--verify", "HEAD").decode().strip() if is_repository(folder) else ""


def user_name(folder: Path) -> str:
    """The name that git would give a commit made here, or an empty string."""
    return ask(folder, "config", "user.name").decode(errors="replace").strip()
