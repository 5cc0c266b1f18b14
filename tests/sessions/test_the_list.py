"""The catalogue's list of sessions never lags behind the store, and is never in the way."""

import os
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from unittest import mock

import pytest
from session_scripts import edit, transcript

from contexa import GCCWorkspace
from contexa._operations.memory import memory_of
from contexa._sessions import session_document, stored_sessions
from contexa._store import SHARED


@pytest.fixture
def project(ws, tmp_path):
    for day, name in enumerate(["export", "rounding", "zq9payroll"], 1):
        turns = [(f"Write the {name} module", [edit(f"/home/ada/shop/{name}.py")], "It is written.")]
        ws.import_transcript(transcript(tmp_path, f"s{day}", turns, git_branch=name, day=f"2026-03-0{day}"))
    ws.recall("Fill the catalogue")
    return ws


def ids(ws, **filters):
    return [session.id for session in ws.sessions(**filters)]


def test_only_the_documents_that_are_shown_or_have_changed_are_read(project):
    first = project.sessions()[0]
    with memory_of(project).transaction() as tx:
        stored_sessions.save(tx, replace(first, git_branch="csv"))
    for reads in 2, 1:
        with mock.patch.object(session_document, "parse", wraps=session_document.parse) as parse:
            assert ids(project, git_branch="csv") == ["s1"]
        assert parse.call_count == reads


def test_a_document_that_is_edited_in_place_copied_or_deleted_shows_at_once(files, tmp_path):
    for id in "s1", "s2":
        files.import_transcript(transcript(tmp_path, id, [(f"Write part {id}", [], "Done.")], git_branch="old"))
    first, second = (files.gcc_dir / f"sessions/{each.ref}.yaml" for each in files.sessions())
    first.write_text(first.read_text().replace('"old"', '"new"'))
    first.with_stem("copy").write_text(first.read_text())
    assert len(ids(files, git_branch="new")) == 1
    second.unlink()
    assert (len(ids(files)), ids(files, git_branch="old")) == (1, [])


@pytest.mark.skipif(os.name != "posix", reason="It needs links")
def test_an_editors_lock_beside_a_document_is_passed_over(files, tmp_path):
    files.import_transcript(transcript(tmp_path, "s1", [("Write the export", [], "Done.")]))
    ref = files.sessions()[0].ref
    (files.gcc_dir / f"sessions/.#{ref}.yaml").symlink_to("ada@shop.1234")
    assert ids(files) == ["s1"]
    with memory_of(files).transaction() as tx:
        assert len(stored_sessions.listing(tx)) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="It needs links, and names that are not text")
def test_a_file_that_cannot_be_read_hides_no_other_session(files, tmp_path, caplog):
    files.import_transcript(transcript(tmp_path, "s1", [("Write the export", [edit("export.py")], "Done.")]))
    (files.gcc_dir / "sessions/link.yaml").symlink_to("elsewhere.yaml")
    (files.gcc_dir / os.fsdecode(b"sessions/caf\xe9.yaml")).touch()
    assert ids(files) == ["s1"] and "link.yaml is a symbolic link" in caplog.text
    assert "Write the export" in str(files.recall("Write the export in export.py"))


def test_a_damaged_row_does_not_stop_a_list(project):
    with closing(sqlite3.connect(next(project.gcc_dir.glob(".local/cache/recall/*.sqlite")))) as database, database:
        database.execute("UPDATE listed SET entry = replace(entry, ',', ';')")
    assert ids(project) == ["s1", "s2", "s3"]


def test_every_reader_hears_of_a_damaged_document(project, caplog):
    name = stored_sessions.document_name(project.sessions()[0].ref)
    with memory_of(project).transaction() as tx:
        tx.put(SHARED, name, "files: 3\n")
    assert ids(project) == ids(project) == ["s2", "s3"]
    assert caplog.text.count("A session is left out") == 2


def test_a_busy_catalogue_does_not_stop_a_list(project):
    with closing(sqlite3.connect(next(project.gcc_dir.glob(".local/cache/recall/*.sqlite")))) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert ids(project, last=2) == ["s2", "s3"]


def test_what_another_machine_forgets_leaves_this_ones_list_and_cache(project, tmp_path_factory, request):
    is_shared = bool(memory_of(project).store.server)
    url = request.getfixturevalue("store_url") if is_shared else None
    elsewhere = GCCWorkspace(tmp_path_factory.mktemp("elsewhere"), store=url) if is_shared else project
    elsewhere.forget(project.sessions()[-1].ref)
    assert ids(project) == ["s1", "s2"]
    cached = [path for path in project.gcc_dir.glob(".local/cache/**/*") if path.is_file()]
    assert cached
    assert not [path for path in cached if b"zq9payroll" in path.read_bytes()]
