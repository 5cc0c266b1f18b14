"""How long an agent waits for each hook, in a project of 300 sessions and in one of 3,000 with 100,000 steps.

    python benchmarks/hooks.py [FOLDER | --idle]

Each figure is the median CPU time of a whole process, against `python -c pass` run in turn with it.
With a FOLDER, the projects are kept there for the next run. With --idle, it measures only a hook with nothing to do.
"""

import json
import logging
import os
import random
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from measuring import Table, steps_like_code

from contexa import GCCWorkspace
from contexa._format.records import Step, ToolCall
from contexa._history import reads
from contexa._history.draft import new_id
from contexa._operations.memory import memory_of
from contexa._sessions import session_digest, stored_sessions
from contexa._sessions.session_document import Session, Span
from contexa._store import SHARED

HOOK = Path(sys.executable).with_name("contexa-hook")
STEPS_A_SESSION, ROUNDS = 34, 15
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
            time = (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=number)).isoformat()
            for step in steps_of_session(number):
                place = {
                    "previous": steps[-1].id if steps else head.last_id or "",
                    "number": head.length + len(steps) + 1,
                }
                steps.append(replace(step, id=new_id(), time=time, branch="main", session=f"past-{number}", **place))
        tx.append(log, steps)
    with memory_of(ws).transaction() as tx:
        tx.lock(SHARED)
        for at, number in enumerate(numbers):
            first, last = at * STEPS_A_SESSION, (at + 1) * STEPS_A_SESSION - 1
            span = Span(*log, head.length + first, steps[first].id, head.length + last, steps[last].id)
            session = Session(id=f"past-{number}", git_branch=f"work-{number // 3}", spans=(span,))
            stored_sessions.save(tx, session_digest.with_records(session, steps[first : last + 1]))


def project(folder, count):
    ws = GCCWorkspace(folder)
    if not folder.exists():
        (folder / "lib").mkdir(parents=True)
        for step in STEPS:
            (folder / file_of(step)).touch()
        subprocess.run(["git", "init", "-q", "-b", "work-7"], cwd=folder, check=True)
        ws.init("Keep the library working")
    for first in range(len(list(ws.gcc_dir.glob("sessions/*.yaml"))), count, 300):
        add_sessions(ws, range(first, min(first + 300, count)))
    for number in range(len(ws.notes()) // 2, 5):
        ws.remember(f"Never change setting {number} without asking.")
        ws.remember(f"Caching does not help here, attempt {number}.", kind="dead-end", paths=[f"vendor/{number}"])
    ws.recall("Bring the index up to date")
    return folder


def cpu_seconds(command, folder, payload=b""):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, input=payload, cwd=folder, check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def one_session(folder, times):
    """Run a session of one turn through the hooks. Returns whether its request recalled anything."""
    session, step = os.urandom(8).hex(), CHANCE.choice(STEPS[:300])
    call = {"tool_name": "Edit", "tool_input": {"file_path": file_of(step)}, "tool_use_id": session}
    events = {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": f"Something is wrong with this:\n{step[0][:600]}"},
        "PostToolUse": call | {"tool_response": "Saved."},
        "Stop": {"last_assistant_message": "It is mended."},
        "SessionEnd": {},
    }
    answers = {}
    for event, fields in events.items():
        payload = json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(folder), **fields})
        seconds, answers[event] = cpu_seconds([HOOK, "claude-code"], folder, payload.encode())
        times.setdefault(event, []).append(seconds)
        times.setdefault("Python", []).append(cpu_seconds([sys.executable, "-c", "pass"], folder)[0])
    assert b"Last on this git branch" in answers["SessionStart"], "the start gave no briefing"
    return b"From memory" in answers["UserPromptSubmit"]


def idle_hooks(table, root):
    """After `install`, the hook also runs where it has nothing to do."""
    os.environ["XDG_STATE_HOME"] = str(Path(root, "state"))  # where a session that is off is noted
    off, elsewhere = Path(root, "off"), Path(root, "elsewhere")
    for folder in off / "src", elsewhere:
        folder.mkdir(parents=True)
    subprocess.run(["git", "init", "-q"], cwd=off, check=True)
    for command in "init", "off":
        subprocess.run([HOOK.with_name("contexa"), command], cwd=off, check=True, capture_output=True)
    for name, folder in ("a project that is off", off / "src"), ("no repository", elsewhere):
        call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {"stdout": STEPS[0][0]}}
        ids = {"session_id": "idle", "prompt_id": "p"}  # without the second, it could be any client's
        payload = json.dumps({"hook_event_name": "PostToolUse", "cwd": str(folder), **ids, **call})
        commands = [HOOK, "claude-code", "--all-projects"], [sys.executable, "-c", "pass"]
        rounds = [[cpu_seconds(each, folder, payload.encode())[0] for each in commands] for _ in range(4 * ROUNDS)]
        table.times(f"A hook in {name} against `python -c pass`", *map(median, zip(*rounds, strict=True)), "≤ 2")
    assert not list(Path(root).rglob("spool")), "an idle hook recorded something"


def working_hooks(table, root):
    folders = {count: project(Path(root).resolve() / str(count), count) for count in (300, 3000)}
    times = {count: {} for count in folders}
    spoke = [one_session(folder, times[count]) for _ in range(ROUNDS) for count, folder in folders.items()]
    assert sum(spoke) > len(spoke) / 2, "recall was mostly silent, so its slower path was not measured"
    rows = (
        ("UserPromptSubmit", "A request", "≤ 4"),
        ("SessionStart", "A start", "≤ 6"),
        ("PostToolUse", "A call", "≤ 3"),
    )
    for event, name, target in rows:
        for count, spent in times.items():
            name_there = f"{name} against `python -c pass`, at {count:,} sessions"
            table.times(name_there, median(spent[event]), median(spent["Python"]), target)
    table.times("A turn's end at 3,000 sessions against 300", *(median(times[n]["Stop"]) for n in (3000, 300)), "flat")


if __name__ == "__main__":
    logging.disable()  # the generated notes are much alike, and each would be warned of
    with tempfile.TemporaryDirectory() as scratch:
        results = Table()
        idle_hooks(results, scratch)
        if sys.argv[1:] != ["--idle"]:
            working_hooks(results, sys.argv[1] if sys.argv[1:] else scratch)
