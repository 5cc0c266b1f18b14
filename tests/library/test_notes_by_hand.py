"""Notes as people type them."""

import pytest
from click.testing import CliRunner
from session_scripts import Live

from contexa._cli import cli
from contexa._operations.memory import memory_of
from contexa._store import SHARED


def put(ws, name, text):
    with memory_of(ws).transaction() as tx:
        tx.put(SHARED, f"notes/{name}", text)


@pytest.mark.parametrize(
    "keys",
    [
        "---\nKind: Dead End\nPATHS: ./src/billing/\n---\n",
        "---\nkind: deadend\nPath: src\\billing\\\nWhen-Done: 'No'\n---\n",
        "---\nkind: dead-end\nfiles: [/src//billing/]\n---\n",
        "---\nkind: dead-end\npaths: ROOT/src/billing/\n---\n",
        "Kind: dead-end\nPaths: src/billing/\n\n",
    ],
)
def test_keys_and_paths_have_any_spelling(ws, keys):
    put(ws, "team/money/round.md", keys.replace("ROOT", ws.root.as_posix()) + "Round with an epsilon.\n")
    (note,) = ws.notes()
    assert (note.ref, note.kind, note.paths) == ("team/money/round", "dead-end", ("src/billing/",))
    assert (note.text, note.when_done) == ("Round with an epsilon.", False)
    assert "epsilon" in ws.show(note.ref)
    ws.forget(note.ref)
    assert ws.notes() == []


def test_each_item_of_a_list_is_a_note_under_its_heading(ws):
    put(ws, "house.md", "# House rules\n\n1. Use uv,\n   and not pip.\n* Squash.\n\n## Never\n- deploy on Friday\n")
    notes = {note.text: note.ref for note in ws.notes()}
    assert notes.keys() == {"Use uv, and not pip.", "Squash.", "Never: deploy on Friday"}
    assert "Squash." in ws.show(notes["Squash."])
    ws.forget(notes["Squash."])
    ws.remember("Use poetry.", replaces=notes["Use uv, and not pip."])
    assert {note.text for note in ws.notes()} == {"Use poetry.", "Never: deploy on Friday"}
    assert "Squash" not in ws.show("house")


def test_the_steps_of_one_rule_stay_together(ws):
    put(ws, "release.md", "To release:\n1. Tag.\n2. Push the tag.\n")
    assert [note.ref for note in ws.notes()] == ["release"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.md", "Pas de dossier généré.".encode("cp1252"), "not UTF-8"),
        ("team/a.md", b"---\nknd: fact\n---\nIt is slow.", "but `kind` is"),
        ("a.md", b"---\ntext: Use uv.\n---\n", "has no text"),
        ("a.txt", b"Use uv.", "must end in .md"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_cause(files, monkeypatch, name, data, cause):
    monkeypatch.chdir(files.root)
    (files.root / ".GCC/notes/team").mkdir(parents=True)
    Live(files.root, "one").send("SessionStart", source="startup")
    (files.root / ".GCC/notes" / name).write_bytes(data)
    assert cause in Live(files.root, "two").send("SessionStart", source="startup")
    assert cause in " ".join(CliRunner().invoke(cli, ["doctor"]).output.split())
