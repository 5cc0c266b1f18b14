"""The inbox, rules, lessons and all projects in a real browser, with sessions that hooks have fed."""

import contextlib
import re

import pytest
from browsers import Tab, looking, on_both_stores, press, viewer_of
from helpers import git
from past_sessions import REFUNDS, Agent
from preferences import say, say_three_times
from selenium.webdriver import Keys
from session_scripts import shell

from contexa import GCCWorkspace
from contexa._operations import notes
from contexa._operations.memory import memory_of
from contexa._web import learning_pages

HOSTILE = "<script>document.title='run'</script><img src=x onerror=\"document.title='run'\">{{ 6*7 }}"


@pytest.fixture
def in_git(tmp_path):
    git(tmp_path, "init")


@contextlib.contextmanager
def narrow_and_dark(tab):
    def emulate(what, **how):
        tab.driver.execute_cdp_cmd(f"Emulation.{what}", how)

    emulate("setDeviceMetricsOverride", width=380, height=800, deviceScaleFactor=1, mobile=False)
    emulate("setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
    try:
        yield
    finally:
        emulate("clearDeviceMetricsOverride")
        emulate("setEmulatedMedia", features=[])


def focused(tab):
    return tab.run("return document.activeElement.closest('[id]')?.id")


def stumble(ws, id, words=""):
    """A session in which the tests fail until their database runs."""
    agent = Agent(ws.root, id)
    agent.ask(f"Run the tests {words}")
    failure = f"Exit code 1\nport 5433: Connection refused {words}".strip()
    agent.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": "pytest"}, tool_use_id=id, error=failure)
    agent.call(*shell("docker compose up -d testdb", "Started"))
    agent.call(*shell("pytest", "41 passed in 3.1s"))
    agent.reply("They pass.")


def attempt(ws, id, command):
    agent = Agent(ws.root, id)
    agent.ask("Ship it")
    assert "deny" in agent.send("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=id)


@on_both_stores
def test_the_inbox_is_worked_through_by_keyboard_and_a_kept_rule_leads_to_its_stop(tab, ws):
    say_three_times(ws)
    for day, task in enumerate(("The basket is slow.", "Our export breaks.", "Tax looks wrong."), 4):
        say(ws, f"english{day}", f"{task} Always write British English", day=f"2026-03-0{day}")
        say(ws, f"emoji{day}", f"Page {day} is odd. Never put emojis in the docs", day=f"2026-03-1{day}")
    tab.open("inbox")
    quotation = next(each for each in ws.suggestions() if "changelog" in each.text.lower()).quotes[-1]
    tab.click(quotation)
    tab.until(lambda: tab.texts(".request mark") and tab.has_in_view("mark"))
    tab.driver.back()
    tab.until(lambda: quotation in tab.run("return document.activeElement.closest('a')?.innerText ?? ''"))
    press(tab, "k", "k", "j", "k")  # to the first
    for left in 3, 2, 1:
        tab.until(lambda left=left: len(tab.texts(".waiting")) == left)
        [text] = tab.texts(".waiting:focus h2")
        if "changelog" in text.lower():
            press(tab, "r", "Note each commit in the changelog.", Keys.ENTER)
        else:
            press(tab, "e" if "British" in text else "d")
    tab.shows("Nothing waits")
    kept = {note.is_everywhere: note for note in ws.notes()}
    assert (len(ws.notes()), kept[False].text, "British" in kept[True].text) == (
        2,
        "Note each commit in the changelog.",
        True,
    )

    attempt(ws, "later", "git commit -m 'Round once'")
    tab.open("rules")
    tab.shows("1 stop")
    assert re.search(r"(?s)stops once\s+before git commit\s+your word.*every project", tab.texts(".rules")[0])
    assert tab.one(".stops svg").get_attribute("aria-label").endswith("0, 1")
    for command, verdict in ("git status", "It would run"), (" && git commit", "Stopped once: Note each commit"):
        tab.one("[name=command]").send_keys(command)
        tab.shows(verdict, "#results")
    tab.click("1 stop")
    tab.shows("Each call that this rule stopped")
    tab.click("Round once")
    tab.shows("Contexa stopped this call")


@on_both_stores
def test_a_lesson_leads_to_its_evidence_and_a_line_to_its_request(in_git, tab, ws):
    for id in "abc":
        stumble(ws, id)
    tab.open("lessons")
    tab.shows("Repeated failures")
    assert tab.texts(".repeats b") == ["2"]
    [lesson] = [f"#lesson-{each.ref}" for each in ws.lessons() if "testdb" in each.text]
    tab.one(f"{lesson} summary").send_keys(Keys.ENTER)
    tab.one(f"{lesson} .evidence a:nth-of-type(2)").click()
    tab.shows("Connection refused", ".exact")
    tab.driver.back()
    tab.until(lambda: focused(tab).startswith("evidence-"))
    press(tab, "d")
    tab.loses("testdb")
    assert not any("testdb" in each.text for each in ws.lessons())

    agent, file = Agent(ws.root, "writer"), ws.root / "refunds.py"
    file.write_text("import payments\nKEY = event.idempotency_key\n")
    agent.ask(REFUNDS)
    agent.use("Edit", file_path=str(file), old_string="KEY = None", new_string="KEY = event.idempotency_key")
    tab.open("file?path=refunds.py")
    tab.click("Ask about one line")
    tab.shows("import payments")
    tab.click("import payments")
    tab.shows("No recorded session", "#answer")
    press(tab, "j")
    tab.shows(f"Asked {REFUNDS}", "#answer")


@looking("chromium files")
def test_outside_a_project_it_opens_on_all_with_a_switcher_and_one_search(browser, ws, cli, tmp_path_factory):
    top = tmp_path_factory.mktemp("work")
    for name in "shop", "blog":
        git(top, "init", name)
        cli("on", cwd=top / name)
        Agent(top / name, name).work(f"Mend the webhook of the {name}", "a.py", "It is mended.")
    with viewer_of(None) as site:
        tab = Tab(browser, site)
        assert sorted(tab.texts(".projects h2 a")) == ["blog", "shop"]
        press(tab, "/", "webhook", Keys.ENTER)
        tab.until(lambda: sorted(tab.texts(".hits b")) == ["blog", "shop"])
        tab.click("In session")
        tab.until(lambda: tab.texts(".request mark") == ["webhook"])
        tab.one(".switcher summary").send_keys(Keys.ENTER, Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER)
        tab.shows("of the shop", ".sessions")
        tab.click("Notes")
        tab.shows("Add a note")
        tab.one("#new-note summary").send_keys(Keys.ENTER, Keys.TAB, "Use pnpm.", Keys.TAB * 3, Keys.ENTER)
        tab.shows("Use pnpm.", ".note")
    assert [len(GCCWorkspace(top / name).notes()) for name in ("shop", "blog")] == [1, 0]


@on_both_stores
def test_stored_text_stays_text_on_every_page_and_fits_a_narrow_dark_window(in_git, tab, ws):
    text, name = HOSTILE + "w" * 300, "<img src=x>" + "w" * 100
    ws.set_roadmap(text)
    ws.set_metadata("notes", text)
    ws.remember(text, before=["git push"])
    notes.remember(memory_of(ws), f"An agent says {text}", by_agent=True)
    for id in "ab":
        stumble(ws, id, "<script>document.title</script>")
    attempt(ws, "c", f"git push # {text}")
    Agent(ws.root, "one").work(text, name, text)
    (ws.root / name).write_text(text)
    for lane in [ws.on("main").branch(f"lane-{number}", "One of many") for number in range(10)]:
        lane.commit("Still open, side by side with the others")
    ws.branch("a&b #1%", text).log_request(text)
    step, commit = ws.log_ota(text, text, text), ws.commit(text)
    ws.abandon("a&b #1%", text)
    session = ws.sessions()[-1].ref
    refs = step.ref, commit.ref, session, f"{session}?view=told", "metadata/notes", "a%26b%20%231%25/commits", "roadmap"
    pages = ["sessions", "notes", "briefing", "inbox", "rules?command=git+push", "stops", "lessons", "stats"]
    pages += (
        "projects",
        "search?q=script+onerror",
        "projects/search?q=script+onerror",
        "recall?request=script+onerror+img",
    )
    with narrow_and_dark(tab):
        for page in *pages, f"file?path={name}", f"why?place={name}:1", *(f"ref/{ref}" for ref in refs), "ref/branches":
            tab.open(page)
            tab.until(lambda: not tab.texts("progress"))
            assert "<script>document.title" in tab.texts("main")[0], page
            assert not tab.texts("main script, main img"), page
            assert tab.run("return document.documentElement.scrollWidth <= innerWidth"), page
        assert tab.one(".graph .text").size["width"] > 200  # beside eleven lanes and a scroll bar
        assert tab.run("return getComputedStyle(document.body).backgroundColor") == "rgb(18, 20, 26)"
        for page in "", f"ref/{session}":  # the summary comes first
            tab.open(page)
            assert ("<script>" in tab.one("aside").text, tab.top_of("aside") < tab.top_of(".columns > div")) == (
                True,
                True,
            )
    script = (
        "const s = document.createElement('script'); s.text = 'ran = 1'; document.body.append(s); return window.ran"
    )
    assert tab.run(script) is None


@looking("chromium files")
def test_a_large_inbox_follows_the_page_that_says_it_is_being_read(tab, ws, monkeypatch):
    monkeypatch.setattr(learning_pages, "_SESSIONS_READ_QUICKLY", 0)
    say_three_times(ws)
    tab.open("inbox")
    tab.until(lambda: tab.texts(".waiting") and not tab.texts("progress"))
    press(tab, "j", "y")
    tab.until(lambda: not tab.texts(".waiting"))
    assert [note.text for note in ws.notes()] == ["Update changelog."]
