"""The real coding agents, each with a throw-away home, an empty environment, a dummy key and a scripted model."""

import pytest
from client_launches import LAUNCHES
from helpers import git
from past_sessions import CAUSE, REFUNDS_AGAIN, import_past
from real_clients import IN_EVERY_RUN, contexa, each, running
from scripted_model import Reply

from contexa import GCCWorkspace


def setup(project, client, *options):
    return contexa(project.parent / "home", project, "setup", client, *options)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "project").mkdir()
    git(tmp_path / "project", "init")
    return tmp_path / "project"


@pytest.mark.parametrize("client", each(*IN_EVERY_RUN, "copilot-cli", "qwen-code"))
@pytest.mark.one_of_its_kind("claude-code")
def test_a_rule_a_recall_and_a_note_reach_the_model_and_are_not_recorded(project, client):
    setup(project, client)
    ws = GCCWorkspace(project)
    import_past(ws)
    rule = ws.remember("Never touch migrations: the DBA owns it.").text
    note = ws.remember("A lock does not stop the second payment.", kind="dead-end", paths=["billing/"]).text
    with running(client, project.parent / "home", project) as agent:
        read = agent.shell("cat billing/refunds.py")
        requests = agent.converse(REFUNDS_AGAIN, read, read, Reply("It is the retry."))
    counts = [[request.count(text) for text in (rule, CAUSE, note)] for request in requests]
    assert counts == [[1, 1, 0], [1, 1, 1], [1, 1, 1]]
    # All that stood before the recall is sent again unchanged, so a prompt cache holds.
    # Claude Code sends the last message as a list of parts, to mark where its cache ends.
    assert len({request.partition(CAUSE)[0].replace('[{"type":"text","text":', "") for request in requests}) == 1
    setup(project, client, "--import")
    recorded = [text for step in ws.steps()[6:] for text in (step.observation, step.thought)]
    assert REFUNDS_AGAIN in recorded
    assert not [text for text in recorded if rule in text or CAUSE in text or note in text]


@pytest.mark.parametrize("client", each())
def test_after_setup_the_agent_remembers(project, client):
    lull = 0.5 if client == "copilot-cli" else 0  # it saves its transcript only while the model keeps it waiting
    setup(project, client)
    ws = GCCWorkspace(project)
    with running(client, project.parent / "home", project) as agent:
        requests = agent.converse(
            "Find the magic number",
            agent.shell("echo $((6 * 707))", "It may be a product."),
            agent.our_tool("branch", name="verify", purpose="Check it another way")._replace(seconds=lull),
            agent.shell("echo $((4000 + 242))"),
            Reply("The magic number is 4242."),
        )
        assert "Created `verify` from `main`" in requests[2]
        request, step = ws.steps()
        assert (request.observation, step.thought) == ("Find the magic number", "It may be a product.")
        assert ["4242" in step.observation for step in (step, *ws.steps("verify"))] == [True, True]
        assert "The magic number is 4242." in ws.commits("verify")[0].this_commit_contribution

        first = agent.converse("What next?", Reply("Nothing."))[0]
        assert [text for text in ("Find the magic number", "The magic number is 4242.") if text not in first] == []
        if client != "qwen-code":  # which reports no end with -p, so the first session may still be on that branch
            assert "branch `verify`" in first

        if client in ("claude-code", "codex"):  # Gemini CLI has no hook after a compaction; see the others' own tests
            last = agent.converse(
                "Go on",
                agent.shell("echo $((1000 + 111))"),
                agent.shell("echo $((2000 + 222))", input_tokens=990_000),
                Reply("<summary>We echoed.</summary>"),
                Reply("Finished."),
            )[-1]
            assert "We echoed" in last
            assert "echo $((2000 + 222))" in last.rpartition("branch `verify`")[2]
            assert any("We echoed" in commit.previous_progress_summary for commit in ws.commits("verify"))

    commits = len(ws.commits()) + len(ws.commits("verify"))
    imported = setup(project, client, "--import")
    assert imported["past_transcripts"]
    assert (imported["imported_steps"], len(ws.commits()) + len(ws.commits("verify"))) == (0, commits)
    assert "capture failed" not in ws.brief()


@pytest.mark.parametrize("client", each("codex"))
def test_a_subagent_of_the_newer_kind_has_its_own_task_and_an_import_adds_nothing(project, client):
    setup(project, client)
    ws, its_own = GCCWorkspace(project), "NEW_TASK\\nTask name: /root/pages"
    with running(client, project.parent / "home", project) as agent:
        agent.converse(
            "Have the pages counted",
            Reply("", "collaboration__spawn_agent", {"task_name": "pages", "message": "Count the pages"}),
            agent.shell("echo $((3 * 4))", only_to=its_own),
            Reply("There are twelve.", only_to=its_own),
            Reply("", "collaboration__wait_agent", {"timeout_ms": 60_000}),
            Reply("It found twelve."),
            options=["--enable", "multi_agent_v2"],
        )
    (branch,) = set(ws.list_branches()) - {"main"}
    assert [step.observation for step in ws.steps(branch) if step.kind == "task"] == ["Count the pages"]
    before = {name: (ws.steps(name), ws.commits(name)) for name in ws.list_branches()}
    setup(project, client, "--import")
    assert {name: (ws.steps(name), ws.commits(name)) for name in ws.list_branches()} == before

    fresh = GCCWorkspace(project.parent / "fresh")
    fresh.init("Pages")
    fresh.import_transcript(setup(project, client, "--dry-run")["past_transcripts"][0])
    task, command = fresh.steps(branch)
    assert (task.observation, command.observation.endswith("12\n")) == ("Count the pages", True)
    assert [commit.this_commit_contribution for commit in fresh.commits(branch)] == ["There are twelve."]


@pytest.mark.parametrize("client", each("copilot-cli"))
def test_a_long_output_is_kept_whole_without_the_note_that_came_with_it(project, client):
    setup(project, client)
    ws, numbers = GCCWorkspace(project), "".join(f"{number}\n" for number in range(1, 501))
    note = ws.remember("These are not primes.", kind="fact", paths=["numbers.txt"]).text
    (project / "numbers.txt").write_text(numbers)
    with running(client, project.parent / "home", project) as agent:
        assert note in agent.converse("List them", agent.shell("cat numbers.txt; exit 3"), Reply("Listed."))[1]
    fresh = GCCWorkspace(project.parent / "fresh")
    fresh.init("Numbers")
    fresh.import_transcript(setup(project, client, "--dry-run")["past_transcripts"][0])
    live, imported = (one.steps()[1].observation for one in (ws, fresh))
    assert (live == imported, live.startswith(numbers), live.endswith("exit code 3>")) == (True, True, True)


@pytest.mark.clients
def test_work_begun_in_one_client_carries_on_in_the_next(project):
    """The work goes once round all of them, so that each both takes it up and hands it on."""
    clients, rule = list(LAUNCHES), "Never round before the tax is added."
    for client in clients:
        setup(project, client)
    handed_on = []
    for number, client in enumerate([*clients, clients[0]]):
        finding, file = f"Part {number} of the totals is mended.", f"part_{number}.py"
        with running(client, project.parent / "home", project) as agent:
            keep_the_rule = [] if number else [agent.our_tool("remember", text=rule)]
            request = "Carry on with the totals" if number else f"Mend the rounding of totals. {rule}"
            first = agent.converse(request, *keep_the_rule, agent.shell(f"echo x > {file}"), Reply(finding))[0]
        assert [text for text in handed_on if text not in first] == [], client
        handed_on = [rule, finding, file]
    sessions = GCCWorkspace(project).sessions()
    assert sorted(session.client for session in sessions) == sorted([*clients, clients[0]])
