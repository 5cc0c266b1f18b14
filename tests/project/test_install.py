"""The README's first steps: install it with uv, and run the demo."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zlib

import pytest
from helpers import REPOSITORY, git, installed_once

pytestmark = [
    pytest.mark.slow,
    pytest.mark.posix("it needs git, a package registry and the layout of a POSIX environment"),
]


def downloaded_requirements():
    """A folder with what Contexa needs to be built and run. Reading a registry's lists is most of an install."""
    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))
    requirements = declared["build-system"]["requires"] + declared["project"]["dependencies"]

    def download(folder):
        subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "-w", folder, *requirements], check=True)

    return installed_once(f"wheels-{zlib.crc32(repr([sys.version, requirements]).encode()):08x}", download)


def uv_tool(folder, *arguments):
    places = {f"UV_{name.upper()}_DIR": str(folder / name) for name in ("tool", "tool_bin", "cache")}
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("UV_", "PYTHON"))}
    command = sys.executable, "-m", "uv", "tool", "--quiet", "--no-config", *arguments
    subprocess.run(command, cwd=folder, env=environment | places, check=True)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder in which uv has built the wheel and installed it."""
    folder = tmp_path_factory.mktemp("installed")
    project = folder / "project"
    shutil.copytree(REPOSITORY / "src", project / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitattributes":
        shutil.copy(REPOSITORY / name, project)
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "-m", "All")
    sources = "--no-index", "--find-links", downloaded_requirements()
    uv_tool(folder, "install", "--python", sys.executable, *sources, f"git+{project.as_uri()}")
    return folder


@pytest.fixture(scope="module")
def demo(installed, tmp_path_factory):
    """What the demo shows under settings that it must ignore, and what it leaves in every place that they name."""
    folder = tmp_path_factory.mktemp("demo")
    places = dict.fromkeys(["HOME", "CONTEXA_HOME", "XDG_STATE_HOME", "TMPDIR", "GIT_DIR"], str(folder))
    settings = {"CONTEXA_OFF": "1", "CONTEXA_BRANCH": "other", "CLAUDE_CODE_SESSION_ID": "an-agent"}
    environment = {"PATH": os.environ["PATH"], **places, **settings}
    command = installed / "tool_bin/contexa", "demo"
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout, os.listdir(folder)


def test_a_wheel_built_from_a_git_url_installs_and_runs_the_demo_outside_the_checkout(installed, demo):
    assert "Contexa stopped this call" in demo[0]
    usage = subprocess.run([installed / "tool_bin/contexa-hook.py"], capture_output=True, text=True, check=True)
    assert usage.stderr.startswith("Usage: contexa-hook")
    (package,) = installed.glob("tool/contexa/lib/*/site-packages/contexa")
    for name in "_web/static/style.css", "_web/templates/base.html", "_clients/plugins.js", "py.typed":
        assert (package / name).exists()
    assert not (package.parent / "psycopg").exists()
    uv_tool(installed, "uninstall", "contexa")
    assert not os.path.lexists(installed / "tool_bin/contexa")


def words_of(text):
    """Without the margins, line breaks, refs and dates."""
    return " ".join(re.sub(r"\||\b[0-9a-f]{8}\b|\d{4}-\d\d-\d\d", "", text).split())


def test_the_demo_learns_a_fix_and_a_rule_in_one_screen_and_leaves_nothing(demo):
    screen, left = demo
    assert left == []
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
