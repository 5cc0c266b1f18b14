"""`contexa sessions`, `status`, and `show` of a session."""

import contextlib
import json
import re
import time
from dataclasses import replace

import pytest
from click.testing import CliRunner
from helpers import git
from session_scripts import Live, edit, transcript

from contexa._cli import cli
from contexa._sessions import session_document, stored_sessions
from contexa._store import SHARED

SPLIT = edit("/home/ada/shop/billing/split.py")
ROUNDING = [
    ("Totals are a cent off on three-way splits.", [], "Each share is rounded by itself. Shall I fix that?"),
    ("yes, go ahead", [SPLIT], "Done. All 12 tests pass. Three-way splits now give the last share the remainder."),
    ("Also document the tax rates", [edit("/home/ada/shop/README.md")], "Documented."),
]

reread_time_zone = getattr(time, "tzset", lambda: None)  # Windows has none, so Wine is started in UTC


@pytest.fixture
def run(tmp_path, monkeypatch):
    def invoke(*arguments, code=0):
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        reread_time_zone()
        yield invoke
    reread_time_zone()


@pytest.fixture
def project(ws, tmp_path):
    export = [("Write the CSV export", [edit("/home/ada/shop/export.py")], "The export is written.")]
    ws.import_transcript(transcript(tmp_path, "s2", export, git_branch="csv", day="2026-03-05"))
    ws.import_transcript(transcript(tmp_path, "s1", ROUNDING, git_branch="fix-rounding"))
    return ws


def test_the_list_tells_each_sessions_task_and_outcome(project, run):
    first, second = run("sessions").split("\n\n")
    assert first.startswith(f"{project.sessions()[0].ref} 2026-03-02 12:00, on fix-rounding, claude-code")
    assert first.split("\n")[1:] == [
        "  Task: Totals are a cent off on three-way splits.",
        "  Outcome: Three-way splits now give the last share the remainder.",
        "  Changed: billing/split.py, README.md",
    ]
    assert "Write the CSV export" in second
    assert "last 1 of 2" in run("sessions", "-n", "1")


def test_sessions_are_picked_by_day_and_git_branch(project, run, tmp_path):
    def ids(*options):
        return [session["id"] for session in json.loads(run("sessions", "--json", *options))]

    assert ids("--day", "2026-03-02") == ids("--until", "2026-03-04") == ids("--git-branch", "fix-rounding") == ["s1"]
    assert ids("--since", "2026-03-02T13:00") == ["s2"]
    Live(tmp_path, "s1").ask("Where were we with the rounding?")
    assert ids("--day", "today") == ["s1"]
    assert ids("--day", "2026-03-05") == ["s2"]  # the first lay idle then
    assert ids("--since", "7d") == ["s1"]
    assert "No session fits" in run("sessions", "--day", "2025-01-01")
    assert "2026-12-25" in run("sessions", "--day", "03/02/26", code=2)


def test_sessions_are_picked_by_author_and_found_by_their_ref(project, run):
    first = project.sessions()[0]
    with project._memory.transaction() as tx:
        name = stored_sessions.document_name(first.ref)
        tx.put(SHARED, name, session_document.dump(replace(first, author="Zoë Adler")))
    assert [each["id"] for each in json.loads(run("sessions", "--json", "--author", "zoe"))] == ["s1"]
    assert "No session fits" in run("sessions", "--author", "Bo")
    assert "Totals are a cent off" in run("search", "-n", "1", first.ref)


def test_a_files_history_gives_the_request_behind_the_change(project, run, tmp_path, monkeypatch):
    (tmp_path / "billing").mkdir()
    if (tmp_path / ".GCC").is_dir():
        monkeypatch.chdir(tmp_path / "billing")
        assert run("sessions", "--file", "split.py") == run("sessions", "--file", ".")
        monkeypatch.chdir(tmp_path)
    assert run("sessions", "--file", "billing/split.py").split("\n")[1:] == [
        "  Asked: yes, go ahead",
        "    Following up: Totals are a cent off on three-way splits.",
        "    Changed: billing/split.py (step main:6)",
        "    Replied: Three-way splits now give the last share the remainder.",
        "",
    ]
    assert "Asked: Also document the tax rates" in run("sessions", "--file", "README.md")
    assert "No recorded session changed other.py" in run("sessions", "--file", "other.py")
    assert "Did you mean billing/split.py?" in run("sessions", "--file", "Split.py")


def test_a_change_never_gets_the_reply_to_a_later_request(ws, run, tmp_path):
    turns = [
        ("Fix the rounding of splits", [SPLIT], ""),
        ("Document the tax rates", [edit("README.md")], "Documented."),
    ]
    ws.import_transcript(transcript(tmp_path, "s1", turns))
    assert "Replied" not in run("sessions", "--file", "billing/split.py")


def test_a_day_has_only_its_own_part_of_a_session(ws, run, tmp_path):
    ws.import_transcript(transcript(tmp_path, "s1", ROUNDING[:2]))
    ws.import_transcript(transcript(tmp_path, "s1", ROUNDING, day="2026-03-03"))
    assert "tax rates" not in run("sessions", "--day", "2026-03-02")
    assert run("sessions", "--day", "2026-03-03").split("\n")[1:4] == [
        "  Asked: Also document the tax rates",
        "    Changed: README.md",
        "    Replied: Documented.",
    ]


def test_import_gives_a_repository_without_memory_a_private_one(run, tmp_path):
    git(tmp_path, "init")
    (tmp_path / "src").mkdir()
    run_file = tmp_path / ".git/run.json"
    run_file.write_text(json.dumps([{"role": "user", "content": "Round the totals"}]))
    with contextlib.chdir(tmp_path / "src"):
        assert "Created a private memory" in run("import", str(run_file))
    assert "Round the totals" in run("status")
    assert not git(tmp_path, "status", "--porcelain")


def test_show_tells_a_session_with_refs_and_in_pages(project):
    ref = project.sessions()[0].ref
    whole = project.show(ref)
    assert project.show("s1") == whole
    assert "CSV" not in whole
    course = whole.partition("## Its 3 requests and 6 steps\n")[2].splitlines()
    assert len(course) == 8
    for line in course:
        assert f"in session {ref}" in project.show(line.split()[0])

    lines, offset = [], "0"
    while offset:
        page = project.show(ref, offset=int(offset), budget=130)
        lines += [line for line in page.splitlines()[1:] if not line.startswith("[")]
        offset = "".join(re.findall(r"more: show \w+ offset=(\d+)", page))
    assert lines == whole.splitlines()[1:]


def test_subagents_are_left_to_their_session(project, run, tmp_path):
    three = Live(tmp_path, "s3")
    three.ask("Audit the refunds")
    for agent in "a1b2c3d4e5", "a9f8e7d6c5":
        helper = Live(tmp_path, "s3", agent_id=agent, agent_type="Explore")
        helper.edit("refunds.py")
    helper.reply("Refunds are doubled.")
    status = run("status")
    assert "## 3 sessions" in status
    assert re.search(r"running now +Audit the refunds\n\w+ 2026-03-05 12:00 \[csv\] Write", status)
    assert "agent-" not in status + run("branch") + project.show("branches")
    assert "and 2 branches of subagents" in run("branch")
    assert "agent-a1b2c3d4" in run("branch", "--all")
    assert "agent-a1b2c3d4/ Subagent, 1 step" in project.show("s3")
