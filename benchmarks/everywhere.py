"""The CPU time of `search` and `sessions` in fifty projects at once, against one of them.

python benchmarks/everywhere.py
"""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import Table, steps_like_code

from contexa import GCCWorkspace
from contexa._operations import privacy
from contexa._operations.memory import memory_of
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session

PROJECTS, SESSIONS, STEPS = 50, 30, 1000
COMMANDS = ("search", "socket timeout"), ("search", "why does the failure point at the parser"), ("sessions",)


def fill(ws):
    for step in steps_like_code(random.Random(0), STEPS):
        ws.log_ota(*step)
    with memory_of(ws).transaction() as tx:
        for number in range(SESSIONS):
            time = f"2026-01-{number + 1:02}T12:00:00.000000+00:00"
            stored_sessions.save(tx, Session(id=str(number), started=time, ended=time, task=f"Mend module {number}"))
    ws.search("index")


def cpu_time(folder, *arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = {name: os.environ[name] for name in ("PATH", "CONTEXA_HOME")}
    command = [sys.executable, "-m", "contexa", *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CONTEXA_HOME"] = f"{scratch}/data"
        folders = [Path(scratch, f"project{number}") for number in range(PROJECTS)]
        for folder in folders:
            subprocess.run(["git", "init", "--quiet", folder], check=True)
        first, *others = [privacy.create_private(str(folder)).gcc_dir for folder in folders]
        fill(GCCWorkspace(folders[0]))
        for gcc_dir in others:
            shutil.copytree(first, gcc_dir, dirs_exist_ok=True)
        table = Table()
        for command in COMMANDS:
            cpu_time(folders[0], *command, "--everywhere")  # which brings each index up to date
            times = (median(cpu_time(folders[0], *command, *more) for _ in range(3)) for more in (["--everywhere"], []))
            table.times(" ".join(command), *times, "3")


if __name__ == "__main__":
    main()
