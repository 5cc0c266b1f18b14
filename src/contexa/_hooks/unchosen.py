"""What a session is told where `install`'s hooks wait for the user to say which memory to use."""

from pathlib import Path

from contexa import _clients
from contexa._clients.hooks import HookEvent
from contexa._clients.setups import Programs
from contexa._home.locations import Location

_NOTICE = (
    "Contexa is neither recording nor briefing this session: the project has a .GCC/ that is not private, and the "
    "user has not chosen to use it. Tell the user so once, in a line, and that `contexa doctor` lists the choices. "
    "Do not choose for them."
)


def notice(event: HookEvent, project: Location, client: str) -> str:
    """`client` is the one in whose settings the hook stands."""
    if event.kind != "start" or event.agent or event.source in ("resume", "compact"):
        return ""
    starts_at_top = Path(event.start_folder or event.cwd).resolve() == Path(project.worktree)
    return "" if starts_at_top and _has_own_hooks(project, client) else _NOTICE


def _has_own_hooks(project: Location, client: str) -> bool:
    """Those that a team has committed record the session, once the user has trusted them in the client."""
    entries = _clients.setup_of(client).entries(Path(project.worktree), Programs(("contexa-hook",), "contexa"))
    return any(entry.path.is_file() and b"contexa-hook" in entry.path.read_bytes() for entry in entries)
