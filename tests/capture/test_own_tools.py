"""What agents pass to our tools is scrubbed and written whole or not at all. What they get back is not captured."""

import pytest
from helpers import stored_bytes

from contexa._text.message_text import is_own_call
from contexa._tools import dispatch
from contexa.errors import ContexaError

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
TEXT = f"use {KEY}"
WRITES = [
    ("log", {"observation": TEXT, "thought": TEXT, "action": TEXT}),
    ("log", {"observation": "PLAIN=zq9words", "action": "$ cat .env"}),
    ("branch", {"name": "side", "purpose": TEXT}),
    ("commit", {"message": TEXT, "progress": TEXT, "roadmap": TEXT, "segment": "db", "value": f"- {TEXT}"}),
    ("close_branch", {"summary": TEXT}),
    ("commit", {"message": "Done", "segment": "login", "value": "{password: zq9hunter, port: 5432}"}),
    ("branch", {"name": "other", "purpose": TEXT}),
    ("close_branch", {"summary": TEXT, "abandon": True}),
    ("remember", {"text": TEXT, "paths": [KEY]}),
]


def test_no_tool_stores_a_secret(files):
    for name, arguments in WRITES:
        dispatch.call(files._memory, name, arguments)
    stored = str(stored_bytes(files.gcc_dir))
    assert (KEY in stored, "zq9" in stored) == (False, False)
    assert files.get_metadata("login") == {"password": "[REDACTED]", "port": 5432}


def test_each_tool_writes_in_one_transaction(files, monkeypatch):
    from contexa._store.files.store import FileTransaction

    writes, write = [], FileTransaction._write
    monkeypatch.setattr(FileTransaction, "_write", lambda tx: writes.append(write(tx)))
    for name, arguments in WRITES:
        before, writes[:] = stored_bytes(files.gcc_dir), []
        dispatch.call(files._memory, name, arguments)
        assert stored_bytes(files.gcc_dir) != before
        assert len(writes) == 1 or (name == "log" and not writes), name  # a lone step may be one append


@pytest.mark.parametrize("mistake", [{"corrects": "0123abcd"}, {"message": " "}, {"segment": "a/b"}, {"value": "["}])
def test_a_refused_commit_writes_none_of_its_parts(ws, mistake):
    before = ws.show("roadmap"), ws.show("main")
    with pytest.raises(ContexaError):
        dispatch.call(ws._memory, "commit", {"message": "m", "roadmap": "r", "segment": "s", "value": "1"} | mistake)
    assert (ws.show("roadmap"), ws.show("main"), ws.commits()) == (*before, [])


@pytest.mark.parametrize(
    ("command", "is_own"),
    [
        ("contexa search login 2>&1 | head -20", True),
        ("cd 'my app' && uv run contexa --json context; echo; .venv/bin/contexa show main:3", True),
        ("python3 -m contexa search 'a; b' 2>/dev/null || true\ndescription: Recall", True),
        ('["bash", "-lc", "contexa context"]', True),
        ("contexa context && make", False),
        ("contexa status\npytest", False),
        ("contexa show main:3 | sed s/a/b/ > notes.txt", False),
        ("grep contexa search.py", False),
        ("contexa doctor", False),
    ],
)
def test_a_command_that_only_recalls_is_not_captured(command, is_own):
    assert is_own_call(f"Bash command: {command}") == is_own
