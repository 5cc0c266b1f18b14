"""The files that a session changed, as its project names them, in whichever git worktree they lie."""

import os
import re

from contexa._calls import tool_calls
from contexa._format.records import Step
from contexa._home import repositories
from contexa._sessions import CLIENTS_WORKTREE
from contexa._sessions.session_document import Session

_SCRATCH = r"/(?:private/)?(?:tmp|var/folders|dev)/|(?:/.*|~)/\.claude/(?:plans|projects)/"


def of_step(step: Step, session: Session) -> list[str]:
    paths = tool_calls.of(step).changed if step.action else ()
    return [path for each in paths if (path := in_project(each, session))]


def most_changed_first(session: Session) -> list[str]:
    return sorted(session.files, key=lambda path: -session.edits.get(path, 1))


def in_project(path: str, session: Session) -> str:
    """A path from the session's project folder. Empty for a scratch file or a client's own, which are not the work."""
    if session.worktree:
        if path.startswith(on_windows := session.worktree + "\\"):
            path = path.removeprefix(on_windows).replace("\\", "/")
        path = path.removeprefix(session.worktree.rstrip("/") + "/")
    if session.project_path(path) != path:
        return path
    return "" if re.match(_SCRATCH, path) else re.sub(CLIENTS_WORKTREE, "", path.removeprefix("./"))


def worktree_holding(path: str, project: str) -> str:
    """The project's folder in the worktree that holds an absolute path, or nothing.

    Git's own files say so while the worktree exists. Of one that is gone, or on another machine, only the name can:
    tools put them in a folder such as `shop.worktrees` beside `shop`.
    """
    if not (os.path.isabs(path) and os.path.isabs(project)):
        return ""
    ours, theirs = repositories.repository_of(project), repositories.repository_of(os.path.dirname(path))
    if ours and theirs and ours.top != theirs.top and ours.common_dir == theirs.common_dir:
        folder = os.path.normpath(os.path.join(theirs.top, ours.prefix))
        return folder if path.startswith(f"{folder}/") else ""
    named = re.match(rf"{re.escape(project.rstrip('/'))}[-_.]+worktrees/[^/]+(?=/)", path)
    return named[0] if named else ""
