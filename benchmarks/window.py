"""What does a long run cost through a Window? Prints it beside the whole history and LangChain's `trim_messages`.

Replays runs of 100 steps or more as chat messages. The prefix shared with the request before costs 0.1 a token, as
from a prompt cache, and the rest 1.25. Names are needed as in briefing.py.
"""

import argparse
import functools
import json
import tempfile
from collections import defaultdict
from statistics import mean

import bpe_openai
from langchain_core.messages import convert_to_messages, trim_messages
from measuring import needed_names, recorded_runs

from contexa import GCCWorkspace, Window

ENCODING = bpe_openai.get_encoding("o200k_base")


@functools.cache
def tokens(text):
    return 4 + sum(len(ENCODING.encode_ordinary(text[at : at + 9999])) for at in range(0, len(text), 9999))


def text_of(message):
    return message["content"] + "".join(call["function"]["arguments"] for call in message.get("tool_calls", ()))


def messages_for(step, id):
    if step["kind"] != "tool":
        return [
            {
                "role": "user" if step["kind"] == "request" else "assistant",
                "content": step["observation"] or step["thought"],
            }
        ]
    tool, _, rest = step["action"].partition(" ")
    call = {
        "id": id,
        "type": "function",
        "function": {"name": tool, "arguments": json.dumps({"input": rest}, ensure_ascii=False)},
    }
    result = {"role": "tool", "tool_call_id": id, "content": step["observation"]}
    return [{"role": "assistant", "content": step["thought"], "tool_calls": [call]}, result]


def trimmed(history, budget):
    converted = convert_to_messages([{**message, "id": str(at)} for at, message in enumerate(history)])

    def count(messages):
        return sum(tokens(text_of(history[int(message.id)])) for message in messages)

    kept = trim_messages(
        converted, max_tokens=budget, token_counter=count, include_system=True, start_on=("human", "ai")
    )
    return [history[int(message.id)] for message in kept]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", metavar="RUNS")
    parser.add_argument("--budget", type=int, default=16_000)
    options, cost, kept, largest = parser.parse_args(), defaultdict(float), defaultdict(list), defaultdict(int)
    for run in (run for run in recorded_runs(options.runs).values() if len(run) >= 100):
        with tempfile.TemporaryDirectory() as folder:
            ws = GCCWorkspace(folder)
            ws.init()
            methods = {"The whole history": list, "`trim_messages`": functools.partial(trimmed, budget=options.budget)}
            methods["`Window`"] = Window(ws, options.budget).fit
            history, before = [{"role": "system", "content": "You are a coding agent."}], defaultdict(list)
            for done, step in enumerate(run, 1):
                history += messages_for(step, f"call_{done}")
                is_stop = done % 15 == 0 and 30 <= done <= len(run) - 10
                needed = set().union(*needed_names(run, done).values()) if is_stop else ()
                for method, fit in methods.items() if step["kind"] != "reply" else ():
                    texts = [text_of(message) for message in fit(history)]
                    same = [*(a == b for a, b in zip(texts, before[method], strict=False)), False].index(False)
                    sizes, before[method] = list(map(tokens, texts)), texts
                    cost[method] += 0.1 * sum(sizes[:same]) + 1.25 * sum(sizes[same:])
                    largest[method] = max(largest[method], sum(sizes))
                    kept[method] += [mean(any(name in text for text in texts) for name in needed)] if needed else []
    print("| Sent | Cost | Needed names kept | Largest request |\n|---|---|---|---|")
    for method, total in cost.items():
        print(
            f"| {method} | {total / cost['The whole history']:.2f} | {mean(kept[method]):.2f} | {largest[method]:,} |"
        )


main()
