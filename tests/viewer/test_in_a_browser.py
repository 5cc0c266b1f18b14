"""What only a real browser can show. Chromium looks at each store, and Firefox at files."""

import os
import re
import subprocess
import sys

import pytest
from browsers import Tab, in_both_browsers, looking, on_both_stores, press, viewer_of
from helpers import git
from past_sessions import CAUSE, REFUNDS, REFUNDS_AGAIN, Agent, import_past
from real_clients import contexa, running
from scripted_model import Reply
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from contexa._operations import notes, recalls
from contexa._operations.memory import memory_of

LONG_OUTPUT = (
    "filler\n" * 200
    + "in <module>\nimport sqlparse\nModuleNotFoundError: No module named 'sqlparse'\n"
    + "filler\n" * 200
)


@looking("chromium files")
@pytest.mark.one_of_its_kind("chromium-files")
def test_a_person_finds_a_days_work_and_why_a_file_changed(tab, ws):
    import_past(ws)
    tab.open("sessions")
    day = tab.one("[name=day]")  # whose keys depend on the machine's language
    tab.run("arguments[0].value = '2026-03-01'; arguments[0].dispatchEvent(new Event('input', {bubbles: true}))", day)
    tab.shows("1 session at work")
    assert tab.texts(".sessions h3") == [REFUNDS]
    tab.click("refunds.py")
    tab.shows(CAUSE)
    tab.click("1 edit")
    tab.shows("Conversation")
    assert [text.strip() for text in tab.texts(".call .removed, .call .added")] == ["-a", "+b"]
    ws.redact("the payment webhook")
    tab.look_again()
    tab.shows("REDACTED")
    assert tab.run("return document.activeElement.className") == "call"  # the edit that the link led to
    tab.open("recall")
    tab.one("textarea").send_keys(REFUNDS_AGAIN)
    tab.shows("is recalled")
    assert CAUSE in tab.one("#results pre").text


@in_both_browsers
def test_a_hit_opens_at_its_match_and_a_new_query_keeps_the_filters(tab, ws):
    ws.log_request("Install it")
    ws.log_ota(LONG_OUTPUT, "Try it.", "python manage.py")
    tab.open("search?kind=step&since=2020-01-01")
    ActionChains(tab.driver).send_keys("/", "No module named sqlparse", Keys.ENTER).perform()
    tab.shows("step on main")
    assert (tab.texts(".tabs [aria-current]"), tab.one("[name=since]").get_property("value")) == (
        ["Step"],
        "2020-01-01",
    )
    tab.one(".snippet").click()
    tab.until(lambda: tab.texts(".exact mark") and tab.has_in_view(".exact mark"))
    assert tab.one("mark").text == "No module named 'sqlparse"
    ActionChains(tab.driver).send_keys("k").perform()
    tab.shows("Install it")


@in_both_browsers
def test_an_unfolded_output_keeps_its_place_through_a_reload_and_going_back(tab, ws):
    ws.log_ota(LONG_OUTPUT, "", "python manage.py")
    tab.open("ref/main:1")
    assert "sqlparse" not in tab.one("main").text
    tab.one("main summary").click()
    tab.run("scrollTo(0, 3000)")
    for leave in tab.driver.refresh, lambda: (tab.open("notes"), tab.driver.back()):
        leave()
        tab.until(lambda: tab.run("return Math.round(scrollY)") == 3000)
        assert tab.one("main details").get_property("open")


@in_both_browsers
def test_a_live_log_grows_by_itself_and_leaves_the_reader_and_the_focus_alone(tab, ws):
    steps = [ws.log_ota("", "", f"command {number}") for number in range(60)]
    row = f"#step-{steps[40].ref}"
    tab.open("ref/main/log")
    assert len(tab.texts(".rows li")) == 50
    tab.run("document.querySelector(arguments[0] + ' a').focus(); window.before = document.activeElement", row)
    top = tab.top_of(row)
    ws.log_ota("", "", "the newest command")
    tab.shows("the newest command")
    assert (tab.top_of(row), len(tab.texts(".rows li"))) == (top, 51)
    assert tab.run("return document.activeElement === window.before")


@on_both_stores
def test_what_is_forgotten_goes_from_an_open_page(tab, ws):
    for page in "ref/{step}", "ref/{commit}", "search?q=hunter", "briefing":
        step = ws.log_ota("Saved.", "The password is hunter22, so I log in.", "login")
        commit = ws.commit("Logged in.") if "commit" in page else step
        tab.open(page.format(step=step.ref, commit=commit.ref))
        tab.shows("so I log in")
        tab.run("getSelection().selectAllChildren(document.querySelector('main'))")
        ws.forget(step.ref)
        tab.look_again()
        tab.loses("so I log in")


@in_both_browsers
def test_with_the_token_notes_are_added_edited_and_removed_and_a_session_is_forgotten(tab, ws):
    def confirm(button, answer):
        tab.one(button).click()
        tab.shows("cannot be undone", "dialog")
        tab.one(f"dialog [value={answer}]").click()
        if answer == "yes":
            tab.shows("It is forgotten", "dialog")

    tab.open("notes")
    tab.one("#new-note summary").click()
    draft = tab.one("#new-note [name=text]")
    tab.run("arguments[0].value = 'x'.repeat(990)", draft)
    draft.send_keys(" but never on production")
    tab.one("#new-note .main").click()
    tab.shows("at most 1,000 characters", "#new-note output")
    assert (draft.get_property("value").endswith("never on production"), ws.notes()) == (True, [])
    draft.clear()
    tab.one("#new-note [name=text]").send_keys("Use pnpm.")
    ws.remember("It runs on port 80.", kind="fact")
    tab.look_again()
    tab.shows("port 80")  # and what was typed is still there
    tab.one("#new-note .main").click()
    tab.shows("Use pnpm.", ".note")
    ref = ws.notes()[-1].ref
    tab.one(f"#edit-{ref} summary").click()
    tab.one(f"#edit-{ref} [name=paths]").send_keys("web/")
    tab.one(f"#edit-{ref} .main").click()
    tab.shows("web/", ".note .file")
    assert [(note.text, note.paths) for note in ws.notes()][1:] == [("Use pnpm.", ("web/",))]
    confirm(".note [data-forget]", "no")
    assert len(ws.notes()) == 2
    confirm(".note [data-forget]", "yes")
    tab.loses("pnpm")

    Agent(ws.root, "one").work(REFUNDS, "refunds.py", CAUSE)
    tab.open(f"ref/{ws.sessions()[0].ref}")
    confirm("[data-forget]", "yes")
    tab.loses("webhook")
    assert ("webhook" in tab.driver.title, ws.sessions(), len(ws.notes())) == (False, [], 1)


@looking("chromium files", "firefox files")
def test_a_stopped_server_is_noticed_and_no_briefing_stands_under_another_name(browser, ws):
    ws.log_request("Only main was asked this")
    ws.branch("side", "Something else")
    command = [sys.executable, "-m", "contexa", "ui", "--port", "0"]
    env = os.environ | {"BROWSER": "echo"}  # so that the browser's command line is printed
    with subprocess.Popen(
        command, cwd=ws.root, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            site, token = re.search(r"(http://\S+)\?token=(\S+)", server.stderr.readline()).groups()
            opened = server.stdout.readline().strip()
            assert token not in opened
            assert os.stat(os.path.dirname(opened.removeprefix("file://"))).st_mode & 0o077 == 0
            tab = Tab(browser, site, "wrong")
            tab.shows("Open the address with a token", "body")
            browser.get(opened)
            tab.shows("main:1")
            tab.until(lambda: browser.current_url == site)
            assert tab.run("return document.cookie") == ""
            tab.click("main:1")
            tab.one("[data-forget]").click()
            tab.shows("This cleans 1 record", "dialog")
            tab.open("briefing?budget=2000")
            tab.one("input[type=range]").send_keys(Keys.HOME)
            tab.shows("of 100 tokens")
        finally:
            server.terminate()
    Select(tab.one("select")).select_by_value("side")
    tab.shows("does not answer", "#away")
    tab.until(lambda: not tab.one("#results").is_displayed())


@looking("chromium postgres")
def test_a_stopped_database_is_noticed_until_it_is_back(tab, postgres):
    tab.open()
    postgres.crash()
    try:
        tab.look_again()
        tab.shows("Memory cannot be read", "#away")
    finally:
        postgres.start()
    tab.until(lambda: not tab.one("#away").is_displayed())


@on_both_stores
def test_the_page_follows_a_real_client_to_its_new_branch(browser, ws, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    git(ws.root, "init")
    contexa(home, ws.root, "setup", "codex")
    with viewer_of(ws.root) as site, running("codex", home, ws.root) as agent:
        agent.environment |= {name: value for name, value in os.environ.items() if name == "CONTEXA_STORE"}
        tab = Tab(browser, site)
        tab.open()
        tab.shows("0 on main")
        branch = agent.our_tool("branch", name="verify", purpose="Check it another way")
        agent.converse("Find the magic number", branch, agent.shell("echo $((4000 + 242))"), Reply("It is 4242."))
        tab.shows("1 on verify", "#steps")
        assert "echo $((4000 + 242))" in tab.one("#steps").text
        tab.shows("It is 4242.", ".sessions")


@in_both_browsers
def test_a_note_keeps_its_place_its_focus_and_its_draft(tab, ws):
    refs = [ws.remember(f"Part {number} runs on port {8000 + number}.", kind="fact").ref for number in range(12)]
    tab.open("notes")
    order = tab.texts(".note .prose")
    tab.one(f"#edit-{refs[1]} summary").send_keys(Keys.ENTER)
    tab.one(f"#edit-{refs[1]} [name=text]").send_keys(" Mostly.")
    ws.remember("Part 1 has moved.", kind="fact", replaces=refs[1])
    tab.look_again()
    tab.shows("Your draft is kept")
    assert tab.run("return document.activeElement.value").endswith("8001. Mostly.")
    tab.one(f"#edit-{refs[1]} .main").send_keys(Keys.ENTER)
    tab.until(lambda: "Mostly" in "".join(tab.texts(".note:focus .prose")))
    tab.loses("Your draft is kept")

    at = next(at for at in (-1, -2) if "Part 1 " not in order[at])
    ref = refs[int(order[at].split()[1])]
    tab.one(f"#edit-{ref} summary").send_keys(Keys.ENTER)
    tab.one(f"#edit-{ref} [name=text]").send_keys(" Always.")
    tab.one(f"#edit-{ref} .main").send_keys(Keys.ENTER)
    tab.until(lambda: "Always" in "".join(tab.texts(".note:focus .prose")))
    assert (tab.has_in_view(".note:focus"), tab.has_in_view("#kept"), tab.run("return scrollY > 300")) == (True,) * 3
    tab.one(".note:focus [data-forget]").send_keys(Keys.ENTER)
    tab.shows("Always.", "dialog blockquote")
    tab.one("dialog [value=yes]").send_keys(Keys.ENTER)
    tab.shows("It is forgotten", "dialog")
    press(tab, Keys.ENTER)
    tab.until(lambda: tab.texts(".note:focus") and tab.has_in_view(".note:focus"))


@looking("chromium files")
def test_forgetting_warns_of_a_note_that_quotes_it_and_recall_takes_a_long_text(tab, ws):
    import_past(ws)
    Agent(ws.root, "one").work("From now on, never deploy on a Friday.", "a.py", "I will not.")
    note, _ = notes.remember(memory_of(ws), "never deploy on a Friday", by_agent=True)
    tab.open(f"ref/{ws.sessions()[-1].ref}")
    tab.one("[data-forget]").click()
    tab.shows("never deploy on a Friday", "dialog blockquote")
    tab.click(note.ref)  # which a closed fold would hide
    tab.shows(f"Note {note.ref}", "h1")

    request = "Here is the log: " + "é line of it, " * 6000 + REFUNDS_AGAIN
    tab.open("recall")
    tab.run("arguments[0].value = arguments[1]", tab.one("textarea"), request)
    tab.one("textarea").send_keys(".")
    tab.shows("Why", "#results")
    expected = recalls.recall(memory_of(ws), request + ".")
    assert (tab.texts(".reasons li"), "".join(tab.texts("#results pre"))) == (
        expected.reason.splitlines(),
        expected.text,
    )
