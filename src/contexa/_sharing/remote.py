"""The copy of memory that a git remote holds: one commit without parents, under a ref that no branch contains.

Each push replaces that commit, so what was forgotten does not live on in a history. The work is done in a
throw-away repository, so the project's own never holds memory either.
"""

import os
import re
from pathlib import Path

from contexa._format.record_text import derived_id
from contexa._git import git
from contexa._history.draft import new_id
from contexa._home.repositories import Repository
from contexa._sharing import trees
from contexa._store.files.store import FileStore
from contexa.errors import BadInput, NotFound, Unreachable

_SUBJECT = "Shared memory"
_CONNECTION_SETTINGS = r"(url|http|credential|ssh|protocol)\..*|core\.(sshcommand|askpass|gitproxy)"
_REMOTE_SETTINGS = "proxy", "uploadpack", "receivepack", "vcs"
_REMOTE = "contexa-memory"  # the one remote of the throw-away repository
# The user's settings for code must neither change memory's bytes nor start anything.
_OWN_SETTINGS = {
    "core.autocrlf": "false",
    "core.safecrlf": "false",
    "core.attributesFile": os.devnull,
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "maintenance.auto": "false",
    "push.gpgSign": "false",
    "push.recurseSubmodules": "no",
}


def choose(repository: Repository, wanted: str | None) -> str:
    """The name of a remote of the project: the one wanted, or else `origin`, or else the only one."""
    names = git.text(Path(repository.top), "remote").split()
    if not names:
        raise NotFound("This repository has no remote to share memory through. Add one with `git remote add`.")
    name = wanted or (names[0] if len(names) == 1 else "origin")
    if name not in names:
        raise NotFound(f"There is no git remote {name!r}. Run `contexa sync REMOTE` with one of: {', '.join(names)}.")
    return name


def address(repository: Repository, remote: str) -> str:
    """Where a push to a remote goes, without a password or token."""
    return re.sub(r"(?<=://)[^/]*@", "", _push_url(Path(repository.top), remote))


def _push_url(project: Path, remote: str) -> str:
    """The address that a remote is pushed to.

    Memory is fetched from here too, since each push replaces the copy that was fetched.
    """
    return git.text(project, "remote", "get-url", "--push", "--", remote)


def identity(project: Path) -> str:
    """The git user's name and email. Nothing without the email, since a name stands in every note."""
    email = git.text(project, "config", "user.email", fine=(0, 1))
    return email and f"{git.user_name(project)} <{email}>".casefold()


class SharedCopy:
    """What a remote holds, fetched into an empty folder. `store` may be changed, and then pushed."""

    def __init__(self, repository: Repository, remote: str, scratch: Path) -> None:
        self.remote, self._project, self._files = remote, Path(repository.top), scratch / "files"
        # A repository may hold several projects.
        project = "root" if repository.prefix == "." else derived_id(Path(repository.prefix).as_posix())
        self.ref = f"refs/contexa-memory/{project}"
        self._variables = _new_repository(self._project, remote, scratch / "git")
        self.pushes: list[str] = []  # an id for each push that led to this copy, oldest first
        self.deleted: list[str] = []  # a fingerprint of each document that a clone has deleted
        self.seals: dict[str, str] = {}  # see `seals.py`
        self._commit = self._remote_commit()
        if self._commit:
            self._connect("fetch", "--no-tags", "--", _REMOTE, f"+{self.ref}:refs/fetched")
            self._commit = self._git("rev-parse", "refs/fetched")
            message = self._git("cat-file", "commit", self._commit)
            self.pushes = re.findall(r"(?m)^Push: (\w+)$", message)
            self.deleted = re.findall(r"(?m)^Deleted: (\w+)$", message)
            self.seals = dict(re.findall(r"(?m)^Seal: (\w+) (\w+)$", message))
            self.store = trees.unpack(self._project, self._commit, self._files, self._variables)
        else:
            self.store = FileStore(str(self._files))
            self.store.create({})
        self.next_push = new_id()

    def push(self) -> bool:
        """Publish the store as it is now. False means that another clone has pushed since the fetch."""
        in_files = self._variables | {"GIT_WORK_TREE": str(self._files)}
        git.run(self._files, "add", "--all", "--force", "--", ".", ":(exclude).local", variables=in_files)
        lines = [f"Push: {push}" for push in (*self.pushes, self.next_push)]
        lines += [f"Deleted: {fingerprint}" for fingerprint in self.deleted]
        lines += [f"Seal: {key} {seal}" for key, seal in self.seals.items()]
        message = "\n".join([_SUBJECT, "", *lines, ""]).encode()
        commit = git.commit_tree(self._project, self._git("write-tree"), message, variables=self._variables)
        lease = f"--force-with-lease={self.ref}:{self._commit}"
        try:
            self._connect("push", "--quiet", lease, "--", _REMOTE, f"{commit}:{self.ref}")
        except Unreachable:
            if self._remote_commit() == self._commit:
                raise
            return False
        return True

    def _remote_commit(self) -> str:
        rows = (row.split() for row in self._connect("ls-remote", "--", _REMOTE, self.ref).splitlines())
        return next((commit for commit, ref in rows if ref == self.ref), "")

    def _git(self, *arguments: str) -> str:
        # In the project's folder, since a remote's path may be relative to it.
        return git.text(self._project, *arguments, variables=self._variables)

    def _connect(self, *arguments: str) -> str:
        try:
            return self._git(*arguments)
        except BadInput as error:
            raise Unreachable(
                f"Memory was not shared with {self.remote}, and nothing is lost. "
                f"Run `contexa sync` again once this is mended: {error}"
            ) from None


def _new_repository(project: Path, remote: str, git_dir: Path) -> dict[str, str]:
    """Make a bare repository that connects as the project's does. Returns the variables that point git at it."""
    variables = {"GIT_DIR": str(git_dir)}
    object_format = git.text(project, "rev-parse", "--show-object-format")
    git.run(project, "init", "--bare", "--template=", f"--object-format={object_format}", variables=variables)
    everywhere = set(git.run(project, "config", "--list", "-z", variables=variables).split(b"\0"))
    chosen = [(f"remote.{_REMOTE}.url", _push_url(project, remote))]
    for setting in git.run(project, "config", "--list", "-z").split(b"\0"):
        key, has_value, value = os.fsdecode(setting).partition("\n")
        if setting not in everywhere and re.fullmatch(_CONNECTION_SETTINGS, key):
            chosen.append((key, value if has_value else "true"))
        elif key.removeprefix(f"remote.{remote}.") in _REMOTE_SETTINGS:
            chosen.append((f"remote.{_REMOTE}.{key.rpartition('.')[2]}", value))
    return variables | git.with_settings([*chosen, *_OWN_SETTINGS.items()])
