import copy
import dataclasses
import pickle
import re

import pytest
from helpers import observations, stored_bytes

from contexa import ContexaError, GCCWorkspace, OTARecord
from contexa._history import validation


def test_a_commit_covers_the_steps_since_the_last(ws):
    ws.log_ota("a", "", "one")
    first = ws.commit("First")
    ws.log_ota("b", "", "two")
    ws.log_ota("c", "", "three")
    second, third = ws.commit("Second"), ws.commit("Third")
    assert "Covers main:1\n" in ws.show(first.ref)
    assert "Covers main:2-3\n" in ws.show(second.commit_id)
    assert "Covers no steps" in ws.show(third.ref)
    assert second.previous_progress_summary == "First"


def test_a_branch_starts_from_its_parents_latest_commit(ws):
    ws.log_request("Make it fast")
    ws.commit("Profiled it")
    ws.branch("cache", "Try a cache")
    ws.on("main").commit("Later work on main")
    briefing = ws.brief()
    assert "Make it fast" in briefing
    assert "before the fork" in briefing.split("Profiled it")[0]
    assert "Later work" not in briefing.split("## Other branches")[0]
    assert ws.commit("Cached").previous_progress_summary == "Profiled it"
    assert ws.steps() == []


def test_merged_steps_keep_their_id_number_and_origin(ws):
    ws.log_ota("on main", "", "")
    original = ws.branch("side", "Try").log_ota("on side", "", "")
    ws.merge("side")
    after = ws.log_ota("after", "", "")
    assert [(step.origin, step.step) for step in ws.steps()] == [("main", 1), ("side", 1), ("main", 3)]
    assert [step.ref for step in ws.steps(last=2)] == [original.ref, after.ref]
    about = ws.context("side").metadata
    assert (about.status, about.merged_into) == ("merged", "main")


def test_merging_again_adds_only_what_is_new(ws):
    side = ws.on("main").branch("side", "Try")
    side.log_ota("one", "", "")
    side.commit("Did one")
    first = ws.merge("side")
    assert ws.merge("side") == first
    side.log_ota("two", "", "")
    side.commit("Did two")
    assert ws.merge("side").this_commit_contribution == "Merged branch `side` (1 commits). Contributions: Did two"
    ws.log_ota("three", "", "")
    side.merge("main", target="side")
    ws.merge("side")
    assert observations(ws) == observations(side) == ["one", "two", "three"]


def test_an_abandoned_branch_keeps_its_steps_and_reason(ws):
    ws.branch("outer", "Plan").branch("inner", "Detail").log_ota("boom", "", "")
    ws.abandon("inner", "It deadlocks")
    assert ws.current_branch == "outer"
    assert ws.context("inner").metadata.status == "abandoned"
    assert observations(ws, "inner") == ["boom"]
    assert re.search("`inner`.*ABANDONED: It deadlocks", ws.brief(branch="main"))
    assert "It deadlocks" in ws.show("inner")
    assert "This branch was abandoned: It deadlocks" in ws.brief(branch="inner")


def test_every_earlier_roadmap_can_be_shown(ws):
    ws.set_roadmap("Second plan")
    ws.update_roadmap("and a note")
    ws.set_roadmap("rest unchanged")
    assert "Second plan" not in ws.context().main_roadmap
    assert "roadmap/1 to roadmap/4" in ws.show("roadmap")
    assert "Ship the parser" in ws.show("roadmap/1")
    assert "Second plan\n\nand a note" in ws.show("roadmap/3")


def test_handles_move_apart(ws):
    other = ws.on("main").branch("side", "Try")
    assert (ws.current_branch, other.current_branch) == ("main", "side")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda ws: ws.switch_branch("cast_str"), FileNotFoundError, "Did you mean 'cast-str'"),
        (lambda ws: ws.on("nope"), FileNotFoundError, "does not exist"),
        (lambda ws: ws.merge("nope"), FileNotFoundError, "does not exist"),
        (lambda ws: ws.merge("cast-str", target="nope"), FileNotFoundError, "does not exist"),
        (lambda ws: ws.context("nope"), FileNotFoundError, "does not exist"),
        (lambda ws: ws.brief(branch="nope"), FileNotFoundError, "does not exist"),
        (lambda ws: ws.steps("nope"), FileNotFoundError, "does not exist"),
        (lambda ws: ws.abandon("nope", "Why"), FileNotFoundError, "does not exist"),
        (lambda ws: ws.show("main:99"), FileNotFoundError, "has 0 steps"),
        (lambda ws: ws.show("abcdef12"), FileNotFoundError, "Nothing has the ref"),
        (lambda ws: ws.merge("main"), ValueError, "into itself"),
        (lambda ws: ws.abandon("main", "Why"), ValueError, "cannot be abandoned"),
        (lambda ws: ws.abandon("cast-str", " "), ValueError, "must not be empty"),
        (lambda ws: ws.context("../.."), ValueError, "separators"),
        (lambda ws: ws.context(k=0), ValueError, "k must be >= 1"),
        (lambda ws: ws.steps(last=-1), ValueError, "last must be"),
        (lambda ws: ws.brief(3), ValueError, "budget"),
        (lambda ws: ws.commit(" "), ValueError, "must not be empty"),
        (lambda ws: ws.log_ota("", " ", "\n"), ValueError, "non-empty"),
        (lambda ws: ws.log_ota(b"x", "", ""), TypeError, "must be a string"),
        (lambda ws: ws.log_ota("x" * (validation.LONGEST_FIELD + 1), "", ""), ValueError, "the limit is"),
        (lambda ws: ws.branch("cast-str", "Again"), FileExistsError, "already exists"),
        (lambda ws: ws.branch("Cast-Str", "Again"), FileExistsError, "macOS"),
        (lambda ws: ws.init(), FileExistsError, "already"),
    ],
)
def test_a_refused_call_says_why_and_writes_nothing(ws, call, error, message):
    ws.branch("cast-str", "Try").switch_branch("main")
    ws.lessons()  # a ref may be a lesson's, and with a database their cache is the first thing in the folder
    before = stored_bytes(ws.root), ws.show("branches"), ws.context(k=9)
    with pytest.raises(error, match=message) as caught:
        call(ws)
    assert isinstance(caught.value, ContexaError)
    assert (stored_bytes(ws.root), ws.show("branches"), ws.context(k=9)) == before
    assert ws.current_branch == "main"


@pytest.mark.parametrize(
    "name",
    ["", " ", "..", "../x", "a\\b", "a\0", "a:b", "why?", "CON", "nul.txt", "end.", "end ", "a\nb", "é" * 128, ".git"],
)
def test_names_that_cannot_exist_everywhere_are_refused(ws, name):
    with pytest.raises(ValueError, match="name"):
        ws.branch(name, "Try")
    assert ws.list_branches() == ["main"]


@pytest.mark.parametrize(
    "name", ["two words", "潮汐", "-x", "a`b", "v1.2", "roadmap", "console", "x" * 255, "123", "null"]
)
def test_unusual_names_work(ws, name):
    ws.branch(name, "Try").log_ota("seen", "", "")
    ws.merge(name)
    assert "seen" in ws.show(f"{name}:1")
    assert ws.steps()[0].origin == ws.context(name).metadata.name == name


@pytest.mark.parametrize("call", ["load", "context", "brief", "steps", "commit", "branch", "log_ota", "update_roadmap"])
def test_a_call_before_init_writes_nothing(tmp_path, call):
    arguments = {"commit": ["x"], "branch": ["x", "y"], "log_ota": "xyz", "update_roadmap": ["x"]}.get(call, [])
    with pytest.raises(FileNotFoundError, match="init"):
        getattr(GCCWorkspace(tmp_path), call)(*arguments)
    assert list(tmp_path.iterdir()) == []


def test_records_have_only_the_fields_of_1_1_2(ws):
    step = ws.log_ota("o", "t", "a")
    assert (
        list(vars(step)) == list(dataclasses.asdict(step)) == ["timestamp", "observation", "thought", "action", "step"]
    )
    assert OTARecord.from_dict(vars(step)) == step
    assert pickle.loads(pickle.dumps(step)).ref == step.ref
    assert "<!--" not in step.to_markdown()


def test_a_workspace_can_be_sent_to_another_process(ws):
    ws.branch("side", "Try").log_ota("o", "", "")
    assert observations(pickle.loads(pickle.dumps(ws))) == ["o"]


def test_a_long_logs_context_is_a_real_list_of_the_steps_at_the_time(ws, monkeypatch):
    monkeypatch.setattr("contexa._operations.lookups._SMALL_LOG", 0)
    steps = [ws.log_ota(str(number), "", "") for number in range(9)]
    contexts = [ws.context() for _ in range(4)]
    ws.log_ota("later", "", "")
    summary = contexts[0].summary()
    assert "ota_records" not in vars(contexts[0])
    assert type(contexts[0].ota_records) is list
    assert contexts[0].ota_records == steps
    assert contexts[0].summary() == summary
    assert copy.deepcopy(contexts[1]) == pickle.loads(pickle.dumps(contexts[2])) == contexts[0]
    assert len(dataclasses.asdict(contexts[3])["ota_records"]) == 9
