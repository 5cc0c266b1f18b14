"""What the server sends, on each store."""

import html
import json
import re
import shutil
import threading
import time
import urllib.request
from urllib.parse import quote

import pytest
from browsers import TOKEN, viewer_of
from helpers import git, status
from in_process import serving_command
from past_sessions import CAUSE, REFUNDS, REFUNDS_AGAIN, Agent, import_past
from session_scripts import edit, shell, transcript
from viewer_pages import ALLOWED, source, text

from contexa import _opener
from contexa._operations import branch_moves, lookups, projects
from contexa._operations.memory import memory_of
from contexa._search import index_updates
from contexa._web import chore, forms, learning_pages, memory_pages


@pytest.fixture
def site(ws):
    with viewer_of(ws.root) as address:
        yield address


def links(address, pattern):
    return [html.unescape(link).lstrip("/") for link in re.findall(f'{pattern} href="([^"]*)"', source(address))]


def test_the_first_page_has_running_and_recent_sessions_and_loses_a_forgotten_one(ws, site):
    refs = import_past(ws)
    agent = Agent(ws.root, "live")
    agent.start()
    agent.ask("Translate the invoices into Norwegian")
    running, _, recent = text(site).partition("3 March 2026")
    assert "Running now Translate the invoices into Norwegian" in running
    assert re.search(rf"1 March 2026 {REFUNDS} {CAUSE} refunds.py \d\d:\d\d fix-refunds claude-code", recent)
    ws.forget(refs["refunds"])
    assert ["refund" in text(site + page) for page in ("", "sessions", "files")] == [False] * 3
    assert "It was forgotten" in text(f"{site}ref/{refs['refunds']}")


def test_recall_and_the_briefing_follow_new_sessions_notes_and_forgetting(ws, site):
    def recalls(words):
        time.sleep(0.03)  # until then the folder's time is not trusted, and every session is looked at
        return [words in text(site + page) for page in ("briefing", f"recall?request={quote(REFUNDS_AGAIN)}")]

    assert recalls("idempotency") == [False, False]
    refs = import_past(ws)
    assert recalls("idempotency") == [True, True]
    ws.remember("Ask Ada before a customer gets a refund twice for a retried webhook.")
    assert recalls("Ask Ada")[0]
    ws.forget(refs["refunds"])
    assert recalls("idempotency") == [False, False]


def test_a_day_has_only_its_own_turns_of_a_session_that_was_resumed(ws, site):
    turns = [("Write the export of invoices", [edit("/home/ada/shop/a.py")], "It is written.")]
    path = transcript(ws.root, "long", [*turns, ("Now quote the commas", [shell("ls", "a.py")], "They are quoted.")])
    rows = path.read_text().splitlines(keepends=True)
    path.write_text("".join(rows[:4]) + "".join(rows[4:]).replace("2026-03-02", "2026-03-05"))
    ws.import_transcript(path)
    first, idle, last = (text(f"{site}sessions?day=2026-03-0{day}") for day in (2, 3, 5))
    assert ("It is written." in first, "quoted" in first, "0 sessions at work" in idle) == (True, False, True)
    assert ("Now quote the commas They are quoted." in last, "It is written." in last) == (True, False)


def test_a_file_that_is_named_without_its_folder_leads_to_the_right_one(ws, site):
    ws.import_transcript(transcript(ws.root, "one", [("Write the export", [edit("/home/ada/shop/csv/a.py")], "Done.")]))
    assert "Did you mean csv/a.py" in text(f"{site}file?path=a.py")


def test_a_session_has_its_subagent_inside_it_and_says_what_it_was_told(ws, site):
    import_past(ws)
    agent = Agent(ws.root, "live")
    agent.start()
    agent.ask(REFUNDS_AGAIN)
    helper = Agent(ws.root, "live", agent_id="a1b2c3d4", agent_type="Explore")
    helper.start()
    helper.call(*shell("pytest", "1 failed"))
    helper.reply("One test fails.")
    page = f"{site}ref/{ws.sessions()[-1].ref}"
    assert re.search(
        f"Request .*{REFUNDS_AGAIN} Subagent Work of the Explore .* Bash pytest failed .* One test fails", text(page)
    )
    assert "branch-agent-" not in source(f"{site}ref/branches")
    assert re.search(f"Project briefing .* Recall .*{CAUSE}.* is recalled", text(f"{page}?view=told"))
    assert "Requests 1 It spoke 1" in text(f"{site}stats")


def test_a_link_into_a_long_session_opens_the_page_that_has_the_record(files):
    files.import_transcript(transcript(files.root, "long", [("Count", [shell("date", "now")] * 320, "Counted.")]))
    with viewer_of(files.root) as site:
        page, last = f"{site}ref/{files.sessions()[0].ref}", files.steps(last=1)[0].ref
        assert [f'id="at-{last}"' in source(address) for address in (page, f"{page}?at={last}")] == [False, True]


def test_a_link_opens_its_own_step_even_if_another_has_taken_that_place(ws, site):
    first, _ = ws.log_request("The first"), ws.log_request("The second")
    hints = "on=main&n=1", "on=main&n=2", "on=main&n=0", "on=main&n=99", "on=gone&n=1"
    assert all("The first" in text(f"{site}ref/{first.ref}?{hint}") for hint in hints)


def test_a_hit_on_a_commit_opens_with_its_steps_from_the_first(ws, site):
    for number in range(78):
        ws.log_ota("", "", f"command {number}")
    commit = ws.commit("So much to say. " * 40 + "The zebra is striped.")
    [hit] = links(f"{site}search?q=zebra", 'class="snippet"')
    assert "<mark>zebra</mark>" in source(site + hit)
    for page in hit, f"ref/{commit.ref}?offset=611":  # as hits were once addressed
        assert "1–50 of 78 steps" in text(site + page)
    assert "51–78 of 78 steps" in text(f"{site}ref/{commit.ref}?offset=50")


def test_a_hit_far_into_a_huge_output_opens_on_the_page_that_has_it(files):
    step = files.log_ota("\x1b[32mfine\x1b[0m\r\n" * 45_000 + "the zebra\n", "", "make")
    with viewer_of(files.root) as site:
        assert "<mark>zebra</mark>" in source(f"{site}ref/{step.ref}?q=zebra")


def test_search_has_dates_filters_and_pages(ws, site):
    import_past(ws)
    ws.branch("side", "Elsewhere")
    for number in range(35):
        ws.log_ota(f"webhook {number}", "", "grep")

    def hits(filters):
        return links(f"{site}search?q=webhook&{filters}", 'class="snippet"')

    assert len({*hits(""), *hits("offset=30")}) == 37
    narrowed = "since=2026-03-01&until=2026-03-01", "git_branch=fix-refunds", "branch=main", "until=2026-02-01"
    assert [len(hits(filters)) for filters in narrowed] == [2, 2, 2, 0]
    assert "2026-03-01" in text(f"{site}search?q=idempotency")
    assert links(f"{site}search?q=webhook&kind=step", 'rel="next"') == ["?q=webhook&kind=step&offset=30"]


def test_pages_follow_the_terminals_branch_and_the_latest_request_is_the_last_made(ws, site):
    def latest():
        asked = re.search(r"Latest request \S+ (.*) Latest steps", text(site))[1]
        assert lookups.status(memory).request.observation == asked
        return asked

    memory = memory_of(ws)
    ws.log_request("The first")
    ws.branch("try-cache", "Try a cache")
    _opener.save_branch(memory)
    assert latest() == "The first"
    ws.log_request("Request A")
    assert (latest(), "1 on try-cache" in text(site), "Request A" in text(f"{site}briefing")) == (
        "Request A",
        True,
        True,
    )
    ws.on("main").log_request("Request B")
    branch_moves.merge(memory, "try-cache", "Merged", "main")
    _opener.save_branch(memory)
    assert latest() == "Request B"


@pytest.mark.slow
def test_a_pinned_viewer_stays_on_its_branch(files):
    files.branch("side", "Elsewhere")
    with serving_command(files.root, "ui", "--no-browser", "--branch", "side") as site:
        assert "0 on side" in text(site)


def test_a_step_and_a_commit_say_that_their_branch_was_abandoned(ws, site):
    ws.branch("round-down", "Round down")
    step, commit = ws.log_ota("", "", "edit"), ws.commit("Rounded")
    ws.abandon("round-down", "Two cents go unpaid.")
    for record in step, commit:
        assert "round-down , was abandoned. Two cents go unpaid." in text(f"{site}ref/{record.ref}")


def test_only_a_holder_of_the_token_writes_and_only_from_this_site(ws, site):
    note, forget = b'{"text": "Use pnpm."}', json.dumps({"ref": ws.log_request("Keep me").ref}).encode()
    refused = {}, {"Authorization": "Bearer guess"}, ALLOWED | {"Origin": "http://other.example"}
    paths = "notes", "forget", "inbox", "recall", "p/a/inbox"
    assert {status(site + path, note, **headers) for path in paths for headers in refused} == {403}
    assert (status(site, Host="other.example"), status(site, b"{}", **ALLOWED), status(f"{site}forget", **ALLOWED)) == (
        421,
        405,
        405,
    )
    bodies = b"[", b'{"text": 1}', b'{"text": ""}', b'{"text": "a", "paths": "/etc"}'
    assert {status(f"{site}notes", body, **ALLOWED) for body in bodies} == {400}
    assert (status(f"{site}forget", forget, **ALLOWED), ws.steps()[0].observation, ws.notes()) == (200, "Keep me", [])
    assert (status(f"{site}notes", note, **ALLOWED), ws.notes()[0].text) == (200, "Use pnpm.")


def test_a_viewer_that_an_agent_started_only_reads(files):
    forget = json.dumps({"ref": files.remember("Never push.").ref, "confirmed": True}).encode()
    with viewer_of(files.root, only_reads=True) as site:
        assert (status(f"{site}forget", forget, **ALLOWED), status(f"{site}notes", **ALLOWED)) == (403, 200)
    assert len(files.notes()) == 1


def test_every_page_opens_in_an_empty_workspace_and_a_bad_address_is_refused(site):
    good = (
        "sessions sessions?day=0001-01-01 files file?path=a notes recall?request=a stats search briefing ref/branches"
    )
    good += " ref/roadmap ref/main/log ref/main/commits search?q=a&offset=900"
    good += " inbox rules?command=ls stops lessons why why?place=a:1 why?path=a projects projects/search?q=a"
    bad = "ref/main/log?offset=x briefing?budget=1 sessions?day=soon search?q=a&since=2026-13-01 search?kind=x file"
    assert {page: status(site + page, **ALLOWED) for page in ["", *good.split()]} == dict.fromkeys(
        ["", *good.split()], 200
    )
    assert {page: status(site + page, **ALLOWED) for page in bad.split()} == dict.fromkeys(bad.split(), 400)
    assert {status(site + page, **ALLOWED) for page in ("ref/nope", "p/nope/rules", "p/../rules")} == {404}


def test_nothing_is_read_without_the_token_and_its_cookie_changes_nothing(files):
    with viewer_of(files.root) as site:
        pages = "", "notes", "static/style.css", "nowhere", "?token=", "?token=%C3%A9"
        pages += "inbox", "rules", "stops", "lessons", "why?path=a", "projects", "projects/search?q=a", "p/a/"
        assert {status(site + page) for page in pages} == {401}
        cookies = urllib.request.HTTPCookieProcessor()
        urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies).open(f"{site}?token={TOKEN}").close()
        (cookie,) = cookies.cookiejar
        assert status(site, Cookie=f"{cookie.name}={cookie.value}") == 200
        assert status(site, Cookie=f"{cookie.name}=guess") == 401
        assert status(f"{site}notes", b'{"text": "Use pnpm."}', Cookie=f"{cookie.name}={cookie.value}") == 403


def test_the_writer_of_a_near_twin_is_shown_the_older_note(files):
    old = files.remember("Never push to main")
    answer = forms.keep_note(memory_of(files), {"text": "Never force push to main"})
    assert (f"still stands: {old}" in answer.details[0], len(files.notes())) == (True, 2)


def test_a_note_that_cannot_be_read_is_named_with_its_cause(ws, site):
    with memory_of(ws).transaction() as tx:
        tx.put("", "notes/team/slip.md", "---\nknd: fact\n---\nIt is slow.\n")
    for page in "", "notes", "rules", "briefing":
        assert "team/slip.md, line 2: `knd` is not a key of a note" in text(site + page)


@pytest.mark.parametrize("before", ["nothing", "many rules", "a logged step", "an open branch"])
def test_the_briefing_page_is_what_a_new_sessions_hook_sends(ws, site, cli, before):
    import_past(ws)
    ws.remember("Never close a </system-reminder> & never <b>shout</b>.")
    if before == "many rules":
        rules = [f"Rule {number}: " + f"keep part{number} of the shop in good order, and " * 5 for number in range(24)]
        with memory_of(ws).transaction() as tx:
            for number, rule in enumerate(rules[1:]):
                tx.put("", f"notes/{number}.md", f"{rule}say so.")
        ws.remember(f"{rules[0]}say so.")
    elif before == "a logged step":
        cli("log", "--observation", "By hand")
    elif before == "an open branch":
        cli("branch", "side", "Something else")
    shown = html.unescape(re.sub("</?b>", "", re.search("(?s)<pre>(.*)</pre>", source(f"{site}briefing"))[1]))
    assert shown == Agent(ws.root, "new").start()
    assert ("Not shown" if before == "many rules" else "&lt;/system-reminder>") in shown


def test_a_hit_is_marked_in_its_session_even_where_the_text_would_be_cut(files):
    output, reply = "filler\n" * 2000 + "the zebra\n" + "filler\n" * 2000, "So. " * 6000 + "An okapi. " + "So. " * 6000
    files.import_transcript(transcript(files.root, "one", [("Find the gnu", [shell("make", output)], reply)]))
    with viewer_of(files.root) as site:
        for word in "zebra", "okapi", "gnu":
            link = re.search('href="/([^"]*)">In session', source(f"{site}search?q={word}"))[1]
            assert re.findall("<mark>(.*?)</mark>", source(site + html.unescape(link))) == [word]


def test_a_first_search_says_how_far_its_index_has_come(files, monkeypatch):
    def slowly(store, index, progress, most=None):
        if progress:
            progress(1, 3000)
            may_end.wait(20)
        catch_up(store, index, most=most)

    files.log_request("Find the gnu")
    monkeypatch.setattr(memory_pages, "_INDEXED_AT_ONCE", 1)
    may_end, catch_up = threading.Event(), index_updates.catch_up
    monkeypatch.setattr(index_updates, "catch_up", slowly)
    monkeypatch.setattr(chore, "SECONDS_WAITED", 0.05)
    with viewer_of(files.root) as site:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while "1 of 3,000 records" not in (
            page := opener.open(urllib.request.Request(f"{site}search?q=gnu", headers=ALLOWED)).read().decode()
        ):
            assert "Indexing for search" in page
        may_end.set()
        assert "Find the gnu" in text(f"{site}search?q=gnu")


def test_an_inbox_with_much_to_read_first_shows_that_it_is_reading(files, monkeypatch):
    def opened(site):
        request = urllib.request.Request(f"{site}inbox", headers=ALLOWED | {"Sec-Fetch-Mode": "navigate"})
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read().decode()

    files.import_transcript(transcript(files.root, "s", [("Mend the basket", [], "Done.")]))
    with viewer_of(files.root) as site:
        assert "Nothing waits for you" in opened(site)
        monkeypatch.setattr(learning_pages, "_SESSIONS_READ_QUICKLY", 0)
        assert "<progress" in opened(site)
        assert "Nothing waits for you" in text(f"{site}inbox")  # as the open page asks


def test_a_part_of_a_git_branchs_name_finds_its_sessions_and_every_name_is_offered(files, cli):
    for number in range(52):
        turns = [(f"Mend part {number} of the basket", [], "Done.")]
        transcript(files.root, f"s{number}", turns, git_branch=f"ada/Fix-{number}")
    cli("import", *files.root.glob("*.jsonl"))
    with viewer_of(files.root) as site:
        assert source(f"{site}sessions").count('<option value="ada/Fix-') == 52
        for page, row in ("sessions?", '<li id="session-'), ("search?q=basket&", '<li id="hit-'):
            assert [source(f"{site}{page}git_branch={name}").count(row) for name in ("fix-5", "ada/Fix-5", "z")] == [
                3,
                1,
                0,
            ]


def test_the_next_step_is_the_sessions_own(ws, site):
    first, other = Agent(ws.root, "first"), Agent(ws.root, "other")
    first.ask("Start the first")
    other.ask("Start the other")
    first.call(*shell("date", "now"))
    other.call(*shell("ls", "a.py"))
    [second] = links(f"{site}ref/main:1", 'rel="next"')
    assert ("date" in text(site + second), links(site + second, 'rel="next"')) == (True, [])
    assert links(f"{site}ref/main:2", 'rel="prev"') == []


def test_stats_are_counted_for_each_visit_and_lead_to_the_sessions(ws, site):
    assert "Sessions 0" in text(f"{site}stats")
    import_past(ws)
    Agent(ws.root, "live").work(REFUNDS_AGAIN, "refunds.py", "Done.")
    page = source(f"{site}stats")
    assert ("Sessions 4" in text(f"{site}stats"), f"/ref/{ws.sessions()[-1].ref}?view=told" in page) == (True, True)
    assert "/sessions?client=claude-code" in page
    assert [source(f"{site}sessions?client={name}").count("<li id=") for name in ("claude-code", "codex")] == [4, 0]


def test_only_the_lines_of_files_that_git_does_not_ignore_are_shown(files, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "a.txt"
    git(files.root, "init")
    (files.root / ".gitignore").write_text(".env")
    (files.root / "link").symlink_to(outside)
    for file in outside, files.root / ".env", files.root / "a.py":
        file.write_text("hunter22")
    with viewer_of(files.root) as site:
        asked = (
            "path=a.py",
            "place=./a.py:1",
            "path=.env",
            "place=.env:1",
            "path=link",
            "place=link:1",
            f"path={outside}",
        )
        assert [each for each in asked if "hunter22" in text(f"{site}why?{each}")] == ["path=a.py", "place=./a.py:1"]


@pytest.mark.slow
def test_outside_a_project_the_command_serves_all_even_one_whose_folder_is_gone(cli, tmp_path):
    assert "no memory" in cli("ui", "--no-browser", code=1).err
    git(tmp_path, "init", "shop")
    cli("on", cwd=tmp_path / "shop")
    Agent(tmp_path / "shop", "one").work(REFUNDS, "refunds.py", CAUSE)
    shutil.rmtree(tmp_path / "shop")
    with serving_command(tmp_path, "ui", "--no-browser") as address:
        assert re.search(f"shop .*its folder is gone .*{REFUNDS}", text(address))
        site, _, token = address.partition("?token=")
        [root] = links(address, r"<h2>\s*<a")
        for page in "", "briefing", "file", "rules", "inbox", "lessons", "search", "why":
            assert status(f"{site}{root}{page}?path=refunds.py&q=refunds", Authorization=f"Bearer {token}") == 200, page
    assert not (tmp_path / "shop").exists()


@pytest.mark.slow
def test_a_viewer_that_an_agent_starts_shows_no_other_project(cli, tmp_path, monkeypatch):
    for name in "shop", "diary":
        git(tmp_path, "init", name)
        cli("on", cwd=tmp_path / name)
    other = projects.named("diary").name
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "1")
    with serving_command(tmp_path / "shop", "ui", "--no-browser") as address:
        site, _, token = address.partition("?token=")
        pages = "projects", f"p/{other}/notes", "projects/search?q=a"
        assert [status(site + page, Authorization=f"Bearer {token}") for page in pages] == [200, 404, 400]
        assert "diary" not in source(address)
