"""An import of many transcripts has workers, and gives the same with them, without them, or when they die."""

import os
import sys
import time

import pytest
from helpers import SAMPLES, fresh_workspace
from session_scripts import shell, transcript

from contexa._capture.readings import Transcript
from contexa._cli import progress_line
from contexa._operations import import_workers, imports
from contexa._operations.memory import memory_of
from contexa._search import index_updates
from contexa.errors import BadInput

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def paths(tmp_path):
    (tmp_path / "broken").write_text("no JSON")
    turns = [("Go", [shell("cat log", f"{TOKEN} zebra " + "x " * 60_000)], "Done.")]
    clients = [SAMPLES / "agents" / client / "transcript.jsonl" for client in ("claude-code", "codex")]
    return [clients[0], tmp_path / "broken", transcript(tmp_path, "one", turns), clients[1]]


def imported(ws, paths, after_each=lambda history: None):
    outcomes = []
    with imports.Import(memory_of(ws), list(map(Transcript, paths))) as history:
        for _ in paths:
            try:
                outcomes.append(history.add_next())
            except BadInput as error:
                outcomes.append(str(error))
            after_each(history)
        history.learn()
        history.index()
    return outcomes, [[(s.observation, s.thought, s.action) for s in ws.steps(name)] for name in ws.list_branches()]


@pytest.mark.parametrize("dies", [False, True])
def test_workers_change_nothing_but_the_time(ws, paths, monkeypatch, dies):
    with fresh_workspace() as alone:
        expected = imported(alone, paths)
    monkeypatch.setattr(imports, "_BYTES_FOR_WORKERS", 0)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    read_here, read = [], imports.readings.formats.read
    monkeypatch.setattr(imports.readings.formats, "read", lambda *given: read_here.append(given[0]) or read(*given))

    def maybe_kill(history):
        for worker in filter(None, (history._reader, history._indexer, history._learner)) if dies else ():
            worker._process.kill()

    assert imported(ws, paths, maybe_kill) == expected
    assert read_here == (paths[1:] if dies else paths[1:2])
    monkeypatch.delattr(index_updates, "_next_batch")  # nothing is left to index
    assert len(ws.search("zebra")) == 1 and TOKEN not in str(expected)


def test_the_followers_leave_the_import_nothing_to_learn_or_index(files, paths, monkeypatch):
    monkeypatch.setattr(imports, "_BYTES_FOR_WORKERS", 0)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    for here in "_catalogue.digests.digest_of", "_learning.lessons.findings.take", "_search.postings.packed":
        monkeypatch.delattr(f"contexa.{here}")
    imported(files, paths)
    assert len(files.search("zebra")) == 1


def test_a_follower_ends_when_its_import_is_gone(files):
    follower = import_workers.Follower("learn", str(files.gcc_dir), str(files.root))
    follower.wake()
    follower._input.close()
    assert follower._process.wait(60) == 0
    follower.close()


def test_an_import_of_several_files_ends_with_a_summary(cli, paths):
    cli("init")
    last = cli("import", *map(str, paths), code=1).err.splitlines()[-1]
    assert last == "In all: 27 steps and 8 commits from 3 transcripts. 1 file could not be imported."


def test_a_terminal_shows_a_job_that_reports_nothing_but_only_if_it_lasts(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_line.progress("Merging"):
        pass
    assert not capsys.readouterr().err
    monkeypatch.setattr(progress_line, "_SECONDS_BETWEEN_TICKS", 0.001)
    with progress_line.progress("Merging"):
        while "Merging" not in capsys.readouterr().err:
            time.sleep(0.01)
    assert capsys.readouterr().err.endswith("\r\x1b[K")


def test_the_line_in_a_terminal_never_wraps(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((80, 24)))
    with progress_line.progress(f"Importing rollout-{'0' * 56}.jsonl (file 21 of 22)") as report:
        report(5, 102)
    line = capsys.readouterr().err.split("\r\x1b[K")[1]
    assert len(line) < 80 and line.startswith("Importing rollout") and line.endswith("(file 21 of 22): 5 of 102")
