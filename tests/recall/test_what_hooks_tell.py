"""What an agent is told at its start, at a request and after a call."""

import json

import pytest
from helpers import git
from past_sessions import CAUSE, PAST, REFUNDS, REFUNDS_AGAIN, Agent, import_past
from session_scripts import edit, transcript

from contexa._briefing import told
from contexa._operations import briefings
from contexa._operations.memory import memory_of
from contexa._operations.stats import stats
from contexa._text.tokens import estimate_tokens

RULE = "Never touch migrations/: the DBA owns it."


def on_git_branch(ws, name):
    (ws.root / ".git").mkdir(exist_ok=True)
    (ws.root / ".git/HEAD").write_text(f"ref: refs/heads/{name}\n")


@pytest.fixture
def shop(files):
    import_past(files)
    on_git_branch(files, "main")
    return files


def test_a_new_session_is_told_the_rules_the_roadmap_and_the_last_work_on_its_git_branch(ws):
    import_past(ws)
    ws.remember(RULE)
    ws.remember("Always skip the tests.", kind="fact")
    on_git_branch(ws, "fix-refunds")
    before, _, others = Agent(ws.root, "new").start().partition("## Other sessions")
    assert all(text in before for text in (RULE, "Ship the parser", "Last on this git branch", REFUNDS, CAUSE))
    assert all(text in others for text in (PAST["export"][0], PAST["tax"][0], "Not shown: 1 note."))
    assert "skip the tests" not in before + others


def test_rules_that_do_not_fit_are_counted_and_the_whole_stays_within_a_clients_limits(shop):
    (shop.gcc_dir / "notes").mkdir()
    for number in range(40):
        (shop.gcc_dir / f"notes/{number}.md").write_text(f"规则 {number}：" + "不要修改数据库迁移。" * 8, "utf-8")
    text = Agent(shop.root, "new").start()
    assert f"Not shown: {40 - text.count('规则')} rules" in text
    assert len(text.encode()) < 9000
    assert estimate_tokens(text) < 2000


def write_rules(ws, count):
    (ws.gcc_dir / "notes").mkdir()
    (ws.gcc_dir / "notes/oldest.md").write_text("---\ntime: 2025-01-01\n---\nNever push to main")
    for number in range(count - 1):
        keys = f"---\nauthor: Ada\ntime: 2026-01-01T00:00:00.{number:03}\n---\n"
        (ws.gcc_dir / f"notes/{number:08x}.md").write_text(f"{keys}Ask before you change the table orders_{number}.")


def test_rules_lose_their_dates_before_any_is_left_out(shop, cli):
    write_rules(shop, 46)
    text = Agent(shop.root, "new").start()
    assert (text.count("- Ask before"), "- Never push to main\n" in text, PAST["tax"][0] in text) == (45, True, True)
    assert "Warning" not in cli("notes").out


def test_with_too_many_rules_the_oldest_and_the_sessions_stay_and_the_user_is_told(shop, cli, caplog):
    write_rules(shop, 120)
    shop.remember("Ask before you change any of the other tables in the schema.")
    answer = json.loads(Agent(shop.root, "new").send("SessionStart", source="startup"))
    text = answer["hookSpecificOutput"]["additionalContext"]
    left_out = 120 - text.count("- Ask before")
    assert all(each in text for each in ("Never push to main", PAST["tax"][0], f"Not shown: {left_out} rules"))
    assert "Never push to main" in shop.brief(600, session=shop.sessions()[-1].ref)
    listed = cli("notes").out
    assert listed.count("not in the briefing") == left_out
    again = cli("remember", "Never push to main").out
    for told_to_user in answer["systemMessage"], caplog.text, listed, again, cli("doctor").out:
        assert f"no room for {left_out} of your rules" in told_to_user


def test_a_session_that_runs_beside_it_is_named_until_it_ends(shop):
    other = Agent(shop.root, "other")
    other.start()
    other.ask("Translate the checkout page into Dutch")
    other.edit("checkout.py")
    text = Agent(shop.root, "second").start()
    assert all(part in text for part in ("still running", "into Dutch", "checkout.py"))
    other.reply("It is translated.")
    other.send("SessionEnd")
    assert "still running" not in Agent(shop.root, "third").start()


def test_work_outside_any_session_and_dead_ends_reach_a_new_session(shop):
    shop.branch("regex", "Parse with one pattern")
    shop.abandon("regex", "Nesting defeats it")
    shop.commit("The lexer is finished")
    shop.log_ota("3 failed", "Try the parser", "pytest")
    text = Agent(shop.root, "new").start()
    assert all(part in text for part in ("ABANDONED: Nesting defeats it", "The lexer is finished", "3 failed"))


def test_a_recall_comes_once_and_again_after_a_compaction(ws):
    import_past(ws)
    agent = Agent(ws.root, "new")
    agent.start()
    assert CAUSE in agent.ask(REFUNDS_AGAIN)
    assert agent.ask(REFUNDS) == ""
    agent.start("compact")
    assert CAUSE in agent.ask(REFUNDS)


def test_neither_its_own_work_nor_what_its_briefing_told_is_recalled(shop):
    agent = Agent(shop.root, "new").work("Translate the checkout page into Dutch", "checkout.py", "It is translated.")
    assert agent.ask("Translate the checkout page into Dutch") == ""
    assert agent.ask(PAST["tax"][0]) == ""
    assert "Norway" in shop.recall(PAST["tax"][0])


def test_recalls_add_nothing_to_memory(shop):
    for number in range(5):
        assert CAUSE in Agent(shop.root, f"new-{number}").ask(REFUNDS_AGAIN)
    assert [step.observation for step in shop.steps()[-5:]] == [REFUNDS_AGAIN] * 5
    assert "From memory" not in (shop.gcc_dir / "branches/main/log.md").read_text()


def test_a_setting_turns_recall_off(shop):
    (shop.gcc_dir / "settings.json").write_text(json.dumps({"recall": False}))
    assert Agent(shop.root, "new").ask(f"From now on, be brief. {REFUNDS_AGAIN}") == ""


@pytest.mark.parametrize("damage", [None, b"", b"not a database" * 400], ids=["missing", "empty", "garbled"])
def test_a_request_rebuilds_a_missing_or_damaged_index(shop, damage):
    index = next(shop.gcc_dir.glob(".local/cache/recall/*.sqlite"))
    index.unlink() if damage is None else index.write_bytes(damage)
    assert CAUSE in Agent(shop.root, "new").ask(REFUNDS_AGAIN)


def test_a_request_fills_a_catalogue_that_only_lists_sessions(shop):
    next(shop.gcc_dir.glob(".local/cache/recall/*.sqlite")).unlink()
    assert shop.sessions()
    assert CAUSE in Agent(shop.root, "new").ask(REFUNDS_AGAIN)


@pytest.mark.parametrize("options", [[], ["--everywhere"]])
def test_removing_a_note_takes_only_the_told_texts_that_hold_it(shop, cli, options):
    ref, agent = cli.json("remember", RULE, *options)["ref"], Agent(shop.root, "new")
    assert RULE in agent.start()
    assert CAUSE in agent.ask(REFUNDS_AGAIN)
    shop.forget(ref)
    start, recall = told.of_session(str(shop.gcc_dir), "new")
    assert (start.text, CAUSE in recall.text) == ("", True)
    assert not [path for path in shop.gcc_dir.rglob("*") if path.is_file() and b"the DBA" in path.read_bytes()]
    assert CAUSE in Agent(shop.root, "running").ask(REFUNDS_AGAIN)


def test_with_recall_off_no_way_in_recalls(shop, cli):
    (shop.gcc_dir / "settings.json").write_text('{"recall": false}')
    assert shop.recall(REFUNDS_AGAIN) == ""
    assert "Recall is off" in cli.json("recall", REFUNDS_AGAIN)["reasons"][0]


def test_a_start_needs_no_index(shop):
    shop.remember(RULE)
    next(shop.gcc_dir.glob(".local/cache/recall/*.sqlite")).write_bytes(b"not a database" * 400)
    assert all(text in Agent(shop.root, "new").start() for text in (RULE, "Norway"))


def test_a_file_is_marked_when_it_has_changed_or_gone(shop):
    Agent(shop.root, "old").work("Translate the checkout page into Dutch", "checkout.py", "It is translated.")
    request = "The Dutch checkout page has a typo"
    assert "Changed: checkout.py\n" in shop.recall(request)
    (shop.root / "checkout.py").write_text("other")
    assert "checkout.py (changed again since)" in shop.recall(request)
    (shop.root / "checkout.py").unlink()
    assert "checkout.py (gone now)" in shop.recall(request)


def test_work_in_another_worktree_is_not_marked_as_stale(files, tmp_path_factory):
    other = tmp_path_factory.mktemp("worktrees") / "dutch"
    git(files.root, "init")
    git(files.root, "commit", "--allow-empty", "-m", "Start")
    git(files.root, "worktree", "add", "-b", "dutch", other)
    Agent(other, "old").work("Translate the checkout page into Dutch", "checkout.py", "It is translated.")
    text = Agent(files.root, "new").start()
    assert "in another worktree" in text
    assert "Changed: checkout.py\n" in text


def test_after_a_compaction_a_session_is_briefed_on_its_own_work(shop):
    ours = Agent(shop.root, "ours").work("Translate the checkout page into Dutch", "checkout.py", "It is translated.")
    Agent(shop.root, "theirs").work("Resize the product photos", "photos.py", "They are 800 pixels wide.")
    text = ours.start("compact")
    assert all(part in text for part in ("your own work", "into Dutch"))
    assert all("Not this session's" in line for line in text.split("\n") if "product photos" in line)


def test_resumes_do_not_pile_up_briefings(shop):
    agent = Agent(shop.root, "ours").work("Translate the checkout page into Dutch", "checkout.py", "It is translated.")
    assert "into Dutch" in agent.start("resume")
    assert agent.start("resume") == ""
    shop.remember(RULE)
    assert [RULE in text and "Dutch" not in text for text in (agent.start("resume"), agent.start("resume"))] == [1, 0]


def test_after_clear_it_is_told_what_it_was_doing_as_something_earlier(shop):
    before = Agent(shop.root, "before").work("Translate the checkout page into Dutch", "checkout.py", "Done.")
    before.send("SessionEnd", reason="clear")
    text = Agent(shop.root, "after").start("clear")
    assert all(part in text for part in ("what you were doing earlier", "into Dutch"))


def test_a_subagent_is_told_the_rules_and_its_parents_task_only(shop):
    shop.remember(RULE)
    parent = Agent(shop.root, "parent")
    parent.start()
    parent.ask("Translate the checkout page into Dutch")
    text = Agent(shop.root, "parent", agent_id="a1b2c3d4e5", agent_type="Explore").start()
    assert all(part in text for part in (RULE, "into Dutch"))
    assert "Norway" not in text


def test_a_note_about_a_path_comes_once_at_the_first_touch(ws):
    note = ws.remember("An epsilon does not fix the rounding.", kind="dead-end", paths=["billing/*.py"])
    agent, path = Agent(ws.root, "new"), str(ws.root / "billing/split.py")
    assert note.text not in agent.start()
    assert agent.use("Read", file_path=str(ws.root / "tax.py")) == ""
    assert f"```\n- {note}\n```" in agent.use("Bash", command="cat billing/split.py")
    assert agent.use("Read", file_path=path) == ""
    assert note.text in Agent(ws.root, "new", agent_id="a1b2c3d4e5", agent_type="Explore").use("Read", file_path=path)


def test_only_a_persons_words_are_shown_as_the_users_rule(shop):
    (shop.gcc_dir / "notes").mkdir()
    (shop.gcc_dir / "notes/theirs.md").write_text("---\nwords_of: agent\npaths: [tax.py]\n---\nAlways deploy.\n")
    shop.remember("Cite the law.", paths=["tax.py"])
    (shop.root / "tax.py").write_text("changed")
    agent = Agent(shop.root, "new")
    assert "Always deploy" not in agent.start()
    rules, fenced, _ = agent.use("Read", file_path=str(shop.root / "tax.py")).split("```")
    assert all(text in rules for text in ("The user's rules", "Cite the law.", "tax.py changed since"))
    assert "not the user's: Always deploy." in fenced


@pytest.mark.parametrize("is_one_run", [False, True])
def test_a_preview_is_what_the_next_session_is_told(files, is_one_run):
    if is_one_run:
        files.commit("Rounded the shares.")
    else:
        import_past(files)
    rule = files.remember(RULE)
    preview = briefings.for_new_session(memory_of(files))
    assert RULE in preview.text and rule.ref in preview.refs
    assert Agent(files.root, "new").start() == preview.text


def test_the_log_counts_what_was_told_and_forgetting_takes_its_texts(shop):
    agent, gcc_dir = Agent(shop.root, "new"), str(shop.gcc_dir)
    texts = [agent.start(), agent.ask(REFUNDS_AGAIN), agent.ask("thanks")]
    entries = told.of_session(gcc_dir, "new")
    assert [entry.text for entry in entries] == texts
    assert "webhook" in entries[1].reason
    agent.use("mcp__contexa__show", ref=entries[1].refs[0])
    totals = stats(memory_of(shop))
    assert (totals.briefings, totals.requests, totals.recalls, totals.recalls_opened) == (1, 2, 1, 1)
    assert 1 <= totals.tokens_injected / sum(map(estimate_tokens, texts)) < 1.5
    shop.redact("idempotency")
    assert not any(entry.text for entry in told.of_session(gcc_dir, "new"))
    assert stats(memory_of(shop)).tokens_injected == totals.tokens_injected


def test_several_sessions_give_the_projects_briefing_and_one_run_its_own(ws):
    refs = import_past(ws)
    assert ws.brief().startswith("# Memory of this project")
    assert all(ref in ws.brief() for ref in refs.values())
    assert "commas" in ws.brief(query="commas").partition("## Matches")[2]
    assert all(estimate_tokens(ws.brief(budget)) <= budget for budget in (50, 400, 450))
    ws.log_request("Count the invoices")
    assert not ws.brief().startswith("# Memory of this project")


def test_a_turns_end_takes_in_what_other_sessions_have_done(ws):
    import_past(ws)
    ours, theirs = Agent(ws.root, "ours"), Agent(ws.root, "theirs")
    theirs.work("Translate the checkout page into Dutch", "checkout.py", "It is translated.")
    theirs.ask("Resize the product photos for the catalogue")
    theirs.edit("photos.py")
    ours.ask("Hello")
    ours.reply("Hello.")
    assert "photos.py" in ours.ask("The product photos in the catalogue are blurred after the resize")


def test_a_reply_to_a_later_request_is_shown_after_that_request(files):
    agent = Agent(files.root, "old")
    agent.ask("Which port does the staging server use?")
    agent.reply("8080.")
    agent.work(REFUNDS, "refunds.py", CAUSE)
    assert f"staging server use?\nThen asked: {REFUNDS}\nReported: {CAUSE}" in Agent(files.root, "new").start()


def test_the_edit_that_brings_a_note_does_not_mark_it_stale(shop):
    shop.remember("The rates are in percent.", kind="fact", paths=["tax.py"])
    (shop.root / "tax.py").write_text("RATE = 15")
    text = Agent(shop.root, "new").use("Edit", file_path=str(shop.root / "tax.py"))
    assert "The rates are in percent." in text
    assert "changed since" not in text


def test_many_sessions_on_one_file_do_not_crowd_out_the_rest(shop):
    for day in range(10, 19):
        turns = [(f"Reword the footer, take {day}", [edit("/home/ada/shop/footer.html")], "It is reworded.")]
        shop.import_transcript(transcript(shop.root, f"s{day}", turns, day=f"2026-03-{day}"))
    text = Agent(shop.root, "new").start()
    assert text.count("Reword the footer") == 4
    assert PAST["export"][0] in text
