import os

import pytest


@pytest.mark.slow
@pytest.mark.posix("it needs git")
def test_the_demo_learns_a_fix_and_a_rule_in_one_screen_and_leaves_nothing(cli, tmp_path):
    places = dict.fromkeys(["HOME", "CONTEXA_HOME", "XDG_STATE_HOME", "TMPDIR", "GIT_DIR"], str(tmp_path))
    settings = {"CONTEXA_OFF": "1", "CONTEXA_BRANCH": "other", "CLAUDE_CODE_SESSION_ID": "an-agent"}
    screen = cli("demo", env=places | settings).out
    assert os.listdir(tmp_path) == []
    assert len(screen.splitlines()) <= 45
    assert max(map(len, screen.splitlines())) <= 100

    before, learned, later, branches = (" ".join(part.replace("|", "").split()) for part in screen.split("\n\n"))
    assert before.count("python -m unittest (failed) > python migrate.py (ok) > python -m unittest (ok)") == 3
    assert "Rule: Update the changelog. Stops once before: `git commit`." in learned
    assert 'no such table: prices", and worked after `python migrate.py`' in later
    assert "(failed)" not in later
    assert '(stopped) Contexa stopped this call, and it did not run. The user\'s rule: "Update the changelog."' in later
    assert later.endswith("git commit -am 'Add the fee' (ok)")
    assert "Merged cents into main" in branches


def test_the_demo_says_that_it_needs_git(cli, tmp_path):
    assert "needs git" in cli("demo", env={"PATH": str(tmp_path)}, code=1).err
