"""What git knows of a commit, and of the commit that a line came with."""

import codecs
import contextlib
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from contexa._git import git
from contexa._text.encoding import decode
from contexa.errors import BadInput

_PLAIN = "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix", "--no-show-signature", "--no-notes"


class Revision(NamedTuple):
    """A git commit."""

    hash: str
    tree: str  # the hash of all its files
    message: str
    authored: datetime  # which a rebase or an amend keeps
    committed: datetime
    changes: dict[str, list[str]]  # for each file, from the project's folder: its lines, each after its + or -

    @property
    def subject(self) -> str:
        return " ".join(self.message.partition("\n\n")[0].split())

    @property
    def is_rewritten(self) -> bool:
        """Whether it was amended, rebased or picked."""
        return self.committed != self.authored


class Blamed(NamedTuple):
    hash: str  # empty for a line that is not committed
    path: str  # the file's name in that commit


def revision(folder: Path, name: str) -> Revision | None:
    """The commit that git knows by a name, or None."""
    if name.startswith("-") or not name.isprintable() or not git.is_repository(folder):
        return None
    with contextlib.suppress(BadInput):
        hash = git.text(folder, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        options = (
            "--format=%H%x00%T%x00%at%x00%ct%x00%B%x00",
            "--encoding=UTF-8",
            "--root",
            "-m",
            "--first-parent",
            "-M",
        )
        output = git.run(folder, "log", "-1", "-p", "-U0", "--relative", *_PLAIN, *options, hash, "--")
        hash, tree, authored, committed, message, patch = output.decode(errors="replace").split("\0", 5)
        times = (datetime.fromtimestamp(int(each or 0), UTC) for each in (authored, committed))
        return Revision(hash, tree, message.strip(), next(times), next(times), _changes(patch))
    return None


def _changes(patch: str) -> dict[str, list[str]]:
    found = {}
    for part in patch.split("\ndiff --git ")[1:]:
        heading, _, hunks = part.partition("\n@@")
        if names := re.findall(r"(?m)^(?:---|\+\+\+|rename to) (?!/dev/null$)(.+?)\t?$", heading):
            found[_unquoted(names[-1])] = re.findall(r"(?m)^[+-].*", hunks)
    return found


def _unquoted(name: str) -> str:
    """A file's name without the quotes and C escapes in which git writes an unusual one."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1"))


def uncommitted(folder: Path, path: str) -> dict[str, list[str]]:
    """What has changed in a file since the last commit, as a revision's `changes`."""
    output = git.ask(folder, "diff-index", "-p", "-U0", "--relative", "--no-prefix", "HEAD", "--", path)
    return _changes("\n" + output.decode(errors="replace"))


def forerunners(folder: Path, revision: Revision, hashes: list[str]) -> list[str]:
    """Those of these commits that git still has, and that an amend, a rebase or a squash made into this one."""
    names = "".join(f"{each}\n" for each in hashes if re.fullmatch("[0-9a-f]+", each))
    options = "--no-walk", "--ignore-missing", "--stdin", "--format=%H %T %at", "--no-show-signature"
    kept_time = str(int(revision.authored.timestamp())) if revision.is_rewritten else ""
    output = git.ask(folder, "log", *options, input=names.encode()) if names else b""
    rows = map(str.split, output.decode().splitlines())
    alike = (hash for hash, tree, time in rows if tree == revision.tree or time == kept_time)
    return [hash for hash in alike if not is_before(folder, hash, revision.hash)]


def of_line(folder: Path, path: str, number: int, *, across_files: bool = False) -> Blamed:
    """The commit that brought a line of the working file. Indenting or moving the line does not count."""
    moves = "-C20" if across_files else "-M"
    text = decode(git.ask(folder, "blame", "--porcelain", "-w", moves, f"-L{number},{number}", "--", path))
    if (hash := text.partition(" ")[0]).strip("0") and (name := re.search("(?m)^filename (.+)", text)):
        return Blamed(hash, _unquoted(name[1]).removeprefix(git.text(folder, "rev-parse", "--show-prefix")))
    return Blamed("", path)


def is_before(folder: Path, earlier: str, later: str) -> bool:
    """Whether one commit is in another's history. False if git does not know it."""
    with contextlib.suppress(BadInput):
        git.run(folder, "merge-base", "--is-ancestor", earlier, later)
        return True
    return False


def files(folder: Path) -> list[str]:
    """The files below a folder that git does not ignore."""
    return list(map(os.fsdecode, git.rows(git.ask(folder, "ls-files", "-z", "-co", "--exclude-standard"))))
