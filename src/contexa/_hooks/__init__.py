"""`contexa-hook CLIENT [--all-projects] [EVENT]`. It always exits 0, since any other code makes a client stop.

`exchange` reads the payload and answers it, and `handlers` has the table of what is done at each event.
Before a call, `glance` comes first, and so this module must not import `json` or `re`.
"""

import gc
import sys

from contexa import _clients
from contexa._home import locations

DEADLINE_SECONDS = 8


def main() -> None:
    gc.freeze()  # so that Python does not search its own modules for garbage as it exits
    given = " ".join(sys.argv[1:]).partition(";")[0]  # cmd.exe passes on the `; exit 0` that ends a registration
    words = [word for word in given.split() if not word.startswith("--")]
    client, event_name = "".join(words[:1]), "".join(words[1:2])
    if client not in _clients.NAMES:
        print(f"Usage: contexa-hook {' | '.join(_clients.NAMES)}. `contexa install` registers it.", file=sys.stderr)
        return
    text = sys.stdin.buffer.read().decode(errors="replace").removeprefix("\ufeff")
    all_projects = locations.ALL_PROJECTS in sys.argv
    if _clients.BEFORE_CALL in sys.argv:
        from contexa._hooks import glance

        if glance.is_of_no_interest(text, all_projects=all_projects):
            return
    gc.set_threshold(100_000)  # what follows is mostly imports, whose objects all stay
    from contexa._hooks.exchange import HookRun

    HookRun(client, event_name, text, all_projects=all_projects).run(DEADLINE_SECONDS)
    gc.freeze()
