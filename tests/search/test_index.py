import os
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from helpers import log_file

from contexa import GCCWorkspace
from contexa._cli.common import progress
from contexa._operations import index_keeper
from contexa._search import index_updates, postings, sql_index, stores


def refs(ws, query, **options):
    return [hit.ref for hit in ws.search(query, **options)]


def totals(ws):
    return stores.with_index(ws._memory.store, ws._memory.gcc_dir, lambda index: index.totals())


def indexed(ws, start):
    memory = ws._memory
    return stores.with_index(memory.store, memory.gcc_dir, lambda index: index.terms_starting(start, range(9)))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(postings, "BLOCK", 8)
    monkeypatch.setattr(index_updates, "_RECORDS_A_READ", 3)


def test_the_index_catches_up_and_holds_no_lock_meanwhile(ws):
    ws.log_ota("first zebra", "", "")
    ws.search("zebra")
    ws.log_ota("second zebra", "", "")
    reports = []
    assert len(ws.search("zebra", progress=lambda *report: reports.append((report, ws.log_ota("x", "", "").step)))) == 2
    assert reports == [((1, 1), 3)]


def test_searches_at_once_build_one_index(ws, small_blocks):
    expected = {ws.log_ota(f"zebra {number}", "", "").ref for number in range(30)}
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: set(refs(ws, "zebra", limit=99)), range(6))) == [expected] * 6


def test_the_index_follows_edits(files):
    files.log_ota("zebra", "", "")
    assert files.search("zebra")
    log_file(files).write_text(log_file(files).read_text().replace("zebra", "giraffe"))
    assert (len(files.search("zebra")), len(files.search("giraffe"))) == (0, 1)


@pytest.mark.parametrize("damage", ["garbage", "cut", "gone", "no table"])
def test_the_index_rebuilds_itself(files, damage):
    step = files.log_ota("zebra", "", "")
    files.search("zebra")
    index = files.gcc_dir / ".local/cache/search.sqlite"
    if damage == "gone":
        shutil.rmtree(index.parent)
    elif damage == "no table":
        sqlite3.connect(index).execute("DROP TABLE search_postings").connection.close()
    else:
        index.write_bytes(b"nonsense" * 999 if damage == "garbage" else index.read_bytes()[:9000])
    assert refs(files, "zebra") == [step.ref]


def test_both_stores_rank_alike_however_the_index_grew(files, store_url, tmp_path, small_blocks):
    remote = GCCWorkspace(tmp_path / "remote", store=store_url)
    remote.init("Ship the parser")
    for number in range(40):
        for ws in files, remote:
            ws.log_ota("zebra " * (number % 4) + "grass " * (number % 7), f"herd {number}", "look")
        if number % 7 in (0, 2):
            remote.search("zebra")
    found = [[(hit.name, hit.score) for hit in ws.search("zebra grass", limit=99)] for ws in (files, remote)]
    assert found[0] == found[1]
    assert len(found[0]) == 38


def test_a_word_in_most_records_is_left_out_unless_it_is_all_there_is(files, monkeypatch):
    monkeypatch.setattr(postings, "_FEW_HOLDERS", 2)
    steps = [files.log_ota(f"grass {animal}", "", "").ref for animal in ("zebra", "okapi", "tapir", "llama")]
    assert (refs(files, "grass zebra"), len(refs(files, "grass unicorn"))) == (steps[:1], 4)


def test_a_merged_or_rewritten_log_is_not_indexed_again(files):
    files.branch("side", "Try")
    for animal in "zebra", "okapi", "tapir":
        files.log_ota(animal, "", "")
    files.merge("side", "Done")
    files.log_ota("llama", "", "")
    assert files.search("zebra okapi tapir").total == 3
    before = totals(files).texts
    log_file(files).write_text(log_file(files).read_text().replace("llama", "giraffe"))
    assert (refs(files, "llama"), len(refs(files, "giraffe zebra"))) == ([], 2)
    assert totals(files).texts == before + 1


def test_an_index_that_is_mostly_out_of_date_is_cleaned(ws, monkeypatch):
    monkeypatch.setattr(sql_index, "_DEAD_TERMS_TOLERATED", 0)
    for number in range(9):
        ws.set_metadata("herd", f"zebra {number}")
        assert len(refs(ws, "zebra")) == 1
    assert totals(ws).texts < 6


@pytest.mark.skipif(os.name != "nt", reason="other systems delete a file that is open")
def test_forgetting_says_when_the_index_is_in_use_and_can_be_run_again(files):
    step, index = files.log_ota("zq9hunter", "", ""), files.gcc_dir / ".local/cache/search.sqlite"
    assert refs(files, "zq9hunter")
    with index.open("rb"), pytest.raises(TimeoutError, match="Another program has"):
        files.forget(step.ref)
    threading.Timer(0.2, index.open("rb").close).start()
    files.forget(step.ref)
    assert not index.exists()


@pytest.mark.posix("there, forgetting waits for the index to be closed")
def test_what_is_forgotten_during_indexing_stays_out_of_the_index(ws, monkeypatch):
    step, real = ws.log_ota("zq9hunter", "", ""), index_updates._next_batch

    def read_and_then_forget(*arguments):
        batch = real(*arguments)
        monkeypatch.setattr(index_updates, "_next_batch", real)
        ws.forget(step.ref)
        return batch

    monkeypatch.setattr(index_updates, "_next_batch", read_and_then_forget)
    assert refs(ws, "zq9hunter") == []
    assert indexed(ws, "zq") == []


def test_a_server_keeps_the_index_up_and_those_of_scopes(ws, monkeypatch):
    monkeypatch.setattr(index_keeper, "_SECONDS_BETWEEN_ROUNDS", 0.01)
    stop, deadline = threading.Event(), time.monotonic() + 30
    keeper = threading.Thread(target=index_keeper.keep_indexes_up, args=(ws._memory, stop))
    keeper.start()
    spaces = [ws, ws.scope("alice"), ws.scope("alice").scope("phone")]
    for each in spaces:
        each.log_ota("zebra", "", "")
    while not all(indexed(each, "zebr") for each in spaces) and time.monotonic() < deadline:
        time.sleep(0.01)
    stop.set()
    keeper.join()
    reports = []
    assert [len(each.search("zebra", progress=lambda *report: reports.append(report))) for each in spaces] == [1] * 3
    assert reports == []


def test_a_server_passes_over_a_deleted_scope_and_a_missing_model(ws, monkeypatch, caplog):
    for name in "alice", "bruno":
        ws.scope(name).log_ota("zebra", "", "")
    listed = [ws.scope(name)._memory for name in ("alice", "bruno")]
    monkeypatch.setattr(index_keeper.scopes, "all_below", lambda parent: listed)
    ws.delete_scope("alice")
    keeper = index_keeper._Keeper(replace(ws._memory, embeddings="./gone"))
    for _ in range(2):
        keeper.run_round()
    assert indexed(ws.scope("bruno"), "zebr") == ["zebra"]
    assert ["./gone" in message for message in caplog.messages] == [False, True]
    assert not listed[0].root.exists()
    if server := listed[0].store.server:
        with server.connection() as connection:
            assert (server.workspace,) not in connection.execute("SELECT workspace FROM contexa.search_indexes")


def test_a_pipe_is_told_the_progress_of_vectors_after_that_of_words(capsys):
    with progress("Indexing") as report:
        for done in 4000, 64, 2000, 2064, 4000:
            report(done, 4000)
    assert [line.split()[1] for line in capsys.readouterr().err.splitlines()] == ["4,000", "64", "2,000", "4,000"]
