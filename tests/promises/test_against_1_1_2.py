"""The same calls through contexa 1.1.2 and through ours, each in its own interpreter."""

import json
import random
import re
import subprocess
import sys

import pytest
from helpers import AWKWARD, fields, log_file, observations

DRIVER = """
import dataclasses, json, sys
from contexa import GCCWorkspace
from contexa.models import ContextResult

ws, results = GCCWorkspace(sys.argv[1]), []
for name, *arguments in json.load(sys.stdin):
    try:
        result = getattr(ws, name)(*arguments)
    except Exception as error:
        result = next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")
    if isinstance(result, ContextResult):
        result = [dataclasses.asdict(result), result.summary(), repr(result.commits)]
    elif dataclasses.is_dataclass(result):
        result = [vars(result), result.to_markdown()]
    elif isinstance(result, list):
        result = sorted(result)
    results.append([name, "self" if result is ws else result, ws.current_branch])
print(json.dumps(results))
"""
FIRST = [
    ["load"],
    ["list_branches"],
    ["init", "Build it\n- [ ] soon"],
    ["init"],
    ["branch", "early", "Before any commit"],
    ["commit", "On a new branch"],
    ["switch_branch", "main"],
    ["log_ota", "Saw 潮汐", "Two\nlines", "C:\\new"],
    ["log_ota", "only this", "", ""],
    ["log_ota", "front\n---\nback", "t", "a"],
    ["log_ota", "", "", " "],
    ["commit", "One"],
    ["commit", "Two", "Own summary", "Next: three"],
    ["commit", ""],
    ["branch", "side", "It's a test: #1"],
    ["branch", "side", "Again"],
    ["branch", "a/b", "Bad"],
    ["log_ota", "o", "t", "a"],
    ["commit", "On side", "Given"],
    ["context"],
]
SECOND = [
    ["load"],
    ["merge", "side"],
    ["merge", "early", "Own words", "side"],
    ["switch_branch", "nope"],
    ["switch_branch", "main"],
    ["log_ota", "after", "t", "a"],
    ["commit", "Three"],
    ["update_roadmap", "A note"],
    ["context", None, 0],
    ["context", "main", 3],
    ["context", "side", 9],
    ["context", "early"],
    ["list_branches"],
]


def drive(python, root, calls):
    done = subprocess.run([python, "-I", "-c", DRIVER, root], input=json.dumps(calls), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def without_times_and_ids(results):
    return json.loads(
        re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+\+00:00|(?<=[`\"'])[0-9a-f]{8}(?=[`\"'])", "*", json.dumps(results))
    )


@pytest.fixture(scope="module")
def expected(old_python, tmp_path_factory):
    root = tmp_path_factory.mktemp("old")
    return drive(old_python, root, FIRST) + drive(old_python, root, SECOND)


@pytest.mark.parametrize("turns", ["ours ours", "ours old", "old ours"])
def test_results_match_whichever_starts_or_extends_the_workspace(old_python, expected, tmp_path, turns):
    first, second = ({"ours": sys.executable, "old": old_python}[name] for name in turns.split())
    actual = drive(first, tmp_path, FIRST) + drive(second, tmp_path, SECOND)
    assert without_times_and_ids(actual) == without_times_and_ids(expected)


def test_1_1_2_finds_our_awkward_records_and_we_see_through_its_merge(old_python, files):
    chance = random.Random(0)
    steps = [tuple("".join(chance.choices(AWKWARD, k=8)) + "." for _ in range(3)) for _ in range(300)]
    steps.append(("", "", "only an action"))
    files.branch("side", "It's: #awkward\n")
    logged = [files.log_ota(*step) for step in steps]
    commits = [files.commit(step[0], step[1]) for step in steps[:40]]
    (_, (context, *_), _), _ = drive(old_python, files.root, [["context", "side", 99], ["merge", "side"]])
    assert [(step["step"], step["timestamp"]) for step in context["ota_records"]] == [
        (s.step, s.timestamp) for s in logged
    ]
    assert [commit["commit_id"] for commit in context["commits"]] == [commit.commit_id for commit in commits]
    assert files.context("side").metadata.purpose == "It's: #awkward\n"
    files.merge("side")
    assert [(step.ref, step.origin, fields(step)) for step in files.steps()] == [
        (s.ref, "side", fields(s)) for s in logged
    ]


def test_what_1_1_2_logs_about_logs_and_conflicts_stays_text(old_python, files):
    files.log_ota("first", "t", "a")
    texts = [
        log_file(files).read_text(),
        "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x",
        "x\n<<<<<<< HEAD\na",
        " a | 3 ---\nb",
    ]
    drive(old_python, files.root, [["log_ota", text, "t", "a"] for text in texts])
    assert observations(files) == ["first", *texts]


def test_headings_and_quoted_conflicts_from_1_1_2_are_text(old_python, files):
    guide, conflict = "README:\n### Step 1 - Install\npip install x", "was:\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x"
    drive(old_python, files.root, [["log_ota", guide, "t", "a"], ["commit", "Done", None, conflict]])
    assert observations(files) == [guide]
    assert conflict in files.context().main_roadmap
