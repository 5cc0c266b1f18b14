"""How many of real sessions' calls would ten ordinary rules stop?

DATA/histories/*.jsonl.xz have one session a line, with its `cwd` and the rows of its `transcript`. The rules are given
as words alone, so their triggers are derived. A rule that has stopped a call lets the agent's next calls through,
as the hook does, unless its context is compacted first.
"""

import argparse
import json
import lzma
import random
import tempfile
from collections import Counter
from pathlib import Path

from contexa import Note
from contexa._clients import formats
from contexa._rules import triggers
from contexa._rules.matches import matches
from contexa._rules.stops import CALLS_IN_MIND
from contexa._text import actions
from contexa._transcripts.run import Run

RULES = (
    "Never push to main.",
    "Never force-push.",
    "Update the changelog with each commit.",
    "Never use --no-verify.",
    "Ask before you merge a pull request.",
    "Ask before adding a dependency.",
    "Never run `rm -rf`.",
    "Never run `git reset --hard` or `git stash`.",
    "Never edit migrations/.",
    "Do not change .github/workflows/ without asking.",
)


def replay(run, rules, project):
    """For each call, the matches that stop it, and whether it meets any rule. A subagent counts for itself."""
    calls, stopped_at, seen = 0, {}, set()
    for event in run.stream():
        if isinstance(event, Run):
            yield from replay(event, rules, project)
        elif event.kind == "summary":
            stopped_at.clear()
        elif (call := event.tool_call) and event.id not in seen:
            seen.add(event.id)
            calls += 1
            command = call.command and (actions.parse(event.action).command or call.command)
            met = matches(rules, project, command=command, edited=() if command else call.changed)
            stops = [each for each in met if calls > stopped_at.get(each.rule.ref, -CALLS_IN_MIND) + CALLS_IN_MIND]
            stopped_at |= {each.rule.ref: calls for each in stops}
            yield stops, bool(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--sample", type=int, default=0, metavar="N", help="Print N stops, drawn at random.")
    arguments = parser.parse_args()
    rules = triggers.rules_of([Note(str(number), text) for number, text in enumerate(RULES)], "")
    totals, all_stops = {}, []
    with tempfile.TemporaryDirectory() as folder:
        transcript = Path(folder, "session.jsonl")
        for history in sorted(arguments.data.glob("histories/*.jsonl.xz")):
            counts = totals[history.name.partition(".")[0]] = Counter()
            with lzma.open(history) as lines:
                for session in map(json.loads, lines):
                    transcript.write_text("".join(f"{json.dumps(row)}\n" for row in session["transcript"]))
                    for stops, is_met in replay(formats.read(transcript, None), rules, session["cwd"]):
                        counts.update(calls=1, met=is_met, stopped=bool(stops))
                        all_stops += stops
    print("| Project | Calls | Meet a rule | Stopped |\n|---|---|---|---|")
    for name, counts in (*totals.items(), ("all", sum(totals.values(), Counter()))):
        shares = (f"{counts[key]:,} ({counts[key] / counts['calls']:.2%})" for key in ("met", "stopped"))
        print(f"| {name} | {counts['calls']:,} | {' | '.join(shares)} |")
    for rule in rules:
        print(f"{sum(stop.rule is rule for stop in all_stops):5} {rule.text} {rule}")
    for stop in random.Random(0).sample(all_stops, arguments.sample):
        print(f"{stop.rule.text} <- {stop.part}")


if __name__ == "__main__":
    main()
