"""What git knows of a project's `.GCC/`, and keeping the logs and settings of an in-repo workspace out of its way."""

import contextlib
import os
import re
from pathlib import Path

from contexa._home import repositories, settings
from contexa._home.folder import LOCAL, Folder
from contexa._home.repositories import Repository
from contexa.errors import ContexaError

UNSHARED_LOGS = "branches/*/log.md"  # the line in an in-repo workspace's `.gitignore`
SHARED_LOGS = "# Raw logs are shared."  # the line in its place
SYNC_STATE = "sync.json"  # under `.local/`, once the workspace has been shared
# The line in its `.gitattributes`. With `core.safecrlf`, git refuses to add a file that it would convert.
UNCONVERTED = "* -text"


def first_files(gcc_dir: str, *, share_logs: bool) -> dict[str, str]:
    """The files that tell git whether to leave out a new workspace's raw logs, and not to convert its files."""
    files = {".gitignore": f"{SHARED_LOGS if share_logs else UNSHARED_LOGS}\n"}
    if repositories.repository_of(os.path.dirname(os.path.realpath(gcc_dir))):
        files[".gitattributes"] = f"{UNCONVERTED}\n"
    return files


def is_tracked(project: Path) -> bool:
    """Whether the git branch that is checked out tracks `.GCC/`."""
    return bool(tracked_files(project))


def tracked_files(project: Path) -> list[str]:
    """The workspace's files that are in git's index, as paths inside `.GCC/`."""
    rows = _ask_git(project, "ls-files", "-z", "--", ".GCC").split(b"\0")[:-1]
    return [os.fsdecode(row).removeprefix(".GCC/") for row in rows]


def was_ever_tracked(project: Path) -> bool:
    """Whether any commit on any branch, tag or stash of this clone has `.GCC/`."""
    return bool(_ask_git(project, "rev-list", "-1", "--all", "--full-history", "--", ".GCC"))


def _ask_git(project: Path, *arguments: str) -> bytes:
    from contexa._git import git  # most commands need only `protect`, which starts no process

    return git.ask(project, *arguments)


def exclude(repository: Repository, in_project: Path, pattern: str = "", *, wanted: bool) -> None:
    """Add a path, or a pattern in it, to git's `info/exclude`, or take it out. That holds in every worktree."""
    folder = re.sub(r"[\[*?\\]", r"\\\g<0>", Path(repository.prefix, in_project).as_posix())
    line = os.fsencode(f"/{folder}/{pattern}".removesuffix("/"))
    path = Path(repository.common_dir, "info", "exclude")
    old = path.read_bytes() if path.exists() else b""
    if wanted and line not in old.splitlines():
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(b"\n" + line + b"\n")
    elif not wanted and line in old.splitlines():
        path.write_bytes(b"".join(kept for kept in old.splitlines(keepends=True) if kept.rstrip() != line))


def protect(gcc_dir: str, project: str) -> None:
    """Keep outside the git branches what a branch from before `.GCC/` would lack.

    Every command calls this, so it is cheap when nothing has changed, and never fails.
    """
    folder, repository = Folder(gcc_dir), repositories.repository_of(project)
    if not repository:
        return
    with contextlib.suppress(OSError, ContexaError):
        if (rules := folder.read(".gitignore")) is not None:
            exclude(repository, Path(".GCC"), UNSHARED_LOGS, wanted=UNSHARED_LOGS.encode() in rules.split())
        if repository.git_dir == repository.common_dir != os.path.join(repository.top, ".git"):
            record, top = Path(repository.common_dir, repositories.MAIN_WORKTREE), os.fsencode(repository.top)
            if not record.exists() or record.read_bytes() != top:
                record.write_bytes(top)
        chosen = folder.read(settings.FILE)
        if chosen is not None and chosen != folder.read(f"{LOCAL}/{settings.KEPT}"):
            settings.load(gcc_dir)  # a broken file is not worth keeping
            folder.write_local(settings.KEPT, chosen)
