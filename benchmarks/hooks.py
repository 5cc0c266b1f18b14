"""How long an agent waits for each hook on an ordinary day, in starts of a bare Python.

    python benchmarks/hooks.py [--postgres URL] [--large]

The hooks are those that `contexa install` registers. The project has 300 sessions, five rules, five notes on paths, and
another session in the middle of a turn. --large adds one with 3,000 sessions, 100,000 steps and 500 rules.
On PostgreSQL, another machine stores a session before each request and each stop.
"""

import argparse
import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from measuring import Table, scratch_workspace, steps_like_code

from contexa import GCCWorkspace
from contexa._format.records import Step, ToolCall
from contexa._history import reads
from contexa._history.draft import new_id
from contexa._hooks import background
from contexa._operations import privacy
from contexa._operations.memory import memory_of
from contexa._sessions import session_digest, stored_sessions
from contexa._sessions.session_document import Session, Span
from contexa._setup import programs
from contexa._store import SHARED

PROGRAMS = programs.for_client("claude-code", all_projects=True)
STEPS_A_SESSION, ROUNDS = 34, 27
TARGETS = {
    "A start, with another session in mid-turn": "≤ 4",
    "A request, with a recall": "≤ 3.5",
    "Before a call that meets no rule": "≤ 1.5",
    "A stop": "≤ 4.5",
    "After a call": "≤ 2.2",
    "A turn's end": "≤ 4",
    "`contexa context`": "≤ 7",
}
START, REQUEST, BEFORE, STOP, AFTER, END, CONTEXT = TARGETS
START_IN_A_FLEET = "A start after another machine has stored a session"
PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
CHANCE = random.Random(1)
STEPS = steps_like_code(CHANCE, 3000)


def file_of(step):
    return "lib/" + step[2].rpartition("/")[2]


def steps_of_session(number):
    """A request that pastes some code, calls that read and change files, and a reply."""
    topic = STEPS[number % len(STEPS)]
    yield Step(observation=f"This goes wrong in {file_of(topic)}:\n{topic[0][:800]}", kind="request")
    for at, step in enumerate([*CHANCE.choices(STEPS, k=STEPS_A_SESSION - 3), topic]):
        paths = (file_of(step),)
        call = ToolCall("Read", "read", paths) if (at + 1) % 8 else ToolCall("Edit", "edit", paths, paths)
        yield Step(observation=step[0][:300], thought=step[1], action=f"{call.tool} file_path: {paths[0]}", call=call)
    yield Step(thought=f"It is fixed. {topic[0][800:]}", kind="reply")


def add_sessions(ws, numbers):
    """Write them straight to the store, which takes a fraction of the time of importing each."""
    log, steps = reads.steps_of("main"), []
    with memory_of(ws).transaction() as tx:
        tx.lock("main")
        head = tx.head(log)
        for number in numbers:
            moment = (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=number)).isoformat()
            for step in steps_of_session(number):
                place = {
                    "previous": steps[-1].id if steps else head.last_id or "",
                    "number": head.length + len(steps) + 1,
                }
                steps.append(replace(step, id=new_id(), time=moment, branch="main", session=f"past-{number}", **place))
        tx.append(log, steps)
    with memory_of(ws).transaction() as tx:
        tx.lock(SHARED)
        for at, number in enumerate(numbers):
            first, last = at * STEPS_A_SESSION, (at + 1) * STEPS_A_SESSION - 1
            span = Span(*log, head.length + first, steps[first].id, head.length + last, steps[last].id)
            session = Session(id=f"past-{number}", git_branch=f"work-{number // 3}", spans=(span,))
            stored_sessions.save(tx, session_digest.with_records(session, steps[first : last + 1]))


class Project:
    """A generated project with a private memory, and the waits that were measured in it."""

    def __init__(self, folder, sessions, rules, store=None):
        self.folder, self.waits, self.sessions = folder, defaultdict(list), sessions
        self.other_machine = GCCWorkspace(tempfile.mkdtemp(dir=folder.parent), store=store) if store else None
        self.environment = os.environ | ({"CONTEXA_STORE": store} if store else {})
        (folder / "lib").mkdir(parents=True)
        for step in STEPS:
            (folder / file_of(step)).touch()
        subprocess.run(["git", "init", "-q", "-b", "work-7"], cwd=folder, check=True)
        self.gcc_dir = privacy.create_private(folder).gcc_dir
        ws = GCCWorkspace(folder, store=store)
        if store:
            ws.init()
        for first in range(0, sessions, 300):
            add_sessions(ws, range(first, first + 300))
        ws.remember("Ask before you publish.", before=["git push"])
        for number in range(1, 5):
            ws.remember(f"Never change setting {number} without asking.", before=[f"configure-{number} set"])
        for number in range(5):
            ws.remember(f"Caching does not help here, attempt {number}.", kind="dead-end", paths=[f"vendor/{number}"])
        for number in range(5, rules):  # by hand, since `remember` tries each rule on past calls
            text = f"---\nbefore: [configure-{number} set]\n---\nNever change setting {number} without asking.\n"
            Path(self.gcc_dir, f"notes/setting-{number}.md").write_text(text)
        ws.recall("Bring the index up to date")

    def run(self, name, *command, payload=""):
        start = time.perf_counter()
        done = subprocess.run(
            command, input=payload, cwd=self.folder, env=self.environment, capture_output=True, text=True, check=True
        )
        self.waits[name].append(time.perf_counter() - start)
        return done.stdout

    def fire(self, name, session, event, command=PROGRAMS.hook, **fields):
        payload = {"hook_event_name": event, "session_id": session, "prompt_id": session, "cwd": str(self.folder)}
        return self.run(name, *command, payload=json.dumps(payload | fields))

    def turn_so_far(self, session, name):
        """A request, and calls that read code, change a file and run tests. Returns whether anything was recalled."""
        seen, _, action = step = CHANCE.choice(STEPS[:300])
        told = self.fire(name, session, "UserPromptSubmit", prompt=f"Something is wrong with this:\n{seen[:600]}")
        for tool, arguments, output in (
            ("Bash", {"command": action.partition(": ")[2]}, seen),
            ("Edit", {"file_path": file_of(step), "new_string": seen[:200]}, "Saved."),
            ("Bash", {"command": "pytest -q"}, "12 passed in 0.5s"),
        ):
            call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": os.urandom(12).hex()}
            self.fire(BEFORE, session, "PreToolUse", PROGRAMS.before_call.hook, **call)
            self.fire(AFTER, session, "PostToolUse", **call, tool_response=output)
            self.run("Python", sys.executable, "-c", "pass")
        return "From memory" in told

    def work_elsewhere(self):
        if self.other_machine:
            add_sessions(self.other_machine, [self.sessions])
            self.sessions += 1

    def one_round(self):
        other, session = os.urandom(8).hex(), os.urandom(8).hex()
        self.turn_so_far(other, None)
        assert "maybe still running" in self.fire(START, session, "SessionStart", source="startup")
        self.work_elsewhere()
        has_recalled = self.turn_so_far(session, REQUEST)
        self.work_elsewhere()
        push = {"tool_name": "Bash", "tool_input": {"command": "make test && git push"}, "tool_use_id": session}
        assert "deny" in self.fire(STOP, session, "PreToolUse", PROGRAMS.before_call.hook, **push)
        for each in session, other:
            self.fire(END, each, "Stop", last_assistant_message="It is mended.")
            background.wait(self.gcc_dir, 30)  # as a person reads the reply
        self.run(CONTEXT, PROGRAMS.contexa, "context")
        if self.other_machine:
            self.work_elsewhere()
            self.fire(START_IN_A_FLEET, os.urandom(8).hex(), "SessionStart", source="startup")
        return has_recalled

    def peak(self):
        """The seconds and megabytes of storing a turn, which is the most that a hook does."""
        self.turn_so_far("last", None)
        command = sys.executable, "-c", PEAK, *PROGRAMS.hook[:3]
        kibibytes = self.fire("peak", "last", "Stop", command, last_assistant_message="It is mended.")
        return self.waits["peak"][0], int(kibibytes) * 1024 / 1e6

    def wait(self, name):
        return median(self.waits[name])


def idle_hook(table, project):
    """After `install`, the hook also runs where it has nothing to do."""
    project.run(None, PROGRAMS.contexa, "off")
    for _ in range(ROUNDS):
        project.fire("idle", "idle", "PostToolUse", tool_name="Bash", tool_response={"stdout": STEPS[0][0]})
        project.run("Python when idle", sys.executable, "-c", "pass")
    name = "A hook in a project that is off against `python -c pass`"
    table.times(name, project.wait("idle"), project.wait("Python when idle"), "≤ 2")


def measure(table, database=None, *, large=False):
    logging.disable()  # the generated notes are much alike, and each would be warned of
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        os.environ |= {"CONTEXA_HOME": str(root / "data"), "XDG_STATE_HOME": str(root / "state")}
        usual, others = Project(root / "usual", 300, 5), {}
        if database:
            others["on PostgreSQL against files"] = Project(root / "remote", 300, 5, scratch_workspace(database))
        if large:
            others["at 3,000 sessions and 500 rules against 300 and 5"] = Project(root / "large", 3000, 500)
        recalled = [each.one_round() for _ in range(ROUNDS) for each in (usual, *others.values())]
        assert sum(recalled) > len(recalled) / 2, "recall was mostly silent, so its slower path was not measured"
        for row, target in TARGETS.items():
            table.times(f"{row} against `python -c pass`", usual.wait(row), usual.wait("Python"), target)
        for where, project in others.items():
            for row in START, REQUEST, BEFORE, STOP, AFTER, END:
                table.times(f"{row}, {where}", project.wait(row), usual.wait(row), "≤ 1.5")
            if project.other_machine:
                table.times(f"{START_IN_A_FLEET}, {where}", project.wait(START_IN_A_FLEET), usual.wait(START), "≤ 1.5")
            table.cost(f"Storing a turn, {where.partition(' against')[0]}", *project.peak(), "< 150 MB")
        if not database:
            table.row("The hooks on PostgreSQL against files", "not measured", "≤ 1.5", "give --postgres URL")
        idle_hook(table, usual)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL", help="a database in which to make a scratch workspace")
    parser.add_argument("--large", action="store_true")
    given = parser.parse_args()
    measure(Table(), given.postgres, large=given.large)
