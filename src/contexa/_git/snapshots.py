"""Snapshots of the working tree, as git commits under refs of ours. The user's index, HEAD and branches stay."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from contexa._git import git
from contexa._git.git import TreeFile
from contexa._home.settings import Settings
from contexa._secrets.excluded_paths import ExcludedPaths
from contexa.errors import BadInput, NotFound

LARGEST_FILE = 10 << 20
_MOST_NAMED = 5
_PATHS_A_COMMAND = 100
_SKIPPED = b"\nSkipped: "
_EXACT = b"\nLine endings: exact"  # version 2.0.0 saved them as git's settings converted them
_DELETED = b"D"


class Tree(NamedTuple):
    """A git tree of the project's files, and the files that were left out of it."""

    id: str
    files: set[bytes]
    too_large: list[bytes]
    excluded: list[bytes]  # by the settings, or as secrets

    @property
    def skipped(self) -> list[bytes]:
        return self.too_large + self.excluded

    @property
    def notice(self) -> str:
        if not self.too_large:
            return ""
        names = ", ".join(map(os.fsdecode, self.too_large[:_MOST_NAMED]))
        if len(self.too_large) > _MOST_NAMED:
            names += " and more"
        return f"The snapshot leaves out files over {LARGEST_FILE >> 20} MB: {names}."


@contextlib.contextmanager
def _spare_index() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "index")


def present_tree(folder: Path, settings: Settings) -> Tree:
    """Save the files as they are now, as a git tree."""
    if not git.is_repository(folder):
        raise BadInput(f"{folder} is not in a git repository, which snapshots need. Run `git init`, or do without.")
    sizes, too_large, excluded = {}, [], []
    unwanted = ExcludedPaths(settings, os.path.abspath(folder))
    for path in git.rows(git.run(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")):
        full = folder / os.fsdecode(path)
        if b".GCC" in path.split(b"/") or not (full.is_symlink() or full.is_file()):
            continue
        if any(parent.is_symlink() for parent in _folders_above(folder, path)):
            continue
        size = full.lstat().st_size
        if os.fsdecode(path) in unwanted:
            excluded.append(path)
        elif size > LARGEST_FILE:
            too_large.append(path)
        else:
            sizes[path] = size
    return Tree(_write_tree_with_cache(folder, sizes), set(sizes), too_large, excluded)


def _folders_above(folder: Path, path: bytes) -> Iterable[Path]:
    """The folders between a file and the project's, innermost first."""
    return (folder / os.fsdecode(path)).parents[: path.count(b"/")]


def _write_tree_with_cache(folder: Path, sizes: dict[bytes, int]) -> str:
    """Write the tree with our index from last time, which spares git from reading the files that have not changed."""
    name = f"contexa-index-{len(folder.parts)}"
    cache = folder / os.fsdecode(git.run(folder, "rev-parse", "--git-path", name).strip())
    with _spare_index() as index:
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(cache, index)
        try:
            tree = _write_tree(folder, sizes, index)
        except BadInput:  # git has since pruned an object that the old index names
            index.unlink(missing_ok=True)
            tree = _write_tree(folder, sizes, index)
        with contextlib.suppress(OSError):
            shutil.copy2(index, cache)
    return tree


def _write_tree(folder: Path, sizes: dict[bytes, int], index: Path) -> str:
    variables = git.with_settings([("core.autocrlf", "false"), ("core.safecrlf", "false")])
    variables["GIT_INDEX_FILE"] = str(index)

    def update_index(rows: Iterable[bytes], *options: str) -> None:
        git.run(
            folder, "update-index", "--no-split-index", "-z", *options, input=git.as_rows(rows), variables=variables
        )

    gone = set(git.rows(git.run(folder, "ls-files", "-z", ":/", variables=variables))) - sizes.keys()
    update_index(gone, "--force-remove", "--stdin")
    update_index(sizes, "--add", "--stdin")
    tree = git.text(folder, "write-tree", variables=variables)
    # No setting turns off the `text` attribute, but a file that it has converted has another size.
    converted = [file for file in git.regular_files(folder, tree) if file.size != sizes.get(file.path, file.size)]
    if converted := _without_filter(folder, converted):
        update_index(_exact_entries(folder, converted), "--index-info")
        tree = git.text(folder, "write-tree", variables=variables)
    return tree


def _without_filter(folder: Path, files: list[TreeFile]) -> list[TreeFile]:
    """The files that have no filter. One that a filter encrypts or stores elsewhere must go through that filter."""
    if not files:
        return []
    paths = git.as_rows(file.path for file in files)
    answers = git.rows(git.run(folder, "check-attr", "-z", "--stdin", "filter", input=paths))
    filters = dict(zip(answers[::3], answers[2::3], strict=True))
    return [file for file in files if filters[file.path] in (b"unspecified", b"unset")]


def _exact_entries(folder: Path, files: list[TreeFile]) -> Iterator[bytes]:
    """Store these files' own bytes, and give their rows for `update-index --index-info`."""
    prefix = git.run(folder, "rev-parse", "--show-prefix").removesuffix(b"\n")
    for start in range(0, len(files), _PATHS_A_COMMAND):
        batch = files[start : start + _PATHS_A_COMMAND]
        paths = (os.fsdecode(file.path) for file in batch)
        blobs = git.run(folder, "hash-object", "-w", "--no-filters", "--", *paths).split()
        for file, blob in zip(batch, blobs, strict=True):
            yield b"%b %b\t%b%b" % (file.mode, blob, prefix, file.path)


def save(folder: Path, tree: Tree) -> str:
    """Keep a tree as a commit under a ref of ours, and return the commit's id."""
    message = b"Contexa snapshot\n" + _EXACT + b"".join(_SKIPPED + path for path in tree.skipped) + b"\n"
    commit = git.commit_tree(folder, tree.id, message, git.head(folder))
    git.run(folder, "update-ref", f"refs/contexa/{commit[:16]}", commit)
    return commit


def require(folder: Path, commit: str) -> None:
    """Check that this clone has a commit. Its id comes from a file that people edit."""
    with contextlib.suppress(BadInput):
        if commit.isalnum() and git.text(folder, "cat-file", "-t", commit) == "commit":
            return
    raise NotFound(
        f"This clone does not have the git commit {commit[:12]}. Snapshots travel only on request: "
        "git fetch REMOTE 'refs/contexa/*:refs/contexa/*'"
    )


def diff(folder: Path, commit: str, present: Tree) -> bytes:
    options = ["--no-color", "--no-ext-diff", "--relative"]
    if _EXACT not in git.run(folder, "cat-file", "commit", commit):
        options.append("--ignore-cr-at-eol")
    left_out = (f":(exclude,literal){os.fsdecode(path)}" for path in present.skipped)
    return git.run(folder, "diff", *options, commit, present.id, "--", ".", ":(exclude).GCC", *left_out)


def restore(folder: Path, commit: str, present: Tree) -> tuple[list[str], list[str]]:
    """Put the files back. Returns those that it changed, and those that it left since no snapshot holds them."""
    listing = git.rows(git.run(folder, "diff-tree", "-r", "-z", "--name-status", "--relative", present.id, commit))
    changes = dict(zip(listing[1::2], listing[::2], strict=True))
    message = git.run(folder, "cat-file", "commit", commit)
    # The ignore rules go back first. A file that they hide is missing from the snapshot, not new since.
    rules = {path: changes.pop(path) for path in list(changes) if os.path.basename(path) == b".gitignore"}
    changed, left = _apply(folder, commit, present, rules)
    new = {path for path, status in changes.items() if status == _DELETED}
    was_skipped = {path.rstrip() for path in message.split(_SKIPPED)[1:]}
    for path in new & (was_skipped | _ignored(folder, new)):
        del changes[path]
    more, also_left = _apply(folder, commit, present, changes)
    changed, left = changed + more, left + also_left
    if _EXACT in message:
        _undo_conversion(folder, commit, set(changed))
    return sorted(map(os.fsdecode, changed)), sorted(map(os.fsdecode, left))


def _ignored(folder: Path, paths: Iterable[bytes]) -> set[bytes]:
    arguments = "check-ignore", "--no-index", "-z", "--stdin"
    return set(git.rows(git.run(folder, *arguments, input=git.as_rows(paths), fine=(0, 1))))


def _apply(folder: Path, commit: str, present: Tree, changes: dict[bytes, bytes]) -> tuple[list[bytes], list[bytes]]:
    """Make these changes. Returns the paths that it changed, and those that it left."""
    removed = [path for path, status in changes.items() if status == _DELETED]
    for path in removed:
        (folder / os.fsdecode(path)).unlink()
        with contextlib.suppress(OSError):  # it stops at the first folder that is not empty
            for parent in _folders_above(folder, path):
                parent.rmdir()
    written, left = [], []
    for path in changes.keys() - removed:
        if path in present.files or _is_vacant(folder, path):
            written.append(path)
        else:
            left.append(path)
    replaced = (folder / os.fsdecode(path) for path in present.files.intersection(written))
    modes = {full: full.stat().st_mode for full in replaced if not full.is_symlink()}
    with _spare_index() as index:
        variables = {"GIT_INDEX_FILE": str(index)}
        git.run(folder, "read-tree", commit, variables=variables)
        git.run(folder, "checkout-index", "--force", "-z", "--stdin", input=git.as_rows(written), variables=variables)
    for full, mode in modes.items():  # git knows only whether a file can be run; a private one must stay private
        if not full.is_symlink():
            runnable_by_readers = (mode & 0o444) >> 2
            full.chmod(full.stat().st_mode & (mode | runnable_by_readers))
    return removed + written, left


def _is_vacant(folder: Path, path: bytes) -> bool:
    """Whether a file can be written without replacing anything."""
    if os.path.lexists(folder / os.fsdecode(path)):
        return False
    return not any(parent.is_symlink() or parent.is_file() for parent in _folders_above(folder, path))


def _undo_conversion(folder: Path, commit: str, written: set[bytes]) -> None:
    """Give the files whose line endings git converted on the way out their saved bytes."""
    files = (file for file in git.regular_files(folder, commit) if file.path in written)
    converted = [file for file in files if (folder / os.fsdecode(file.path)).stat().st_size != file.size]
    for file, data in git.contents(folder, _without_filter(folder, converted)):
        (folder / os.fsdecode(file.path)).write_bytes(data)
