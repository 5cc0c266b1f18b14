"""Steps that follow each other skip the transaction, unless anything else has happened in between."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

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
    files.log_request("First")
    with monkeypatch.context() as patched:
        patched.delattr(FileStore, "transaction")
        files.log_ota("Go\n---\n", "", "")
        files.log_ota("plain", "t", "a")
        files.log_ota("", "", "ls é")
    with monkeypatch.context() as patched:
        patched.delattr("contexa._store.files.stream.StreamFile.refresh")
        written = rows(files)
    shutil.rmtree(files.gcc_dir / ".local")
    assert rows(files) == written and [step.step for step in files.steps()] == [1, 2, 3, 4]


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


@pytest.mark.parametrize("names", [["branches"], ["branches/main"], [".local"], [".local", "branches"]])
def test_a_folder_that_became_a_link_in_between_is_not_followed(files, names):
    for text in "one", "two":
        files.log_ota(text, "", "")
    for name in names:
        (files.gcc_dir / name).symlink_to(shutil.move(files.gcc_dir / name, files.root))
    before = log_file(files).read_bytes()
    with pytest.raises(ValueError, match="symbolic link"):
        files.log_ota("outside", "", "")
    assert log_file(files).read_bytes() == before


def test_threads_that_share_a_handle_get_places_in_order(files):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: files.log_ota(str(number), "", ""), range(200)))
    steps = files.steps()
    assert sorted(int(step.observation) for step in steps) == list(range(200))
    assert [step.step for step in steps] == list(range(1, 201))
    assert [step._record.previous for step in steps[1:]] == [step.ref for step in steps[:-1]]
    assert [step.timestamp for step in steps] == sorted(step.timestamp for step in steps)
