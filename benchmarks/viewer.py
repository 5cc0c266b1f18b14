"""How long the viewer takes to send each page, in a project of 3,000 sessions against one of 30.

    python benchmarks/viewer.py [--store postgresql://HOST/SCRATCH_DATABASE] [--keep FOLDER]

Each time is the median CPU time of a request over HTTP, the database's processes included. The two projects take turns.
"""

import argparse
import secrets
import tempfile
import threading
import time
import urllib.request
from functools import partial
from pathlib import Path
from statistics import median

from hooks import add_sessions
from measuring import Table
from search_speed import Clock

from contexa import GCCWorkspace, _http_guard
from contexa._operations.memory import memory_of
from contexa._sessions import stored_sessions
from contexa._web.app import build

ROUNDS = 21
TOKEN = secrets.token_urlsafe(16)
PAGES = {
    "The first page": "",
    "The list of sessions": "sessions",
    "A day": "sessions?day=2025-01-01",
    "A session": "ref/{session}",
    "A step, from a link": "ref/{step.ref}?on=main&n={step.step}",
    "A step, by its id alone": "ref/{step.ref}",
    "A log": "ref/main/log",
    "The list of files": "files",
    "Who changed a folder": "file?path=lib",
    "Notes": "notes",
    "Branches": "ref/branches",
    "The briefing": "briefing",
    "Recall": "recall?request=the+tarfile+module+fails+to+extract+a+sparse+member",
    "Search": "search?q=where+is+the+encoding+read",
    "Stats": "stats",
}
AFTER_A_CHANGE = "The first page", "The briefing", "Stats"
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(address):
    return OPENER.open(urllib.request.Request(address, headers={"Authorization": f"Bearer {TOKEN}"})).read()


def open_whole(address):
    """Ask for a page until the work behind it is done, as an open page does."""
    while b"<progress" in fetch(address):
        pass


def change_a_session(ws):
    latest = ws.sessions(last=1)[0]
    with memory_of(ws).transaction() as tx:
        stored_sessions.save(tx, latest)
    time.sleep(0.05)  # a folder's time that is only just past is not trusted


def project(folder, count, store):
    """Sessions of 34 steps, an hour apart. One in ten has left a subagent's branch."""
    folder.mkdir(parents=True, exist_ok=True)
    ws = GCCWorkspace(folder, store=store)
    if not memory_of(ws).store.exists():
        ws.init("Keep the library working")
        for number in range(count // 10):
            ws.on("main").branch(f"agent-{number:08x}", "Look around")
        for first in range(0, count, 300):
            add_sessions(ws, range(first, min(first + 300, count)))
        for number in range(10):
            ws.remember(f"Never change setting {number} without asking.")
    ws.search("Build the index")
    ws.recall("Build the index")
    return ws


def viewer(ws):
    """Serve a workspace from a thread of this process, and return its address."""
    listener = _http_guard.listen("127.0.0.1", 0)
    threading.Thread(target=_http_guard.serve, args=(build(memory_of(ws), TOKEN), listener), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}/"


def cpu_seconds(call):
    started = time.process_time()
    call()
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", help="a database; by default, files")
    parser.add_argument("--keep", type=Path, help="a folder in which the projects stay for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        top, sites = options.keep or Path(scratch), []
        for count in 3000, 30:
            store = options.store and f"{options.store}?workspace=viewer-{top.name}-{count}"
            ws = project(top / str(count), count, store)
            sites.append((ws, viewer(ws), {"session": ws.sessions(last=1)[0].ref, "step": ws.steps(last=1)[0]}))
        table, seconds = Table(), cpu_seconds
        if options.store:
            clock = Clock(options.store)
            clock.find_servers()
            seconds = clock.seconds
        for name, page in PAGES.items():
            addresses = [site + page.format(**refs) for _, site, refs in sites]
            first = [seconds(partial(open_whole, address)) for address in addresses]
            later = ([seconds(partial(fetch, address)) for address in addresses] for _ in range(ROUNDS))
            table.times(f"{name} (first opened in {first[0]:.2f} s)", *map(median, zip(*later, strict=True)), "≤ 2")

        def after_a_change(ws, address):
            change_a_session(ws)
            return seconds(partial(fetch, address))

        for name in AFTER_A_CHANGE:
            times = [median(after_a_change(ws, site + PAGES[name]) for _ in range(5)) for ws, site, _ in sites]
            table.times(f"{name}, once after a session has changed", *times, "")


if __name__ == "__main__":
    main()
