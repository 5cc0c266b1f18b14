"""Prints a table of docs/figures.md: `make benchmark`. With --large, it needs about 6 GB in the temporary folder.

Each ratio is of medians, taken in turns in this one run.
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from statistics import median

import bulk
import hooks
from measuring import Table, bare_append, steps_like_code

from contexa import GCCWorkspace

STEPS = steps_like_code(random.Random(0), 500)
IN_1_1_2 = """
import json, sys, time, statistics, contexa
ws, spent = contexa.GCCWorkspace(sys.argv[1]), ([], [])
for step in json.load(sys.stdin):
    for call, times in zip((lambda: ws.log_ota(*step), lambda: ws.context().summary()), spent):
        start = time.perf_counter(); call(); times.append(time.perf_counter() - start)
print(json.dumps([statistics.median(times) for times in spent]))
"""
PEAK = """
import re, sys, time, contexa
ws, start = contexa.GCCWorkspace(sys.argv[1]), time.perf_counter()
exec(sys.argv[2])
kibibytes = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(time.perf_counter() - start, kibibytes * 1024 / 1e6)
"""


def grown(root, count):
    ws = GCCWorkspace(root)
    ws.init("Keep the build green")
    ws.log_request("Port the parser")
    for number in range(count):
        ws.log_ota(*STEPS[number % len(STEPS)])
        if number % 50 == 25:
            ws.commit(f"Part {number // 50} passes")
    return ws


def by_another_port(ws, branch, count):
    with open(ws.gcc_dir / "branches" / branch / "log.md", "a", encoding="utf-8") as file:
        for number, (seen, thought, action) in zip(range(1, count + 1), itertools.cycle(STEPS), strict=False):
            file.write(
                f"### Step {number} — 2026-01-01T00:00:00.{number % 10**6:06}+00:00\n"
                f"**Observation:** {seen}\n\n**Thought:** {thought}\n\n**Action:** {action}\n\n---\n"
            )


def opened(ws):
    fresh = GCCWorkspace(ws.root)
    fresh.load()
    return fresh


def peak(ws, code):
    done = subprocess.run([sys.executable, "-c", PEAK, ws.root, code], capture_output=True, check=True)
    return map(float, done.stdout.split())


def writes(table, folder, small, large):
    steps = itertools.cycle(STEPS)
    durable = GCCWorkspace(large.root, durable=True)
    bare = str(folder / "bare")

    def logging(ws):
        return lambda: ws.log_ota(*next(steps))

    def appending(flush):
        return lambda: bare_append(bare, "".join(next(steps)), flush)

    table.ratio("`log_ota` at 100,000 steps against 2,000", logging(large), logging(small), 501, "≤ 1.3")
    table.ratio("`log_ota` against open, append, close", logging(large), appending(False), 2001, "≤ 9")
    table.ratio("`durable=True` against append and fsync", logging(durable), appending(True), 501, "≤ 1.7")

    from agents import SQLiteSession
    from langgraph.checkpoint.base import empty_checkpoint
    from langgraph.checkpoint.sqlite import SqliteSaver

    session, loop = SQLiteSession("run", folder / "agents.db"), asyncio.new_event_loop()
    saver = SqliteSaver(sqlite3.connect(folder / "graph.db", check_same_thread=False))

    def add_items():
        loop.run_until_complete(session.add_items([{"role": "user", "content": "".join(next(steps))}]))

    def put():
        checkpoint = {**empty_checkpoint(), "channel_values": {"step": next(steps)}}
        saver.put({"configurable": {"thread_id": "run", "checkpoint_ns": ""}}, checkpoint, {}, {})

    table.ratio("`durable=True` against `SQLiteSession.add_items`", logging(durable), add_items, 501, "< 1")
    table.ratio("`durable=True` against `SqliteSaver.put`", logging(durable), put, 501, "< 1")


def against_1_1_2(table, folder):
    venv.create(folder / "venv", with_pip=True)
    subprocess.run([folder / "venv/bin/pip", "install", "-q", "contexa==1.1.2"], check=True, capture_output=True)
    ours, theirs = GCCWorkspace(folder / "ours"), GCCWorkspace(folder / "theirs")
    for ws in ours, theirs:
        ws.init()
        by_another_port(ws, "main", 10_000)
    command = [folder / "venv/bin/python", "-I", "-c", IN_1_1_2, theirs.root]
    old = json.loads(subprocess.run(command, input=json.dumps(STEPS[:11]).encode(), capture_output=True).stdout)
    calls = {"`log_ota`": lambda: ours.log_ota(*STEPS[0]), "`context().summary()`": lambda: ours.context().summary()}
    for (name, call), before, target in zip(calls.items(), old, ("≥ 2,000", "≥ 500"), strict=True):
        times = []
        for _ in range(301):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        table.times(f"contexa 1.1.2's {name} against ours, at 10,000 steps", before, median(times), target)


def reads(table, small, large):
    for name, call, target in (
        ("`context().summary()`", lambda ws: ws.context().summary(), "≤ 1.5"),
        ("a briefing", GCCWorkspace.brief, "≤ 2"),
    ):
        pair = [lambda ws=ws, call=call: call(opened(ws)) for ws in (large, small)]
        table.ratio(f"Opening and {name}, at 100,000 steps against 2,000", *pair, 51, target)

    def process(*command):
        return lambda: subprocess.run(command, cwd=large.root, stdout=subprocess.DEVNULL, check=True)

    contexa, python = (
        process(Path(sys.executable).with_name("contexa"), "context"),
        process(sys.executable, "-c", "pass"),
    )
    table.ratio("`contexa context` on one long run against `python -c pass`", contexa, python, 15, "")


def many_merges(table, folder):
    few, many = grown(folder / "few", 200), grown(folder / "many", 200)
    for ws, count in (few, 20), (many, 2000):
        for number in range(count):
            ws.branch(f"part-{number}", "One part").log_ota(*STEPS[number % len(STEPS)])
            ws.merge(f"part-{number}", f"Part {number} is done")
        for step in STEPS[:100]:
            ws.log_ota(*step)
    paths = [f"{path}" for path in many.gcc_dir.glob("branches/*/metadata.yaml")]

    def with_stats():
        return few.brief(), [*map(os.stat, paths)]

    table.ratio("A briefing after 2,000 merges against one after 20 and 2,000 `stat`s", many.brief, with_stats, 51, "1")


def large_logs(table, folder):
    for count in 100_000, 1_000_000:
        ws = GCCWorkspace(folder / str(count))
        ws.init()
        by_another_port(ws, "main", count)
        size = (ws.gcc_dir / "branches/main/log.md").stat().st_size / 1e9
        table.cost(f"First opening of another port's log, {count:,} steps, {size:.2f} GB", *peak(ws, "ws.context()"))
    work = "ws.log_ota('o', 't', 'a'); c = ws.commit('Done'); ws.context().summary(); ws.brief(); "
    work += "ws.show(c.ref); ws.show('main:500000'); ws.show('main/log', offset=-1)"
    table.cost("Log, commit, context, briefing and show at 1,000,000 steps", *peak(ws, work), "< 100 MB")
    for count in 10_000, 100_000:
        ws = GCCWorkspace(folder / f"merge-{count}")
        ws.init()
        by_another_port(ws.branch("side", "Long work"), "side", count)
        ws.context()
        table.cost(f"A merge of {count:,} steps", *peak(ws, "ws.merge('side')"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="add contexa 1.1.2 and the largest workspaces")
    parser.add_argument("--postgres", metavar="URL", help="add the hooks on this database, in a scratch workspace")
    given, table = parser.parse_args(), Table()
    hooks.measure(table, given.postgres, large=given.large)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = grown(folder / "small", 2000), grown(folder / "large", 100_000)
        os.sync()
        reads(table, small, large)
        os.sync()
        writes(table, folder, small, large)
        bulk.measure(table)
        if given.large:
            many_merges(table, folder)
            against_1_1_2(table, folder)
            large_logs(table, folder)


main()
