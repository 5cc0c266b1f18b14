"""However a file is damaged, a reader works or names the file and line, and `doctor` knows what the readers know."""

import json
import random
import re
import shutil

import pytest
from session_scripts import edit, shell, transcript

from contexa import GCCWorkspace
from contexa._operations import checkup
from contexa.errors import BrokenFile, NotFound

ODD_VALUES = [-1, 2**70, 1.5, None, True, "", "x", "../x", [], [[]], [1, "a"], {}, {"a": 1}]
ODD_VALUES.append("9999-12-31T23:59:59-23:00")
ODD_BYTES = [
    b"\0",
    b"\xff\xfe",
    b"\n<<<<<<< HEAD\n",
    b"\n---\n",
    b"[" * 999,
    b": *a",
    b"\r",
    b"\t",
    b'"',
    b"!!set ",
    b"9" * 30,
]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    (ws := GCCWorkspace(tmp_path_factory.mktemp("sample"))).init("Ship the parser")
    turns = [("Mend the parser", [edit("a.py"), shell("pytest", "3 passed")], "The parser is mended.")]
    ws.import_transcript(transcript(ws.root, "one", turns, cwd=str(ws.root)))
    ws.set_roadmap("New plan")
    ws.remember("Never push to main", paths=["a.py"])
    ws.branch("side", "Try it").log_ota("saw", "thought", "did")
    ws.set_metadata("ports", {"web": [80]})
    ws.commit("Right", corrects=ws.commit("Wrong").ref)
    ws.merge("side")
    ws.redact("thought")
    (ws.gcc_dir / "settings.json").write_text('{"scrub": true, "exclude_paths": ["secrets/"]}')
    shutil.rmtree(ws.gcc_dir / ".local")
    return ws.gcc_dir


def damaged(data, chance):
    odd, at = chance.choice(ODD_VALUES), chance.randrange(len(data) + 1)
    comments = list(re.finditer(rb"<!-- gcc (.*) -->", data))
    values = list(re.finditer(rb"(?m)^ *\w+: (.*)$", data))
    if comments and chance.random() < 0.5:
        attributes = json.loads((found := chance.choice(comments))[1])
        attributes[chance.choice(list(attributes))] = odd
        return data[: found.start(1)] + json.dumps(attributes).encode() + data[found.end(1) :]
    if values and chance.random() < 0.6:
        found = chance.choice(values)
        return data[: found.start(1)] + json.dumps(odd).encode() + data[found.end(1) :]
    cut_out = data[:at] + data[at + chance.randrange(1, 60) :]
    return chance.choice([data[:at], cut_out, data[:at] + chance.choice(ODD_BYTES) + data[at:], data + data[at:]])


def uses(ws):
    yield from (ws.brief, ws.context, ws.sessions, ws.notes, lambda: ws.search("parser"))
    for ref in "main", "side", "main/log", "main/commits", "branches", "roadmap", "side/metadata/ports":
        yield lambda ref=ref: ws.show(ref)
    yield from (lambda: ws.merge("side", "Again"), lambda: ws.commit("More"), lambda: ws.redact("parser"))


def damage_and_use(sample, folder, seed):
    chance = random.Random(seed)
    shutil.copytree(sample, folder / ".GCC")
    # Random names must not change the order.
    files = sorted((folder / ".GCC").rglob("*"), key=lambda path: re.sub("[0-9a-f]{8,}", "", str(path)))
    path = chance.choice([path for path in files if path.is_file()])
    path.write_bytes(damaged(path.read_bytes(), chance))
    ws = GCCWorkspace(folder)
    is_sound = all(finding.state != "problem" for finding in checkup.examine(ws._memory))
    for use in uses(ws):
        try:
            use()
        except BrokenFile as error:
            assert error.path.endswith(path.name) and error.line >= 1
            assert not is_sound, error
        except NotFound as error:  # the one ref that damage can take away is that of a segment, in its own file
            assert (path.name, "ports" in str(error)) == ("ports.yaml", True), error
    checkup.examine(ws._memory, fix=True)


@pytest.mark.parametrize("seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 40))])
def test_a_damaged_file_gives_no_traceback(sample, tmp_path, seed):
    damage_and_use(sample, tmp_path, seed)
