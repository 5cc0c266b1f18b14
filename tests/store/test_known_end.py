"""Steps that follow each other skip the transaction, unless anything else has happened in between."""

import os
import shutil

import pytest
from helpers import log_file, observations

from contexa import GCCWorkspace
from contexa._store import Stream
from contexa._store.files.store import FileStore

pytestmark = pytest.mark.skipif(os.name != "posix", reason="elsewhere every step has a transaction")


def rows(ws):
    with FileStore(str(ws.gcc_dir)).transaction() as tx:
        file = tx.stream_file(Stream("main", "steps"))
        return file.table.rows(0, file.table.length), file.stamp[1:], tx.ids(file.stream)


def test_it_leaves_the_table_that_reading_the_log_would_give(files, monkeypatch):
    files.log_ota("first", "", "")
    with monkeypatch.context() as patched:
        patched.delattr(FileStore, "transaction")
        files.log_request("Go\n---\n")
        files.log_ota("", "", "ls é")
    with monkeypatch.context() as patched:
        patched.delattr("contexa._store.files.stream.StreamFile.refresh")
        written = rows(files)
    shutil.rmtree(files.gcc_dir / ".local")
    assert rows(files) == written and [step.step for step in files.steps()] == [1, 2, 3]


def edit(ws):
    log_file(ws).with_name("new").write_bytes(log_file(ws).read_bytes().replace(b"two", b"TWO"))
    log_file(ws).with_name("new").replace(log_file(ws))


@pytest.mark.parametrize(
    ("meanwhile", "before"),
    [
        (lambda ws: GCCWorkspace(ws.root).log_ota("other", "", ""), ["one", "two", "other"]),
        (edit, ["one", "TWO"]),
        (lambda ws: shutil.rmtree(ws.gcc_dir / ".local"), ["one", "two"]),
        (lambda ws: next(ws.gcc_dir.glob(".local/main.*.offsets")).write_bytes(b""), ["one", "two"]),
    ],
)
def test_what_happened_in_between_is_kept(files, meanwhile, before):
    for text in "one", "two":
        files.log_ota(text, "", "")
    meanwhile(files)
    assert files.log_ota("last", "", "").step == len(before) + 1
    assert observations(files) == [*before, "last"]
