"""Several conversations in one workspace: each is a session, and its folds hold nothing of another's."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from contexa import GCCWorkspace, Tools, Window

FOLDED = "were folded into memory"
ONE_FOLD, TWO_FOLDS = 9, 12  # in turns


def exchange(id, tool, arguments, result, thought=""):
    call = {"id": id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    answer = {"role": "tool", "tool_call_id": id, "content": result}
    return [{"role": "assistant", "content": thought, "tool_calls": [call]}, answer]


def talk(ws, name, *, restarts=False, examples=(), turns=ONE_FOLD):
    """A conversation that opens as every other does. It yields each request as text."""
    window, tools, history = Window(ws, 1200), Tools(ws), [*examples, {"role": "user", "content": "Hi"}]
    for turn in range(turns):
        yield json.dumps((Window(ws, 1200) if restarts else window).fit(history))
        if turn == 0:
            history += [{"role": "assistant", "content": "Hello."}, {"role": "user", "content": f"Find {name}'s order"}]
        elif turn == 2:
            arguments = {"message": f"The parcel of {name} is in Lyon"}
            history += exchange("own", "contexa_commit", arguments, tools.call("contexa_commit", arguments))
        else:
            history += exchange(f"c{turn}", "look", {"at": turn}, f"{name} row {turn} " * 60, f"I ask about {name}.")


def assert_apart(ws, requests):
    for name, sent in requests.items():
        folds = [request for request in sent if FOLDED in request]
        assert folds
        assert all(f"Find {name}'s order" in fold and f"parcel of {name} is in Lyon" in fold for fold in folds)
        assert not any(other in request for request in sent for other in requests if other != name)
    asked = sorted(session.requests[1:] for session in ws.sessions() if session.step_count > 3)
    assert asked == [(f"Find {name}'s order",) for name in sorted(requests)]


@pytest.mark.parametrize("restarts", [False, True])
def test_conversations_that_open_alike_become_sessions_of_their_own(ws, restarts):
    names = "alice", "bruno", "chandra"
    rounds = list(zip(*(talk(ws, name, restarts=restarts) for name in names), strict=True))
    assert_apart(ws, dict(zip(names, zip(*rounds, strict=True), strict=True)))
    assert sum(bool(step.action) for step in ws.steps()) == 3 * (ONE_FOLD - 3)


@pytest.mark.parametrize("restarts", [False, True])
def test_conversations_that_start_with_the_same_long_examples_stay_apart(files, restarts):
    examples = [
        {"role": role, "content": f"Example {number}"} for number in range(15) for role in ("user", "assistant")
    ]
    names = "alice", "bruno"
    rounds = list(zip(*(talk(files, name, restarts=restarts, examples=examples) for name in names), strict=True))
    for name, other, sent in zip(names, reversed(names), zip(*rounds, strict=True), strict=True):
        assert (FOLDED in sent[-1], f"Find {name}'s order" in sent[-1], other in "".join(sent)) == (True, True, False)
    assert sorted(session.requests[-1] for session in files.sessions()) == [f"Find {name}'s order" for name in names]


def test_conversations_in_threads_stay_apart(ws):
    names = "alice", "bruno", "chandra", "dmitri"
    with ThreadPoolExecutor(4) as threads:
        assert_apart(ws, dict(zip(names, threads.map(lambda name: list(talk(ws, name)), names), strict=True)))


def test_a_summary_of_the_whole_branch_is_not_put_in_a_fold(files):
    ws = GCCWorkspace(files.root, summarizer=lambda prompt: prompt[-900:])
    rounds = list(zip(talk(ws, "alice", turns=TWO_FOLDS), talk(ws, "bruno", turns=TWO_FOLDS), strict=True))
    assert_apart(ws, dict(zip(("alice", "bruno"), zip(*rounds, strict=True), strict=True)))


def test_each_conversation_has_a_summary_of_its_own(files):
    def summarize(prompt):
        return f"The customers so far are {' and '.join(name for name in ('alice', 'bruno') if name in prompt)}."

    ws = GCCWorkspace(files.root, summarizer=summarize)
    alices, brunos = list(zip(talk(ws, "alice", turns=TWO_FOLDS), talk(ws, "bruno", turns=TWO_FOLDS), strict=True))[-1]
    assert alices.count("so far are alice.") == brunos.count("so far are bruno.") == 1


def test_the_programs_commit_is_told_only_to_a_conversation_that_ran_alone(ws):
    list(talk(ws, "alice", turns=4))
    ws.commit("Refunded the first customer")
    bruno = talk(ws, "bruno")
    for _ in range(4):
        next(bruno)
    ws.commit("The courier's API needs a trailing slash")
    last = list(bruno)[-1]
    assert "trailing slash" in last and "Refunded" not in last
    for turn, sent in enumerate(zip(talk(ws, "chandra"), talk(ws, "dmitri"), strict=True)):
        if turn == 4:
            ws.commit("Refunded one of the two")
        assert "Refunded" not in "".join(sent)


def test_a_lone_conversation_is_told_the_programs_own_commits(files):
    files.commit("The courier's API needs a trailing slash")
    assert "trailing slash" in list(talk(files, "alice"))[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "said",
    [
        ("Don't touch the migrations folder, whatever happens.", "Keep the name parse_all as it is."),
        ("Lass bitte die Finger vom Ordner mit den Migrationen.", "The customer is still on Windows 7."),
        ("\u4e0d\u8981\u4fee\u6539\u8fc1\u79fb\u6587\u4ef6\u5939\u3002", "Le budget est de 500 euros au plus."),
    ],
)
def test_what_the_user_said_to_keep_survives_every_fold(files, said):
    window, history, folds = Window(files, 4000), [{"role": "user", "content": "Port the parser to Rust"}], set()
    limits = dict(zip((15, 40), said, strict=True))
    for turn in range(200):
        history += exchange(f"c{turn}", "bash", {"command": f"cat part{turn}.py"}, f"line {turn} " * 90, "Next part.")
        if turn in limits or turn % 3 == 0:
            request = limits.get(turn, f"Now convert module number {turn} and report on how it went.")
            history += [{"role": "assistant", "content": "That part is done."}, {"role": "user", "content": request}]
        if turn % 22 == 0:  # that many turns overfill the window
            sent = window.fit(history)
            folds.add(sent[0]["content"])
            assert [limit for at, limit in limits.items() if at <= turn and limit not in str(sent)] == []
    assert len(folds) == 10


def test_a_folds_commit_is_told_once_its_steps_are_too_old_to_be_read(files):
    window, history = Window(files, 4000), [{"role": "user", "content": "Port the parser to Rust"}]
    history += exchange("first", "look", {}, "ok", "The root cause is a stale index.")
    for turn in range(20):
        history += exchange(f"long{turn}", "look", {}, f"line {turn} " * 90)
    assert "Folded" not in window.fit(history)[0]["content"]
    for turn in range(160):
        history += exchange(f"short{turn}", "look", {}, "ok " * 20)
    assert "Folded 20 steps. The root cause is a stale index." in window.fit(history)[0]["content"]


def test_a_worker_on_another_machine_sends_the_same_prefix_and_redact_reaches_it(store_url, tmp_path):
    machines = [GCCWorkspace(tmp_path / name, store=store_url) for name in "ab"]
    machines[0].init()
    history, before, changes = [{"role": "user", "content": "Find order zq9hunter"}], [], 0
    for turn in range(11):
        history += exchange(f"c{turn}", "look", {"at": turn}, f"row {turn} " * 90)
        sent = Window(machines[turn % 2], 1500).fit(history)
        changes, before = changes + (sent[: len(before)] != before), sent
    assert 0 < changes == len(machines[0].commits())
    machines[0].redact("zq9hunter")
    assert "zq9hunter" not in json.dumps(Window(machines[1], 1500).fit(history))
