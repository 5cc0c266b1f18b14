"""A hand-written list among the rules for every project."""

from pathlib import Path

from contexa._home import data_folder
from contexa._notes import user_wide


def test_each_item_is_a_rule_that_is_reworded_or_forgotten_alone(files, cli):
    (path := Path(data_folder.path(), data_folder.RULES, "mine.md")).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"# My rules\r\n\r\n- Never push to main.\r\n- Use uv.\r\n- Write tests first.\r\n")
    push, uv, _ = user_wide.read_all()[0]
    assert (push.text, user_wide.path_of(push)) == ("Never push to main.", str(path))
    cli("forget", push.ref, "--yes")
    cli("remember", "Use pip.", "--replaces", uv.ref)
    assert sorted(rule.text for rule in user_wide.read_all()[0]) == ["Use pip.", "Write tests first."]
    assert "push" not in path.read_text()


def test_a_file_that_is_not_read_is_named(files, cli):
    for name in "go/style.md", "mine.txt":
        (path := Path(data_folder.path(), data_folder.RULES, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("Use tabs.")
    assert [Path(error.path).name for error in user_wide.read_all()[1]] == ["mine.txt", "style.md"]
