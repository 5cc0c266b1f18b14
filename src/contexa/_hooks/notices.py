"""What a session is told at its start when its project's memory is missing, or waits for the user's choice."""

from pathlib import Path

from contexa import _clients
from contexa._clients.hooks import Answer, HookEvent
from contexa._clients.setups import Programs
from contexa._home.locations import MISSING, Location

_UNUSED = "Contexa is neither recording nor briefing this session"
_UNCHOSEN = (
    f"{_UNUSED}: the project has a .GCC/ that is not private, and the user has not chosen to use it. Tell the user so "
    "once, in a line, and that `contexa doctor` lists the choices. Do not choose for them."
)


def of_unused_memory(start: HookEvent, project: Location, client: str) -> Answer:
    """The notice for a start. `client` is the one in whose settings the hook stands."""
    if project.kind == MISSING:
        return Answer(f"{_UNUSED}. Tell the user so once: {project.problem()}", warning=project.problem())
    if start.agent or start.source in ("resume", "compact"):
        return Answer()
    starts_at_top = Path(start.start_folder or start.cwd).resolve() == Path(project.worktree)
    return Answer("" if starts_at_top and _has_own_hooks(project, client) else _UNCHOSEN)


def _has_own_hooks(project: Location, client: str) -> bool:
    """Whether the project's own settings register our hook, which then records the session."""
    entries = _clients.setup_of(client).entries(Path(project.worktree), Programs(("contexa-hook",), "contexa"))
    return any(entry.path.is_file() and b"contexa-hook" in entry.path.read_bytes() for entry in entries)
