"""A page that is asked for again skips the work that grows with the project, and still shows nothing stale."""

import time
from unittest import mock

import pytest
from browsers import viewer_of
from past_sessions import CAUSE, REFUNDS_AGAIN, import_past
from viewer_pages import text

from contexa._catalogue import session_list
from contexa._search import sources
from contexa._sessions import stored_sessions
from contexa._store.files import reader

RECALL = "recall?request=" + REFUNDS_AGAIN.replace(" ", "+")


@pytest.fixture(autouse=True)
def no_help_from_the_clock(monkeypatch):
    monkeypatch.setattr(session_list, "_SECONDS_FOR_AN_EDIT", 10 * time.time())
    monkeypatch.setattr(reader, "_CLOCK_TICK_NS", 0)


def test_no_session_is_checked_again_and_the_index_only_once(ws):
    import_past(ws)
    with viewer_of(ws.root) as site:
        pages = [site + page for page in ("briefing", RECALL, "search?q=webhook", "stats")]
        first = list(map(text, pages))
        with (
            mock.patch.object(stored_sessions, "stamps", wraps=stored_sessions.stamps) as of_sessions,
            mock.patch.object(sources, "stamps", wraps=sources.stamps) as of_the_index,
        ):
            assert list(map(text, pages)) == first
    assert (of_sessions.call_count, of_the_index.call_count) == (0, 1)


@pytest.mark.parametrize("page", ["briefing", RECALL])
def test_a_session_that_is_edited_in_place_shows_as_it_is_now(files, page):
    document = files.gcc_dir / f"sessions/{import_past(files)['refunds']}.yaml"
    with viewer_of(files.root) as site:
        assert "are doubled" in text(site + page)
        document.write_text(document.read_text().replace("are doubled", "are paid twice"))
        shown = text(site + page)
    assert ("are doubled" in shown, "are paid twice" in shown) == (False, True)


def test_what_is_forgotten_or_logged_shows_at_once(ws):
    refs, steps = import_past(ws), len(ws.steps())
    with viewer_of(ws.root) as site:
        assert (CAUSE in text(site + RECALL), f"Sessions 3 Steps {steps}" in text(f"{site}stats")) == (True, True)
        ws.branch("side", "Try").log_ota("Seen", "", "ls")
        assert f"Sessions 3 Steps {steps + 1}" in text(f"{site}stats")
        ws.forget(refs["refunds"])
        assert (CAUSE in text(site + RECALL), "Sessions 2" in text(f"{site}stats")) == (False, True)
