"""The contract of the store protocol."""

import time

import pytest

from contexa._format.records import Commit, LogEnd, Step, StepRun, ToolCall
from contexa._store import SHARED, Stream

LOG = Stream("main", "steps")


@pytest.fixture
def store(ws):
    return ws._memory.store


def entry(number, text="text", **more):
    place = {"id": f"{number:02}" * 8, "number": number, "time": "2026-01-01T00:00:00+00:00", "branch": "main"}
    return Step(observation=text, action="a", **place, **more)


def test_every_field_of_a_record_reads_back_and_so_does_what_a_later_version_added(store):
    call = ToolCall("Bash", "run", ("a.py",), ("b.py",), "cp a.py b.py", failed=True)
    step = entry(1, previous="", kind="reply", call=call, session="s", agent="a", is_pending=True, unknown={"x": [1]})
    commit = Commit(
        id="ab" * 8,
        short_id="abababab",
        time=step.time,
        branch="main",
        contribution="c",
        previous_summary="s",
        purpose="p",
        covers=(StepRun(step.id, 1),),
        log_end=LogEnd(1, step.id),
        commits_before=0,
        files={"a.py": "0"},
        has_summary=True,
        revision=2,
        unknown={"y": None},
    )
    with store.transaction() as tx:
        tx.append(LOG, [step])
        tx.append(Stream("main", "commits"), [commit])
    with store.transaction() as tx:
        assert [*tx.read(LOG, 0, 1), *tx.read(Stream("main", "commits"), 0, 1)] == [step, commit]


def test_a_stream_grows_within_one_epoch(store):
    with store.transaction() as tx:
        tx.append(LOG, [entry(1)])
    with store.transaction() as tx:
        before = tx.head(LOG)
        tx.append(LOG, (entry(number, "\0\ud800") for number in (2, 3)))
    with store.transaction() as tx:
        assert (tx.head(LOG).epoch, tx.head(LOG).length, tx.head(LOG).last_id) == (before.epoch, 3, entry(3).id)
        assert list(tx.read(LOG, 1, 99)) == [entry(2, "\0\ud800"), entry(3, "\0\ud800")]
        assert (tx.total("steps"), tx.total("commits")[0]) == ((3, tx.head(LOG).size), 0)


def test_records_are_found_by_id_prefix_number_and_bookmark(store):
    entries = [
        entry(1),
        entry(2, kind="request"),
        entry(3, merged_at="then"),
        entry(4, previous=entry(1).id),
        entry(5, kind="request"),
    ]
    with store.transaction() as tx:
        tx.append(LOG, entries)
    with store.transaction() as tx:
        assert tx.breaks(LOG) == [3]
        ids = tx.ids(LOG)
        assert ids == [each.id for each in entries]
        assert tx.locate(LOG, [*ids, "f" * 16]) == {id: position for position, id in enumerate(ids)}
        assert tx.locate(LOG, ids[3:4]) == {ids[3]: 3}
        assert (tx.find(LOG, "0404040"), tx.find(LOG, "0404041"), tx.find(LOG, 4), tx.find(LOG, 3)) == (
            [3],
            [],
            [3],
            [],
        )
        assert [tx.bookmark(LOG, index) for index in range(tx.head(LOG).bookmarks)] == [1, 4]


def test_replacing_keeps_the_order_and_starts_an_epoch(store):
    with store.transaction() as tx:
        tx.append(LOG, [entry(1), entry(2), entry(3)])
    with store.transaction() as tx:
        before = tx.head(LOG)
        tx.replace(LOG, [entry(2, "longer than it was")])
    with store.transaction() as tx:
        assert [each.observation for each in tx.read(LOG, 0, 3)] == ["text", "longer than it was", "text"]
        assert tx.head(LOG).epoch != before.epoch


def test_documents_and_branches(store):
    with store.transaction() as tx:
        tx.add_branch("side", {"metadata.yaml": "name: side\n"})
        tx.put("main", "folder/a.yaml", "1\n")
        tx.extend(SHARED, "main.md", "more")
    with store.transaction() as tx:
        assert tx.branches() == list(tx.all_metadata()) == ["main", "side"]
        assert (tx.get("main", "folder/a.yaml"), tx.get("side", "folder/a.yaml")) == ("1\n", None)
        assert tx.documents("main", "folder") == ["a.yaml"]
        assert (tx.all_documents("main"), tx.all_documents(SHARED)) == (["folder/a.yaml", "metadata.yaml"], ["main.md"])
        assert tx.get(SHARED, "main.md").endswith("Ship the parser\nmore")


def test_a_folders_stamp_changes_whenever_one_of_its_documents_is_written(store):
    stamps = []
    for name, text in ("a", "one"), ("b", "one"), ("a", "two"):
        with store.transaction() as tx:
            stamps.append(tx.folder_stamp("sessions"))
            tx.put(SHARED, f"sessions/{name}.yaml", text)
    time.sleep(0.05)
    with store.transaction() as tx:
        stamps.append(tx.folder_stamp("sessions"))
        tx.put(SHARED, "notes/a.md", "elsewhere")
    with store.transaction() as tx:
        assert (len(set(stamps)), tx.folder_stamp("sessions")) == (4, stamps[-1])


def test_a_failure_anywhere_undoes_the_whole_transaction(store):
    def failing():
        yield entry(1)
        raise KeyError

    with pytest.raises(KeyError), store.transaction() as tx:
        tx.add_branch("side", {})
        tx.extend(SHARED, "main.md", "more")
        tx.append(LOG, failing())
    with store.transaction() as tx:
        assert (tx.branches(), tx.head(LOG).length) == (["main"], 0)
        assert "more" not in tx.get(SHARED, "main.md")
