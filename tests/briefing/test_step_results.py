import pytest

from contexa._calls import verdicts
from contexa._calls.git_events import GitEvent, git_events_of
from contexa._calls.verdicts import Verdict
from contexa._format.records import Step


def ran(command, output):
    return Step(action=f"Bash command: {command}", observation=output)


@pytest.mark.parametrize(
    ("command", "output", "verdict"),
    [
        (
            "cd a && python -m pytest -q",
            "..\n== 2 passed in 1s ==",
            ("test", "python -m pytest -q", True, "2 passed in 1s"),
        ),
        (
            "pytest 2>&1 | tail",
            "FAILED t.py::test_zero\n1 failed, 3 passed",
            ("test", "pytest", False, "FAILED t.py::test_zero; 1 failed, 3 passed"),
        ),
        ("bun test", " 9 pass\n 0 fail", ("test", "bun test", True, "9 pass; 0 fail")),
        ("go test ./...", "ok  \tx/y\t0.2s", ("test", "go test ./...", True, "ok x/y 0.2s")),
        ("CI=1 npm run lint:fix", "Exit code 1\nbad", ("lint", "CI=1 npm run lint:fix", False, "")),
        ("npm run lint && npm test", "Found 4 errors.", ("lint", "npm run lint", False, "Found 4 errors.")),
        ("npm run lint && npm test", "1 failed", ("test", "npm test", False, "1 failed")),
        (
            "bun test",
            "Process running with session ID 7\n3 pass",
            ("test", "bun test", None, "Process running with session ID 7"),
        ),
        ("make lint | tail", "1 issues:", ("lint", "make lint", False, "1 issues:")),
        ("cargo build", "Process exited with code 0", ("build", "cargo build", True, "")),
        ("cargo build | tail -1", "Process exited with code 0", ("build", "cargo build", None, "")),
    ],
)
def test_a_check_has_a_verdict(command, output, verdict):
    assert verdicts.of(ran(command, output))[-1] == Verdict(*verdict)


@pytest.mark.parametrize(
    "command",
    ["cat test.log", "grep -r pytest .", "git commit -m 'fix; pytest passes'", "npm install jest", "test -f x"],
)
def test_a_command_that_only_mentions_a_check_has_none(command):
    assert verdicts.of(ran(command, "3 failed")) == []


@pytest.mark.parametrize(
    ("command", "output", "results"),
    [
        ("bun test", "a.test.ts:\nerror: queue is full\nTask 2 failed: no\n9 pass\n0 fail", {"test": True}),
        ("rspec", "Seed 4\nError: as expected\n9 examples, 0 failures", {"test": True}),
        ("pytest", "3 passed, 1 error in 1s", {"test": False}),
        ("npm test | tail", "ok 1 - a\nnot ok 2 - b", {"test": False}),
        ("pytest --cov", "Exit code 1\n3 passed", {"test": False}),
        ("pytest && git push", "Exit code 1\n3 passed\nerror: failed to push", {"test": True}),
        ("bun test && bun run lint", "9 pass\n0 fail\nFound 2 errors.", {"test": True, "lint": False}),
        ("bun run lint && bun test", "9 pass\n0 fail", {"test": True, "lint": None}),
        ("bun test && bun run lint", "Exit code 1\nerror: no such module", {"test": False}),
    ],
)
def test_each_check_is_judged_by_its_own_result(command, output, results):
    assert {each.kind: each.passed for each in verdicts.of(ran(command, output))} == results


@pytest.mark.parametrize(
    ("command", "output", "hashes"),
    [
        ("git commit -qam 'Round once'", "", [""]),
        ("git commit -q -F - <<'EOF'\nRound once\n\nWhy.\nEOF\ngit log --oneline", "1a2b3c4 Round once", ["1a2b3c4"]),
        ("git commit -m \"$(cat <<'EOF'\nRound once\n\nWhy.\nEOF\n)\" | tail -1", "1 file changed", [""]),
        ("git commit -qm 'Round once' | tail", "husky - pre-commit script failed", []),
        ("git commit -qm 'Round once'; ls", "nothing to commit, working tree clean", []),
        ("git commit --dry-run -m 'Round once'", "Changes to be committed:", []),
        ("cat > how.md <<EOF\ngit commit -qm 'Round once'\nEOF", "", []),
    ],
)
def test_a_commit_that_git_did_not_announce_is_known_by_its_message(command, output, hashes):
    assert git_events_of(ran(command, output)) == [GitEvent("commit", hash, "Round once") for hash in hashes]


def test_a_commit_that_ended_in_the_background_is_known():
    step = Step(action="write_stdin session_id: 71", observation="[fix 1a2b3c4] Round once")
    assert git_events_of(step) == [GitEvent("commit", "1a2b3c4", "Round once", "fix")]


def test_git_events_are_those_that_the_output_confirms():
    output = (
        "Switched to a new branch 'fix'\n[fix 1a2b3c4] Round once\n * [new branch]      fix -> fix\n"
        "https://example.org/a/b/pull/41"
    )
    assert git_events_of(ran("git switch -c fix && git commit -am x && git push && gh pr create", output)) == [
        GitEvent("branch", "fix"),
        GitEvent("commit", "1a2b3c4", "Round once", "fix"),
        GitEvent("push", "fix"),
        GitEvent("pull request", "https://example.org/a/b/pull/41"),
    ]
    assert git_events_of(ran("cat notes.txt", output)) == []
    assert git_events_of(ran("git commit -am x", "the pre-commit hook failed")) == []
    assert git_events_of(ran("git fetch", "   1a2b3c4..5d6e7f8  main -> origin/main")) == []
