import copy
import json
import re

import pytest
from helpers import fresh_workspace, real_tokens
from hypothesis import example, given, settings
from hypothesis import strategies as st

from contexa import GCCWorkspace, Tools, Window

SYSTEM = {"role": "system", "content": "You are a coding agent."}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 99_000}}


def chat(thought, calls):
    asked = [
        {"id": id, "type": "function", "function": {"name": "run", "arguments": json.dumps(a)}} for id, a, _ in calls
    ]
    results = [{"role": "tool", "tool_call_id": id, "content": result} for id, _, result in calls]
    return [{"role": "assistant", "content": thought} | ({"tool_calls": asked} if calls else {}), *results]


def responses(thought, calls):
    items = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "x" * 80}]
    items.append({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": thought}]})
    items += [{"type": "function_call", "call_id": id, "name": "run", "arguments": json.dumps(a)} for id, a, _ in calls]
    return items + [{"type": "function_call_output", "call_id": id, "output": result} for id, _, result in calls]


def anthropic(thought, calls):
    blocks = [{"type": "thinking", "thinking": thought, "signature": "sig"}, {"type": "text", "text": "On it."}]
    blocks += [{"type": "tool_use", "id": id, "name": "run", "input": arguments} for id, arguments, _ in calls]
    results = [{"type": "tool_result", "tool_use_id": id, "content": result} for id, _, result in calls]
    return [{"role": "assistant", "content": blocks}] + ([{"role": "user", "content": results}] if calls else [])


def blocks(message, kind):
    return [b for b in message["content"] if b["type"] == kind] if isinstance(message.get("content"), list) else []


def check_chat(sent):
    waiting = set()
    for message in sent:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting
            waiting = {
                call["id"] for call in message.get("tool_calls", ()) if json.loads(call["function"]["arguments"])
            }
    assert not waiting


def check_responses(sent):
    kinds = [item.get("type") for item in sent]
    for kind, before, item in zip(kinds[1:], kinds, sent[1:], strict=False):
        assert (before == "reasoning") == (kind == "message")
        assert kind != "function_call" or isinstance(json.loads(item["arguments"]), dict)
    calls, outputs = (
        [i["call_id"] for i in sent if i.get("type") == k] for k in ("function_call", "function_call_output")
    )
    assert calls == outputs
    assert kinds[-1] != "reasoning"


def check_anthropic(sent):
    assert sent[1]["role"] == "user"
    assert not blocks(sent[1], "tool_result")
    for message, following in zip(sent[1:], [*sent[2:], {}], strict=True):
        assert message["content"]
        asked = [block["id"] for block in blocks(message, "tool_use") if isinstance(block["input"], dict)]
        assert asked == [block["tool_use_id"] for block in blocks(following, "tool_result")]


FORMS = {
    "chat": (chat, check_chat),
    "responses": (responses, check_responses),
    "anthropic": (anthropic, check_anthropic),
}


def size(value):
    if isinstance(value, dict):
        return 2 + sum(
            real_tokens(json.dumps(v)) if k == "input" else size(v)
            for k, v in value.items()
            if k not in ("type", "role", "encrypted_content")
        )
    return sum(map(size, value)) if isinstance(value, list) else real_tokens(value)


lengths = st.sampled_from([1, 1, 10, 80, 1100])
turns = st.lists(st.tuples(lengths, st.lists(st.tuples(lengths, lengths), max_size=3)), min_size=3, max_size=6)


@pytest.mark.slow
@settings(max_examples=3)
@given(turns=turns, budget=st.integers(420, 2000))
@example(turns=[(1, [(1, 1), (1, 1)]), (300, [])], budget=2000)  # a reply is cut, and its ref is a commit's
@example(turns=[(1, [(1, 80)]), (10, [(10, 10), (1, 80)]), (80, []), (1, [(80, 1)])] * 2, budget=1200)  # folds
@example(turns=[(1100, [(1, 1)]), (1, [(400, 400)] * 4), (1100, []), (1, [(1, 1)])], budget=420)  # nothing fits
@pytest.mark.parametrize("form", FORMS)
def test_every_request_is_valid_within_budget_and_nothing_is_lost(form, turns, budget):
    build, check = FORMS[form]
    with fresh_workspace() as ws:
        window, history, sent, results = Window(ws, budget), [SYSTEM, {"role": "user", "content": "Fix it"}], [], []
        seen_with = {}
        for turn, (words, sizes) in enumerate(turns):
            calls = [
                (f"c{turn}-{n}", {"text": "arg " * a, "list": [7] * a}, f"out{turn}.{n} 潮\n" * r)
                for n, (a, r) in enumerate(sizes)
            ]
            seen_with[thought := f"think{turn} " * words] = sent
            history += build(thought, calls)
            if not calls:
                history.append({"role": "user", "content": f"ask{turn} " * words})
            results += [result for _, _, result in calls]
            untouched, folds, before = (
                copy.deepcopy(history),
                sum(c.this_commit_contribution.startswith("Folded") for c in ws.commits()),
                sent,
            )
            sent = copy.deepcopy(window.fit(history))
            assert history == untouched
            assert sent[0] == SYSTEM
            assert size(sent) <= budget
            check(sent)
            if folds == sum(commit.this_commit_contribution.startswith("Folded") for commit in ws.commits()):
                assert sent[: len(before)] == before
            for at, message in enumerate(sent):  # a thinking block is bound to what the model had been sent
                assert all(seen_with[block["thinking"]] in ([], sent[:at]) for block in blocks(message, "thinking"))
            for ref in set(re.findall(r"cut: show (\w{12})\]", json.dumps(sent))):
                assert ws.show(ref)
        assert [step.observation for step in ws.steps() if step.action] == results


def long_run(count):
    history = [SYSTEM, {"role": "user", "content": "Port the parser"}]
    for number in range(count):
        history = history + chat(f"Part {number} next.", [(f"c{number}", {"part": number}, f"output {number} " * 40)])
        yield history


def test_a_restarted_process_sends_the_same_and_records_nothing_twice(ws):
    steady = Window(ws, 1200)
    with fresh_workspace() as other:
        for history in long_run(24):  # past the opening, in which two conversations may still part
            sent, again = steady.fit(history), Window(GCCWorkspace(other.root), 1200).fit(history)
            assert sent[2:] == again[2:]
        assert "Port the parser" in sent[1]["content"]
        assert [step.ref for step in other.steps()] == [step.ref for step in ws.steps()]
        assert 2 < len(other.commits()) == len(ws.commits()) < 6


def test_steps_follow_the_agents_branch_and_its_recalls_are_not_recorded(ws):
    histories, window, tools = list(long_run(4)), Window(ws, 2000), Tools(ws)
    window.fit(histories[1])
    assert tools.call("contexa_branch", '{"name": "side", "purpose": "Try"}').startswith("Created")
    recall = chat("", [("own", {}, "a briefing")])
    recall[0]["tool_calls"][0]["function"]["name"] = "contexa_context"
    for fresh in window, Window(ws, 2000):
        fresh.fit(histories[3] + recall)
        assert (len(ws.steps("main")), len(ws.steps("side"))) == (3, 2)


def test_only_new_and_still_sent_messages_are_read(ws):
    class Watched(list):
        def __getitem__(self, index):
            read.add(index)
            return super().__getitem__(index)

    window = Window(ws, 900)
    for history in long_run(14):
        read = set()
        window.fit(Watched(history))
        assert len(read) < 20


def test_an_oversized_result_leaves_its_own_ref(ws):
    calls = [("a", {}, "small"), ("b", {}, "filler\n" * 9000 + "the middle\n" + "filler\n" * 9000)]
    sent = Window(ws, 1000).fit([{"role": "user", "content": "Go"}, *chat("Two.", calls)])
    assert sent[2]["content"] == "small"
    assert "the middle" in ws.show(re.search(r"show (\w+)", sent[3]["content"])[1], offset=62_990)


def test_images_pass_through(ws):
    message = {"role": "user", "content": [IMAGE, {"type": "text", "text": "word " * 5000}]}
    assert Window(ws, 2000).fit([message])[0]["content"][0] == IMAGE


def test_a_history_that_was_rewritten_is_read_again(ws):
    window, history = Window(ws, 2000), list(long_run(2))[-1]
    window.fit(history)
    other = [*history[:-1], {**history[-1], "content": "another result"}]
    assert window.fit(other) == other
    assert ws.steps()[-1].observation == "another result"


def test_a_budget_too_small_is_a_clear_error(ws):
    with pytest.raises(ValueError, match="at least 400"):
        Window(ws, 50)
    with pytest.raises(ValueError, match="system prompt"):
        Window(ws, 1000).fit([{"role": "system", "content": "word " * 900}])


def test_the_tools_schemas_and_refusals(ws):
    tools = Tools(ws)
    assert tools.schemas("anthropic")[6]["input_schema"] == tools.schemas("openai-chat")[6]["function"]["parameters"]
    assert [tool["name"] in tools for tool in tools.schemas("openai-responses")] == [True] * 8
    assert "bash" not in tools
    assert tools.call("contexa_show", "{broken").startswith("Error")
    assert "needs the argument 'ref'" in tools.call("contexa_show", {})


def test_a_text_document_and_a_patch_are_cut_like_any_text(ws):
    text = "word " * 30_000
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}}
    patch = {
        "type": "apply_patch_call",
        "call_id": "c",
        "operation": {"type": "create_file", "path": "a", "diff": text},
    }
    history = [{"role": "user", "content": [document]}]
    for messages in history, [*history, patch, {"type": "apply_patch_call_output", "call_id": "c", "output": "ok"}]:
        assert real_tokens(json.dumps(Window(ws, 4000).fit(messages))) <= 4000
    assert [text in step.observation + step.action for step in ws.steps()] == [True, True]


def test_a_live_window_does_not_write_redacted_text_again(ws):
    window, history = Window(ws, 1000), [SYSTEM, {"role": "user", "content": "Deploy with zq9hunter"}]
    window.fit(history)
    ws.redact("zq9hunter")
    Window(ws, 1000).fit(history)
    history += chat("The cause was zq9hunter.", [("c", {"nested": ['zq9"quoted']}, "ok")])
    window.fit(history)
    ws.redact("zq9hunter"), ws.redact('zq9"quoted')
    window.fit(history + list(long_run(20))[-1][2:])
    assert ws.commits()
    assert "zq9" not in repr([ws.steps(), ws.commits()])


def test_a_shells_output_is_cut_and_a_generated_image_is_not(files):
    output = {"stdout": "FIRST " + "word " * 20_000 + "LAST", "stderr": "", "outcome": {"type": "exit", "exit_code": 1}}
    image = {"type": "image_generation_call", "id": "ig", "status": "completed", "result": "A" * 600_000}
    call = {"type": "shell_call", "call_id": "c", "action": {"commands": ["pytest"]}}
    history = [{"role": "user", "content": "Go"}, image, call]
    sent = Window(files, 16_000).fit([*history, {"type": "shell_call_output", "call_id": "c", "output": [output]}])
    assert sent[:3] == history
    assert re.fullmatch(r"(?s)FIRST .{1000,20000}LAST", sent[3]["output"][0]["stdout"])


def test_geminis_rest_spelling_is_kept(files):
    call = {"functionCall": {"name": "run", "args": {}}, "thoughtSignature": "c2ln"}
    response = {"functionResponse": {"name": "run", "response": {"result": "word " * 9000}}}
    history = [{"role": role, "parts": [part]} for role, part in (("user", {"text": "Go"}), ("model", call))]
    sent = Window(files, 2000).fit([*history, {"role": "user", "parts": [response]}])
    assert sent[:2] == history
    assert "cut: show" in sent[2]["parts"][0]["functionResponse"]["response"]["result"]
    assert files.steps()[-1].observation == "word " * 9000
