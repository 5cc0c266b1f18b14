"""Search by meaning, with the real model and the real pgvector."""

import contextlib
import importlib.metadata
import json
import os
import shutil
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest
from helpers import missing
from packaging.requirements import Requirement
from postgres_server import programs_with_pgvector, running_postgres

from contexa import GCCWorkspace
from contexa._operations import index_keeper, removals, searches
from contexa._search import index_updates, meaning, model, packed_vectors, sql_index, stores
from contexa._search.in_postgres import _literal

pytestmark = pytest.mark.slow
MODEL = "Xenova/all-MiniLM-L6-v2"
TABLES = "search_postings", "search_vectors"
REMARKS = (
    "The automobile would not start this morning",
    "We baked bread and made soup for dinner",
    "Interest rates went up again",
    "Her puppy chewed a shoe",
)


@pytest.fixture(scope="module", autouse=True)
def _downloaded_model():
    try:
        model.load(MODEL, [])
    except OSError as error:
        missing(f"The embedding model ({error})")


@pytest.fixture(scope="module")
def pgvector():
    with running_postgres(programs_with_pgvector()) as server:
        yield server


@pytest.fixture(params=["files", "pgvector"])
def url(request):
    if request.param == "files":
        return None
    return f"{request.getfixturevalue('pgvector').url}?workspace={os.urandom(6).hex()}"


def filled(folder, url=None, embeddings=MODEL):
    ws = GCCWorkspace(folder, store=url, embeddings=embeddings)
    ws.init()
    for remark in REMARKS:
        ws.log_ota(remark, "", "")
    return ws


def names(ws, query, **options):
    return [hit.name for hit in ws.search(query, **options)]


def last_report(ws):
    reports = [None]
    ws.search("dog", progress=lambda *report: reports.append(report))
    return reports[-1]


@pytest.fixture
def model_folder(tmp_path):
    from huggingface_hub import hf_hub_download

    (tmp_path / "model").mkdir()
    shutil.copy(hf_hub_download(MODEL, "onnx/model_quantized.onnx"), tmp_path / "model/model.onnx")
    shutil.copy(hf_hub_download(MODEL, "tokenizer.json"), tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.one_of_its_kind("pgvector")
def test_it_finds_what_has_none_of_the_words(tmp_path, url, monkeypatch):
    monkeypatch.setattr(meaning, "_NEAREST", 2)
    ws = filled(tmp_path, url)
    assert names(GCCWorkspace(tmp_path, store=url), "car trouble") == []
    assert (names(ws, "car trouble"), names(ws, "dog")) == (["main:1"], ["main:4"])
    assert names(ws, "quaternion") == names(ws, "dog", kind="commit") == []
    note = ws.remember("Keep pets out of the office")
    assert names(ws, "dog", kind="note") == [note.ref]


def test_vectors_are_resumed_and_a_search_uses_those_that_exist(tmp_path, url, monkeypatch):
    monkeypatch.setattr(meaning, "_TEXTS_A_WRITE", 1)
    monkeypatch.setattr(searches, "_SECONDS_FOR_VECTORS", 0)
    ws = filled(tmp_path, url)
    GCCWorkspace(tmp_path, store=url).search("dog")

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ws.search("dog", progress=interrupt)
    assert [len(searches.search(ws._memory, query)) for query in ("dog", "car trouble", "soup")] == [1, 0, 1]
    assert last_report(ws) == (3, 3)
    assert last_report(ws) is None


def stored_index(ws):
    """Every byte of the index in files, or every row of it in the database."""
    if not (server := ws._memory.store.server):
        return b"".join(path.read_bytes() for path in ws.gcc_dir.glob(".local/cache/search*"))
    query = (
        """SELECT part::text FROM contexa.{} AS part JOIN contexa.search_indexes USING (space) WHERE workspace = %s"""
    )
    with server.connection() as connection:
        found = [connection.execute(query.format(table), [server.workspace]).fetchall() for table in TABLES]
    return repr(found).encode()


def as_stored(ws, text):
    """A text's vector, in each form that the index has it."""
    vector = model.load(MODEL, []).vector([text])
    if server := ws._memory.store.server:
        with server.connection() as connection:
            return [connection.execute("SELECT %s::halfvec::text", [_literal(vector)]).fetchone()[0].encode()]
    return [packed_vectors.pack(vector), packed_vectors.signs({0: vector})[1]]


@pytest.mark.parametrize("remove", [lambda ws: ws.forget("main:2"), lambda ws: ws.redact("bread")])
def test_forgetting_leaves_no_word_or_vector_of_it_and_keeps_the_others(tmp_path, url, remove):
    ws = filled(tmp_path, url)
    ws.search("dog")
    pieces = [b"bread", *as_stored(ws, REMARKS[1])]
    assert all(piece in stored_index(ws) for piece in pieces)
    remove(ws)
    assert not any(piece in stored_index(ws) for piece in pieces)
    assert last_report(ws) == (1, 1)  # the cleaned step's
    assert (names(ws, "dog"), names(ws, "car trouble")) == (["main:4"], ["main:1"])
    kept = [(hit.name, hit.score) for hit in ws.search("puppy soup rates")]
    stores.clear(ws._memory.store, ws._memory.gcc_dir)
    assert [(hit.name, hit.score) for hit in ws.search("puppy soup rates")] == kept


@pytest.mark.parametrize("stage", ["words", "vectors"])
def test_what_is_forgotten_while_it_is_indexed_stays_out(tmp_path, url, monkeypatch, stage):
    ws = filled(tmp_path, url)
    ws.search("dog")
    step = ws.log_ota("zq9hunter", "", "")
    owner, name = (index_updates, "_next_batch") if stage == "words" else (meaning, "_passages")
    real = getattr(owner, name)

    def read_and_then_forget(*arguments):
        monkeypatch.setattr(owner, name, real)
        read = real(*arguments)
        ws.forget(step.ref)
        return read

    monkeypatch.setattr(owner, name, read_and_then_forget)
    ws.search("dog")
    assert ws.steps()[-1].observation == "[REDACTED: forgotten]"
    assert not any(piece in stored_index(ws) for piece in [b"zq9", *as_stored(ws, "zq9hunter")])
    assert names(ws, "car trouble") == ["main:1"]
    assert all(piece in stored_index(ws) for piece in [b"bread", *as_stored(ws, REMARKS[1])])


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_an_index_that_cannot_be_cleaned_is_deleted(tmp_path, url, monkeypatch, failure):
    def fail(index):
        raise failure

    ws = filled(tmp_path, url)
    ws.search("dog")
    monkeypatch.setattr(sql_index.Tables, "drop_dead", fail)
    with contextlib.suppress(KeyboardInterrupt):
        ws.forget("main:2")
    assert b"bread" not in stored_index(ws)
    assert last_report(ws) == (4, 4)


def test_pruning_keeps_the_vectors_of_other_records(tmp_path, url, monkeypatch):
    monkeypatch.setattr(sql_index, "_DEAD_TERMS_TOLERATED", 0)
    ws = filled(tmp_path, url)
    ws.log_ota("zq9hunter " * 500, "", "look")
    ws.search("dog")
    removals.prune(ws._memory, datetime.now(UTC))
    assert (b"zq9" in stored_index(ws), last_report(ws)) == (False, (1, 1))


def test_a_server_makes_the_vectors_of_scopes_with_the_project_s_model(tmp_path, url, model_folder):
    ws = filled(tmp_path, url, embeddings="model")
    scope = ws.scope("alice").scope("phone")
    scope.log_ota(REMARKS[3], "", "")
    index_keeper._Keeper(ws._memory).run_round()
    assert (last_report(ws), last_report(scope), names(scope, "dog")) == (None, None, ["main:1"])


def test_a_changed_model_rebuilds(tmp_path, url, model_folder):
    filled(tmp_path, url).search("dog")
    ws = GCCWorkspace(tmp_path, store=url, embeddings="model")
    assert last_report(ws) is None  # the same model, from a folder
    with (model_folder / "model.onnx").open("ab") as file:
        file.write(b"\x32\x02v2")  # the model's description, in protobuf
    assert last_report(ws) == (4, 4)
    assert names(ws, "dog") == ["main:4"]
    tokenizer = model_folder / "tokenizer.json"
    tokenizer.write_bytes(tokenizer.read_bytes().replace(b'"lowercase": true', b'"lowercase": false'))
    assert last_report(ws) == (4, 4)


def test_behind_pgbouncer(pgvector, tmp_path):
    with pgvector.behind_pgbouncer() as url:
        assert names(filled(tmp_path, f"{url}?workspace=pooled"), "dog") == ["main:4"]


def test_the_setting_turns_it_on_but_not_in_a_hook(tmp_path, cli):
    ws = filled(tmp_path, embeddings=None)
    (ws.gcc_dir / "settings.json").write_text(json.dumps({"embeddings": MODEL}))
    assert searches.search(replace(ws._memory, embeddings=""), "dog") == []
    assert names(GCCWorkspace(tmp_path, embeddings=""), "dog") == []
    assert cli("search", "dog").out.startswith("main:4 ")


def test_what_is_missing_is_named(tmp_path, model_folder, store_url, monkeypatch):
    ws = filled(tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(model, "_from_hub")  # a mistyped path is never asked of the hub
        for path in "./no/such/folder", "modle", "model/small":
            with pytest.raises(FileNotFoundError, match="is not a folder"):
                GCCWorkspace(tmp_path, embeddings=path).search("dog")
    with pytest.raises(FileNotFoundError, match="holds no embedding model"):
        GCCWorkspace(tmp_path, embeddings=Path(".GCC")).search("dog")
    with psycopg.connect(store_url.partition("?")[0]) as admin:
        has_pgvector = admin.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchall()
    if not has_pgvector:
        with pytest.raises(ConnectionError, match="needs pgvector"):
            filled(tmp_path / "remote", store_url).search("dog")
    (model_folder / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(ValueError, match="cannot be used for embeddings"):
        GCCWorkspace(tmp_path, embeddings=model_folder).search("dog")
    monkeypatch.delitem(sys.modules, model.__name__)
    monkeypatch.delattr("contexa._search.model")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match=r"\.\[embeddings\]"):
        ws.search("dog")


def test_a_hub_that_is_out_of_reach_is_named(tmp_path, cli):
    (filled(tmp_path).gcc_dir / "settings.json").write_text(json.dumps({"embeddings": MODEL}))
    offline = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    assert "the hub is out of reach" in cli("search", "dog", env=offline, code=1).err


def test_the_extra_does_not_install_a_tokenizers_with_another_api():
    # litellm holds tokenizers back where the tests run, so no other test meets the version that a user would get.
    requirements = map(Requirement, importlib.metadata.requires("contexa"))
    (tokenizers,) = [r for r in requirements if r.name == "tokenizers" and r.marker.evaluate({"extra": "embeddings"})]
    assert importlib.metadata.version("tokenizers") in tokenizers.specifier
    assert "1.0.0" not in tokenizers.specifier
