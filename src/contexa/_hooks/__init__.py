"""`contexa-hook CLIENT [--all-projects] [EVENT]`. It always exits 0, since any other code makes a client stop.

After `contexa install` it runs at every event of every session. So where there is nothing to do, it must find that
out before it imports `json` or `re`, which together take as long as Python's own start.
"""

import gc
import os
import sys

from contexa import _clients
from contexa._home import locations, off_sessions

DEADLINE_SECONDS = 8


def main() -> None:
    gc.freeze()  # so that Python does not search its own modules for garbage as it exits
    given = " ".join(sys.argv[1:]).partition(";")[0]  # cmd.exe passes on the `; exit 0` that ends a registration
    words = [word for word in given.split() if not word.startswith("--")]
    client, event_name = "".join(words[:1]), "".join(words[1:2])
    if client not in _clients.NAMES:
        print(f"Usage: contexa-hook {' | '.join(_clients.NAMES)}. `contexa install` registers it.", file=sys.stderr)
        return
    all_projects = locations.ALL_PROJECTS in sys.argv
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    if _is_idle(text, all_projects):
        return
    gc.set_threshold(100_000)  # what follows is mostly imports, whose objects all stay
    from contexa._hooks import handlers

    handlers.handle(client, event_name, text, all_projects, DEADLINE_SECONDS)
    gc.freeze()


class _PlainJson:
    """The options with which the scanner behind `json.loads` reads JSON by default."""

    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def _is_idle(text: str, all_projects: bool) -> bool:
    """Whether memory is off for the session, or none of the folders that could be the session's is in a project.

    The id of a session that is off is noted here. In a project that awaits a choice, only a start has work to do.
    """
    is_off = locations.is_off_for_session()
    try:
        from _json import make_scanner  # CPython's own, so any other Python takes the slow way

        payload, _ = make_scanner(_PlainJson)(text, 0)  # type: ignore[arg-type]
        if not is_off:
            named = _folders_named(payload)
            located = (locations.for_session(folder, all_projects=all_projects) for folder in named | {os.getcwd()})
            found = list(filter(None, located))
            if not (named and found):
                return bool(named)
            if not all(each.is_off for each in found):
                is_waiting = all(each.awaits_choice(all_projects=all_projects) for each in found)
                return is_waiting and not _may_be_a_start(payload)
        is_off = True
        off_sessions.add(payload)
    except Exception:  # unless memory is off, the full reading will say what is wrong
        return is_off
    return True


def _folders_named(payload: dict[str, object]) -> set[str]:
    """Every folder that a payload or a client's variable names. Only the client's module knows which one counts."""
    values = [each for value in payload.values() for each in (value if isinstance(value, list) else [value])]
    values += [os.environ[name] for name in os.environ if name.endswith("_PROJECT_DIR")]
    return {each for each in values if isinstance(each, str) and os.path.isabs(each) and os.path.isdir(each)}


def _may_be_a_start(payload: dict[str, object]) -> bool:
    """Every client either names that event so, or says what the session's source is."""
    return "source" in payload or "start" in str(payload.get("hook_event_name")).lower()
