"""Forgetting a session or a branch, the copies that are only excerpts, and pruning."""

import os
from datetime import UTC, datetime

import pytest
from helpers import log_file, observations
from session_scripts import Live, shell, transcript

from contexa import GCCWorkspace
from contexa._history import reads, store_copy
from contexa._operations import checkup, removals
from contexa._refs import documents
from contexa._sessions import session_document

FORGOTTEN = "[REDACTED: forgotten]"


def stored(ws):
    with ws._memory.transaction() as tx:
        records = [list(tx.read(stream, 0, tx.head(stream).length)) for stream in reads.all_streams(tx)]
        texts = [tx.get(*document) for document in documents.all_documents(tx)]
    return records, texts


def everything(ws):
    """Every record and document, and every byte on the disk."""
    return repr([stored(ws), [path.read_bytes() for path in ws.gcc_dir.rglob("*") if path.is_file()]])


def session(ws, id, word, day="2026-03-02"):
    reply = f"I fixed the {word} parser, and its tests pass. " + "It reads each field in turn. " * 60
    turns = [(f"Please mend the {word} parser today", [shell(f"make {word}", f"built {word} " * 50)], reply)]
    path = transcript(ws.root.parent, id, turns, day=day, cwd=str(ws.root))
    ws.import_transcript(path)
    return path


def test_a_session_goes_with_its_digest_and_an_import_does_not_bring_it_back(ws):
    path = session(ws, "one", "zq9")
    session(ws, "two", "kept", day="2026-03-03")
    ws.search("zq9")
    ref, before = ws.sessions()[0].ref, stored(ws)
    preview = ws.forget(ref, dry_run=True)
    assert stored(ws) == before
    assert ws.forget(ref).records == preview.records
    ws.import_transcript(path)
    assert ("zq9" in everything(ws), [each.id for each in ws.sessions()]) == (False, ["two"])
    assert (ws.search("zq9"), ws.forget(ref).records) == ([], [])
    assert ("kept" in ws.sessions()[-1].outcome, "kept" in ws.commits()[-1].this_commit_contribution) == (True, True)
    assert [finding for finding in checkup.examine(ws._memory) if finding.state == "problem"] == []


def test_a_forgotten_session_is_neither_briefed_on_nor_counted(ws, cli):
    session(ws, "one", "kept")
    session(ws, "two", "zq9", day="2026-03-03")
    ws.forget("two")
    briefing, status = ws.brief(), cli("status").out
    assert "Please mend the kept parser" in briefing
    assert "REDACTED" not in briefing
    assert "Not shown" not in briefing
    assert "## 1 session\n" in status
    ws.forget("one")
    assert "Fenced" not in ws.brief()


def test_a_session_takes_its_subagents_and_spares_one_that_ran_beside_it(files):
    one, two = Live(files.root, "one"), Live(files.root, "two")
    helper = Live(files.root, "one", agent_id="abc1234", agent_type="Explore")
    for live, word in (one, "zq9"), (two, "kept"), (helper, "zq9"):
        live.ask(f"Look into {word}")
        live.call(*shell(f"grep {word}", f"found {word}"))
    for live, word in (helper, "zq9"), (one, "zq9"), (two, "kept"):
        live.reply(f"It is {word}")
    files.forget("one")
    assert "zq9" not in everything(files)
    assert [text for text in observations(files) if text != FORGOTTEN] == ["Look into kept", "found kept"]


def test_a_forgotten_session_wins_over_another_clones_digest_but_may_go_on(files):
    live = Live(files.root, "one")
    live.ask("Mend the zq9 parser")
    live.reply("It is zq9")
    [path] = (files.gcc_dir / "sessions").glob("*.yaml")
    theirs = path.read_text()
    files.forget("one")
    for sides in (theirs, path.read_text()), (path.read_text(), theirs):
        assert "zq9" not in session_document.merge(str(path), "", *sides)
    live.ask("Now write the docs")
    live.reply("They are written")
    assert [each.task for each in files.sessions()] == ["Now write the docs"]


def test_a_branch_goes_with_its_merged_copies_purpose_and_metadata(ws):
    ws.log_ota("kept", "", "")
    ws.branch("side", "Try zq9").log_ota("saw zq9", "", "")
    ws.commit("zq9")
    ws.commit("The long story of what zq9 did")
    ws.merge("side")
    ws.commit("Kept")
    ws.set_roadmap("New")
    ws.on("side").set_metadata("found", {"zq9": ["zq9"]})
    ws.abandon("side", "zq9 was wrong")
    ws.forget("side")
    assert "zq9" not in everything(ws)
    assert (observations(ws), ws.commits()[-1].this_commit_contribution) == (["kept", FORGOTTEN], "Kept")


def test_excerpts_of_a_forgotten_record_go_too(files):
    session(files, "one", "zq9")
    files.commit("Next")
    assert ("zq9" in files.sessions()[0].task, "zq9" in files.sessions()[0].outcome) == (True, True)
    for record in files.commits()[0], *files.steps():
        files.forget(record.ref)
    task = "Find out why zq9 fails.\n" + "More detail. " * 30
    files.branch("agent-1", " ".join(task[:200].split())).log_ota(task, "", "")
    files.commit("Found")
    files.forget("agent-1:1")
    long = files.commit("zq9 " * 20_000)
    files.commit("Next")
    assert files.commits()[-1].previous_progress_summary.startswith("zq9 zq9")
    files.forget(long.ref)
    assert "zq9" not in everything(files)
    assert [commit.this_commit_contribution for commit in files.commits("main")] == [FORGOTTEN, "Next"]
    assert [(commit.branch_purpose, commit.this_commit_contribution) for commit in files.commits()] == [
        (FORGOTTEN, "Found"),
        (FORGOTTEN, FORGOTTEN),
        (FORGOTTEN, "Next"),
    ]


def test_a_later_versions_documents_and_free_text_are_copied_and_cleaned(ws, tmp_path_factory):
    (source := GCCWorkspace(tmp_path_factory.mktemp("source"))).init()
    source.log_ota("a step", "", "")
    with log_file(source).open("a") as file:
        file.write("Typed by hand: zq9\n")
    texts = {
        ("", "later/a.yaml"): "a: [zq9]\n",
        ("main", "later.txt"): "zq9\n",
        ("", "broken.yaml"): "[zq9\n",
        ("", "sessions/0123456789abcdef"): "main",  # an HTTP client's current branch
    }
    with source._memory.transaction() as tx:
        for document, text in texts.items():
            tx.put(*document, text)
    url = os.environ.get("CONTEXA_STORE")
    there = GCCWorkspace(tmp_path_factory.mktemp("there"), store=url and f"{url}copy")
    for added in 1, 0:
        assert store_copy.copy(source._memory.store, there._memory.store, lambda done, total: None) == added
    texts["main", "free-text.md"] = "Typed by hand: zq9\n\n"
    with there._memory.transaction() as tx:
        assert {document: tx.get(*document) for document in texts} == texts
    assert len(there.redact("zq9").files) == 4
    assert "zq9" not in everything(there)


def size_on_disk(ws):
    if not (server := ws._memory.store.server):
        return sum(path.stat().st_size for path in ws.gcc_dir.rglob("*"))
    with server.connection() as connection:
        return connection.execute("SELECT pg_total_relation_size('contexa.records')").fetchone()[0]


def test_prune_drops_only_old_outputs_and_an_import_does_not_undo_it(ws):
    old = session(ws, "one", "zq9")
    session(ws, "two", "kept", day="2026-05-01")
    ws.remember("Keep this")
    kept = ws.commits(), ws.sessions(), ws.notes(), [(step.ref, step.action) for step in ws.steps()]
    april, before = datetime(2026, 4, 1, tzinfo=UTC), stored(ws)
    assert removals.prune(ws._memory, april, dry_run=True).steps == {"main": 1}
    assert stored(ws) == before
    ws.search("built")
    assert removals.prune(ws._memory, april).steps == {"main": 1}
    ws.import_transcript(old)
    assert ("built zq9" in everything(ws), "built kept" in everything(ws)) == (False, True)
    assert (ws.commits(), ws.sessions(), ws.notes(), [(step.ref, step.action) for step in ws.steps()]) == kept
    assert removals.prune(ws._memory, april).steps == {}


def test_a_pruned_test_run_is_not_said_to_have_had_no_verdict(files):
    files.log_ota("3 passed in 0.1s", "", "$ pytest")
    assert "Last test run" in files.brief()
    removals.prune(files._memory, datetime.now(UTC))
    assert "Last test run" not in files.brief()


@pytest.mark.parametrize("store", ["files", "postgres"])
def test_prune_frees_the_disk(store, tmp_path, request):
    url = None
    if store == "postgres":
        import psycopg

        shared = request.getfixturevalue("postgres").url
        with psycopg.connect(shared, autocommit=True) as connection:
            connection.execute("CREATE DATABASE pruned")
        url = shared.rpartition("/")[0] + "/pruned"
    (ws := GCCWorkspace(tmp_path, store=url)).init()
    for _ in range(10):
        ws.log_ota(os.urandom(100_000).hex(), "", "make")
    before = size_on_disk(ws)
    assert removals.prune(ws._memory, datetime.now(UTC)).notice == ""
    assert size_on_disk(ws) < before / 10


@pytest.mark.slow
def test_the_commands_change_nothing_large_unasked(cli, files):
    files.log_ota("a long enough output", "", "make")
    assert "add --yes" in cli("forget", "main", code=1).err
    assert "is no age" in cli("prune", "--older-than", "3m", code=1).err
    assert "Would drop the output of 1 step" in cli("prune", "--older-than", "0d").out
    assert observations(files) == ["a long enough output"]
    assert cli.json("prune", "--older-than", "0d", "--yes")["steps"] == {"main": 1}
    assert observations(files) == ["[pruned]"]
