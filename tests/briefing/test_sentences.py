import pytest

from contexa._text.request_text import opening
from contexa._text.sentences import Sentence, best_excerpt, clipped, split, weight


def texts(text):
    return [sentence.text for sentence in split(text)]


@pytest.mark.parametrize(
    "whole",
    [
        "Python 3.12.1 reads src/app.main.py at https://example.org/a.b?c=1.5 now.",
        "Use a lock, e.g. the one in `a. b`, first.",
        "2. Rename src/**/*.py and docs/**/*.md.",
    ],
)
def test_a_dot_inside_a_number_path_url_or_code_ends_no_sentence(whole):
    assert texts(whole + " Next one.") == [whole, "Next one."]


def test_lines_and_other_scripts_are_split_and_screen_marks_go():
    text = "## Result\n- **Fixed** [split.py](/home/a/split.py:3)\n---\n舍入有误。已修复。\n```py\nx = 1. + y\n```"
    assert texts(text) == ["Result", "Fixed split.py", "舍入有误。", "已修复。", "x = 1. + y"]
    assert [sentence.is_code for sentence in split(text)] == [False] * 4 + [True]


def test_a_finding_outweighs_an_announcement():
    finding = Sentence("The total is wrong because `share` is rounded by itself.", 0)
    announcement = Sentence("Now let me look at how `share` is computed in the billing code.", 0)
    assert weight(finding) > 0.5 > 0.2 > weight(announcement)


def test_an_excerpt_is_the_telling_sentences_in_order():
    text = (
        "Let me look at the whole billing module first. The cause is that each share is rounded by itself. "
        "Let me check the remaining files in the folder. I have not run the tests in tests/test_split.py."
    )
    assert best_excerpt(text, 110) == (
        "The cause is that each share is rounded by itself. … I have not run the tests in tests/test_split.py."
    )
    assert best_excerpt(text, 1000) == text
    assert best_excerpt("", 10) == ""
    assert all(len(best_excerpt(text, length)) <= length for length in range(1, 220))


def test_a_clipped_line_ends_after_a_whole_word():
    line = "Raise 1,250.75 in src/billing/split.py from https://example.org/rates/2026.json today"
    for length in range(1, len(line)):
        assert set(clipped(line, length).removesuffix("…").split()) <= set(line.split())
    assert clipped("每一份都单独舍入所以总数少了一分", 6) == "每一份都单…"


def test_an_item_keeps_the_words_that_lead_its_list():
    lead = "With more time, and only after the release has gone out to every customer, these could be done:"
    text = "Here is where we are. " * 9 + f"\n{lead}\n- Tidy up\n- `split_bill` fixed so that no cent is missing"
    assert f"{lead} \u2026 `split_bill` fixed" in best_excerpt(text, 160)


@pytest.mark.parametrize(
    ("request_text", "start"),
    [
        ("$ make\ncc a.c\nerror: no rule\n\nPlease mend the build", "Please mend the build … error: no rule … $ make"),
        ("Login hangs: [web] GET /a\n[db] login failed\n[web] GET /b", "Login hangs: … [db] login failed … [web] GET"),
        ('```\nTraceback (last):\n\nFile "a", line 1\nKeyError: 3\n```\n\nWhy?', "Why? … KeyError: 3 … Traceback"),
        ("[WIP] Add the export\nIt needs tests", "[WIP] Add the export; It needs tests"),
        ("The build failed.\n\n- error: handle it", "The build failed. error: handle it"),
        ("<task>\nRound the totals\n</task>", "Round the totals"),
    ],
)
def test_a_requests_opening_has_the_persons_words_before_pasted_output(request_text, start):
    assert opening(request_text, 200).startswith(start)
