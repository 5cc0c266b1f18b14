"""The copy of memory that a git remote holds: one commit without parents, under a ref that no branch contains.

Each push replaces that commit, so what was forgotten does not live on in a history. The work is done in a
throw-away repository, so the project's own never holds memory either.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from contexa._format.record_text import derived_id
from contexa._git import git
from contexa._history.draft import new_id
from contexa._home.repositories import Repository
from contexa._sharing import git_trees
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


class Remote(NamedTuple):
    """A remote of the project, with all that a sync needs of git's settings."""

    repository: Repository
    name: str
    url: str  # where a push goes. Memory is fetched from there too, since each push replaces the copy that was fetched
    settings: list[tuple[str, str]]

    @property
    def address(self) -> str:
        """Its URL without a password or token."""
        return re.sub(r"(?<=://)[^/]*@", "", self.url)

    @property
    def identity(self) -> str:
        """The git user's name and email. Nothing without the email, since a name stands in every note."""
        name, email = (dict(self.settings).get(key, "").strip() for key in ("user.name", "user.email"))
        return email and os.fsencode(f"{name} <{email}>").decode(errors="replace").casefold()


def choose(repository: Repository, wanted: str | None) -> Remote:
    """A remote of the project: the one wanted, or else `origin`, or else the only one."""
    project = Path(repository.top)
    settings = _settings(project)
    # Only an address makes a remote, since a user may set `remote.origin.prune` for every repository.
    names = sorted({found[1] for key, _ in settings if (found := re.fullmatch(r"remote\.(.+)\.(?:push)?url", key))})
    if not names:
        raise NotFound("This repository has no remote to share memory through. Add one with `git remote add`.")
    name = wanted or (names[0] if len(names) == 1 else "origin")
    if name not in names:
        raise NotFound(f"There is no git remote {name!r}. Run `contexa sync REMOTE` with one of: {', '.join(names)}.")
    return Remote(repository, name, git.text(project, "remote", "get-url", "--push", "--", name), settings)


def _settings(project: Path, variables: git.Variables | None = None) -> list[tuple[str, str]]:
    """Git's settings in the order that it reads them. A key that stands alone is true."""
    rows = git.rows(git.run(project, "config", "--list", "-z", variables=variables))
    parts = (os.fsdecode(row).partition("\n") for row in rows)
    return [(key, value if has_value else "true") for key, has_value, value in parts]


def _ref_of(repository: Repository) -> str:
    """The ref that holds a project's memory. A repository may hold several projects."""
    project = "root" if repository.prefix == "." else derived_id(Path(repository.prefix).as_posix())
    return f"refs/contexa-memory/{project}"


class Connection:
    """A throw-away repository in an empty folder, and the commit that the remote holds, if any."""

    def __init__(self, remote: Remote, scratch: Path) -> None:
        self.remote, self.project, self.scratch = remote.name, Path(remote.repository.top), scratch
        self.ref = _ref_of(remote.repository)
        self.variables = _new_repository(remote, scratch / "git")
        self.commit = self.latest_commit()

    def latest_commit(self) -> str:
        rows = (row.split() for row in self.reach("ls-remote", "--", _REMOTE, self.ref).splitlines())
        return next((commit for commit, ref in rows if ref == self.ref), "")

    def git(self, *arguments: str) -> str:
        # In the project's folder, since a remote's path may be relative to it.
        return git.text(self.project, *arguments, variables=self.variables)

    def reach(self, *arguments: str) -> str:
        """Run a git command that talks to the remote."""
        try:
            return self.git(*arguments)
        except BadInput as error:
            raise Unreachable(
                f"Memory was not shared with {self.remote}, and nothing is lost. "
                f"Run `contexa sync` again once this is mended: {error}"
            ) from None


class SharedCopy:
    """What a remote holds, fetched into an empty folder. `store` may be changed, and then pushed."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._files = connection, connection.scratch / "files"
        self.remote, self.ref, self.commit = connection.remote, connection.ref, connection.commit
        self.pushes: list[str] = []  # an id for each push that led to this copy, oldest first
        self.deleted: list[str] = []  # a fingerprint of each document that a clone has deleted
        self.seals: dict[str, str] = {}  # see `seals.py`
        if self.commit:
            connection.reach("fetch", "--no-tags", "--", _REMOTE, f"+{self.ref}:refs/fetched")
            asked = git.run(
                connection.project, "cat-file", "--batch", input=b"refs/fetched\n", variables=connection.variables
            )
            self.commit, _, message = asked.decode(errors="replace").partition(" ")
            self.pushes = re.findall(r"(?m)^Push: (\w+)$", message)
            self.deleted = re.findall(r"(?m)^Deleted: (\w+)$", message)
            self.seals = dict(re.findall(r"(?m)^Seal: (\w+) (\w+)$", message))
            self.store = git_trees.unpack(connection.project, self.commit, self._files, connection.variables)
        else:
            self.store = FileStore(str(self._files))
            self.store.create({})
        self.next_push = new_id()

    def push(self) -> bool:
        """Publish the store as it is now. False means that another clone has pushed since the fetch."""
        connection = self._connection
        in_files = connection.variables | {"GIT_WORK_TREE": str(self._files)}
        git.run(self._files, "add", "--all", "--force", "--", ".", ":(exclude).local", variables=in_files)
        lines = [f"Push: {push}" for push in (*self.pushes, self.next_push)]
        lines += [f"Deleted: {fingerprint}" for fingerprint in self.deleted]
        lines += [f"Seal: {key} {seal}" for key, seal in self.seals.items()]
        message = "\n".join([_SUBJECT, "", *lines, ""]).encode()
        commit = git.commit_tree(
            connection.project, connection.git("write-tree"), message, variables=connection.variables
        )
        lease = f"--force-with-lease={self.ref}:{self.commit}"
        try:
            connection.reach("push", "--quiet", lease, "--", _REMOTE, f"{commit}:{self.ref}")
        except Unreachable:
            if connection.latest_commit() == self.commit:
                raise
            return False
        self.commit = commit
        return True


def _new_repository(remote: Remote, git_dir: Path) -> dict[str, str]:
    """Make a bare repository that connects as the project's does. Returns the variables that point git at it."""
    project, variables = Path(remote.repository.top), {"GIT_DIR": str(git_dir)}
    object_format = dict(remote.settings).get("extensions.objectformat", "sha1")
    git.run(project, "init", "--bare", "--template=", f"--object-format={object_format}", variables=variables)
    for_connecting = [setting for setting in remote.settings if re.fullmatch(_CONNECTION_SETTINGS, setting[0])]
    everywhere = _settings(project, variables) if for_connecting else []
    chosen = [(f"remote.{_REMOTE}.url", remote.url), *(each for each in for_connecting if each not in everywhere)]
    for key, value in remote.settings:
        if (name := key.removeprefix(f"remote.{remote.name}.")) in _REMOTE_SETTINGS:
            chosen.append((f"remote.{_REMOTE}.{name}", value))
    return variables | git.with_settings([*chosen, *_OWN_SETTINGS.items()])
