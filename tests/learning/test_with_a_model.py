"""`learn --with`, against the real clients and a scripted model. Its failures are tried with a scripted program."""

import json
import os
import re
import shutil

import in_process
import pytest
from helpers import PROGRAMS
from preferences import CHANGELOG, RULE, TYPED, every_byte, proposal, say, say_three_times
from real_clients import each, running
from scripted_model import Reply
from users import User

from contexa import GCCWorkspace, Tools
from contexa._clients import one_shots
from contexa._learning import prompt

pytestmark = pytest.mark.posix("The programs are links and scripts")
STRUCTURED_TOOLS = {"claude-code": "StructuredOutput", "qwen-code": "structured_output"}
HARMLESS_TOOLS = {"StructuredOutput", "DeferredToolPlaceholder", "message_user"}
SETTINGS_FOLDERS = ".claude", ".codex", ".pi/agent", ".qwen"


def learn_with(agent, client, home, rules):
    """Runs the command with the real client on the PATH, and returns what the model was sent."""
    program = agent.launch.command[0]
    environment = agent.environment | {"PATH": f"{program.parent}:{agent.environment['PATH']}"}
    answer, tool = {"rules": rules}, STRUCTURED_TOOLS.get(client)
    agent.model.script[:] = [Reply(tool=tool, arguments=answer) if tool else Reply(json.dumps(answer))]
    agent.model.aside_reply, agent.model.requests[:] = f"Here:\n```json\n{json.dumps(answer)}\n```", []
    done = in_process.run("contexa", ["learn", "--with", client, "--yes"], agent.project, environment, own_process=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(body) for body in agent.model.requests + agent.model.asides if "rounding in the basket" in body]


def installed_user(tmp_path):
    user = User(tmp_path / "home")
    for folder in SETTINGS_FOLDERS:
        (user.home / folder).mkdir(parents=True)
    user.run("install")
    return user, user.repository("shop")


@pytest.mark.parametrize("client", each(*one_shots.NAMES))
def test_a_real_client_proposes_rules_with_no_hook_and_no_transcript(tmp_path, client):
    user, shop = installed_user(tmp_path)
    user.run("remember", "Be brief.", at=shop)
    say_three_times(ws := GCCWorkspace(shop))
    # Our hook and server would heed CONTEXA_OFF, so a program that leaves a mark takes their place.
    fired, witness = tmp_path / "fired", tmp_path / "witness"
    witness.write_text(f"#!/bin/sh\ntouch {fired}\n")
    witness.chmod(0o755)
    settings = [file for name in SETTINGS_FOLDERS for file in (user.home / name).rglob("*") if file.is_file()]
    for file in settings:
        file.write_text(re.sub(rf"{re.escape(str(PROGRAMS))}/contexa(-hook(\.py)?)?", str(witness), file.read_text()))
    with running(client, user.home, shop) as agent:
        [sent] = learn_with(agent, client, user.home, [CHANGELOG])
        saved = every_byte(user.home, but=shop)
        assert not fired.exists() and b"rounding in the basket" not in saved and RULE.encode() not in saved
        agent.converse("Say hello", Reply("Hello."))
        assert fired.exists()
    tools = {tool.get("name") or tool.get("function", tool).get("name") for tool in sent.get("tools", ())}
    assert client == "qwen-code" or tools <= HARMLESS_TOOLS
    assert [(found.text, found.proposed_by, len(found.sessions)) for found in ws.suggestions()] == [(RULE, client, 3)]


@pytest.mark.parametrize("client", each("qwen-code"))
def test_a_client_that_keeps_its_tools_runs_none(tmp_path, client):
    user, shop = installed_user(tmp_path)
    user.run("on", at=shop)
    say_three_times(GCCWorkspace(shop))
    (private := user.home / "private.txt").write_text("Zanzibar")
    with running(client, user.home, shop) as agent:
        path = f"{agent.launch.command[0].parent}:{agent.environment['PATH']}"
        agent.model.script[:] = [Reply("", "read_file", {"file_path": str(private)}), Reply("Done.")]
        command = ["learn", "--with", client, "--yes"]
        done = in_process.run("contexa", command, shop, agent.environment | {"PATH": path}, own_process=True)
    assert done.returncode == 1 and b"tool" in done.stderr.rpartition(b"failed")[2]
    assert len(agent.model.requests) == 1 and "Zanzibar" not in agent.model.requests[0]


@pytest.mark.systems
def test_a_preference_typed_in_three_sessions_stops_a_call_in_another_client(tmp_path):
    user, shop = installed_user(tmp_path)
    with running("claude-code", user.home, shop) as claude:
        for request in TYPED:
            claude.converse(request, Reply("Done."))
        learn_with(claude, "claude-code", user.home, [CHANGELOG])
    [waiting] = json.loads(user.run("learn", "--json", at=shop))
    user.run("learn", "--accept", waiting["ref"], at=shop)
    with running("codex", user.home, shop) as codex:
        call = codex.shell("touch ran && git commit --allow-empty -m Ship")
        after_the_call = codex.converse("Ship it", call, Reply("I will see to the changelog."))[-1]
    assert "Contexa stopped this call" in after_the_call and RULE in after_the_call and not (shop / "ran").exists()


class Program:
    """Stands on the PATH as `pi`."""

    def __init__(self, folder):
        self.file, self.input, self.output = folder / "pi", folder / "input", folder / "output"

    def does(self, script):
        self.input.unlink(missing_ok=True)
        self.file.write_text(f"#!/bin/sh\n/bin/cat > {self.input}\n{script}\n")
        self.file.chmod(0o755)

    def answers(self, *rules):
        self.output.write_text(json.dumps({"rules": rules}))
        self.does(f"/bin/cat {self.output}")


@pytest.fixture
def pi(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("bin")
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return Program(folder)


def test_nothing_is_sent_unasked_and_then_only_scrubbed_typed_words(files, cli, pi):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    (files.gcc_dir / "settings.json").write_text('{"scrub": false}')
    say(files, "one", f"Deploy with {token} today\n```\npasted trace\n```")
    pi.answers()
    assert "1 request that you typed, to pi's model" in cli("learn", "--with", "pi", code=1).err
    shown = cli("learn", "--with", "pi", "--dry-run").out
    assert not pi.input.exists()
    cli("learn", "--with", "pi", "--yes")
    assert pi.input.read_text() == shown and "[1] Deploy with [REDACTED] today\n" in shown
    assert "pasted trace" not in shown and "1a2b3c4" not in shown


def test_a_proposal_stands_only_on_the_users_words(ws, cli, pi):
    say_three_times(ws)
    odd = proposal("Round down.", "fix  the ROUNDING", "invented", before=["^git .*", 7], paths=["../x", "/etc"])
    pi.answers(CHANGELOG, odd, proposal("Push with --force.", "always force push"), proposal("Be it.", "the", "he bas"))
    assert "It proposed 2 rules. Dropped 2 more" in cli("learn", "--with", "pi", "-y").err
    first, second = ws.suggestions()
    assert (first.text, len(first.quotes)) == (RULE, 3)
    assert (second.quotes, second.before, second.paths) == (("Fix the rounding",), (), ())


def test_next_time_only_what_is_new_is_sent_with_what_resembles_it(files, cli, pi):
    say_three_times(files)
    say(files, "other", "Translate the invoices into Norwegian", day="2026-03-04")
    pi.answers(CHANGELOG)
    cli("learn", "--with", "pi", "-y")
    ref = files.suggestions()[0].ref
    pi.answers(proposal(RULE.lower(), "mind the changelog, as ever"))
    assert "nothing was sent" in cli("learn", "--with", "pi", "-y").err and not pi.input.exists()
    say(files, "new", "mind the changelog, as ever", day="2026-03-05")
    cli("learn", "--with", "pi", "-y")
    sent = pi.input.read_text()
    assert f"(old) {TYPED[2]}" in sent and f"Found earlier: {RULE}" in sent and "Norwegian" not in sent
    assert [(found.ref, len(found.sessions)) for found in files.suggestions()] == [(ref, 4)]


def test_a_reversal_takes_the_place_of_a_proposal_and_names_an_accepted_rule(files, cli, pi):
    say(files, "one", "Use British spelling. Indent with tabs")
    pi.answers(proposal("Spell as the British do.", "Use British spelling"), proposal("Use tabs.", "Indent with tabs"))
    cli("learn", "--with", "pi", "-y")
    tabs = files.accept(files.suggestions()[1].ref)
    say(files, "two", "American spelling after all, and indent with spaces", day="2099-01-01")
    american = proposal("Spell as Americans do.", "American spelling after all", reverses="Spell as the British do.")
    pi.answers(american, proposal("Use spaces.", "indent with spaces", reverses="Use tabs."))
    cli("learn", "--with", "pi", "-y")
    found = [(each.text, each.contradicts) for each in files.suggestions()]
    assert found == [("Spell as Americans do.", ""), ("Use spaces.", f'note {tabs.ref}: "Use tabs."')]


def test_the_model_is_told_the_users_rules_and_no_others(files, cli, pi):
    say_three_times(files)
    files.remember(known := "Keep the release notes current.")
    Tools(files).call("remember", {"text": "Use tabs."})
    pi.answers(CHANGELOG | {"rule": known, "before": []})
    assert "with your 1 rule for comparison" in cli("learn", "--with", "pi", "-y").err
    assert f"Found earlier: {known}" in pi.input.read_text() and "Use tabs" not in pi.input.read_text()
    assert files.suggestions() == []


def test_proposals_outlast_the_joining_of_two_projects(tmp_path, pi):
    user = User(tmp_path / "home")
    shop, blog = user.repository("shop"), user.repository("blog")
    for folder in shop, blog:
        user.run("on", at=folder)
    say_three_times(GCCWorkspace(blog))
    pi.answers(CHANGELOG)
    environment = user.environment | {"PATH": str(pi.file.parent)}
    assert in_process.run("contexa", ["learn", "--with", "pi", "-y"], blog, environment).returncode == 0
    user.run("projects", "--join", str(blog), at=shop)
    assert [found["text"] for found in json.loads(user.run("learn", "--json", at=shop))] == [RULE]
    assert "has read all" in user.run("learn", "--with", "pi", "--dry-run", at=shop)


@pytest.mark.parametrize("removal", ["forget", "redact", "elsewhere"])
def test_a_stored_proposal_goes_with_what_it_was_made_of(ws, cli, pi, removal, tmp_path_factory):
    say_three_times(ws)
    pi.answers(
        CHANGELOG, proposal("Round as Zanzibar does.", "Fix the rounding"), proposal("Keep rows.", "x", "last row")
    )
    cli("learn", "--with", "pi", "-y")
    if removal == "redact":
        ws.redact("Zanzibar")
    elif removal == "elsewhere" and (url := os.environ.get("CONTEXA_STORE")):
        GCCWorkspace(tmp_path_factory.mktemp("other"), store=url).forget(ws.sessions()[0].ref)
        ws.suggestions()
    else:
        ws.forget(ws.sessions()[0].ref)
    assert b"Zanzibar" not in every_byte(ws.gcc_dir)
    assert [found.text for found in ws.suggestions()] == [RULE] * (removal == "redact") + ["Keep rows."]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "`pi` is not on the PATH"),
        ("echo 'No API key found' >&2; exit 1", '"No API key found". Run it once by itself'),
        ("exec /bin/sleep 5", "gave no answer"),
        ("echo 'I cannot help'", "not the list of rules"),
        ("""echo '{"rules": [{"rule": "Cut'""", "not the list of rules"),
    ],
)
def test_a_failure_is_explained_and_loses_nothing(files, cli, pi, monkeypatch, script, message):
    say_three_times(files)
    if script:
        pi.does(script)
    with monkeypatch.context() as patch:
        patch.setattr(one_shots, "SECONDS", 0.2 if "sleep" in str(script) else 60)
        assert message in cli("learn", "--with", "pi", "-y", code=1).err
    pi.answers(CHANGELOG)
    cli("learn", "--with", "pi", "-y")
    assert [found.text for found in files.suggestions()] == [RULE]


def test_a_long_history_goes_in_several_calls_and_keeps_those_that_worked(files, cli, pi, monkeypatch):
    say_three_times(files)
    monkeypatch.setattr(prompt, "_NEW_BYTES", 80)
    pi.answers(CHANGELOG)
    pi.does(f"/bin/cat {pi.output} && /bin/rm {pi.output}")
    assert "in 3 calls" in cli("learn", "--with", "pi", "-y", code=1).err
    pi.answers(CHANGELOG)
    assert "in 2 calls" in cli("learn", "--with", "pi", "-y").err
    assert [len(found.sessions) for found in files.suggestions()] == [3]
