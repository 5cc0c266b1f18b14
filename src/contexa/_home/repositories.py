"""The git repository around a folder. It reads git's own files, since a hook cannot afford to run git."""

import os

OUR_FOLDER = "contexa"  # inside a repository's git folder
MAIN_WORKTREE = f"{OUR_FOLDER}-main-worktree"  # a file there, with a path that git itself does not record


class Repository:
    """The git repository that a project's folder lies in."""

    def __init__(self, top: str, git_dir: str, common_dir: str, folder: str) -> None:
        self.top = top  # of this worktree
        self.git_dir = git_dir  # this worktree's own
        self.common_dir = common_dir  # which all worktrees share
        self.prefix = os.path.relpath(folder, top)

    @property
    def inner_root(self) -> str:
        """The project's place in git's own folder, which all worktrees share and no checkout can reach."""
        return os.path.normpath(os.path.join(self.common_dir, OUR_FOLDER, self.prefix))

    def main_roots(self) -> list[str]:
        """Where the project's folder may be in the main worktree, the likeliest first."""
        if self.git_dir == self.common_dir:
            tops = [self.top]
        else:
            # A bare repository has no main worktree, so there the memory lies in the repository's own folder.
            is_ordinary = os.path.basename(self.common_dir) == ".git"
            tops = [os.path.dirname(self.common_dir) if is_ordinary else self.common_dir]
            recorded = read_small(os.path.join(self.common_dir, MAIN_WORKTREE)) or self._configured_worktree()
            if recorded and os.path.isdir(top := os.path.join(self.common_dir, recorded)):
                tops.insert(0, top)
        return [os.path.normpath(os.path.join(top, self.prefix)) for top in tops]

    def in_every_worktree(self) -> list[str]:
        """The project's folder in each worktree that git lists, whether or not it still exists."""
        listed = os.path.join(self.common_dir, "worktrees")
        entries = [os.path.join(listed, name) for name in os.listdir(listed)] if os.path.isdir(listed) else []
        tops = [os.path.dirname(os.path.join(each, read_small(os.path.join(each, "gitdir")))) for each in entries]
        return [self.main_roots()[0], *(os.path.realpath(os.path.join(top, self.prefix)) for top in tops)]

    def _configured_worktree(self) -> str:
        """`core.worktree`, which a submodule has."""
        settings = (line.partition("=") for line in read_small(os.path.join(self.common_dir, "config")).splitlines())
        return next((value.strip().strip('"') for key, _, value in settings if key.strip() == "worktree"), "")


def repository_of(folder: str) -> Repository | None:
    """The git repository that holds a folder, or None if there is none."""
    top = folder
    while not os.path.exists(git_dir := os.path.join(top, ".git")):
        top, below = os.path.dirname(top), top
        if top == below:
            return None
    if pointer := read_small(git_dir):  # a linked worktree, a submodule, or --separate-git-dir
        git_dir = os.path.realpath(os.path.join(top, pointer.removeprefix("gitdir: ")))
    common_dir = os.path.normpath(os.path.join(git_dir, read_small(os.path.join(git_dir, "commondir"))))
    return Repository(top, git_dir, common_dir, folder)


def project_repository(folder: str) -> Repository | None:
    """Like `repository_of`, but a repository of dotfiles that holds the home folder does not count."""
    repository = repository_of(folder)
    if repository and os.path.basename(repository.top) == ".GCC":  # the empty one that guarded a memory of 2.1.0
        repository = repository_of(os.path.dirname(repository.top))
    if not repository or not os.path.exists(os.path.join(repository.git_dir, "HEAD")):
        return None
    holds_home = os.path.join(home(), "").startswith(os.path.join(repository.top, ""))
    return None if holds_home else repository


def home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def is_home(folder: str) -> bool:
    return folder == home()


def git_branch(folder: str) -> str:
    """The git branch that is checked out in a folder. Empty outside git, and when HEAD is detached."""
    repository = repository_of(folder)
    head = read_small(os.path.join(repository.git_dir, "HEAD")) if repository else ""
    name = head.removeprefix("ref: refs/heads/")
    return "" if name in (head, ".invalid") else name  # a repository that uses reftable has the latter there


def in_main_worktree(folder: str) -> str:
    repository = repository_of(folder)
    return repository.main_roots()[0] if repository else folder


def in_every_worktree(folder: str) -> list[str]:
    repository = project_repository(folder)
    return repository.in_every_worktree() if repository else [folder]


def read_small(path: str) -> str:
    """A small file's text, or nothing if it is absent or a folder."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read().strip())
    except OSError:
        return ""
