"""What is said of a session is true of it: its tests, its files, and which request a reply answers."""

from datetime import UTC, datetime

import pytest
from helpers import git
from session_scripts import Live, edit, shell, transcript

from contexa import GCCWorkspace
from contexa._operations import removals
from contexa._sessions import session_updates

TASK = "Totals are a cent off on three-way splits."
FIXED = "The last share now takes the remainder."
SPLIT = edit("/home/ada/shop/billing/split.py")
STARTED = shell(
    "pytest", "Command running in background with ID: b12. Output is being written to: /tmp/tasks/b12.output"
)


def session_of(ws, tmp_path, calls, *later_turns):
    ws.import_transcript(transcript(tmp_path, "s1", [(TASK, calls, FIXED), *later_turns]))
    return ws.sessions()[0]


def waited(output, id="b12", status="completed"):
    return "TaskOutput", {"task_id": id}, f"<task_id>{id}</task_id>\n<status>{status}</status>\n{output}"


def polled(output):
    return "write_stdin", {"session_id": 71}, output


@pytest.mark.parametrize(
    ("calls", "last_test"),
    [
        ([shell("jest", "Test Suites: 1 passed\nTests: 26 passed")], "`jest` passed (26 passed)"),
        ([shell("bun test", "Exit code 1\n9 pass\n0 fail")], "`bun test` failed"),
        ([STARTED, waited("1 failed, 2 passed")], "`pytest` failed (1 failed, 2 passed)"),
        ([STARTED, SPLIT, waited("3 passed")], "`pytest` passed (3 passed); files changed since"),
        ([STARTED, waited("3 passed", id="b123")], "`pytest` gave no verdict"),
        ([STARTED, waited("3 passed", status="running")], "`pytest` gave no verdict"),
        ([STARTED, shell("tox", "4 passed"), waited("1 failed")], "`tox` passed (4 passed)"),
        ([STARTED, ("Read", {"file_path": "/tmp/tasks/b12.output"}, "  1\u2192FAILED a.py")], "`pytest` failed"),
        (
            [shell("go test", "Process running with session ID 71"), polled("Process exited with code 0\nok a")],
            "`go test` passed",
        ),
    ],
)
def test_the_last_test_run_is_told_as_it_ended(ws, tmp_path, calls, last_test):
    session = session_of(ws, tmp_path, calls)
    assert session.last_test == last_test
    [line] = [line for line in ws.brief(session=session.ref).splitlines() if line.startswith("- Last test run")]
    assert last_test.split("` ")[1].split()[0].rstrip(";") in line.lower()
    assert ("changed since" in line) == ("changed since" in last_test)


def test_a_clients_notice_ends_a_run_in_the_background(ws, tmp_path):
    session_of(ws, tmp_path, [STARTED])
    summary = '<summary>Background command "Test" failed with exit code 1</summary>'
    notice = f"<task-notification>\n<task-id>b12</task-id>\n{summary}\n</task-notification>"
    assert session_of(ws, tmp_path, [STARTED], (notice, [], "They fail.")).last_test == "`pytest` failed"


@pytest.mark.parametrize(
    "words",
    [
        "Command did not complete within its 120s timeout and was moved to the background (ID: b12).",
        "Command was manually backgrounded by user with ID: b12.",
    ],
)
def test_a_run_that_was_moved_to_the_background_gets_its_result(ws, tmp_path, words):
    assert session_of(ws, tmp_path, [shell("pytest", words), waited("1 failed")]).last_test.startswith(
        "`pytest` failed"
    )


@pytest.mark.parametrize(
    ("status", "last_test"), [("completed", "`pytest` passed (3 passed)"), ("running", "`pytest` gave no verdict")]
)
def test_hooks_link_a_background_run_to_its_result_without_a_transcript(files, status, last_test):
    live = Live(files.root, "s1")
    live.ask(TASK)
    live.call("Bash", {"command": "pytest"}, {"stdout": "", "stderr": "", "backgroundTaskId": "b12"})
    task = {"task_id": "b12", "status": status, "output": "...\n3 passed\n", "exitCode": None}
    live.call("TaskOutput", {"task_id": "b12"}, {"retrieval_status": "success", "task": task})
    live.reply(FIXED)
    assert files.sessions()[0].last_test == last_test


def test_pruning_loses_neither_the_verdict_nor_the_git_commits(ws, tmp_path):
    commit = shell("git commit -am 'Round once'", "[main 1a2b3c4] Round once")
    session = session_of(ws, tmp_path, [shell("pytest", "1 failed, 2 passed"), SPLIT, commit])
    removals.prune(ws._memory, datetime.now(UTC))
    briefing = ws.brief(session=session.ref)
    assert "- Last test run: `pytest` failed (1 failed, 2 passed); files changed since." in briefing
    assert "[pruned]" not in briefing
    with ws._memory.transaction() as tx:
        again = session_updates.rebuilt(tx, session)
    assert (again.last_test, again.git_commits) == (session.last_test, session.git_commits)


def test_a_file_in_a_sibling_worktree_is_the_projects(ws, tmp_path):
    calls = [edit("/home/ada/shop.worktrees/csv/billing/export.py"), edit("/home/ada/shop-docs/index.md")]
    session = session_of(ws, tmp_path, calls)
    assert ws.sessions(path="billing/export.py") == [session]
    assert not ws.sessions(path="index.md")
    assert "Changed: billing/export.py (in another worktree)\n" in ws.recall(TASK)
    assert "- Changed in the worktree `/home/ada/shop.worktrees/csv`: billing/export.py" in ws.brief(session="s1")


def test_git_knows_a_worktree_by_any_name(tmp_path):
    (shop := tmp_path / "shop").mkdir()
    for command in "init", "commit --allow-empty -m A", "worktree add ../other":
        git(shop, *command.split())
    (ws := GCCWorkspace(shop)).init()
    live = Live(shop, "s1")
    live.ask(TASK)
    live.edit(tmp_path / "other" / "split.py")
    live.reply(FIXED)
    assert "Changed: split.py (other worktree)" in ws.show(ws.sessions(path="split.py")[0].ref)
    assert "Read lately" not in ws.brief(session="s1")
    assert "split.py (in your worktree)" in Live(tmp_path / "other", "s2").send("SessionStart", source="startup")


def test_the_reply_to_a_slash_command_is_not_given_as_the_tasks(ws, tmp_path):
    reply = "No version was given, so I chose 0.7.0 because `split` is new. The old entry was wrong, so I removed it."
    session_of(ws, tmp_path, [], ("/changelog", [edit("/home/ada/shop/CHANGELOG.md")], reply))
    assert "Then asked: /changelog\nReported: No version" in ws.recall(TASK)


def test_a_request_that_was_answered_does_not_read_as_open(ws, tmp_path):
    session_of(ws, tmp_path, [SPLIT], ("Resolve the conflicts in the invoice template", [], "Done."))
    assert "Asked along the way: Resolve the conflicts" in ws.recall(TASK)
    path = tmp_path / "s1.jsonl"
    an_hour_later = path.read_text().replace("s1", "s2").replace("T12:", "T13:")
    path.with_name("s2.jsonl").write_text("\n".join(an_hour_later.splitlines()[:-1]))
    ws.forget(ws.sessions()[0].ref)
    ws.import_transcript(path.with_name("s2.jsonl"))
    assert "Asked last, with no reply: Resolve the conflicts" in ws.recall(TASK)


def test_one_transcript_on_two_branches_is_counted_once(ws, tmp_path):
    session = session_of(ws, tmp_path, [SPLIT])
    ws.import_transcript(tmp_path / "s1.jsonl", branch="copy")
    [again] = ws.sessions()
    assert (again.request_count, again.step_count, again.edits) == (1, session.step_count, session.edits)
    assert ws.show(session.ref).count("Asked at") == 1
    assert TASK in ws.show("copy:1")
    later = [(f"Explain invoice {number}", [], "It is paid.") for number in (1, 2)]
    ws.import_transcript(transcript(tmp_path, "s1", [(TASK, [SPLIT], FIXED), later[0]]), branch="copy")
    assert session_of(ws, tmp_path, [SPLIT], *later).request_count == 3
    assert ws.show(session.ref).count("Asked at") == 3


def test_another_checkouts_git_branch_is_not_told_as_the_sessions(ws, tmp_path):
    session_of(ws, tmp_path, [shell("cd ../docs && git status", "On branch drafts")])
    assert "- Git branch: `main`. In another folder (main:2), git named `drafts`." in ws.brief(session="s1")


def test_the_lines_of_a_command_stay_apart(ws, tmp_path):
    session_of(ws, tmp_path, [shell("rm \\\n  old.py\npython new.py", "")])
    assert "$ rm old.py; python new.py" in ws.brief(session="s1")


def test_a_quiet_git_commit_is_told(ws, tmp_path):
    session = session_of(ws, tmp_path, [SPLIT, shell("git commit -qam 'Round once'", "")])
    assert session.git_commits == (("", "Round once"),)
    briefing = ws.brief(session="s1")
    assert "- Changed before the last git commit: billing/split.py" in briefing
    assert "- Git commits, newest first: `Round once`\n" in briefing
