"""What the benchmarks share: timing in turns, a Markdown table, and steps that look like an agent's."""

import os
import sysconfig
import time
from pathlib import Path
from statistics import median


def steps_like_code(chance, count):
    """Steps of about 1.5 KB, whose outputs are passages of Python's own library."""
    sources = sorted(
        path for path in Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py") if path.stat().st_size > 9000
    )
    steps = []
    for path in chance.choices(sources, k=count):
        text = path.read_text(encoding="utf-8")
        start, line = chance.randrange(len(text) - 2000), chance.randrange(900)
        thought = f"The failure points at {path.stem}, so read what it does near line {line} before changing it."
        steps.append((text[start : start + 1300], thought, f"bash command: sed -n '{line},+40p' lib/{path.name}"))
    return steps


def bare_append(path, text, flush):
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, text.encode())
    if flush:
        os.fsync(descriptor)
    os.close(descriptor)


class Table:
    def __init__(self):
        print("| Measure | Result | Target | Times |\n|---|---|---|---|")

    def row(self, *cells):
        print(f"| {' | '.join(cells)} |", flush=True)

    def ratio(self, name, first, second, rounds, target):
        spent = [], []
        for _ in range(rounds):
            for call, times in zip((first, second), spent, strict=True):
                start = time.perf_counter()
                call()
                times.append(time.perf_counter() - start)
        self.times(name, *map(median, spent), target)

    def times(self, name, first, second, target):
        ratio = first / second
        result = f"{ratio:,.0f}" if ratio > 99 else f"{ratio:.3g}"
        self.row(name, result, target, f"{first * 1e3:.3g} ms, {second * 1e3:.3g} ms")

    def cost(self, name, seconds, megabytes, target=""):
        self.row(name, f"{megabytes:.0f} MB", target, f"{seconds:.2g} s")
