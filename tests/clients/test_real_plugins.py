"""The real OpenCode and pi, which load a JavaScript file of ours."""

import json
import os
import subprocess

import pytest
from helpers import git
from past_sessions import CAUSE, REFUNDS_AGAIN, import_past
from real_clients import contexa, each, name_of, running
from scripted_model import Reply

from contexa import GCCWorkspace, _clients
from contexa._clients.opencode import database
from contexa._clients.setups import Programs
from contexa._history import reads

in_each = pytest.mark.parametrize("client", each("opencode", "opencode-2", "pi"))
PATH_ARGUMENT = {"opencode": "filePath", "opencode-2": "path", "pi": "path"}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    git(tmp_path / "project", "init")
    return tmp_path / "project"


def stored_calls(ws, branch="main"):
    count = len(ws.steps(branch))
    with ws._memory.transaction() as tx:
        return [step.call for step in tx.read(reads.steps_of(branch), 0, count) if step.call]


def everything(ws):
    return {name: (ws.steps(name), ws.commits(name)) for name in ws.list_branches()}


def assert_an_import_adds_nothing(client, home, project):
    before = everything(GCCWorkspace(project))
    assert contexa(home, project, "setup", name_of(client), "--import")["past_transcripts"]
    assert everything(GCCWorkspace(project)) == before


@in_each
def test_a_session_is_recorded_and_briefed_again_after_a_compaction(client, home, project):
    contexa(home, project, "setup", name_of(client))
    ws = GCCWorkspace(project)
    with running(client, home, project) as agent:
        agent.model.aside_reply = "We greeted."
        requests = agent.converse(
            "Add a greeting file",
            agent.shell("echo hi", "First, a trial."),
            agent.shell("echo $((6 * 707)); exit 3"),
            Reply("", "read", {PATH_ARGUMENT[client]: "absent.txt"}),
            Reply("", "write", {PATH_ARGUMENT[client]: "hello.txt", "content": "hi\n"}),
            agent.our_tool("branch", name="verify", purpose="Check it another way"),
            agent.shell("cat hello.txt", input_tokens=990_000),
            *(
                [Reply("## Objective\nWe greeted.")] if client == "opencode-2" else []
            ),  # which offers its tools even then
            Reply("The greeting is in hello.txt."),
        )
    request, first_call, *_ = ws.steps()
    assert (request.observation, first_call.thought) == ("Add a greeting file", "First, a trial.")
    assert [(call.kind, call.failed, call.changed) for call in stored_calls(ws)] == [
        ("run", False, ()),
        ("run", True, ()),
        ("read", True, ()),
        ("edit", False, ("hello.txt",)),
    ]
    assert [call.command for call in stored_calls(ws, "verify")] == ["cat hello.txt"]
    compaction, turn = ws.commits("verify")
    assert "We greeted." in compaction.previous_progress_summary
    assert turn.this_commit_contribution == "The greeting is in hello.txt."
    assert "We greeted." in requests[-1]
    assert requests[-1].count("This is your own work so far") == 1
    assert "exit 3" in requests[-1]
    assert_an_import_adds_nothing(client, home, project)


@in_each
def test_a_rule_a_recall_and_a_note_come_once_with_two_setups_and_after_a_resume(client, home, project, monkeypatch):
    contexa(home, project, "setup", name_of(client))
    (own,) = _clients.setup_of(name_of(client)).entries(project, Programs(("",), ""))
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", {"HOME": str(home), "PATH": os.environ["PATH"]})
        (users,) = _clients.setup_of(name_of(client)).entries(None, Programs(("",), ""))
    users.path.parent.mkdir(parents=True)
    users.path.write_bytes(own.path.read_bytes())
    ws = GCCWorkspace(project)
    import_past(ws)
    rule = ws.remember("Never touch migrations: the DBA owns it.").text
    note = ws.remember("A lock does not stop the second payment.", kind="dead-end", paths=["billing/"]).text
    with running(client, home, project) as agent:
        read = agent.shell("cat billing/refunds.py")
        requests = agent.converse(REFUNDS_AGAIN, read, read, Reply("It is the retry."))
        (resumed,) = agent.converse("Are you sure?", Reply("Yes."), options=["--continue"])
        assert not [aside for aside in agent.model.asides if rule in aside]  # such as the request for a title
    counts = [[request.count(text) for text in (rule, CAUSE, note)] for request in requests]
    assert counts == [[1, 1, 0], [1, 1, 1], [1, 1, 1]]
    assert CAUSE in resumed
    first, second, third = (json.loads(request)["messages"] for request in requests)
    assert (second[: len(first)], third[: len(second)]) == (first, second)  # so a prompt cache holds
    assert_an_import_adds_nothing(client, home, project)
    steps = ws.steps()[6:]
    assert [step.kind for step in steps] == ["request", "step", "step", "request", "reply"]
    assert not [step for step in steps for text in (rule, CAUSE, note) if text in step.observation + step.thought]


@pytest.mark.parametrize("client", each("opencode", "opencode-2"))
def test_a_subagent_gets_a_branch_and_a_session_in_a_subfolder_is_recorded(client, home, project):
    contexa(home, project, "setup", name_of(client))
    ws = GCCWorkspace(project)
    rule = ws.remember("Never touch migrations: the DBA owns it.").text
    (project / "docs").mkdir()
    tool, kind = ("task", "subagent_type") if client == "opencode" else ("subagent", "agent")
    with running(client, home, project) as agent:
        requests = agent.converse(
            "Have the pages counted",
            Reply("", tool, {"description": "Count", "prompt": "Count the pages", kind: "general"}),
            agent.shell("echo 12 > count.txt"),
            agent.our_tool("log", observation="Drafts are left out."),
            Reply("There are twelve."),
            Reply("It found twelve pages."),
            folder=project / "docs",
        )
    assert rule in requests[1]
    (branch,) = set(ws.list_branches()) - {"main"}
    (task, _, logged), command = ws.steps(branch), stored_calls(ws, branch)[0]
    assert (task.kind, task.observation, command.changed) == ("task", "Count the pages", ("docs/count.txt",))
    assert logged.observation == "Drafts are left out."
    assert "There are twelve." in ws.steps()[-1].observation
    assert ws.commits()[-1].this_commit_contribution == "It found twelve pages."
    assert [session.subagents for session in ws.sessions()] == [(branch,)]
    assert_an_import_adds_nothing(client, home, project)


@pytest.mark.slow
@pytest.mark.clients
def test_a_session_goes_on_from_opencode_1_in_version_2_and_is_imported_once(home, project):
    contexa(home, project, "setup", "opencode")
    ws = GCCWorkspace(project)
    rule = ws.remember("Never touch migrations: the DBA owns it.").text
    with running("opencode", home, project) as agent:
        agent.converse("Multiply them", agent.shell("echo $((6 * 707))"), Reply("It is 4242."))
    with running("opencode-2", home, project) as agent:
        script = agent.shell("echo $((4242 + 1))"), Reply("It is 4243.")
        first = agent.converse("Add one", *script, options=["--continue"])[0]
    assert (rule in first, "It is 4242." in first, len(ws.sessions())) == (True, True, 1)
    assert_an_import_adds_nothing("opencode", home, project)
    live = [step.observation for step in ws.steps()]
    assert live == ["Multiply them", "4242\n", "Add one", "4243\n"]


@pytest.mark.slow
@pytest.mark.clients
def test_an_export_of_opencode_2_is_imported(home, project, files, tmp_path):
    with running("opencode-2", home, project) as agent:
        agent.converse("Multiply them", agent.shell("echo $((6 * 707))"), Reply("It is 4242."))
        [session] = database.sessions(home / ".local/share/opencode/opencode.db")
        command = agent.launch.command[0], "session", "export", "--standalone", session["id"]
        export = subprocess.check_output(command, cwd=project, env=agent.environment, stdin=subprocess.DEVNULL)
    (tmp_path / "export.json").write_bytes(export)
    assert not files.import_transcript(tmp_path / "export.json").warnings
    assert [step.observation for step in files.steps()] == ["Multiply them", "4242\n"]
    assert files.sessions()[0].outcome == "It is 4242."
