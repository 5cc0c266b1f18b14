"""Tells whether a file outside a session's folder lies in another git worktree of the same project."""

import os
import re

from contexa._home import repositories


def holding(path: str, project: str) -> str:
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
