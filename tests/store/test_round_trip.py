import pytest
import yaml
from helpers import AWKWARD, fields, filled_texts, fresh_workspace, log_file, step_fields, texts
from hypothesis import example, given, settings
from hypothesis import strategies as st

from contexa import BranchMetadata, GCCWorkspace
from contexa._format import escape, scan
from contexa._format.record_text import STEPS, encode, encode_plain
from contexa._format.records import Step
from contexa._store.record_entries import to_entry

ALL_IN_A_LINE, ALL_IN_LINES = "".join(AWKWARD), "\n".join(AWKWARD)


@settings(max_examples=15)
@given(st.lists(step_fields, min_size=1, max_size=5))
@example([(piece, f"{piece}x\n{piece}", f"x\n\n{piece}\n") for piece in AWKWARD])
@example([("", piece, f"x{piece}") for piece in AWKWARD])
@example([(ALL_IN_A_LINE, ALL_IN_LINES, ""), ("\n```\nclosed\n```", "\n~~~\nopen \\", "\n``` `no fence`")])
def test_steps_read_back_exactly_on_their_branch_and_after_a_merge(steps):
    with fresh_workspace() as ws:
        ws.branch("side", "Try")
        logged = [ws.log_ota(*step) for step in steps]
        ws.merge("side")
        for table in (ws.gcc_dir / ".local").glob("*.offsets"):
            table.unlink()
        for branch in "side", "main":
            assert [fields(step) for step in ws.steps(branch)] == steps
            assert [step.ref for step in ws.steps(branch)] == [step.ref for step in logged]


@settings(max_examples=10)
@given(filled_texts, texts, filled_texts, filled_texts)
@example(*[ALL_IN_A_LINE] * 4)
@example(*[ALL_IN_LINES] * 4)
def test_commits_purposes_and_reasons_read_back_exactly(contribution, previous, purpose, reason):
    from contexa._history import branch_state

    with fresh_workspace() as ws:
        made = ws.branch("side", purpose).commit(contribution, previous)
        ws.abandon("side", reason)
        context = GCCWorkspace(ws.root).context("side")
        assert context.commits == [made]
        assert (made.this_commit_contribution, made.previous_progress_summary) == (contribution, previous)
        assert made.branch_purpose == context.metadata.purpose == purpose
        with ws._memory.store.transaction() as tx:
            assert branch_state.load(tx, "side").abandoned == reason


@settings(max_examples=10)
@given(texts.filter(lambda text: not any("\ud800" <= character <= "\udfff" for character in text)))
@example(ALL_IN_LINES.encode(errors="ignore").decode())
def test_the_roadmap_reads_back_exactly(text):
    with fresh_workspace() as ws:
        ws.set_roadmap(text)
        ws.update_roadmap(text)
        assert ws.context().main_roadmap.endswith(f"\n\n{text}\n\n{text}\n")


@given(texts)
def test_metadata_is_yaml_with_one_line_a_key(text):
    about = BranchMetadata("no", text, "1.10", "2026-01-01T00:00:00Z", merged_into="null")
    assert len(about.to_yaml().splitlines()) == 7
    assert BranchMetadata.from_yaml(about.to_yaml()) == about
    assert yaml.safe_load(about.to_yaml()) == vars(about)


@given(texts)
def test_the_quick_test_for_safe_text_misses_nothing(text):
    assert not escape.is_plain(text) or escape.escape(text) is None


@given(step_fields, filled_texts)
def test_the_quick_way_to_encode_a_step_gives_the_same_bytes(texts, branch):
    named = dict(zip(("observation", "thought", "action"), texts, strict=True))
    step = Step(id="a" * 16, previous="b" * 16, time="2026-01-01T00:00:00+00:00", branch=branch, number=2, **named)
    assert encode_plain(step) in (None, encode(STEPS, to_entry(step)))


def test_safe_text_is_written_as_it_is(files):
    text = '  indented\n\n\tC:\\new\\table\n```py\nprint("\\n")\n```'
    files.log_ota(text, "A\r\nB", "ls")
    assert f"**Observation:** {text}\n\n**Thought:** A\\u{{d}}\nB\n" in log_file(files).read_text()


def test_a_log_can_be_logged(files):
    files.log_ota("first", "thought", "action")
    pasted = log_file(files).read_text()
    files.log_ota(pasted, pasted, pasted)
    assert [fields(step) for step in files.steps()][1:] == [(pasted, pasted, pasted)]


@pytest.mark.parametrize("chunk", [1, 7, 150])
def test_records_are_found_wherever_a_read_ends(files, monkeypatch, chunk):
    refs = [files.log_ota("x" * number, "t", "a").ref for number in range(12)]
    monkeypatch.setattr(scan, "_CHUNK", chunk)
    monkeypatch.setattr(scan, "_LONGEST_HEADER", 200)
    next((files.gcc_dir / ".local").glob("*.offsets")).unlink()
    assert [step.ref for step in files.steps()] == refs


@pytest.mark.slow
def test_a_field_of_64_megabytes_is_kept_whole_and_shown_in_part(ws):
    output = "0123456789abcde\n" * (4 << 20) + "the verdict"
    ws.log_ota(output, "", "build")
    assert ws.steps()[0].observation == output
    briefing = ws.brief()
    assert "the verdict" in briefing
    assert "cut: show main:1" in briefing
