"""Sessions that share a memory branch, and what agents write through the tools."""

from dataclasses import replace

from session_scripts import Live

from contexa import _opener
from contexa._format.records import Commit
from contexa._history import reads
from contexa._operations import lookups, notes, writes
from contexa._operations.memory import memory_of


def agents_memory(ws, session):
    memory = replace(memory_of(ws))
    _opener.resume(memory, session)
    return memory


def test_a_turns_commit_covers_only_its_own_steps_and_files(ws, tmp_path):
    one, two = Live(tmp_path, "one"), Live(tmp_path, "two")
    one.ask("Fix the rounding")
    two.ask("Write the export")
    one.edit("split.py")
    two.edit("export.py")
    two.call("Read", {"file_path": str(tmp_path / "split.py")}, "...")
    two.reply("Exported.")
    one.edit("test_split.py")
    one.reply("Fixed.")
    two.ask("Add a header row")
    one.ask("Thanks, and the docs?")
    two.edit("export.py")
    one.edit("docs.md")
    one.reply("Documented.")
    two.reply("It has one.")
    with memory_of(ws).transaction() as tx:
        files = [set(commit.files) for commit in reads.last_commits(tx, "main", 4)]
    assert files == [{"export.py"}, {"split.py", "test_split.py"}, {"docs.md"}, {"export.py"}]
    assert [ws.show(commit.ref).split("\n")[1] for commit in ws.commits()] == [
        "Covers main:2-2, main:4-5",
        "Covers main:1-1, main:3-3, main:6-6",
        "Covers main:8-8, main:10-10",
        "Covers main:7-7, main:9-9",
    ]


def test_what_an_agent_writes_by_a_tool_is_its_sessions(ws, tmp_path):
    Live(tmp_path, "one").ask("Speed up the tax lookup")
    memory = agents_memory(ws, "one")
    step = writes.log_step(memory, "", "The lookup reads the file each time", "")
    writes.commit(memory, Commit(contribution="Cached the tax tables, since the lookup read them each time."))
    [session] = ws.sessions()
    assert (session.step_count, session.outcome[:21]) == (2, "Cached the tax tables")
    assert f"in session {session.ref}" in ws.show(step.ref)


def test_an_agents_note_names_its_session_and_client(ws, tmp_path):
    Live(tmp_path, "one").ask("Speed up the tax lookup")
    Live(tmp_path, "one", agent_id="a1b2c3d4e5", agent_type="Explore").send("SubagentStart")
    for caller, text in ("one", "Tax tables load slowly"), ("a1b2c3d4e5", "Rates come from a CSV file"):
        note, _ = notes.remember(agents_memory(ws, caller), text, kind="fact", by_agent=True)
        assert (note.author, note.source, note.is_users) == ("claude-code", ws.sessions()[0].ref, False)


def test_the_latest_request_goes_by_time_and_is_inherited(ws):
    def latest():
        return lookups.status(memory_of(ws)).request.observation

    ws.branch("side", "Try something").log_request("A")
    ws.on("main").log_request("B")
    ws.merge("side")
    assert latest() == "B"
    ws.branch("child", "Carry on")
    assert latest() == "B"
