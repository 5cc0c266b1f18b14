"""Where `setup` must write for its hooks to run in a project's subfolders and worktrees, and where they will not."""

from pathlib import Path

from contexa import _clients
from contexa._clients.setups import HookLists
from contexa._git import in_repo
from contexa._home import repositories
from contexa._setup import settings_edits
from contexa._setup.settings_edits import Edits


def folders_read(client: str, project: Path) -> list[Path]:
    """The folders from which a client takes the settings of a project, which may be in a linked worktree."""
    main = Path(repositories.in_main_worktree(str(project)))
    is_checkout = main.is_dir() and not (main / "objects").is_dir()  # a bare repository has none
    setup = _clients.setup_of(client)
    reads_main = setup.reaches_worktrees or setup.needs_main_checkout
    return [project, main] if main != project and is_checkout and reads_main else [project]


def plan(client: str, project: Path, *, remove: bool) -> Edits:
    planned = Edits()
    for folder in folders_read(client, project):
        planned |= settings_edits.for_client(client, folder, remove=remove)
    return planned


def hide_personal_files(client: str, project: Path, *, wanted: bool) -> None:
    if not (repository := repositories.repository_of(str(project))):
        return
    for entry in settings_edits.entries(client, project):
        if isinstance(entry, HookLists) and entry.is_personal and (wanted or not entry.path.exists()):
            in_repo.exclude(repository, entry.path.relative_to(project), wanted=wanted)


def limits(client: str, project: Path) -> list[str]:
    """Says where a session of this client will have no memory."""
    setup, places = _clients.setup_of(client), []
    repository = repositories.repository_of(str(project))
    is_top = bool(repository and repository.prefix == ".")  # clients look upwards only for a repository's settings
    if not (setup.reaches_subfolders and is_top):
        places.append("a subfolder")
    if repository and not (setup.reaches_worktrees and is_top):
        places.append("another git worktree")
    if not places:
        return []
    advice = " `contexa install` covers every folder of every repository." if repository else ""
    return [f"A {setup.title} session that starts in {' or '.join(places)} will not be recorded.{advice}"]
