"""Prints PostgreSQL's table in docs/figures.md. It leaves about 2 GB in the database, so give it a scratch one."""

import argparse
import itertools
import multiprocessing
import random
import tempfile
import time

import psycopg
from measuring import Table, scratch_workspace, steps_like_code

from contexa import GCCWorkspace
from contexa._format.records import Step
from contexa._history.draft import Draft

STEPS = steps_like_code(random.Random(0), 500)
SECONDS = 3


def grown(folder, url, count):
    """Filled in batches, since a million single commits would take too long."""
    ws = GCCWorkspace(folder, store=url)
    ws.init()
    for _ in range(count // 2000):
        with ws._memory.store.transaction() as tx:
            draft = Draft(tx, "main")
            for observation, thought, action in STEPS * 4:
                draft.add_step(Step(observation=observation, thought=thought, action=action))
            draft.save()
    return ws


def write_for_a_while(folder, url, branch, start):
    ws, count = GCCWorkspace(folder, store=url).on(branch), 0
    time.sleep(max(0, start - time.time()))
    while time.time() < start + SECONDS:
        ws.log_ota(*STEPS[count % len(STEPS)])
        count += 1
    return count


def throughput(table, folder, database):
    url = scratch_workspace(database)
    ws = grown(folder, url, 0)
    branches = [ws.on("main").branch(f"writer-{number}", "Write").current_branch for number in range(32)]
    for writers in 1, 2, 8, 32:
        rates = []
        for chosen in branches[:writers], ["main"] * writers:
            with multiprocessing.Pool(writers) as pool:
                start = time.time() + 1 + writers / 16
                rates.append(
                    sum(pool.starmap(write_for_a_while, [(folder, url, name, start) for name in chosen])) / SECONDS
                )
        table.row(
            f"Steps a second, {writers} at once: a branch each, and all on one",
            "{:,.0f}; {:,.0f}".format(*rates),
            "",
            "",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", metavar="URL")
    database, table, steps = parser.parse_args().database, Table(), itertools.cycle(STEPS)
    with tempfile.TemporaryDirectory() as folder, psycopg.connect(database) as bare:
        small, large = (grown(folder, scratch_workspace(database), count) for count in (2000, 1_000_000))
        bare.execute("CREATE TABLE IF NOT EXISTS bare (id bigserial PRIMARY KEY, data bytea)")
        bare.commit()

        def insert():
            bare.execute("INSERT INTO bare (data) VALUES (%b)", ["".join(next(steps)).encode()])
            bare.commit()

        def logging(ws):
            return lambda: ws.log_ota(*next(steps))

        table.ratio("`log_ota` against a transaction of one INSERT", logging(large), insert, 1001, "≤ 3")
        table.ratio("`log_ota` at 1,000,000 steps against 2,000", logging(large), logging(small), 1001, "")
        table.ratio("A briefing at 1,000,000 steps against 2,000", large.brief, small.brief, 21, "")
        throughput(table, folder, database)


if __name__ == "__main__":
    main()
