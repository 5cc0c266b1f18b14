import contextlib
import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

import bpe_openai
from hypothesis import strategies as st

from contexa import GCCWorkspace

SAMPLES = Path(__file__).parent / "samples"
REPOSITORY = Path(__file__).parent.parent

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


def log_file(ws, branch="main"):
    return ws.gcc_dir / "branches" / branch / "log.md"


def stored_bytes(root):
    """Every file that is not machine state."""
    paths = (path for path in Path(root).rglob("*") if ".local" not in path.parts)
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in paths}


@contextlib.contextmanager
def fresh_workspace(**options):
    with tempfile.TemporaryDirectory() as root:
        ws = GCCWorkspace(root, **options)
        ws.init()
        yield ws


@functools.cache
def _encoding():
    return bpe_openai.get_encoding("o200k_base")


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


def git(folder, *arguments, check=True):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env={**os.environ, "GIT_EDITOR": "true"})
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout
