"""The real Claude Code uses git as it works, on the scripted model."""

import shutil

from helpers import git
from real_clients import contexa, running
from repositories import commit_file, every_object, repository
from scripted_model import Reply


def test_it_commits_and_switches_branches_and_its_next_session_is_briefed(node_modules, tmp_path):
    home, project = tmp_path / "home", repository(tmp_path / "project")
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    contexa(home, project, "setup", "claude-code")
    commit_file(project, "b.py", "two\n")
    with running("claude-code", home, project) as agent:

        def converse(prompt, *commands, answer):
            requests = agent.converse(prompt, *map(agent.shell, commands), Reply(answer))
            assert git(project, "status", "--short") == ""
            return requests[0]

        converse(
            "Mend the rounding of totals",
            "git checkout -b rounding && echo epsilon > a.py",
            "git stash --all && git reset --hard && git clean -fdx",
            "echo cents > a.py && git add --all && git commit -m 'Count in cents'",
            "git checkout trunk",
            "git checkout rounding",
            answer="An epsilon did not help, so totals are now counted in cents.",
        )
        assert git(project, "log", "-1", "--format=%D %s") == "HEAD -> rounding Count in cents\n"
        briefed = converse("Merge it", "git checkout trunk && git merge --ff-only rounding", answer="It is merged.")
    assert "Mend the rounding of totals" in briefed and "An epsilon did not help" in briefed
    assert git(project, "log", "-1", "--format=%D %s") == "HEAD -> trunk, rounding Count in cents\n"
    assert "did not help" not in every_object(project)


def test_a_session_in_a_fresh_clone_is_briefed_on_one_in_a_clone_that_was_deleted(node_modules, tmp_path):
    home, hub, project = tmp_path / "home", repository(tmp_path / "hub"), tmp_path / "project"
    home.mkdir()
    git(tmp_path, "clone", hub, project)
    contexa(home, home, "install", "claude-code")
    with running("claude-code", home, project) as agent:
        agent.converse("Mend the rounding of totals", agent.shell("cat a.py"), Reply("An epsilon did not help."))
        assert git(project, "status", "--short", "--ignored") == ""
        shutil.rmtree(project)
        git(tmp_path, "clone", hub, project)
        briefed = agent.converse("Go on", Reply("I will."))[0]
    assert "Mend the rounding of totals" in briefed and "An epsilon did not help" in briefed
    assert git(project, "status", "--short", "--ignored") == ""
