import os
import re

import pytest
from helpers import REPOSITORY


def words_of(text):
    """Without the margins, line breaks, refs and dates."""
    return " ".join(re.sub(r"\||\b[0-9a-f]{8}\b|\d{4}-\d\d-\d\d", "", text).split())


@pytest.mark.slow
@pytest.mark.posix("it needs git")
def test_the_demo_learns_a_fix_and_a_rule_in_one_screen_and_leaves_nothing(cli, tmp_path):
    places = dict.fromkeys(["HOME", "CONTEXA_HOME", "XDG_STATE_HOME", "TMPDIR", "GIT_DIR"], str(tmp_path))
    settings = {"CONTEXA_OFF": "1", "CONTEXA_BRANCH": "other", "CLAUDE_CODE_SESSION_ID": "an-agent"}
    screen = cli("demo", env=places | settings).out
    assert os.listdir(tmp_path) == []
    assert len(screen.splitlines()) <= 45
    assert max(map(len, screen.splitlines())) <= 100

    before, learned, later, branches = map(words_of, screen.split("\n\n"))
    assert before.count("python -m unittest (failed) > python migrate.py (ok) > python -m unittest (ok)") == 3
    assert "Rule: Update the changelog. Stops once before: `git commit`." in learned
    assert 'no such table: prices", and worked after `python migrate.py`' in later
    assert "(failed)" not in later
    assert '(stopped) Contexa stopped this call, and it did not run. The user\'s rule: "Update the changelog."' in later
    assert later.endswith("git commit -am 'Add the fee' (ok)")
    assert "Merged cents into main" in branches

    readme = (REPOSITORY / "README.md").read_text()
    card = re.search(r"(?s)1 of 1\. (.*?)\[k\]eep", readme)[1]  # the rest is shown only at a terminal
    for example in card, *re.findall(r"(?s)```text\n(.*?)```", readme):
        assert words_of(example) in words_of(screen)


def test_the_demo_says_that_it_needs_git(cli, tmp_path):
    assert "needs git" in cli("demo", env={"PATH": str(tmp_path)}, code=1).err
