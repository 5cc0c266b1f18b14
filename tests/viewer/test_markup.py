import pytest
from helpers import texts
from hypothesis import given

from contexa._format.records import Step
from contexa._text.safe_text import clean
from contexa._web import diffs, markup

LISTING = "-rw-r--r-- 1 ada ada 12 a.py"


def coloured(lines):
    return [line for line, style in lines if style in ("added", "removed")]


def joined(runs):
    return "".join(run.before + run.match + run.after for run in runs)


@pytest.mark.parametrize(
    "diff",
    [
        f"--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n{LISTING}\n- an item\n+ echo",
        f"@@ -1,40 +1,40 @@\n-old\n\\ No newline at end of file\n+new\n{LISTING}",  # cut short by `head`
        "@@ -1,40 +1,40 @@\n-old\n+new\ntotal 8\n- an item",
        "*** Update File: a.py\n@@ def f():\n-old\n\n+new\n*** End Patch\n- an item",
        "- an item\n@@ -1,2 +1,2 @@\n same\n-old\n+new\n-- ",
    ],
)
def test_only_the_lines_of_a_hunk_are_coloured(diff):
    assert coloured(diffs.styled_lines(diff)) == ["-old", "+new"]


@pytest.mark.parametrize(
    "action",
    [
        "Edit file_path: a.py\nold_string: same\nold\nnew_string: same\nnew",
        'MultiEdit file_path: a.py\nedits: [{"old_string": "old", "new_string": "new"}]',
        "apply_patch *** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch",
    ],
)
def test_an_edit_becomes_a_diff(action):
    assert coloured(diffs.of_edit(action)) == ["-old", "+new"]


@pytest.mark.parametrize("passed", [20, 400, 40_000])
def test_a_preview_has_the_end_of_an_output(passed):
    output = "tests/test_a.py::test_one PASSED\n" * passed + "=========== 1 failed, 400 passed in 2s ===========\n"
    assert "1 failed" in markup.glance(Step(observation=output, action="pytest"))["seen"]
    assert "1 failed" in markup.glance(Step(observation=output))["said"]


def test_one_very_long_line_is_folded_and_a_short_text_is_not():
    block = markup.block("w" * 50_000, (30_000, 30_005))
    assert (len(joined(block.head + block.tail)) < 5000, block.hides_match) == (True, True)
    assert (block.folded, markup.block("line\n" * 60).folded) == ("45,201 more characters", "")


@given(texts)
def test_styling_and_folding_lose_no_character(text):
    for whole in text, f"{text}\n" * 70:
        block = markup.block(whole, (3, 9))
        assert joined(block.head + block.middle + block.tail) == clean(whole).removesuffix("\n") + "\n"
        assert "".join(piece for piece, _ in markup.emphasised(whole)) == clean(whole).strip("\n")
        assert "".join(markup.parted(whole)) == whole
