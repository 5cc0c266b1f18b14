"""What tests of every kind share: sample texts, workspaces, git, servers and installed programs."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from unittest import mock

import filelock
import pytest
from hypothesis import strategies as st

from contexa import GCCWorkspace
from contexa._history import reads

SAMPLES = Path(__file__).parent.parent / "samples"
REPOSITORY = Path(__file__).parents[2]
PROGRAMS = Path(sysconfig.get_path("scripts"))  # where `contexa` and `contexa-hook` are
CLIENT_FOLDER_VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "QWEN_HOME", "PI_CODING_AGENT_DIR"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
)
_REAL_HOME = Path.home()
_INSTALLS = Path(tempfile.gettempdir(), "contexa-test-installs")  # on disk, wherever other temporary files go
_EMPTY_HOME = tempfile.TemporaryDirectory()
with_links = pytest.mark.posix("Wine 8 makes no symbolic links")

AWKWARD = [
    *(
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        " ",
        "\t",
        "\\",
        "\\---",
        "---",
        "--------",
        "```",
        "~~~",
        "#",
        "**",
        "word",
        "é",
        "潮",
    ),
    *("**Observation:**", "**Thought:** ", "**Action:**", "**Timestamp:**", "**This Commit's Contribution:**"),
    *("### Step 2 — 2031-01-01T00:00:00+00:00\n", "## Commit `0123abcd`\n", "## Merged from `main` (now)", "\\u{41}"),
    *('<!-- gcc {"id":"0123456789abcdef"} -->', "<<<<<<< HEAD", "=======", ">>>>>>> x", "<script>", "\\u{}"),
    *("\0", "\x1b[31m", "\x0c", "\x85", "\u2028", "\ufeff", "\ud800", "\udcff", "🌊", ": ", "'", '"', "null"),
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=5), max_size=12).map("".join)
filled_texts = texts.filter(str.strip)
step_fields = st.tuples(texts, texts, texts).filter(lambda fields: "".join(fields).strip())


def fields(step):
    return step.observation, step.thought, step.action


def observations(ws, branch=None):
    return [step.observation for step in ws.steps(branch)]


def stored_steps(ws):
    """The steps of main as the store has them, with their calls."""
    ws._memory.take_in()
    with ws._memory.transaction() as tx:
        return reads.last_steps(tx, "main", 1000)


def log_file(ws, branch="main"):
    return ws.gcc_dir / "branches" / branch / "log.md"


def every_memory(home):
    """Those in a home folder's projects, and the private ones."""
    return {*home.rglob(".GCC"), *Path(os.environ["CONTEXA_HOME"]).rglob(".GCC")}


def stored_bytes(root):
    """Every file that is not machine state."""
    paths = (path for path in Path(root).rglob("*") if ".local" not in path.parts)
    return {path.relative_to(root).as_posix(): path.is_file() and path.read_bytes() for path in paths}


@contextlib.contextmanager
def fresh_workspace(**options):
    with tempfile.TemporaryDirectory() as root:
        ws = GCCWorkspace(root, **options)
        ws.init()
        yield ws


@functools.cache
def _encoding():
    import bpe_openai

    return bpe_openai.get_encoding("o200k_base")


@functools.lru_cache(maxsize=1000)  # most messages of a request were in the one before
def real_tokens(text):
    return len(_encoding().encode(text, disallowed_special=()))


def pages(ws, ref, budget=2000):
    offset = 0
    while True:
        yield (page := ws.show(ref, offset=offset, budget=budget))
        if not (more := re.search(r"offset=(\d+)\]\n\Z", page)):
            return
        assert int(more[1]) > offset
        offset = int(more[1])


def away_from_home():
    """Variables that hide the developer's own clients from a command, unless the test has chosen a home itself."""
    if Path.home() != _REAL_HOME:
        return {}
    caches = os.environ.get("XDG_CACHE_HOME", str(_REAL_HOME / ".cache"))
    return {"HOME": _EMPTY_HOME.name, "USERPROFILE": _EMPTY_HOME.name, "XDG_CACHE_HOME": caches}


def missing(program):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed; .ci/run shows how to get it")


def reopened(ws):
    return GCCWorkspace(ws.root, store=os.environ.get("CONTEXA_STORE"))


def git(folder, *arguments, check=True):
    if not shutil.which("git"):
        missing("git")
    settings = "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"
    command = ["git", *settings, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env={**os.environ, "GIT_EDITOR": "true"})
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout


def status(url, body=None, **headers):
    request = urllib.request.Request(url, body, {"Content-Type": "application/json", **headers})
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).status
    except urllib.error.HTTPError as error:
        return error.code


def installers_settings():
    """Lets pip, npm and micromamba find the developer's mirrors, which are set in the real home."""
    return mock.patch.dict(os.environ, HOME=str(_REAL_HOME), USERPROFILE=str(_REAL_HOME))


def installed_once(name, install):
    """A folder that `install` fills the first time. Later runs and parallel workers share it."""
    folder = _INSTALLS / name
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.parent / f"{name}.lock"):
        if not (folder / "ready").exists():
            with installers_settings():
                install(folder)
            (folder / "ready").touch()
    return folder
