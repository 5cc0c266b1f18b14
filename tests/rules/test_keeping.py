"""Keeping, listing and changing rules, and what an agent may not do to them."""

import json
import subprocess
from pathlib import Path

import pytest
from repositories import clones_of_a_hub, contexa, event, repository, shared_text, turn

from contexa import BadInput, Tools


def kept(folder, *arguments):
    said = contexa(folder, "remember", *arguments, "--json")
    return json.loads(said[said.index("{") :])


def refs(folder, *arguments):
    return [note["ref"] for note in json.loads(contexa(folder, "notes", "--json", *arguments))]


def as_agent(ws, text, **arguments):
    return Tools(ws).call("contexa_remember", {"text": text, **arguments})


@pytest.fixture
def project(tmp_path):
    contexa(repository(tmp_path / "project"), "on")
    return tmp_path / "project"


def test_a_rule_is_met_by_its_given_and_its_derived_triggers(ws):
    push = ws.remember("Never push to main.")
    lock = ws.remember("Ask first.", before=["git push * main"], paths=["*.lock"], block=True)
    assert ws.rules_for("make && git push origin main") == [lock, push]
    assert (ws.rules_for("echo a > web/uv.lock"), ws.rules_for("git pull")) == ([lock], [])


@pytest.mark.parametrize(
    "given",
    [
        {"before": ["^git push"]},
        {"paths": ["src/{a,b}.py"]},
        {"block": True},
        {"before": ["make"], "kind": "fact"},
        {"before": ["make"], "block": True, "when_done": True},
    ],
)
def test_a_rule_that_could_not_hold_is_refused(files, given):
    with pytest.raises(BadInput):
        files.remember("Be careful.", **given)
    assert files.notes() == []


def test_saying_a_rule_again_can_strengthen_it_and_never_weakens_it(files):
    files.remember("Never push.")
    blocking = files.remember("Never push.", block=True)
    assert files.remember("Never push.") == blocking
    assert files.notes() == [blocking]


@pytest.mark.parametrize("where", [(), ("--everywhere",)])
@pytest.mark.parametrize(
    ("first", "again", "effect"),
    [
        (["--before", "make", "--block"], ["--before", "tox"], "Blocks: `make`, `tox`."),
        (["--before", "make"], ["--block"], "Blocks: `make`."),
        (["--block"], ["--before", "tox"], "Blocks: `npm publish`, `tox`."),
        (["--when-done"], ["--before", "tox"], "Stops once before: `tox`. Sends the agent back"),
        ([], ["--when-done"], "Stops once before: `npm publish`. Sends the agent back"),
    ],
)
def test_a_rule_that_is_said_again_keeps_its_commands_and_its_strength(project, where, first, again, effect):
    kept(project, "Never run `npm publish`.", *first, *where)
    ref = kept(project, "Never run `npm publish`.", *again, *where)["ref"]
    assert effect in contexa(project, "notes")
    assert kept(project, "Never run `npm publish`.", *again, *where)["ref"] == ref
    assert refs(project) == [ref]


def test_a_rule_that_is_said_again_keeps_the_path_that_its_words_show(files):
    (files.root / "migrations").mkdir()
    files.remember("Never edit migrations/.", block=True)
    rule = files.remember("Never edit migrations/.", before="alembic revision")
    assert rule.block
    assert files.rules_for("rm migrations/1.sql") == files.rules_for("alembic revision") == files.notes() == [rule]


@pytest.mark.parametrize(("first", "again"), [("block", "when_done"), ("when_done", "block")])
def test_a_rule_is_not_said_again_with_a_strength_that_would_end_its_own(files, first, again):
    rule = files.remember("Never push.", **{first: True})
    with pytest.raises(BadInput, match=f"contexa rule {rule.ref} --strength"):
        files.remember("Never push.", **{again: True})
    assert files.notes() == [rule]


def test_a_redaction_says_which_rule_has_lost_a_trigger(project, caplog):
    ref = kept(project, "Ask first.", "--before", "ssh vault7", "--block")["ref"]
    kept(project, "Never push, not even from vault7.", "--before", "git push")
    contexa(project, "redact", input="vault7")
    assert [message.partition(" stops")[0] for message in caplog.messages] == [f"Rule {ref} no longer"]


def test_remember_says_when_the_installed_hooks_cannot_stop_a_call(project):
    (settings := Path.home() / ".claude/settings.json").parent.mkdir()
    hook = {"type": "command", "command": "contexa-hook claude-code --all-projects"}
    settings.write_text(json.dumps({"hooks": {"PreToolUse": [{"matcher": "mcp__contexa__.*", "hooks": [hook]}]}}))
    assert "until you run `contexa install claude-code` again" in contexa(project, "remember", "Never push.", "--block")
    assert "Warning" not in contexa(project, "remember", "Be brief.")
    contexa(project, "install", "claude-code")
    assert "Warning" not in contexa(project, "remember", "Never push.", "--block")


def test_remember_counts_past_calls_and_notes_explains_a_match(project):
    turn(project, "a")
    turn(project, "b", session="two")
    said = contexa(project, "remember", "Ask first.", "--before", "make")
    assert "Stops once before: `make`.\nIt would have stopped 2 of the last 2 calls, in 2 sessions." in said
    assert "Stops once before: `make`." in contexa(project, "notes")
    assert "it runs `make all`, and the rule comes before `make`" in contexa(project, "notes", "--for", "sudo make all")


def test_the_user_changes_and_clears_a_stored_rules_triggers(project):
    ref = kept(project, "Never push to main.")["ref"]
    assert "Blocks: `git push * main`" in contexa(
        project, "rule", ref, "--before", "git push * main", "--strength", "block"
    )
    assert (refs(project, "--for", "git push origin main"), refs(project, "--for", "git push origin a")) == ([ref], [])
    contexa(project, "rule", ref, "--clear")
    assert (refs(project, "--for", "git push origin main"), refs(project)) == ([], [ref])


def test_a_rule_for_every_project_is_kept_anywhere_and_switched_off_in_one(project, tmp_path):
    contexa(other := repository(tmp_path / "other"), "on")
    turn(project, "a")
    ref = kept(tmp_path, "Never publish.", "--before", "npm publish", "--everywhere")["ref"]
    assert "Never publish." in event(project, "SessionStart", "new", source="startup")
    assert "Never publish." in contexa(project, "show", ref)
    contexa(other, "rule", ref, "--off")
    kept(tmp_path, "Never publish a package.", "--before", "npm publish", "--replaces", ref)
    assert [refs(each, "--for", "npm publish") for each in (project, other)] == [[ref], []]
    assert "off in this project" in contexa(other, "notes", "--everywhere")
    assert "Never publish" not in event(other, "SessionStart", "new", source="startup")
    contexa(tmp_path, "forget", ref)
    assert "Never publish" not in event(project, "SessionStart", "newer", source="startup")


def test_a_rule_for_every_project_holds_on_each_store_but_in_no_scope(ws):
    kept(ws.root, "Never push to Zebraquartz.", "--everywhere")
    ws.log_request("Release it")
    assert "Never push" in ws.brief()
    assert (len(ws.rules_for("git push")), ws.scope("ada").notes()) == (1, [])
    ws.redact("Zebraquartz")
    assert [note.text for note in ws.notes()] == ["Never push to [REDACTED]."]


def test_search_finds_a_rule_for_every_project(ws):
    ref = kept(ws.root, "Never force-push.", "--everywhere")["ref"]
    own = ws.remember("A force-push lost a day's work.", kind="fact")
    pages = [ws.search("force pushing", limit=1, skip=skip) for skip in range(2)]
    assert [([hit.ref for hit in page], page.total) for page in pages] == [([ref], 2), ([own.ref], 2)]
    assert (
        ws.search("force", kind="step") == ws.search("force", until="2020-01-01") == ws.scope("a").search("force") == []
    )
    assert contexa(ws.root, "search", "force-push", "--everywhere").count("Never force-push") == 1


def test_a_program_that_sessions_have_run_is_a_trigger(files):
    files.log_ota("done", "", "$ touch a && uv run black .")
    black, _ = files.remember("Use ruff, not black."), files.remember("Never touch what is not yours; don't use tabs.")
    assert (files.rules_for("black src"), files.rules_for("touch a; tabs")) == ([black], [])


def test_a_path_is_guarded_in_the_projects_other_worktrees(project):
    ref = kept(project, "Ask first.", "--path", "db/", "--block")["ref"]
    git = "git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com"
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], cwd=project, check=True)
    for place in "../beside", ".worktrees/within":
        subprocess.run([*git, "worktree", "add", "-q", place], cwd=project, check=True)
        assert refs(project, "--for", f"cd {place} && touch db/a") == [ref]
        call = {"tool_name": "Write", "tool_input": {"file_path": str(project / place / "db/a"), "content": ""}}
        assert "Ask first." in event(project, "PreToolUse", "one", **call)
    assert refs(project, "--for", "touch ../other/db/a") == []


def test_sync_never_sends_a_rule_for_every_project(tmp_path):
    (clone,) = clones_of_a_hub(tmp_path, 1)
    kept(clone, "Use tabs.")
    kept(clone, "Call me Ada.", "--everywhere")
    contexa(clone, "sync", "--share", "notes")
    assert "Use tabs" in (sent := shared_text(tmp_path / "hub"))
    assert "Ada." not in sent


def test_an_agents_tool_gives_triggers_and_cannot_weaken_a_rule(files):
    rule = files.remember("Never push to main.", block=True)
    files.log_request("Never push to main. Fix the typo. Push to main.")
    as_agent(files, "Never push to main.", before=["git push --tags"])
    for quoted in "Never push to main.", "Fix the typo.", "Push to main.", "Words that the user never said.":
        assert "only they can lift it" in as_agent(files, quoted, replaces=rule.ref)
    assert files.notes() == [rule]
    assert "Stops once before: `make`" in as_agent(files, "Start the database first.", before=["make"])


@pytest.mark.parametrize(
    "command",
    [
        "forget REF",
        "redact",
        "rule REF --clear",
        "remember Wait. --replaces REF",
        "remember Wait. --before make --block",
        "remember Wait. --when-done",
        "remember Wait. --everywhere",
        "off",
        "init",
        "uninstall",
        "setup codex --remove",
        "config recall false",
        "projects --detach",
        "learn --accept REF",
    ],
)
def test_an_agent_cannot_lift_a_rule_with_a_command(project, monkeypatch, command):
    ref = kept(project, "Never push to main.", "--block")["ref"]
    monkeypatch.setenv("CODEX_THREAD_ID", "one")
    assert "user" in contexa(project, *command.replace("REF", ref).split(), input="to main", code=1)
    assert refs(project, "--for", "git push") == refs(project) == [ref]


def test_an_agent_may_forget_its_own_rule_and_switch_off_a_project_that_has_none(project, monkeypatch):
    monkeypatch.setenv("CODEX_THREAD_ID", "one")
    contexa(project, "forget", kept(project, "Never push.")["ref"])
    assert refs(project) == []
    assert "is off" in contexa(project, "off")
