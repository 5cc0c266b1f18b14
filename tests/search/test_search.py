import pytest
from helpers import fresh_workspace, real_tokens, texts
from hypothesis import given, settings
from session_scripts import shell, transcript

from contexa import Tools
from contexa._search import queries


def refs(ws, query, **options):
    return [hit.ref for hit in ws.search(query, **options)]


@pytest.fixture
def busy(ws):
    for number in range(8):
        ws.log_ota(f"nothing of note {number}", "Carry on.", "ls")
    return ws


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("const maxRetryBudget = 3", "retry budget"),
        ("const maxRetryBudget = 3", "maxretrybudget"),
        ("MAX_RETRY_BUDGET = 3", "maxRetryBudget"),
        ("MAX_RETRY_BUDGET = 3", "maxretrybudget"),
        ("--max-retry-budget=3", "maxretrybudget"),
        ("self.get_maxRetryBudget()", "maxretrybudget"),
        ("max_retry_budget = 3", "retrybudget"),
        ("maxretrybudget = 3", "max retry budget"),
        ("items.map((x)=>x.id)", "=>"),
        ("items.map(x=>-x)", "=>"),
        ("['id'=>$id]", "=>"),
        ("it costs 5€", "€"),
        ("if (a !== b)", "!=="),
        ("100% done", "%"),
        ("✅ deployed", "✅"),
        ("ÜBERGRÖSSE", "übergröße"),
        ("class HTTPServerError", "server"),
        ("opened src/app/config.py", "config.py"),
        ("KeyError: 'user_id' (line 3)", "KeyError: 'user_id' AND (NOT"),
        ("We are caching lookups now", "Why did we cache the lookup?"),
        ("\x1b[31mfailure\x1b[0m", "failure"),
        ("这个用户无法登录", "用户"),
        ("这个用户无法登录", "户"),
        ("배포가 실패했습니다", "배포"),
        ("неверный пароль", "Пароль"),
        ("at the café", "cafe"),
        ("at the cafe\u0301", "café"),
        ("पासवर्ड गलत है", "पासवर्ड"),
        ("the tokenizer hung", "toke"),
    ],
)
def test_it_takes_what_an_agent_types(busy, stored, typed):
    step = busy.log_ota(stored, "", "look")
    assert refs(busy, typed) == [step.ref]


@settings(max_examples=settings().max_examples // 2)
@given(texts)
def test_no_query_is_a_syntax_error(query):
    with fresh_workspace() as ws:
        ws.log_ota(f"{query} needle", "", "")
        assert ws.search(f"{query} needle")[0].record == ws.steps()[0]


def test_a_quoted_phrase_boosts_and_never_filters(busy):
    exact, apart = busy.log_ota("the lock timeout hit", "", "a"), busy.log_ota("timeout on a lock", "", "b")
    assert refs(busy, '"lock timeout"') == [exact.ref, apart.ref]


def test_everything_is_found_once_and_opens(ws):
    ws.set_roadmap("Feed the zebra")
    ws.set_metadata("animals", {"striped": "zebra"})
    ws.branch("stripes", "Count zebra stripes").log_ota("zebra seen", "", "look")
    ws.log_request("Find the zebra")
    ws.commit("Zebra found")
    ws.merge("stripes", "Merged it")
    hits = ws.search("zebra", limit=20)
    assert {hit.kind for hit in hits} == {"roadmap", "metadata", "branch", "step", "request", "commit"}
    assert [hit.kind for hit in hits].count("step") == 1
    assert all("zebra" in hit.snippet.lower() and "zebra" in ws.show(hit.ref).lower() for hit in hits)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_filters(ws):
    old = ws.log_ota("zebra", "", "a")
    new = ws.branch("side", "Try").log_ota("zebra again", "", "b")
    commit = ws.commit("zebra")
    assert refs(ws, "zebra", branch="main") == [old.ref]
    assert refs(ws, "zebra", kind="commit") == [commit.ref]
    assert refs(ws, "zebra", since=new.timestamp, until=new.timestamp) == [new.ref]
    assert refs(ws, "zebra", until="2001-01-01") == []
    assert len(refs(ws, "zebra", until=new.timestamp[:10])) == 3
    ws.merge("side", "Merged")
    assert set(refs(ws, "zebra", branch="main")) == {old.ref, new.ref}
    for options, message in (
        ({"kind": "comit"}, "Did you mean"),
        ({"since": "01/02/2026"}, "not a time"),
        ({"limit": 0}, "limit"),
    ):
        with pytest.raises(ValueError, match=message):
            ws.search("zebra", **options)


def test_a_long_record_opens_at_the_match(ws):
    ws.log_ota("filler line\n" * 20_000 + "FATAL: disk quota exceeded\n" + "more filler\n" * 900, "Build it", "make")
    (hit,) = ws.search("disk quota")
    assert "FATAL: disk quota exceeded" in hit.snippet
    assert "FATAL: disk quota exceeded" in ws.show(hit.ref, offset=hit.offset, budget=150)
    assert str(hit).startswith(f"main:1 offset={hit.offset} …")
    assert getattr(hit.record, hit.field)[slice(*hit.span)] == "disk quota"


def test_dead_ends_and_corrected_commits_are_marked(ws):
    wrong = ws.commit("The port is 8080")
    right = ws.commit("It listens on 9090", corrects=wrong.commit_id)
    ws.branch("proxy", "Try").log_ota("socket hangs", "", "")
    ws.abandon("proxy", "No good")
    assert [(hit.ref, hit.mark) for hit in ws.search("port")] == [
        (right.ref, ""),
        (wrong.ref, f"corrected by {right.commit_id}"),
    ]
    assert ws.search("socket")[0].mark == "abandoned"


def test_repeats_give_way_to_something_else(busy):
    for _ in range(6):
        busy.log_ota("import failed", "", "python run.py")
    other = busy.log_ota("import failed because the path was wrong", "", "python run.py")
    assert other.ref in refs(busy, "import failed", limit=3)


def test_replies_that_differ_a_little_give_way_too(busy):
    failed = busy.log_ota("off by a cent " + "in the long report " * 20, "Rounding half up failed.", "pytest")
    for number, ending in enumerate(["now", "again", "today", "here", "too", "indeed"] * 30):
        busy.commit(f"The rounding of each cent in the total of bill {number} is right {ending}")
    assert failed.ref in refs(busy, "rounding cent total what failed", limit=3)


def test_a_note_comes_before_the_one_that_it_replaced(busy):
    old = busy.remember("Deploy from the staging bucket", kind="decision")
    assert refs(busy, "staging") == [old.ref]
    new = busy.remember("Releases go out through CI", kind="decision", replaces=old.ref)
    hits = busy.search("staging", since="2001-01-01")
    assert [(hit.ref, hit.mark) for hit in hits] == [(new.ref, ""), (old.ref, f"replaced by {new.ref}")]
    assert (hits[0].time, hits.total) == (new.time, 2)
    busy.forget(new.ref)
    assert refs(busy, "staging releases") == []


def test_earlier_roadmaps_are_found_after_the_current_one(ws):
    ws.set_roadmap("Feed the zebra and the okapi")
    ws.set_roadmap("Feed the zebra")
    hits = ws.search("zebra")
    assert [(hit.ref, hit.mark) for hit in hits] == [("roadmap", ""), ("roadmap/2", "earlier version")]
    assert "okapi" in ws.show(hits[1].ref)


@pytest.mark.parametrize(
    ("fields", "typed", "field", "match"),
    [
        (("out", "think", "set MAX_RETRY_BUDGET=3"), "maxretrybudget", "action", "MAX_RETRY_BUDGET"),
        (("No module named sqlparse", "", "run"), "module sqlparse", "observation", "module named sqlparse"),
        (("out", "We are caching it", "run"), "cache", "thought", "caching"),
        (("x=>y", "think", ""), "=>", "observation", "=>"),
    ],
)
def test_a_hit_says_where_its_match_is(files, fields, typed, field, match):
    files.log_ota(*fields)
    (hit,) = files.search(typed)
    assert (hit.field, getattr(hit.record, hit.field)[slice(*hit.span)]) == (field, match)


def test_pages_hold_every_hit_once(ws, monkeypatch):
    monkeypatch.setattr(queries, "CANDIDATES", 10)
    ws.branch("side", "Try")
    expected = {ws.log_ota("zebra " + "and more " * (number % 5), "", f"{number}").ref for number in range(23)}
    ws.merge("side", "Merged")
    pages = [ws.search("zebra", limit=7, skip=skip) for skip in range(0, 35, 7)]
    assert [(len(page), page.total) for page in pages] == [(7, 23), (7, 23), (7, 23), (2, 23), (0, 23)]
    assert [hit.ref for page in pages for hit in page] == refs(ws, "zebra", limit=99)
    assert set(refs(ws, "zebra", limit=99)) == expected


def test_sessions_filter_and_group(ws, tmp_path):
    for id, day, git_branch in ("one", "2026-03-02", "main"), ("two", "2026-04-05", "fix"):
        turn = f"Find zebra {id}", [shell("grep zebra", f"zebra {id}"), shell("cat zoo", "a zebra")], "Done."
        ws.import_transcript(transcript(tmp_path, id, [turn], day=day, git_branch=git_branch))
    alone = ws.log_ota("a stray zebra", "", "")
    one, two = ws.sessions()
    for options in {"session": "two"}, {"session": two.ref}, {"git_branch": "fix"}:
        hits = ws.search("zebra", kind="step", **options)
        assert [(hit.session, hit.time[:10]) for hit in hits] == [(two.ref, "2026-04-05")] * 2
    grouped = ws.search("zebra", kind="step", by_session=True)
    assert (sorted((hit.session, hit.more) for hit in grouped), grouped.total) == (
        sorted([("", 0), (one.ref, 1), (two.ref, 1)]),
        3,
    )
    assert alone.ref in [hit.ref for hit in grouped]
    assert f"(2026-04-05, session {two.ref}, 1 more there)" in "\n".join(map(str, grouped))
    assert ws.search("zebra", git_branch="never") == []
    told = Tools(ws).call("search", {"query": "zebra", "in_session": one.ref})
    assert (told.count(one.ref), told.count(two.ref)) == (ws.search("zebra", session="one").total, 0)
    with pytest.raises(FileNotFoundError, match="contexa sessions"):
        ws.search("zebra", session="three")


def test_a_briefing_spends_part_of_its_budget_on_a_query(ws):
    for number in range(200):
        ws.log_ota("the deploy key is in the vault" if number == 33 else "fine " * 50, "Going on.", f"step {number}")
    assert "in the vault" not in ws.brief(500)
    briefing = ws.brief(500, query="Where is the deploy key?")
    assert "main:34 " in briefing.split("## Matches")[1].split("in the vault")[0]
    assert "step 199" in briefing
    assert real_tokens(briefing) <= 500


def test_a_page_may_be_of_any_size(files):
    files.log_ota("zebra", "", "")
    assert (len(files.search("zebra", limit=10**20)), len(files.search("zebra", skip=10**20))) == (1, 0)
