"""Metadata segments, scrolling, rolled-up progress and corrections."""

import re
import subprocess

import pytest
from helpers import git


def test_a_segment_is_inherited_and_brought_back(ws):
    ws.set_metadata("ports", {"web": 80, "note": "no", "version": "1.10"})
    ws.set_metadata("owner", "main")
    side = ws.on("main").branch("side", "Try")
    assert side.get_metadata("ports") == {"web": 80, "note": "no", "version": "1.10"}
    side.set_metadata("ports", [81])
    ws.set_metadata("owner", "changed on main")
    assert ws.get_metadata("ports")["web"] == 80
    ws.merge("side")
    assert (ws.get_metadata("ports"), ws.get_metadata("owner")) == ([81], "changed on main")
    ws.set_metadata("ports", [82])
    ws.merge("side")
    assert ws.get_metadata("ports") == [82]
    assert "metadata/NAME`: owner, ports\n" in ws.brief()
    assert "- 82" in ws.show("metadata/ports")


def test_when_both_sides_changed_a_segment_neither_value_is_lost(ws):
    ws.set_metadata("port", 80)
    ws.on("main").branch("side", "Try").set_metadata("port", 81)
    ws.set_metadata("port", 82)
    ws.merge("side")
    assert ws.get_metadata("port") == 81
    assert ws.get_metadata(re.search(r"port\.replaced-\w+", ws.brief())[0]) == 82


def test_segments_survive_a_merge_by_1_1_2(files, old_python):
    files.set_metadata("on-main", 1)
    files.branch("side", "Try").set_metadata("on-side", 2)
    subprocess.run(
        [old_python, "-Ic", "import contexa; contexa.GCCWorkspace('.').merge('side')"], cwd=files.root, check=True
    )
    assert [files.on("main").get_metadata(name) for name in ("on-main", "on-side")] == [1, 2]


def test_bad_segments_are_refused(ws):
    ws.set_metadata("ports", 1)
    with pytest.raises(FileNotFoundError, match="Did you mean 'ports'"):
        ws.get_metadata("port")
    for name, value in ("../x", 1), ("a:b", 1), ("x", object()), ("x", "y" * 2_000_000):
        with pytest.raises(ValueError):
            ws.set_metadata(name, value)
    assert "NAME`: ports\n" in ws.brief()


def test_refresh_describes_tracked_files_and_no_secret(cli, files):
    for name in "app.py", "pyproject.toml", "untracked.py", ".env":
        (files.root / name).write_text("TOKEN=hunter2")
    git(files.root, "init")
    git(files.root, "add", "app.py", "pyproject.toml", ".env", ".GCC")
    cli("metadata", "--refresh", env={"TOKEN": "hunter2"})
    assert files.get_metadata("file_structure") == {"./": [".env", "app.py", "pyproject.toml"]}
    environment = cli.json("metadata", "env_config")
    assert (list(environment["languages"]), environment["dependency_files"]) == (["python"], ["pyproject.toml"])
    assert "hunter2" not in str(environment)


def test_steps_and_commits_scroll_both_ways(ws):
    steps, commits = zip(*[(ws.log_ota(str(n), "", ""), ws.commit(f"Part {n}")) for n in range(7)], strict=True)
    for read, records in (ws.steps, list(steps)), (ws.commits, list(commits)):
        assert read(last=2, before=records[5].ref) == records[3:5]
        assert read(first=2, after=records[1].ref) == records[2:4]
        assert read(last=0) == read(after=records[6].ref) == read(last=3, before=records[0].ref) == []
    with pytest.raises(FileNotFoundError, match="not one of the commits"):
        ws.commits(before="main:2")


@pytest.mark.slow
def test_every_view_on_the_command_line(cli, files):
    for number in range(1, 8):
        files.log_ota(f"output {number}", "", f"command {number}")
        commit = files.commit(f"Part {number}")
    page = cli("context", "-k", "3").out
    assert re.findall(r"Part (\d)", page) == ["5", "6", "7"]
    page = cli(*re.search("Earlier: contexa (.*)", page)[1].split()).out
    assert re.findall(r"Part (\d)", page) == ["2", "3", "4"]
    assert re.findall(r"Part (\d)", cli(*re.search("Later: contexa (.*)", page)[1].split()).out) == ["5", "6", "7"]
    assert len(cli.json("context", "--log")["steps"]) == 7
    assert "main:3 command 3 ⇒ output 3\n" in cli("context", "--log", "1", "--after", "main:2").out
    assert "command 7" in cli("context", "--commit", commit.commit_id).out
    cli("metadata", "ports", "{web: 80}")
    assert "web: 80" in cli("context", "--metadata", "ports").out
    hit = cli("search", "output", "4", "--kind", "step", "-n", "1").out
    assert hit == f"main:4 command 4 output 4 ({files.steps()[3].timestamp[:10]})\n"
    assert "## Matches" in cli("context", "--query", "output").out
    cli("context", "-k", "1", "--log", code=2)


def test_a_summary_stands_for_all_earlier_commits(ws):
    for number in range(12):
        ws.commit(f"Detail {number}")
    ws.commit("Started the writer", previous_summary="The reader is finished")
    for number in range(30):
        briefing = ws.brief()
        assert "The reader is finished" in briefing
        assert "Detail" not in briefing
        ws.commit(f"Later {number}")
    assert "The reader is finished" in ws.branch("side", "Try").brief()


def test_a_corrected_commit_leaves_the_briefing(ws):
    wrong = ws.commit("The port is 8080")
    ws.commit("Unrelated")
    right = ws.commit("The port is 9090", corrects=wrong.ref)
    assert (ws.brief().count("8080"), ws.brief().count("9090")) == (0, 1)
    assert f"CORRECTED by {right.commit_id}" in ws.show(wrong.ref)
    ws.commit("The port is 7070", corrects=right.ref)
    assert re.findall(r"port is (\d+)", ws.brief()) == ["7070"]
    with pytest.raises(ValueError, match="one commit"):
        ws.commit("No", corrects="main")


def test_a_correction_reaches_the_merge_that_repeated_the_mistake(ws):
    wrong = ws.branch("side", "Try").commit("The port is 8080")
    ws.merge("side")
    assert "port is 8080" in ws.brief()
    ws.commit("The port is 9090", corrects=wrong.ref)
    for briefing in ws.brief(), ws.brief(branch="side"):
        assert ("port is 8080" in briefing, "port is 9090" in briefing) == (False, True)
