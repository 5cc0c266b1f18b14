"""Lets a call through that plainly meets no rule. Importing `json` and `re` would double the wait for each one."""

import os

from contexa._home import cache, locations
from contexa._rules import in_force

_SIGNS_OF_OUR_TOOLS = "_contexa_", '"contexa-', '"MCP:'  # whose calls are given the session's id
_LONGEST_PAYLOAD = 100_000  # beyond that, parsing is quicker than looking for many rules' words


def is_of_no_interest(payload: str, *, all_projects: bool) -> bool:
    """Whether the payload of an event before a call lacks the words of every rule. In any doubt, it says no."""
    if len(payload) > _LONGEST_PAYLOAD or any(sign in payload for sign in _SIGNS_OF_OUR_TOOLS):
        return False
    try:
        folders = _folders_named(payload)
        for folder in folders:
            if project := locations.for_session(folder, all_projects=all_projects):
                lines = in_force.current_lines(cache.for_url(project.gcc_dir, os.environ.get("CONTEXA_STORE", "")))
                if lines is None or in_force.worth_trying(lines, payload):
                    return False
    except Exception:  # the full reading will say what is wrong
        return False
    return bool(folders)


def _folders_named(payload: str) -> set[str]:
    """Every folder in which the session may have started. Only the client's module knows which one counts."""
    folders = {os.environ[name] for name in os.environ if name.endswith("_PROJECT_DIR")}
    for rest in payload.split('"cwd":')[1:]:
        spelled = rest.lstrip().removeprefix('"').partition('"')[0]
        if "\\" in spelled.replace("\\\\", "") or not os.path.isabs(spelled):
            return set()
        folders.add(spelled.replace("\\\\", "\\"))
    return folders
