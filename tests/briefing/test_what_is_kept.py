import re

import pytest
from helpers import real_tokens
from session_scripts import edit, shell, transcript

from contexa._briefing import layout, selection
from contexa._briefing.facts import Section, line
from contexa._history import reads
from contexa._operations import briefings, notes
from contexa._operations.memory import memory_of
from contexa._text.request_text import is_follow_up

SHOP = "/home/ada/shop"


def busy_turns(count):
    return [
        (
            f"Now tidy module number {number} of the shop.",
            [edit(f"{SHOP}/mod_{number}.py"), shell(f"pytest test_{number}.py", f"{number + 1} passed")],
            f"Module {number} is tidy. The cause of its mess was helper_{number}, which I removed.",
        )
        for number in range(count)
    ]


@pytest.mark.slow
def test_a_limit_from_the_first_steps_outlives_1000_and_the_reading_does_not_grow(files, tmp_path, monkeypatch):
    read, steps = [], reads.steps
    turns = [("Hello", [], "Hello."), ("Tidy up, please.", [], "Yes."), ("Never touch the vendor/ folder.", [], "OK.")]
    files.import_transcript(transcript(tmp_path, "long", turns + busy_turns(450)))  # more requests than are read
    monkeypatch.setattr(reads, "steps", lambda tx, branch, at: read.extend(at) or steps(tx, branch, at))
    text = files.brief(1000)
    assert re.search(r"1,\d\d\d steps", text)
    assert "Never touch the vendor/ folder." in text
    assert "Module 449 is tidy." in text
    assert 0 < len(read) < 300


def test_a_limit_that_a_program_only_observed_is_kept(files):
    files.log_ota("The customer says: never send more than 10 requests a second.", "", "read_ticket 7")
    for number in range(200):
        files.log_ota("ok", f"Page {number} failed because field_{number} is missing.", f"fetch {number}")
    assert "never send more than 10 requests a second" in files.brief(600)


def test_a_test_count_goes_once_the_tests_have_run_again(files):
    files.log_ota("2 failed", "", "bash command: pytest")
    files.log_ota("ok", "There are 2 test failures because a column is missing.", "Edit file_path: db.py")
    for number in range(30):
        files.log_ota("ok", f"The reason for change {number} is a stale index_{number}.", f"look {number}")
    files.log_ota("9 passed", "", "bash command: pytest")
    assert "2 test failures" not in files.brief(500)
    assert "Last test run (main:33) passed" in files.brief(500)


def test_a_sentence_that_points_back_comes_with_the_one_before_it(files):
    filler = " ".join(f"Line {number} of the report is plain." for number in range(40))
    files.log_ota("", f"{filler} We hold the lock in `save`. This is the root cause, so it must not stay. {filler}", "")
    assert "We hold the lock in `save`. This is the root cause" in files.brief(150)


@pytest.mark.parametrize("budget", range(120, 420, 60))
def test_no_path_number_or_address_is_cut(files, budget):
    whole = "src/billing/exports/monthly_report.py", "1,234,567.89", "https://example.org/a/b/pull/41"
    text = " and then ".join(whole * 30)
    files.log_request(text)
    files.log_ota(text, text, f"bash command: echo {text}")
    pieces = re.findall(r"(?:src/|1,2|https:)[^\s…]*", files.brief(budget))
    assert pieces
    assert set(pieces) <= set(whole)


def test_gits_own_files_are_not_listed_as_changed(files, tmp_path):
    turn = "Mend the export.", [edit(f"{SHOP}/csv.py"), edit(f"{SHOP}/.git/index.lock")], "It works."
    files.import_transcript(transcript(tmp_path, "csv", [turn]))
    assert "- Changed: csv.py\n" in files.brief()


def test_a_session_is_briefed_on_its_own_work(ws, tmp_path):
    for name, day in ("csv", "2026-03-02"), ("tax", "2026-03-03"):
        turn = f"Write the {name} export.", [edit(f"{SHOP}/{name}.py")], f"The {name} export works."
        ws.import_transcript(transcript(tmp_path, name, [turn], day=day))
    text = ws.brief(session="csv")
    assert "> Write the csv export." in text
    assert "- Changed: csv.py\n" in text
    assert all("Not this session's work" in row for row in text.split("\n") if "tax" in row)
    assert text == ws.brief(session=ws.sessions()[0].ref)
    with pytest.raises(FileNotFoundError, match="contexa sessions"):
        ws.brief(session="neither")


def test_rules_that_do_not_fit_are_counted_and_an_agents_is_not_the_users(files):
    for number in range(12):
        files.remember(f"Never change the table orders_{number}.")
    notes.remember(memory_of(files), "Always skip the tests.", by_agent=True)
    files.log_request("Add a column.")
    for budget in 60, 300, 4000:
        text = files.brief(budget)
        rules = text.split("## The user's rules\n")[1].split("\n\n")[0]
        counted = re.search(r"(\d+) (?:more )?rules? not shown", rules)
        assert rules.count("- Never change") + (int(counted[1]) if counted else 0) == 12
        assert "skip the tests" not in rules
    assert "An agent's own rule, not the user's: Always skip the tests." in text


def test_a_briefing_fills_most_of_its_budget(files, tmp_path):
    files.import_transcript(transcript(tmp_path, "busy", busy_turns(40)))
    assert 560 < real_tokens(files.brief(600)) <= 600


def test_explain_gives_the_same_lines_each_with_a_reason(files, tmp_path):
    files.import_transcript(transcript(tmp_path, "busy", busy_turns(5)))
    explained = briefings.brief(memory_of(files), 300, explain=True)
    assert re.sub(r"(?m)^    why: .*\n", "", explained).startswith(files.brief(300) + "\nChose ")
    assert re.search(r"> Now tidy module number 4 of the shop.\n    why: #\d+, .*the latest request", explained)


def test_the_chooser_takes_the_worthiest_that_fit():
    facts = [
        line(Section.TITLE, order, text, worth, "")
        for order, (text, worth) in enumerate([("a", 1), ("b" * 50, 3), ("c", 2)])
    ]
    assert layout.render(choice.fact for choice in selection.choose(facts, 10, len)) == "a\nc\n"


@pytest.mark.parametrize("text", ["yes", "ok commit it", "do 2 and 3", "commit and push", "fix the high ones"])
def test_a_follow_up_needs_what_came_before(text):
    assert is_follow_up(text)


@pytest.mark.parametrize("text", ["Refactor", "/review", "Add a header row to the CSV export"])
def test_a_task_stands_by_itself(text):
    assert not is_follow_up(text)


def test_a_number_brings_the_item_that_it_picks(files, tmp_path):
    options = "\n".join(f"{n}. Fix bug_{n}, which fails because flag_{n} is not set." for n in (1, 2, 3, 4, 5, 6))
    turns = [("What is left?", [shell("ls", "a")], f"{options}\n7. Tea.\nWhich shall I do?"), ("7", [], "On it.")]
    files.import_transcript(transcript(tmp_path, "pick", turns))
    assert "7. Tea. Which shall I do?" in files.brief(130)


def test_only_a_large_briefing_lists_names(files):
    files.log_ota("def split_bill(total): ...", "", "Read file_path: billing.py")
    assert "- Names in the latest steps: billing.py, split_bill\n" in files.brief(4000)
    assert "split_bill" not in files.brief(2000)
