"""What counting suggests, and what the user can do with it."""

import asyncio
import json
import os
from unittest import mock

import click
import pytest
from helpers import git
from preferences import RULE, TYPED, every_byte, say, say_three_times
from session_scripts import transcript
from users import User

from contexa import AsyncWorkspace, BadInput, GCCWorkspace, NotFound, Suggestion, Tools
from contexa._cli import learn


def test_what_is_typed_in_three_sessions_is_suggested_and_binds_once_accepted(ws):
    say(ws, "s0", *TYPED)
    assert ws.suggestions() == []
    ws.forget(ws.sessions()[0].ref)
    say_three_times(ws)
    [found] = ws.suggestions()
    assert isinstance(found, Suggestion) and (found.text, found.before) == ("Update changelog.", ("git commit",))
    assert found.quotes == ("update the changelog", "please update CHANGELOG.md too", "update changelog")
    assert found.sessions == tuple(session.ref for session in ws.sessions())
    assert ws.notes() == ws.rules_for("git commit -m x") == []
    note = ws.accept(found.ref, RULE)
    assert (note.text, note.is_users, ws.rules_for("git commit -m x"), ws.suggestions()) == (RULE, True, [note], [])
    with pytest.raises(NotFound):
        ws.accept(found.ref)


def test_a_dismissal_outlasts_new_evidence_and_the_loss_of_old(ws):
    say_three_times(ws)

    async def dismiss():
        other = AsyncWorkspace(ws.root, store=os.environ.get("CONTEXA_STORE"))
        await other.dismiss((await other.suggestions())[0].ref)

    asyncio.run(dismiss())
    for day in range(4, 9):
        say(ws, f"s{day}", "and update the changelog", day=f"2026-03-0{day}")
    ws.forget(ws.sessions()[0].ref)
    assert ws.suggestions() == ws.notes() == []


def test_forgetting_a_session_forgets_what_it_taught(files):
    say_three_times(files)
    assert files.suggestions()
    files.forget(files.sessions()[1].ref)
    assert files.suggestions() == [] and b"CHANGELOG.md too" not in every_byte(files.gcc_dir)


@pytest.mark.parametrize(
    "typed",
    [
        "commit and push, then open a PR",
        "The login tests are failing",
        "resolve the merge conflicts and restart the dev server",
        "don't push yet",
        "Vielen Dank, mach bitte weiter",
        "haz commit y push",
        "还是报错",
        "Why is the changelog update slow?",
        "Look at this:\n```\nupdate the changelog\n```",
        "Implement the following plan:\n\n# Plan\n\nUpdate the changelog",
        "<task-notification>\nupdate the changelog\n</task-notification>",
    ],
)
def test_chores_reports_questions_and_others_words_suggest_nothing(files, typed):
    for day in range(1, 5):
        say(files, f"s{day}", typed, day=f"2026-03-0{day}")
    assert files.suggestions() == []


@pytest.mark.parametrize(
    ("typed", "rule"),
    [
        ("Behebe Fehler {} und aktualisiere bitte das Changelog", "Aktualisiere bitte das Changelog."),
        ("Arregla el {} y actualiza el changelog", "Actualiza el changelog."),
        ("{}，请用中文回答。", "请用中文回答"),
        ("{}. Use uv, not pip", "Use uv, not pip."),
    ],
)
def test_a_preference_is_found_in_its_own_language(files, typed, rule):
    for day, subject in enumerate(["export", "import", "login"], 1):
        say(files, f"s{day}", typed.format(subject), day=f"2026-03-0{day}")
    assert [found.text for found in files.suggestions()] == [rule]


def test_what_an_instruction_file_says_is_skipped_until_it_has_to_be_said_again(files):
    say_three_times(files)
    file, text = files.root / "AGENTS.md", b"# Rules\r\n\r\n- Be brief.\r\n- Always update the changelog.\r\n"
    file.write_bytes(text)
    git(files.root, "init"), git(files.root, "add", file), git(files.root, "commit", "-m", "Add rules")
    assert files.suggestions() == []
    say(files, "later", "commit, and update the changelog!", day="2099-01-01")
    [found] = files.suggestions()
    assert (found.repeats, files.accept(found.ref).before, file.read_bytes()) == ("AGENTS.md", ("git commit",), text)


def test_a_rule_that_had_to_be_said_again_gains_a_trigger(ws):
    say_three_times(ws)
    rule = ws.remember("Update the changelog.")
    assert ws.suggestions() == []
    say(ws, "later", "commit, and update the changelog!", day="2099-01-01")
    ws.accept(ws.suggestions()[0].ref)
    assert [(note.ref, note.before) for note in ws.notes()] == [(rule.ref, ("git commit",))]


def test_a_contradiction_is_pointed_out_and_the_later_word_wins(files, cli):
    say_three_times(files)
    rule = files.remember("Never update the changelog.")
    assert files.suggestions() == []
    say(files, "later", "update the changelog", day="2099-01-01")
    assert f'It may contradict note {rule.ref}: "{rule.text}"' in cli("learn").out


def test_what_one_agent_asks_of_a_reviewer_suggests_nothing(files):
    for day in range(1, 4):
        turns = [("Review the diff. Rank findings", [], "It is fine.")]
        path = transcript(files.root, f"s{day}", turns, day=f"2026-03-0{day}")
        path.write_text(path.read_text().replace('{"type": "user"', '{"entrypoint": "sdk-cli", "type": "user"'))
        files.import_transcript(path)
    assert files.suggestions() == []


def test_what_the_user_took_back_is_not_suggested(files):
    say_three_times(files)
    say(files, "later", "Don't update the changelog any more", day="2026-04-01")
    assert files.suggestions() == []


def test_an_import_ends_with_what_was_learned(tmp_path):
    user = User(tmp_path / "home")
    shop, past = user.repository("shop"), user.home / ".claude/projects/shop"
    past.mkdir(parents=True)
    for day, request in enumerate(TYPED, 1):
        transcript(past, f"s{day}", [(request, [], "Done.")], day=f"2026-03-0{day}", cwd=str(shop))
    printed = user.run("install", "--import")
    assert "shop: 0 lessons for agents, and 1 thing that you keep saying" in printed and "`contexa learn`" in printed


def test_the_inbox_shows_evidence_and_serves_scripts(files, cli):
    say_three_times(files)
    Tools(files).call("remember", {"text": "Use tabs."})
    shown = cli("learn").out
    assert "in 3 sessions, from 2026-03-01 to 2026-03-03" in shown and '"update the changelog"' in shown
    assert "would have stopped 3 of the last 3 calls, in 3 sessions" in shown
    suggested, agents = json.loads(cli("learn", "--json").out)
    assert (suggested["kind"], len(suggested["quotes"]), agents["kind"]) == ("suggestion", 3, "agent")
    assert "Only the user" in cli("learn", "--accept", agents["ref"], env={"CODEX_THREAD_ID": "1"}, code=1).err
    cli("learn", "--accept", suggested["ref"], "--text", RULE, "--everywhere")
    cli("learn", "--accept", agents["ref"])
    kept = {(note.text, note.is_users, note.is_everywhere) for note in files.notes()}
    assert kept == {(RULE, True, True), ("Use tabs.", True, False)} and "Nothing waits" in cli("learn").out


def test_an_agent_cannot_bring_back_its_dismissed_rule(ws):
    Tools(ws).call("remember", {"text": "Use tabs."})
    ws.dismiss(ws.notes()[0].ref)
    assert "dismissed" in Tools(ws).call("remember", {"text": "use  tabs."}) and ws.notes() == []
    assert ws.remember("Use tabs.").is_users


def test_each_key_decides_one_item(files, cli):
    say_three_times(files)
    for text in "Use tabs.", "Write in French.", "Be brief.":
        Tools(files).call("remember", {"text": text})
    with (
        mock.patch.object(learn, "_is_at_a_terminal", return_value=True),
        mock.patch.object(click, "getchar", side_effect=["?", "r", "k\n", "E", "\r", "d", "l"]),
    ):
        said = cli("learn", input=f"{RULE}\n".encode()).out
    assert said.count("[q]uit?") == 6  # an Enter after a key asks nothing again
    kept = {(note.text, note.is_users, note.is_everywhere) for note in files.notes()}
    assert kept == {(RULE, True, False), ("Use tabs.", True, True), ("Be brief.", False, False)}


def test_outside_a_project_it_says_to_go_into_one(tmp_path):
    assert "Run this in one of your projects" in User(tmp_path / "home").run("learn", code=1)


def test_a_bad_rewording_leaves_the_suggestion(files):
    say_three_times(files)
    with pytest.raises(BadInput):
        files.accept(files.suggestions()[0].ref, " ")
    assert len(files.suggestions()) == 1


def test_what_is_typed_once_in_each_of_three_projects_is_suggested(tmp_path):
    user = User(tmp_path / "home")
    folders = [user.repository(name) for name in ("shop", "blog", "wiki")]
    for folder, request in zip(folders, TYPED, strict=True):
        user.run("on", at=folder)
        say(GCCWorkspace(folder), folder.name, request)
    [found] = json.loads(user.run("learn", "--json", at=folders[0]))
    assert (found["quotes"], found["other_projects"]) == (["update the changelog"], 2)
    assert "in 2 other projects too" in user.run("show", found["ref"], at=folders[0])
    user.run("learn", "--accept", found["ref"], "--everywhere", at=folders[0])
    assert "Update the changelog." in user.run("notes", at=folders[1])


def test_what_recurs_in_another_project_is_offered_for_all(tmp_path):
    user = User(tmp_path / "home")
    shop, blog = user.repository("shop"), user.repository("blog")
    for folder in shop, blog:
        user.run("remember", "Be brief.", at=folder)
    say_three_times(GCCWorkspace(shop))
    say(GCCWorkspace(blog), "other", "Write the post and update the changelog")
    assert "1 other project too: consider --everywhere" in user.run("learn", at=shop)


def test_a_choice_of_tool_is_suggested_although_it_is_one_word(files):
    for day, request in enumerate(["Never use pip", "Add a login page. Never use pip.", "no, don't use pip"], 1):
        say(files, f"s{day}", request, day=f"2026-03-0{day}")
    [found] = files.suggestions()
    assert found.text.endswith(" use pip.") and len(found.sessions) == 3


def test_a_long_request_that_is_sent_again_is_no_preference(files):
    request = " ".join(f"Remove the {colour} button from the {colour} page." for colour in ("red", "blue", "green") * 2)
    for day in 1, 2, 3:
        say(files, f"s{day}", request, "update the changelog", day=f"2026-03-0{day}")
    assert [found.text for found in files.suggestions()] == ["Update the changelog."]
