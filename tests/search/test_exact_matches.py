from datetime import UTC, datetime, timedelta, timezone

import pytest

from contexa._search import queries
from contexa._text import typed_times

ERROR = "cannot open the lock file"


@pytest.mark.parametrize("query", [ERROR, f'"{ERROR}"', "Cannot open the lock-file!", f'why "{ERROR}" today'])
def test_an_exact_phrase_comes_first_however_long_its_record_is(ws, monkeypatch, query):
    monkeypatch.setattr(queries, "CANDIDATES", 3)
    noise = "lock held, file open, cannot wait\n" * 4000
    long = ws.log_ota(f"{noise}\x1b[31mcannot open\x1b[0m the lock file\n{noise}", "", "build")
    for name in "abcdefgh":
        ws.log_ota(name, f"Why open a file today? The lock cannot {name * 3}.", name)
    hits = ws.search(query, limit=20)
    assert (hits[0].ref, len(hits)) == (long.ref, 9)
    assert "the lock file" in hits[0].snippet
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_a_phrase_is_looked_for_only_in_texts_that_have_its_stop_words_too(ws, monkeypatch):
    monkeypatch.setattr(queries, "_READ_FOR_A_PHRASE", 1)
    long = ws.log_ota("noise " * 500 + "Where is the encoding read?", "", "grep")
    for number in range(30):
        ws.log_ota("the encoding is read, and read again", "", f"cat {number}")
    ws.log_ota("Where is the encoding?", "", "ls")
    assert ws.search("where is the encoding read")[0].ref == long.ref


def test_a_ref_finds_what_it_names_and_then_what_mentions_it(ws):
    step, commit, note = ws.log_ota("Seen", "", "ls"), ws.commit("Done"), ws.remember("Keep it small.")
    mention = ws.log_ota(f"As in {commit.ref[:8]}", "", "cat")
    assert [hit.ref for hit in ws.search(commit.ref[:8])] == [commit.ref, mention.ref]
    assert ws.search("main:1")[0].ref == ws.search(step.ref)[0].ref == step.ref
    assert [hit.ref for hit in ws.search(note.ref)] == [note.ref]
    assert ws.search("abcdef12") == ws.search("nowhere:3") == []


@pytest.fixture
def wednesday(monkeypatch):
    class Fixed(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime(2026, 3, 3, 23, 0, tzinfo=UTC).astimezone(zone)

    monkeypatch.setattr(typed_times, "datetime", Fixed)
    return timezone(timedelta(hours=9))


@pytest.mark.parametrize(
    ("typed", "start"),
    [
        ("7d", "2026-02-25 08:00"),
        ("last week", "2026-02-25 08:00"),
        ("3 hours ago", "2026-03-04 05:00"),
        (" Yesterday", "2026-03-03 00:00"),
        ("Monday", "2026-03-02 00:00"),
        ("wed", "2026-03-04 00:00"),
        ("last wednesday", "2026-02-25 00:00"),
        ("25 Dec", "2025-12-25 00:00"),
        ("March 1, 2024", "2024-03-01 00:00"),
        ("2026/1/2", "2026-01-02 00:00"),
        ("Dec 1st", "2025-12-01 00:00"),
        ("2nd of March", "2026-03-02 00:00"),
        ("this week", "2026-03-02 00:00"),
        ("Feb 2025", "2025-02-01 00:00"),
        ("yesterday at 9:30", "2026-03-03 09:30"),
        ("6:00", "2026-03-04 06:00"),
        ("2026-01-02 14:30", "2026-01-02 14:30"),
        ("2026-01-02t14:30z", "2026-01-02 23:30"),
    ],
)
def test_a_time_is_read_as_people_type_it(wednesday, typed, start):
    assert f"{typed_times.period(typed, wednesday)[0].astimezone(wednesday):%Y-%m-%d %H:%M}" == start


@pytest.mark.parametrize("typed", ["01/02/2026", "3m", "soon", "999999y"])
def test_an_unclear_time_is_refused(typed):
    with pytest.raises(ValueError, match="Write it as"):
        typed_times.period(typed)
