"""Prints the table of search's speed in docs/figures.md. It leaves about 500 MB in the database.

Times are CPU times. A database on this machine counts too, so run it where you may read the server's /proc.
"""

import argparse
import itertools
import os
import random
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest import mock

import psycopg
from measuring import Table, bare_append, steps_like_code

from contexa import GCCWorkspace
from contexa._format.records import Step
from contexa._history.draft import Draft
from contexa._search import search_terms, stores

REAL_VECTORS = 300
QUESTIONS = (
    "default encoding error file name",
    "Why did reading the zipfile fail?",
    "socket timeout connection closed",
    "Where is the thread lock released?",
    "invalid argument type ValueError",
)


def grown(root, url, count):
    ws = GCCWorkspace(root, store=url)
    if not ws._memory.store.exists():
        ws.init("Keep the build green")
        chance = random.Random(0)
        for _ in range(count // 2000):
            with ws._memory.store.transaction() as tx:
                draft = Draft(tx, "main")
                for observation, thought, action in steps_like_code(chance, 2000):
                    draft.add_step(Step(observation=observation, thought=thought, action=action))
                draft.save()
            ws.commit("Another part passes")
    return ws


class Clock:
    """The CPU time of this process, its children, and the server processes that work for it."""

    def __init__(self, database):
        self._admin, self._servers = psycopg.connect(database, autocommit=True), []

    def find_servers(self):
        query = """SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND (
            backend_type = 'client backend' AND datname = current_database() OR backend_type ~ 'writer|checkpointer')"""
        self._servers = [Path(f"/proc/{pid}/schedstat") for (pid,) in self._admin.execute(query)]

    def _others(self):
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(children[:2]) + sum(int(path.read_text().split()[0]) for path in self._servers) / 1e9

    def seconds(self, call):
        others, start = self._others(), time.process_time()
        call()
        return time.process_time() - start + self._others() - others

    def medians(self, first, second, rounds):
        pairs = [(self.seconds(first), self.seconds(second)) for _ in range(rounds)]
        return map(median, zip(*pairs, strict=True))


def asking(search):
    questions = itertools.cycle(QUESTIONS)
    return lambda: search(next(questions))


def bare_fts5(ws):
    """It is asked for the same words that Contexa looks for, without those such as "why" and "the"."""
    database = sqlite3.connect(ws.root / "bare.db")
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        with database:
            database.execute("BEGIN")
            database.execute("CREATE VIRTUAL TABLE steps USING fts5(text, tokenize='porter unicode61')")
            database.executemany("INSERT INTO steps VALUES (?)", ([step.to_markdown()] for step in ws.steps()))
    query = "SELECT rowid, text FROM steps WHERE steps MATCH ? ORDER BY rank LIMIT 10"
    return lambda question: database.execute(query, [" OR ".join(search_terms.parse(question).words)]).fetchall()


def by_words(table, clock, files, remote, rebuilds):
    for ws in (files, remote) if rebuilds else ():
        stores.clear(ws._memory.store, ws._memory.gcc_dir)
    builds = [clock.seconds(lambda ws=ws: ws.search("anything")) for ws in (remote, files)]
    if rebuilds:
        table.times("Building the index on PostgreSQL against files", *builds, "≤ 1.5")
        size, logs = (next(files.gcc_dir.rglob(name)).stat().st_size for name in ("search.sqlite", "log.md"))
        table.row("The index in files against the log", f"{size / logs:.2f}", "≤ 1", f"{size / 1e6:.0f} MB")
    times = clock.medians(asking(remote.search), asking(files.search), 45)
    table.times("A question on PostgreSQL against files", *times, "≤ 2")
    times = clock.medians(asking(files.search), asking(bare_fts5(files)), 45)
    table.times("A question on files against a bare FTS5 table", *times, "≤ 0.5")


def with_stand_in_vectors(ws):
    """The model makes the first few vectors. The rest are those with noise added, which saves twenty minutes."""
    import numpy

    from contexa._search.model import Model

    real, made, chance = Model.vector, [], numpy.random.default_rng(0)

    def vector(self, passages):
        if len(made) < REAL_VECTORS:
            made.append(real(self, passages))
            return made[-1]
        noisy = random.choice(made) + chance.normal(0, 0.02, made[0].size)
        return (noisy / numpy.linalg.norm(noisy)).astype(numpy.float32)

    with mock.patch.object(Model, "vector", vector):
        ws.search("anything")


def by_meaning(table, clock, name, plain, url, model):
    ws = GCCWorkspace(plain.root, store=url, embeddings=model)
    with_stand_in_vectors(ws)
    times = clock.medians(asking(ws.search), asking(plain.search), 45)
    table.times(f"A question with embeddings against one without, {name}", *times, "≤ 2")


def other_calls(table, clock, files, folder):
    def process(*command):
        return lambda: subprocess.run(command, cwd=files.root, stdout=subprocess.DEVNULL, check=True)

    context, python = Path(sys.executable).with_name("contexa"), process(sys.executable, "-c", "pass")
    times = clock.medians(process(context, "context"), python, 15)
    table.times("`contexa context` against `python -c pass`", *times, "≤ 6")
    # A log of its own keeps the large one as it is for the next run. The cost does not depend on the log's length.
    ws, steps = GCCWorkspace(folder), steps_like_code(random.Random(0), 100)
    ws.init()
    bare = os.path.join(folder, "bare")
    times = clock.medians(
        lambda: [ws.log_ota(*step) for step in steps],
        lambda: [bare_append(bare, "".join(step), False) for step in steps],
        15,
    )
    table.times("`log_ota` against open, append, close", *(each / len(steps) for each in times), "≤ 8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", metavar="URL", help="a scratch database on this machine, with no other clients")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--embeddings", metavar="MODEL", help="time search by meaning too, which needs pgvector")
    parser.add_argument("--keep", metavar="FOLDER", help="where to keep the workspace, for the next run")
    parser.add_argument("--keep-index", action="store_true", help="do not build the index and the vectors again")
    options = parser.parse_args()
    url = f"{options.database}{'&' if '?' in options.database else '?'}workspace=benchmark-{options.steps}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch)
        files, remote = grown(folder / "files", None, options.steps), grown(folder / "remote", url, options.steps)
        clock, table = Clock(options.database), Table()
        clock.find_servers()
        by_words(table, clock, files, remote, rebuilds=not options.keep_index)
        other_calls(table, clock, files, scratch)
        if options.embeddings:
            by_meaning(table, clock, "on files", files, None, options.embeddings)
            by_meaning(table, clock, "on PostgreSQL", remote, url, options.embeddings)


if __name__ == "__main__":
    main()
