import asyncio
import contextlib
import json
import os
import shutil
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psycopg
import pytest
from helpers import SAMPLES, observations, status
from hooks import call, hook
from in_process import serving_command
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from postgres_server import PASSWORD
from scripts import EVERY_TOOL

from contexa import GCCWorkspace
from contexa._history import store_copy
from contexa._hooks import stored_memory
from contexa._store.postgres import connections

WRITERS = """
import concurrent.futures, json, pathlib, sys, contexa
def write(name):
    shared = contexa.GCCWorkspace(".", store=sys.argv[1])
    own, count = shared.on(name), 0
    while not (count >= 2 and pathlib.Path("stop").exists()):
        (own if count % 2 else shared).log_ota(f"{name} {count}", "", "")
        if count % 4 == 1:
            own.commit(f"{count}", update_roadmap=f"[{name} {count}]")
        count += 1
    return name, count
def in_threads(names):
    return list(concurrent.futures.ThreadPoolExecutor(4).map(write, names))
if __name__ == "__main__":
    names = [[f"w{process}{thread}" for thread in range(4)] for process in range(8)]
    for name in sum(names, []):
        contexa.GCCWorkspace(".", store=sys.argv[1]).branch(name, "Work")
    print(json.dumps(dict(sum(concurrent.futures.ProcessPoolExecutor(8).map(in_threads, names), []))))
"""


@pytest.fixture
def remote(tmp_path, store_url):
    ws = GCCWorkspace(tmp_path, store=store_url)
    ws.init()
    return ws


def test_32_writers_lose_and_double_nothing_while_the_server_crashes(remote, postgres, store_url):
    """Eight processes have four threads each."""
    (remote.root / "writers.py").write_text(WRITERS)
    writers = subprocess.Popen([sys.executable, "writers.py", store_url], cwd=remote.root, stdout=subprocess.PIPE)
    try:
        for crashes_left in 2, 1, 0:
            before = len(remote.steps())
            while len(remote.steps()) < before + 16 and writers.poll() is None:
                time.sleep(0.05)
            if crashes_left:
                postgres.crash()
                postgres.start()
    finally:
        (remote.root / "stop").touch()
        output, _ = writers.communicate()
    counts = json.loads(output)
    assert len(counts) == 32 and max(counts.values()) > 2
    assert sorted(observations(remote)) == sorted(f"{name} {n}" for name in counts for n in range(0, counts[name], 2))
    roadmap = remote.context().main_roadmap
    for name, count in counts.items():
        assert observations(remote, name) == [f"{name} {n}" for n in range(1, count, 2)]
        assert len(remote.commits(name)) == roadmap.count(f"[{name} ") == len(range(1, count, 4))
    assert remote._memory.store.check(fix=False) == []


@pytest.mark.parametrize("arrives", [True, False])
def test_a_connection_lost_at_the_commit_doubles_nothing(remote, monkeypatch, arrives):
    real = psycopg.Connection.commit
    for write in lambda: remote.log_ota("once", "", ""), lambda: remote.update_roadmap("once"):

        def lose(connection):
            monkeypatch.setattr(psycopg.Connection, "commit", real)
            if arrives:
                real(connection)
            connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

        monkeypatch.setattr(psycopg.Connection, "commit", lose)
        write()
    assert (observations(remote), remote.context().main_roadmap.count("once")) == (["once"], 1)


def test_writers_on_different_branches_do_not_wait_for_each_other(remote):
    side = remote.on("main").branch("side", "Try")
    with remote._memory.store.transaction() as tx:
        tx.lock("main")
        side.log_ota("meanwhile", "", "")
        side.commit("Done")
        assert "Done" in remote.brief(branch="side")


def test_many_workers_create_the_schema_at_once(postgres, tmp_path):
    url = postgres.new_database()
    spaces = [GCCWorkspace(tmp_path, store=f"{url}?workspace=w{n}") for n in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda ws: ws.init() or ws.log_ota("own", "", ""), spaces))
    assert [observations(ws) for ws in spaces] == [["own"]] * 12


def test_errors_never_show_the_password(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "_REFUSAL_SECONDS", 0)
    for url in (
        postgres.url.replace(PASSWORD, "zq9wrong"),
        postgres.url.replace(PASSWORD, "zq9/a@b%"),
        "mysql://a:zq9@b",
    ):
        with pytest.raises((ConnectionError, ValueError)) as caught:
            GCCWorkspace(tmp_path, store=url).load()
        assert "zq9" not in str(caught.value)


def test_hooks_spool_while_the_server_is_away(remote, postgres, store_url, monkeypatch):
    monkeypatch.setenv("CONTEXA_STORE", store_url)
    monkeypatch.setattr(stored_memory, "_SECONDS_FOR_A_SERVER", 0.1)
    remote._memory.store.server.patience = 0.1
    postgres.crash()
    try:
        call(remote.root, "kept")
        hook(remote.root, "Stop", last_assistant_message="Done.")
        with pytest.raises(ConnectionError, match="Check the server"):
            remote.steps()
    finally:
        postgres.start()
    assert (observations(remote), len(remote.commits())) == (["kept"], 1)
    assert not any(PASSWORD.encode() in path.read_bytes() for path in remote.root.rglob("*") if path.is_file())


def test_a_workspace_goes_there_and_back_whole_and_a_copy_resumes(cli, tmp_path, store_url, old_python):
    shutil.copytree(SAMPLES / "ports/zig/GCC", tmp_path / "a/.GCC")
    original, there = GCCWorkspace(tmp_path / "a"), GCCWorkspace(tmp_path, store=store_url)
    original.set_roadmap("New plan")
    original.on("docs").set_metadata("ports", [80])
    original.log_ota("\0\r\n---\n\ud800", "", "")
    original.commit("Right", corrects=original.commits()[0].ref)
    with pytest.raises(ZeroDivisionError):
        store_copy.copy(original._memory.store, there._memory.store, lambda done, total: 1 / (done < 5))
    cli("copy", "a", store_url)
    assert cli.json("copy", "a", store_url) == {"records": 0}
    cli("copy", store_url, "b")

    def everything(ws):
        views = [ws.show("docs/metadata/ports"), ws.show("roadmap/1"), ws.brief()]
        return views + [(ws.context(name, 99), [s.ref for s in ws.steps(name)]) for name in ws.list_branches()]

    assert everything(original) == everything(there) == everything(GCCWorkspace(tmp_path / "b"))
    script = "import contexa; print(len(contexa.GCCWorkspace('b').context().ota_records))"
    assert subprocess.check_output([old_python, "-Ic", script], cwd=tmp_path) == b"10\n"
    there.update_roadmap("only there")
    assert "Copy to a new place" in cli("copy", "a", store_url, code=1).err


def test_once_any_worker_has_indexed_the_log_a_search_downloads_only_its_hits(remote, monkeypatch):
    from contexa._store.postgres import reader

    for number in range(300):
        remote.log_ota(f"output {number} needle{number}", "", "ls")
    remote.search("output")
    read, real = [], reader.decode
    monkeypatch.setattr(reader, "decode", lambda *record: read.append(1) or real(*record))
    assert remote.search("needle77")[0].record.step == 78
    assert len(read) <= 2


def over_http(url, token, *calls):
    async def run():
        no_roots = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # plain HTTP needs none, and they are slow to load
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, verify=no_roots)
        async with http, Client(streamable_http_client(url, http_client=http)) as client:
            return [
                (await client.call_tool(name, {**arguments, "session": "s"})).content[0].text
                for name, arguments in calls
            ]

    return asyncio.run(run())


@pytest.mark.slow
def test_two_servers_share_one_memory_behind_their_guards(ws, monkeypatch):
    monkeypatch.setenv("CONTEXA_TOKEN", token := os.urandom(12).hex())
    monkeypatch.setenv("CONTEXA_READ_TOKEN", reader := os.urandom(12).hex())
    with contextlib.ExitStack() as stack:
        one, two = (stack.enter_context(serving_command(ws.root, "serve")) for _ in range(2))
        results = over_http(one, token, EVERY_TOOL[0]) + over_http(two, token, *EVERY_TOOL[1:])
        assert (results[1], "- [x] cache" in results[6]) == ("Logged cache:1.", True)
        refused, read = over_http(one, reader, EVERY_TOOL[1], EVERY_TOOL[4])
        assert ("read-only" in refused, "Lookups" in read, len(ws.steps())) == (True, True, 1)
        allowed = {"Authorization": f"Bearer {token}"}
        assert status(one.replace("/mcp", "/health")) == 200
        assert status(one, b"{}") == status(one, b"{}", Authorization="Bearer wrong") == 401
        assert status(one, b"{}", Host="evil.example", **allowed) == 421
        assert status(one, b"{}", Origin="https://evil.example", **allowed) == 403
        assert status(one, json.dumps({}).encode(), **{"Content-Length": "99000000"}, **allowed) == 413


def test_any_other_address_needs_a_token(cli, files):
    assert "CONTEXA_TOKEN" in cli("serve", "--host", "0.0.0.0", code=1).err
