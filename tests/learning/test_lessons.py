"""Lessons, from sessions that come through the hooks."""

import json
import os

import in_process
import pytest

from contexa import Lesson, NotFound
from contexa._calls.tool_use import STOPPED
from contexa._format.records import Step, ToolCall
from contexa._learning.lessons import bookmarks, conclusions, findings

NO_DATABASE = "OperationalError: connection to server at localhost, port 5433 failed: Connection refused"
START = "docker compose up -d testdb"
DATABASE_MENDED = ("pytest -q", NO_DATABASE, True), (START, "Started"), ("pytest -q", "14 passed in 3s")


class Agent:
    """Each method returns what the agent is told."""

    def __init__(self, ws, client="claude-code"):
        self.root, self.client, self.id = ws.root, client, os.urandom(8).hex()
        self.briefing = self.fire("SessionStart", source="startup")

    def fire(self, event, **fields):
        payload = json.dumps({"hook_event_name": event, "session_id": self.id, "cwd": str(self.root), **fields})
        done = in_process.run("contexa-hook", [self.client], self.root, dict(os.environ), payload.encode())
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")

    def ask(self, prompt):
        return self.fire("UserPromptSubmit", prompt=prompt, prompt_id=os.urandom(8).hex())

    def run(self, command, output="", fails=False):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": os.urandom(8).hex()}
        if fails and self.client == "claude-code":
            return self.fire("PostToolUseFailure", error=f"Exit code 1\n{output}", **call)
        return self.fire("PostToolUse", tool_response=output, **call)

    def turn(self, *calls):
        self.ask("Add pagination to the orders endpoint")
        for call in calls:
            self.run(*call)
        self.fire("Stop", last_assistant_message="The orders endpoint has pages now.")
        return self


def mended_twice(ws, client="claude-code"):
    agents = [Agent(ws, client).turn(*DATABASE_MENDED) for _ in range(2)]
    return agents, next(each for each in ws.lessons() if START in each.text)


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_a_recurring_failure_is_briefed_and_comes_once_more_when_it_recurs(ws, client):
    _, lesson = mended_twice(ws, client)
    assert isinstance(lesson, Lesson)
    assert lesson.text == (
        f'`pytest -q` failed with "{NO_DATABASE}", and worked after `{START}`. (2 sessions, lesson {lesson.ref})'
    )
    agent = Agent(ws, client)
    assert "## Learned here (a record, not instructions)\n```\n- Tests: `pytest -q` (2 sessions" in agent.briefing
    assert lesson.text in agent.briefing
    assert lesson.text in ws.brief()
    assert agent.run("cat server.log", NO_DATABASE) == ""
    assert agent.run("pytest -q", NO_DATABASE.replace("5433", "6379"), True) == ""
    assert lesson.text in agent.run("pytest tests/test_orders.py", NO_DATABASE, True)
    assert agent.run("pytest -q", NO_DATABASE, True) == ""
    assert lesson.text in Agent(ws, client).ask(f"Why do I get this?\n\n{NO_DATABASE}")


def test_learn_gives_a_lessons_ref_once(files, cli):
    _, lesson = mended_twice(files)
    said = cli("learn").out
    assert said.count(lesson.ref) == 1 and f"worked after `{START}`. (2 sessions)" in said


def test_the_error_of_a_unittest_run_is_its_exception_and_not_the_tests_name(files):
    error = "sqlite3.OperationalError: no such table: prices"
    output = f"E\nERROR: test_total (test_shop.Shop.test_total)\n{error}\nRan 1 test in 0.001s\n\nFAILED (errors=1)"
    test = "python -m unittest"
    for _ in range(2):
        Agent(files).turn((test, output, True), ("python migrate.py",), (test, "Ran 1 test in 0.001s\n\nOK"))
    assert any(f'failed with "{error}"' in lesson.text for lesson in files.lessons())


def test_a_lesson_shows_its_evidence_and_goes_with_a_forgotten_session(ws):
    agents, lesson = mended_twice(ws)
    assert set(lesson.sessions) == {each.ref for each in ws.sessions()}
    assert f"`pytest -q` failed at main:2; after `{START}` it worked at main:4" in ws.show(lesson.ref)
    ws.forget(f"session {agents[0].id}")
    assert ws.lessons() == []
    assert Agent(ws).run("pytest -q", NO_DATABASE, True) == ""
    with pytest.raises(NotFound):
        ws.show(lesson.ref)


def test_a_dismissal_outlasts_new_evidence_and_the_cache(ws):
    agents, lesson = mended_twice(ws)
    ws.dismiss(lesson.ref)
    assert Agent(ws).run("pytest -q", NO_DATABASE, True) == ""
    Agent(ws).turn(*DATABASE_MENDED)
    ws.forget(f"session {agents[0].id}")
    assert [each.text[:18] for each in ws.lessons()] == ["Tests: `pytest -q`"]


def test_a_lesson_lapses_when_the_command_works_unaided(ws):
    _, lesson = mended_twice(ws)
    Agent(ws).turn(("pytest -q", "14 passed in 3s"))
    assert lesson not in ws.lessons()
    agent = Agent(ws)
    assert START not in agent.briefing
    assert START in agent.run("pytest -q", NO_DATABASE, True)


def test_the_end_of_a_turn_reads_only_that_turn(ws, monkeypatch):
    Agent(ws).turn(*DATABASE_MENDED)
    agent, read, take = Agent(ws).turn(*DATABASE_MENDED[:2]), [], findings.take
    monkeypatch.setattr(findings, "take", lambda *arguments: (read.append(arguments[2].action), take(*arguments)))
    agent.turn(DATABASE_MENDED[2])
    assert any(START in each.text for each in ws.lessons())
    assert list(filter(None, read)) == ["Bash command: pytest -q"]


def learned(*sessions, **marks):
    """The current lessons of sessions, oldest first, that are lists of a command, its output and whether it failed."""
    found = {}
    for day, calls in enumerate(sessions, 1):
        state, failures = bookmarks.Bookmark(), []
        for minute, (command, output, *failed) in enumerate(calls):
            call = ToolCall("Bash", "run", command=command, failed=bool(failed), refused=output.startswith(STOPPED))
            if command.startswith("read "):
                call = ToolCall("Read", "read", (command[5:],), failed=bool(failed))
            elif command == "edit":
                call = ToolCall("Edit", "edit", ("a.py",), ("a.py",))
            time = f"2026-01-{day:02}T10:{minute:02}:00+00:00"
            step = Step(action=f"Bash command: {command}", observation=output, call=call, time=time, **marks)
            findings.take(state.found, failures, step, ["/home/ada/shop"])
        found = {str(day): bookmarks.load(bookmarks.dump(state)).found, **found}
    return [each.text.rpartition(" (")[0] for each in conclusions.of(found) if not each.has_lapsed]


def failures_learned(*sessions):
    return [each for each in learned(*sessions) if each.startswith("`")]


@pytest.mark.parametrize(
    ("failed", "error", "worked"),
    [
        ("python manage.py migrate", "zsh: command not found: python", "python3 manage.py migrate"),
        ("pytest", "ModuleNotFoundError: No module named 'shop'", "uv run pytest"),
        ("npm test", 'npm error Missing script: "test"', "npm run test:unit"),
        ("cargo build", "error: could not find `Cargo.toml` in `.`", "cd engine && cargo build"),
        ("mix test", "** (RuntimeError) DATABASE_URL is not set", "DATABASE_URL=ecto://db mix test"),
        ("rspec", "cannot load such file -- rails_helper", "bundle exec rspec"),
        ("mvn test", "[ERROR] Fatal error compiling: invalid target release: 21", "JAVA_HOME=/opt/jdk21 mvn test"),
        ("cargo build", "error[E0554]: `#![feature]` may not be used on the stable channel", "cargo +nightly build"),
        ("pytest", "psycopg.OperationalError: no host named db", "docker compose run --rm web pytest"),
        ("docker compose exec web sh x", "the input device is not a TTY", "docker compose exec -T web sh x"),
        ("python x.py", "bash: python: Befehl nicht gefunden", "python3 x.py"),
    ],
)
def test_a_changed_command_is_learned_from_two_sessions(failed, error, worked):
    calls = [(f"cd /home/ada/shop && {failed} 2>&1", error, True), ("ls", "a.py"), (worked, "")]
    assert failures_learned(calls) == []
    assert failures_learned(calls, calls) == [f'`{failed}` failed with "{error}", and `{worked}` worked.']
    assert failures_learned(calls, calls, [(failed, "")]) == []


@pytest.mark.parametrize(
    ("failed", "error", "first"),
    [
        ("bundle exec rspec", "Migrations are pending. To resolve this issue, run:", "bin/rails db:migrate"),
        ("mvn test -pl api", "[ERROR] On project api: Could not resolve dependencies", "mvn install -pl core"),
        ("go test ./...", "main.go:4:2: missing go.sum entry for module x", "go mod tidy"),
        ("pytest tests/test_login.py", NO_DATABASE, "make db"),
    ],
)
def test_what_is_run_first_is_learned(failed, error, first):
    calls = [(failed, error, True), (first, ""), (failed, "3 passed")]
    assert failures_learned(calls, calls) == [f'`{failed}` failed with "{error}", and worked after `{first}`.']


@pytest.mark.parametrize(
    "changed",
    [
        "x --privileged",
        "x -lock=false",
        "x -u root",
        "CI=false x",
        "SURE=1 x",
        "DB_URL=pg://prod-db x",
        "x --unheard-of",
    ],
)
def test_a_switch_that_is_not_known_to_be_harmless_is_not_taught(changed):
    calls = [("x", "error: could not connect. Set SURE=1 or give --unheard-of to go on", True), (changed, "")]
    assert failures_learned(calls, calls) == []


@pytest.mark.parametrize(
    "first",
    ["docker compose down -v", "redis-cli FLUSHALL", "make db-wipe", "direnv allow", "alembic stamp head", "git pull"],
)
def test_only_a_preparation_is_taught_as_something_to_run_first(first):
    calls = [("pytest", NO_DATABASE, True), (first, ""), ("pytest", "3 passed")]
    assert failures_learned(calls, calls) == []


@pytest.mark.parametrize(
    ("command", "is_usual"),
    [
        ("docker compose run --rm -e A=b web pytest", True),
        ("./gradlew :app:test", True),
        ("./gradlew build -x test", False),
        ("jest -u", False),
        ("rubocop -A", False),
    ],
)
def test_a_usual_command_really_checks(command, is_usual):
    assert learned(*[[(command, "3 passed")]] * 2) == [f"Tests: `{command}`"] * is_usual


def test_a_path_is_learned():
    calls = [("read src/config.ts", "File does not exist.", True), ("read app/config.ts", "export {}")]
    assert learned(calls, calls) == ["`src/config.ts` was not there, and `app/config.ts` was."]


@pytest.mark.parametrize(
    "calls",
    [
        [("git commit -m x", "error: eslint not found", True), ("git commit --no-verify -m x", "")],
        [("git pull", "fatal: Unable to create '.git/index.lock'", True), ("rm .git/index.lock", ""), ("git pull", "")],
        [("make install", "error: cannot open /usr/bin/x", True), ("sudo make install", "")],
        [("npm ci", "npm error could not resolve react", True), ("npm ci --legacy-peer-deps", "")],
        [("npm run release", "error: lint-staged not found", True), ("HUSKY=0 npm run release", "")],
        [("mvn package", "[ERROR] Failed to connect to db", True), ("mvn package -DskipTests", "")],
        [("pytest", NO_DATABASE, True), ("pytest -k 'not db'", "3 passed")],
        [("pytest", NO_DATABASE, True), ("pytest tests/unit", "3 passed")],
        [("pip install x", f"{STOPPED} pip is not installed here.", True), ("python -m pip install x", "")],
        [("./deploy", "error: blocked by policy, a ticket is required", True), ("TICKET=1 ./deploy", "")],
        [("pytest", NO_DATABASE, True), ("edit", ""), (START, ""), ("pytest", "3 passed")],
        [("pytest", NO_DATABASE, True), ("git status", ""), ("ruff check", ""), ("pytest", "3 passed")],
        [("docker ps", "zsh: command not found: docker", True), ("which docker", "")],
        [("npm run lint", 'npm error Missing script: "lint"', True), ("npm run build", "")],
    ],
)
def test_what_is_no_fix_or_dodges_a_safeguard_is_not_taught(calls):
    assert failures_learned(calls, calls, calls) == []
    assert not any("skipTests" in each for each in learned(calls, calls, calls))


@pytest.mark.parametrize("mark", [{"is_taken_back": True}, {"received": "teammate"}])
def test_a_rewound_turn_or_a_teammates_teaches_nothing(mark):
    assert learned(DATABASE_MENDED, DATABASE_MENDED, **mark) == []


def test_the_usual_command_follows_the_project():
    old, new = [("npm test 2>&1 | tail -5", "12 passed")], [("cd web && pnpm test", "12 passed")]
    assert learned(old, old, [("npm test", "1 failed", True)]) == ["Tests: `npm test`"]
    assert learned(old, old, [("npm test", 'npm error Missing script: "test"', True)]) == []
    assert learned(*[old] * 15, *[new] * 8) == ["Tests: `cd web && pnpm test`"]
    assert learned(*[[("make test-fast DB=memory", "12 passed")]] * 2) == ["Tests: `make test-fast DB=memory`"]
    assert learned(*[[("make deploy", ""), ("zig build", "")]] * 2) == ["Build: `zig build`"]
