"""Work on a whole history: importing it, against version 2.1.0, and `sync` as it grows. `make benchmark` runs this too.

    python benchmarks/bulk.py [FOLDER]

With a FOLDER, it imports the `*.jsonl` transcripts there, and not generated ones. Each command is a whole process.
"""

import compileall
import itertools
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from measuring import Table, steps_like_code

VERSION_2_1_0 = "41d7eec"  # its commit
IMPORT_ROUNDS = 3
CHANCE = random.Random(2)
STEPS = steps_like_code(CHANCE, 3000)
ENDLESS_LINE = """
import re, sys, contexa
try:
    contexa.GCCWorkspace(".").import_transcript(sys.argv[1])
except ValueError:
    print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6)
"""


def transcript(folder, number, turns):
    """A session of Claude Code. In each turn the agent reads code, edits it, fails a test, and then passes it."""
    rows, id, start = [], f"session-{number}", datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)

    def add(role, content, **more):
        place = {"sessionId": id, "uuid": f"{id}-{len(rows)}", "cwd": "/work", "promptId": f"{id}-{turn}"}
        message = {"role": role, "content": content, "id": f"m{len(rows)}", **more}
        written = (start + timedelta(seconds=len(rows))).isoformat()
        rows.append({"type": role, "timestamp": written, "gitBranch": "main", "message": message, **place})

    def call(thought, tool, arguments, result):
        use = {"type": "tool_use", "id": f"{id}-call-{len(rows)}", "name": tool, "input": arguments}
        add("assistant", [{"type": "text", "text": thought}, use])
        add("user", [{"type": "tool_result", "tool_use_id": use["id"], "content": result}])

    for turn in range(turns):
        code, thought, action = CHANCE.choice(STEPS)
        path = "lib/" + action.rpartition("/")[2]
        add("user", f"This goes wrong in {path}:\n{code[:300]}")
        for output, thought, action in CHANCE.choices(STEPS, k=10):
            call(thought, "Bash", {"command": action.removeprefix("bash command: ")}, output)
        for outcome in f"FAILED tests/test_{turn}.py::test_it\n1 failed, 40 passed", "41 passed":
            change = {"file_path": f"/work/{path}", "old_string": code[:200], "new_string": code[200:400]}
            call(thought, "Edit", change, "The file has been updated.")
            call("Run the tests.", "Bash", {"command": "pytest -q"}, outcome)
        add("assistant", [{"type": "text", "text": f"It is fixed in {path}. {thought}"}], stop_reason="end_turn")
    file = folder / f"{id}.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


class Project:
    """A clone with a remote, a home and a data folder of its own."""

    def __init__(self, folder, source=None):
        self.folder = folder / "clone"
        folder.mkdir()
        (folder / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CONTEXA_", "XDG_"))}
        self._variables = inherited | {"HOME": str(folder)} | ({"PYTHONPATH": str(source)} if source else {})
        for command in ["init", "-q", "--bare", "hub"], ["clone", "-q", "hub", "clone"]:
            subprocess.run(["git", *command], cwd=folder, env=self._variables, check=True, capture_output=True)

    def python(self, *arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self._variables, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        return done.stdout

    def contexa(self, *arguments):
        return self.python("-m", "contexa", *arguments)


def timed(call, *arguments):
    """The seconds that a call takes, and the CPU seconds of the processes that it runs."""
    start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    call(*arguments)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def source_of_2_1_0(folder):
    """None in a copy of the repository that lacks its history."""
    archive = subprocess.run(
        ["git", "archive", VERSION_2_1_0, "src"], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode:
        return None
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    compileall.compile_dir(folder / "src", quiet=1)
    return folder / "src"


def importing(table, folder, files):
    def import_and_search(project):
        project.contexa("import", *files)
        assert "Nothing matches" not in project.contexa("search", "the failure")

    name = f"Importing {len(files)} sessions, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB, and a search"
    sources = {"now": None} | ({"before": old} if (old := source_of_2_1_0(folder)) else {})
    spent = {version: [] for version in sources}
    for number, version in itertools.product(range(IMPORT_ROUNDS), sources):  # in turns, since a machine's pace drifts
        project = Project(folder / f"{version}-{number}", sources[version])
        project.contexa("init")
        spent[version].append(timed(import_and_search, project))
    walls, cpus = ([median(times[kind] for times in rounds) for rounds in spent.values()] for kind in (0, 1))
    if old:
        table.times(f"{name}, against 2.1.0", *walls, "≤ 0.33")
        table.times("The same in CPU time", *cpus, "")
    else:
        table.row(name, "not compared: this copy has no 2.1.0", "", f"{walls[0]:.3g} s")

    ours = Project(folder / "endless")
    ours.contexa("init")
    with open(endless := folder / "endless.jsonl", "wb") as file:
        file.truncate(1 << 30)
    start, megabytes = time.perf_counter(), float(ours.python("-c", ENDLESS_LINE, endless))
    table.cost("Refusing a transcript that is one line of 1 GiB", time.perf_counter() - start, megabytes, "< 200 MB")


def syncing(table, folder):
    files, numbers = [transcript(folder, number, 1) for number in range(300)], itertools.count(300)
    small, large = Project(folder / "small"), Project(folder / "large")
    first = []
    for project, count in (large, 270), (small, 30):
        project.contexa("import", *files[:count])
        first.append(timed(project.contexa, "sync", "--share", "logs")[0])
    table.times("The first `sync`, with logs, at 270 sessions against 30", *first, "≤ 9")

    def sync_a_new_session(project):
        project.contexa("import", transcript(folder, next(numbers), 1))
        return timed(project.contexa, "sync")[0]

    times = [min(sync_a_new_session(project) for _ in range(2)) for project in (large, small)]
    table.times("`sync` that sends one more session, at 270 against 30", *times, "≤ 9")

    def idle(project):
        assert "Sent nothing" in project.contexa("sync")

    large.contexa("import", *files[270:], *(transcript(folder, next(numbers), 1) for _ in range(18)))
    large.contexa("sync")
    name = "`sync` with nothing to send, at 320 sessions against 32"
    table.ratio(name, lambda: idle(large), lambda: idle(small), 5, "≤ 1.5")


def measure(table, history=None):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        given = history and sorted(Path(history).resolve().glob("*.jsonl"))
        importing(table, Path(one), given or [transcript(Path(one), number, 6) for number in range(50)])
        if not history:
            syncing(table, Path(other))


if __name__ == "__main__":
    measure(Table(), *sys.argv[1:])
