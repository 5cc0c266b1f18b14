"""Every record knows its session, and a session's document follows its work."""

import json

from helpers import git, reopened
from session_scripts import Live, edit, shell, transcript

ROUNDING = [
    ("hi", [], "Hello! What shall we do?"),
    (
        "Totals are a cent off on three-way splits.",
        [edit("/home/ada/shop/billing/split.py"), edit("/tmp/try.py"), shell("pytest", "3 passed in 0.1s")],
        "The cause was that `split_bill` rounded each share by itself. The last share now takes the remainder.",
    ),
    ("ok commit it", [shell("git commit -am x", "[fix-rounding 1a2b3c4] Round once\n 1 file changed")], "Done."),
]


def test_an_import_tells_who_did_what(ws, tmp_path):
    ws.import_transcript(transcript(tmp_path, "s1", ROUNDING, git_branch="fix-rounding"))
    [session] = ws.sessions()
    assert (session.id, session.client, session.git_branch) == ("s1", "claude-code", "fix-rounding")
    assert session.task == "Totals are a cent off on three-way splits."
    assert session.outcome.startswith("The cause was that `split_bill` rounded")
    assert session.files == ("billing/split.py",)
    assert session.git_commits == (("1a2b3c4", "Round once"),)
    assert session.started.startswith("2026-03-02T12:00:00")


def test_importing_a_growing_transcript_gives_the_same_session(ws, tmp_path):
    for length in 2, 3, 3:
        ws.import_transcript(transcript(tmp_path, "s1", ROUNDING[:length]))
    [session] = ws.sessions()
    assert (session.request_count, session.step_count) == (3, len(ws.steps()))
    assert session.edits == {"billing/split.py": 1}


def test_a_run_that_names_no_session_is_one(ws, tmp_path):
    for task in "Upgrade the tax tables", "Write the CSV export", "Write the CSV export":
        path = tmp_path / "run.json"
        path.write_text(json.dumps([{"role": "user", "content": task}, {"role": "assistant", "content": "Done."}]))
        ws.import_transcript(path)
    assert [session.task for session in ws.sessions()] == ["Upgrade the tax tables", "Write the CSV export"]


def test_sessions_are_picked_by_git_branch_and_by_file(ws, tmp_path):
    export = [("Write the CSV export", [edit("/srv/other/billing/export.py")], "It is written.")]
    ws.import_transcript(transcript(tmp_path, "s2", export, git_branch="csv", day="2026-03-05", cwd="/srv/other"))
    ws.import_transcript(transcript(tmp_path, "s1", ROUNDING))

    def ids(**choice):
        return [session.id for session in ws.sessions(**choice)]

    assert ids() == ids(path="billing") == ["s1", "s2"]
    assert ids(last=1) == ids(git_branch="csv") == ids(path=tmp_path / "billing/export.py") == ["s2"]
    assert ids(path="bill") == ids(last=0) == []


def test_hooks_keep_a_session_from_its_first_request_to_its_end(ws, tmp_path):
    git(tmp_path, "init", "-b", "fix-rounding")
    git(tmp_path, "config", "user.name", "Ada")
    one = Live(tmp_path, "one")
    one.send("SessionStart", source="startup")
    assert ws.sessions() == []
    one.ask("Totals are a cent off")
    ws = reopened(ws)  # with a database, the first session has made the folder that holds the spool
    one.edit("split.py")
    helper = Live(tmp_path, "one", agent_id="a1b2c3d4e5", agent_type="Explore")
    helper.edit("test_split.py")
    helper.reply("I added a test of three-way splits.")
    one.reply("Fixed the rounding in split.py.")
    [session] = ws.sessions()
    assert (session.client, session.author, session.git_branch) == ("claude-code", "Ada", "fix-rounding")
    assert (session.files, session.outcome) == (("split.py", "test_split.py"), "Fixed the rounding in split.py.")
    assert session.is_running

    one.send("SessionEnd")
    two = Live(tmp_path, "two")
    two.send("SessionStart", source="clear")
    two.ask("Now write the CSV export")
    assert [(each.id, each.follows, each.is_running) for each in ws.sessions()] == [
        ("one", "", False),
        ("two", "one", True),
    ]
