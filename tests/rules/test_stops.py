"""What the hooks do about rules, through the payloads of Claude Code."""

import json
import os
import random
import subprocess
import sys

import in_process
import pytest
from helpers import stored_steps

from contexa import _clients
from contexa._calls.tool_use import STOPPED
from contexa._notes import notebook
from contexa._operations.stats import stats
from contexa._rules import stops
from contexa._text.host_text import SENT_BACK

RULE = "Update the changelog."


class Agent:
    """Each method returns the reason for which it was held up, or nothing."""

    def __init__(self, ws, **fields):
        self.root, self.fields = ws.root, {"session_id": "one", "prompt_id": "p", "cwd": str(ws.root), **fields}

    def fire(self, event, *flags, **fields):
        payload = json.dumps({"hook_event_name": event, **self.fields, **fields})
        done = in_process.run("contexa-hook", ["claude-code", *flags], self.root, dict(os.environ), payload.encode())
        assert (done.returncode, done.stderr) == (0, b"")
        answer = json.loads(done.stdout or "{}")
        return answer.get("reason") or answer.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")

    def call(self, tool, arguments, after="PostToolUse"):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": os.urandom(8).hex()}
        reason = self.fire("PreToolUse", "--before-call", **call)
        return reason or self.fire(after, **call, tool_response="ok", error="Exit code 1")

    def run(self, command, **options):
        return self.call("Bash", {"command": command}, **options)

    def write(self, path):
        return self.call("Write", {"file_path": str(self.root / path), "content": "x"})

    def ask(self, prompt):
        self.fire("UserPromptSubmit", prompt=prompt, prompt_id=os.urandom(8).hex())

    def reply(self):
        return self.fire("Stop", last_assistant_message="Done.")


def counts(ws):
    return [(rule.text, rule.stopped, rule.changed) for rule in stats(ws._memory).rules]


def test_a_rule_stops_once_and_the_stop_is_on_record(ws, cli):
    agent = Agent(ws)
    agent.ask("Commit it")
    assert agent.run("git commit -m first") == ""
    note = ws.remember(RULE, before=["git commit"])
    assert agent.run("echo 'git commit'") == ""
    reason = agent.run("git commit -m x > out.txt")
    assert reason.startswith(f'{STOPPED} The user\'s rule: "{RULE}" (note {note.ref})\n')
    assert agent.write("CHANGELOG.md") == agent.run("git commit -m x > out.txt") == ""
    stop, change, retry = stored_steps(ws)[-3:]
    assert (stop.observation, stop.action, stop.call.failed, stop.call.changed) == (reason, retry.action, True, ())
    assert (change.call.changed, retry.call.failed) == (("CHANGELOG.md",), False)
    account = cli("show", ws.sessions()[0].ref).out
    assert f'Stopped at `git commit -m x > out.txt`. The user\'s rule: "{RULE}"' in account
    assert "Next: Write CHANGELOG.md" in account
    assert f"Stopped 1, then changed 1: {RULE}" in cli("stats").out


def test_it_stops_again_once_it_is_out_of_mind_and_a_subagent_for_itself(files):
    files.remember(RULE, before=["git commit"])
    agent = Agent(files)
    assert [bool(agent.run("git commit")) for _ in range(3)] == [True, False, False]
    assert Agent(files, agent_id="a1", agent_type="general").run("git commit")
    for _ in range(30):
        agent.run("ls")
    assert agent.run("git commit") == ""
    for _ in range(10):
        agent.run("ls")
    assert [bool(agent.run("git commit")) for _ in range(2)] == [True, False]
    agent.fire("SessionStart", source="compact")
    assert agent.run("git commit")
    assert counts(files) == [(RULE, 4, 0)]


def test_calls_made_in_one_go_are_each_stopped(files):
    files.remember("Ask first.", paths=["generated/"])
    agent, paths = Agent(files), ["generated/a.ts", "generated/b.ts"]
    assert all(map(agent.write, paths))
    assert not any(map(agent.write, [*paths, "generated/c.ts"]))
    assert counts(files) == [("Ask first.", 2, 0)]


def test_a_rule_that_came_with_a_file_just_read_does_not_stop_its_edit(files):
    files.remember("Keep the header.", paths=["a.py"])
    agent = Agent(files)
    agent.call("Read", {"file_path": str(files.root / "a.py")})
    assert (agent.write("a.py"), bool(Agent(files, session_id="two").write("a.py"))) == ("", True)


def test_a_block_holds_each_time_until_memory_is_off(ws, cli):
    ws.remember("Never publish.", before=["npm publish"], block=True)
    agent = Agent(ws)
    assert all("refused every time" in agent.run("npm test && npm publish") for _ in range(3))
    cli("off")
    assert agent.run("npm publish") == ""
    assert "nothing is stopped" in cli("notes", "--for", "npm publish").out


def test_only_the_users_word_blocks(files):
    note = files.remember("Never publish.", before=["npm publish"], block=True)

    def first_two_attempts(session, **changes):
        with files._memory.transaction() as tx:
            notebook.save(tx, note._replace(**changes))
        return [Agent(files, session_id=session).run("npm publish") for _ in range(2)]

    first, second = first_two_attempts("one", is_persons=False)
    assert ("An agent's own rule, not the user's" in first, second) == (True, "")
    assert first_two_attempts("two", received="teammate") == ["", ""]


def test_a_rule_edited_by_hand_holds_at_the_next_call(files):
    note, agent = files.remember(RULE, before=["git commit"], block=True), Agent(files)
    assert agent.run("git rebase") == ""
    path = files.gcc_dir / f"notes/{note.ref}.md"
    path.write_text(path.read_text().replace("git commit", "git rebase"))
    assert (bool(agent.run("git rebase")), agent.run("git commit")) == (True, "")
    path.unlink()
    assert agent.run("git rebase") == ""


def test_a_rule_for_every_project_holds_at_the_next_call(files, cli):
    agent = Agent(files)
    assert agent.run("npm publish") == ""
    cli("remember", "Never publish.", "--before", "npm publish", "--block", "--everywhere")
    assert agent.run("npm publish")
    assert counts(files) == [("Never publish.", 1, 0)]


def test_two_registrations_do_not_take_each_other_for_the_retry(files):
    files.remember(RULE, before=["git commit"])
    call = {"tool_name": "Bash", "tool_input": {"command": "git commit"}}
    registrations = [["--before-call"], ["--plugin", "--before-call"]]
    answers = [Agent(files).fire("PreToolUse", *flags, **call) for _ in range(2) for flags in registrations]
    assert ([bool(answer) for answer in answers], len(files.steps())) == ([True, False, False, False], 1)


def test_a_turn_that_changed_files_is_sent_back_once(ws):
    ws.remember("Run `make test` when you are done.", when_done=True)
    agent = Agent(ws)
    agent.ask("Look around")
    assert agent.run("ls") == agent.write("/tmp/plan.md") == agent.reply() == ""
    agent.ask("Mend it")
    agent.run("make test"), agent.write("a.py"), agent.run("make test", after="PostToolUseFailure")
    reason = agent.reply()
    assert (reason.startswith(SENT_BACK), "make test" in reason) == (True, True)
    agent.ask(reason)  # as some clients pass it on
    assert agent.write("a.py") == agent.reply() == ""
    agent.ask("And the other")
    assert agent.write("b.py") == agent.run("make test") == agent.reply() == ""
    requests = [step.observation for step in ws.steps() if step.kind == "request"]
    assert (requests, counts(ws)[0][1:]) == (["Look around", "Mend it", "And the other"], (1, 1))


def test_a_guard_that_fails_lets_the_call_through_and_doctor_says_so(files, cli):
    files.remember(RULE, before=["git commit"])
    (files.gcc_dir / ".local/stops").write_text("in the way")
    assert Agent(files).run("git commit") == ""
    assert "could not be checked before a call" in cli("doctor", code=1).out
    cli("doctor", "--fix")
    assert "could not be checked" not in cli("doctor").out


def test_a_call_that_meets_no_rule_loads_next_to_nothing(files):
    files.remember(RULE, before=["git commit"])
    script = "import sys; had = {*sys.modules}; from contexa._hooks import main; main(); print(*{*sys.modules} - had)"

    def loaded(command):
        call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        words = [sys.executable, "-c", script, "claude-code", "--before-call"]
        payload = json.dumps(Agent(files).fields | call)
        return set(subprocess.run(words, input=payload, capture_output=True, text=True).stdout.split())

    assert {name.partition(".")[0] for name in loaded("make")} <= {"contexa", "gc", "zlib", "encodings"}
    stopped = loaded("git commit")
    assert ("stopped" in stopped, {"dataclasses", "yaml", "contexa._store"} & stopped) == (True, set())


ODD = [None, True, -1, 1e308, "", [], {}, ["git", 1], "\0", "\ud800 git push", "gen/\0", "a/" * 5000, "$(" * 3000]
ODD += ["git push '", "git push; " * 500, "gen/\ud800", {"command": {"cwd": "/"}}, "C:\\gen\\a", "<<E\ngit push"]


@pytest.mark.parametrize("client", _clients.NAMES)
def test_no_payload_crashes_or_stalls_the_guard(files, client):
    files.remember("Ask first.", before=["git push"], paths=["gen/"], block=True)
    hooks, chance = _clients.hooks_of(client), random.Random(client)
    name = next(name for name, (kind, _) in hooks.events.items() if kind == "before")
    tools = ["Bash", "bash", "Shell", "run_shell_command", "Write", "write", "write_file", "create", "apply_patch"]
    stopped = 0
    for _ in range(40):
        arguments = {"command": "git push", "file_path": "gen/a", "workdir": ".", "directory": "."}
        payload = {"session_id": "s", "tool_name": chance.choice(tools), "tool_input": arguments, "agent_id": ""}
        for fields in chance.choices([arguments, payload], k=2):
            fields[chance.choice(list(fields))] = chance.choice(ODD)
        text = json.dumps(payload | {"hook_event_name": name, "cwd": str(files.root), "timestamp": 1}).encode()
        done = in_process.run("contexa-hook", [client, "--before-call"], files.root, dict(os.environ), text)
        assert (done.returncode, done.stderr, stops.last_failure(str(files.gcc_dir))) == (0, b"", ""), payload
        assert not done.stdout or STOPPED in json.dumps(json.loads(done.stdout))
        stopped += bool(done.stdout)
    assert stopped
    for broken in b"", b"\xff", b"[]", b"[" * 100_000, text[:-9]:
        done = in_process.run("contexa-hook", [client, "--before-call"], files.root, dict(os.environ), broken)
        assert (done.returncode, done.stdout) == (0, b"")
