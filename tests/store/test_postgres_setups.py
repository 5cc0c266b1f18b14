"""Databases as people really have them: older, shared, pooled, and with other defaults."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg
import pytest
from helpers import SAMPLES, observations
from repositories import contexa, repository

from contexa import GCCWorkspace
from contexa._operations import writes
from contexa._store import Stream
from contexa._store.postgres import connections, schema


def rows(url, query):
    with psycopg.connect(url, autocommit=True) as admin:
        cursor = admin.execute(query)
        return cursor.fetchall() if cursor.description else None


def started(folder, url):
    ws = GCCWorkspace(folder, store=url)
    ws.init()
    return ws


def assert_writers_lose_nothing(ws):
    def write(number):
        ws.log_ota(f"zebra {number}", "", "")
        ws.update_roadmap(f"[{number}]")
        return len(ws.search(f"{number}"))

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(write, range(12)))
    assert sorted(observations(ws)) == sorted(f"zebra {number}" for number in range(12))
    assert ws.context().main_roadmap.count("[") == 12


@pytest.fixture
def older(postgres):
    url = postgres.new_database()
    postgres.restore(url, SAMPLES / "postgres/written-by-2.0.0.sql")
    return url


def test_a_database_from_2_0_0_is_migrated_and_loses_only_its_old_index(older, tmp_path):
    columns = "SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = 'contexa'"
    before = set(rows(older, columns))
    with ThreadPoolExecutor(4) as pool:
        spaces = [GCCWorkspace(tmp_path, store=f"{older}?workspace=tides")] * 4
        assert set(pool.map(lambda ws: ws.search("pressure")[0].name, spaces)) == {"side:1"}
    ws = spaces[0]
    ws.log_ota("written after", "", "")
    assert observations(ws) == ["Keep the harbour station", "almanac parsed", "written after"]
    assert len(rows(older, "TABLE contexa.migrations")) == len(list(schema.MIGRATIONS.iterdir()))
    assert rows(older, "TABLE contexa.version") == [(1,)]
    assert {table for table, *_ in before - set(rows(older, columns))} == {"words"}
    assert rows(older, "TABLE contexa.sources") == []


def test_a_role_that_cannot_migrate_is_told_who_can_and_keeps_its_grants(older, tmp_path):
    rows(older, "CREATE ROLE worker LOGIN PASSWORD 'swordfish9'; GRANT USAGE ON SCHEMA contexa TO worker")
    rows(older, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA contexa TO worker")
    worker = GCCWorkspace(tmp_path, store=older.replace("agent", "worker") + "?workspace=tides")
    with pytest.raises(ConnectionError, match="once as the database's owner"):
        worker.load()
    GCCWorkspace(tmp_path, store=f"{older}?workspace=tides").load()
    assert worker.search("pressure")


def test_a_later_migration_is_refused_only_if_it_says_so(postgres, tmp_path):
    url = postgres.new_database()
    started(tmp_path, url)
    rows(url, "INSERT INTO contexa.migrations VALUES (99)")
    GCCWorkspace(tmp_path, store=f"{url}?application_name=one").load()
    rows(url, "UPDATE contexa.version SET number = 99")
    with pytest.raises(ValueError, match="Upgrade Contexa"):
        GCCWorkspace(tmp_path, store=f"{url}?application_name=two").load()


def test_a_default_of_serializable_and_the_c_locale_change_nothing(postgres, tmp_path):
    url = postgres.new_database("TEMPLATE template0 LOCALE 'C'")
    rows(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_isolation = 'serializable'")
    ws = started(tmp_path, url)
    assert_writers_lose_nothing(ws)
    step = ws.log_ota("НЕВЕРНЫЙ ПАРОЛЬ", "", "")
    assert [hit.ref for hit in ws.search("пароль")] == [step.ref]


def test_behind_pgbouncer_in_transaction_mode(postgres, tmp_path):
    with postgres.behind_pgbouncer() as url:
        assert_writers_lose_nothing(started(tmp_path, f"{url}?workspace=pooled"))


def test_reads_come_from_one_snapshot_until_a_lock(tmp_path, store_url):
    ws = started(tmp_path, store_url)
    with ws._memory.store.transaction() as tx:
        roadmap = tx.get("", "main.md")
        ws.update_roadmap("meanwhile")
        ws.log_ota("meanwhile", "", "")
        assert (tx.get("", "main.md"), tx.head(Stream("main", "steps")).length) == (roadmap, 0)
        tx.lock("main")
        assert tx.head(Stream("main", "steps")).length == 1


def test_workspaces_share_one_pool_and_erasing_one_leaves_no_row_of_it(postgres, tmp_path):
    url = postgres.new_database()
    kept = started(tmp_path, url)
    kept.log_ota("zebra", "", "")
    kept.search("zebra")

    def sizes():
        query = "SELECT tablename FROM pg_tables WHERE schemaname = 'contexa' AND tablename <> 'receipts'"
        with psycopg.connect(url) as admin:
            tables = admin.execute(query).fetchall()
            return {table: admin.execute(f"SELECT count(*) FROM contexa.{table}").fetchall() for (table,) in tables}

    def use(number):
        memory = replace(kept._memory, store=kept._memory.store.beside(f"w{number}"))
        writes.init(memory, "Plan")
        writes.log_request(memory, "Find the zebra")
        assert GCCWorkspace(tmp_path, store=f"{url}?workspace=w{number}").search("zebra")
        memory.store.erase()
        memory.store.erase()
        with pytest.raises(FileNotFoundError):
            writes.update_roadmap(memory, "Too late")

    before = sizes()
    with ThreadPoolExecutor(24) as pool:
        list(pool.map(use, range(24)))
    ((connected,),) = rows(url, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
    assert connected <= connections.MOST_CONNECTIONS
    assert (sizes(), len(kept.search("zebra"))) == (before, 1)


def test_a_program_in_a_git_project_keeps_no_text_in_its_working_tree(tmp_path, store_url, monkeypatch):
    project = repository(tmp_path / "project")
    before = sorted(project.iterdir())
    ws = started(project, store_url)
    ws.load()
    for each in ws, ws.scope("alice"):
        each.remember("The zebra feed is nightly.", kind="fact")
        each.recall("zebra feed")
    assert sorted(project.iterdir()) == before
    assert GCCWorkspace(project, store=store_url).gcc_dir == ws.gcc_dir

    def holders():
        return [path for path in project.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()]

    assert holders()
    monkeypatch.setenv("CONTEXA_STORE", store_url)
    contexa(project, "redact", input="zebra")
    assert holders() == []
