"""What `doctor` says about a workspace's place in git."""

from collections.abc import Iterator

from contexa._home import data_folder, locations, repositories
from contexa._operations import projects
from contexa._operations.memory import Memory
from contexa._store import Finding

_RISKS = (
    "Each turn of an agent changes tracked files, which can block `git checkout` and `git pull --rebase`. "
    "`git restore`, `reset --hard`, `stash` and `clean` take memory back with the code, and `git push` publishes it. "
    "`contexa untrack` makes it private."
)


def place_in_git(memory: Memory, fix: bool) -> Iterator[Finding]:
    """Report a memory that git could overwrite, and anything in the project's `.GCC/` that is not being read."""
    if memory.parent:
        return
    location = locations.locate_exactly(str(memory.worktree))
    if location.kind == locations.OLD:
        advice = f"Make room in {data_folder.path()}, or set CONTEXA_HOME to a folder that can be written."
        yield Finding("problem", "Memory", "it could not be moved out of the project", advice)
    elif problem := location.problem() or projects.divergence(location):
        yield Finding("problem", "This project", problem.removesuffix("."), "")
    elif memory.is_private and (memory.worktree / locations.GCC_DIR / "branches").is_dir():
        what = "it has a .GCC/ of its own, whose records, notes and settings your private memory does not read"
        yield Finding("note", "This project", what, "`contexa untrack` takes in its records, and removes it.")
    elif not (memory.is_private or memory.is_remote) and repositories.repository_of(str(memory.worktree)):
        yield Finding("note", "Git", "this memory is in the repository", _RISKS)
