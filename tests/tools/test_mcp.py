import asyncio
import json
import shutil
import subprocess

import pytest
from helpers import PROGRAMS, REPOSITORY, observations, real_tokens
from hooks import call, hook
from mcp import Client, StdioServerParameters
from scripts import EVERY_TOOL

CONTEXA = str(PROGRAMS / "contexa")


def through_mcp(folder, *calls):
    """Each time through a new server, which must therefore remember nothing itself."""

    async def run():
        async with Client(StdioServerParameters(command=CONTEXA, args=["mcp"], cwd=folder)) as client:
            results = [
                await client.call_tool(name, arguments, meta=(meta and meta[0]) or None)
                for name, arguments, *meta in calls
            ]
            return [("Error: " if result.is_error else "") + result.content[0].text for result in results]

    return asyncio.run(run())


def test_the_typescript_client_calls_every_tool(files, node_modules):
    script = shutil.copy(REPOSITORY / "tests/support/call_tools.mjs", node_modules.parent)
    done = subprocess.run(
        ["node", script, CONTEXA, json.dumps(EVERY_TOOL)], cwd=files.root, capture_output=True, check=True
    )
    answer = json.loads(done.stdout)
    assert {tool["name"] for tool in answer["tools"]} == {name for name, _ in EVERY_TOOL}
    texts = [result["content"][0]["text"] for result in answer["results"]]
    expected = ["`cache`", "cache:1", "on `cache`", "now on `main`", "cache:1 Lookups", "size: 9", "- [x] cache"]
    assert [part in text for part, text in zip([*expected, "Kept"], texts, strict=True)] == [True] * 8
    assert [tool["annotations"]["openWorldHint"] for tool in answer["tools"]] == [False] * 8

    from contexa._tools.definitions import INSTRUCTIONS

    assert real_tokens(json.dumps(answer["tools"]) + INSTRUCTIONS) < 1200


def test_one_agents_tools_and_hooks_agree_and_two_agents_do_not_move_each_other(files):
    hook(files.root, "SessionStart", session_id="two")
    arguments = hook(files.root, "PreToolUse", tool_name="mcp__contexa__branch", tool_input=EVERY_TOOL[0][1])[
        "updatedInput"
    ]
    through_mcp(files.root, ("branch", arguments))
    call(files.root, "hook of one")
    call(files.root, "hook of two", session_id="two")
    through_mcp(
        files.root,
        ("log", {"observation": "tool of one"}, {"threadId": "one"}),
        ("log", {"observation": "tool of two", "session": "two"}),
    )
    hook(files.root, "SessionStart", session_id="cleared", source="clear")
    call(files.root, "after clear", session_id="cleared")
    assert observations(files, "cache") == ["hook of one", "tool of one", "after clear"]
    assert observations(files) == ["hook of two", "tool of two"]


def test_errors_say_what_to_do_and_results_are_bounded(files):
    files.branch("cast-str", "Try").log_ota("needle " * 99_000, "", "")
    results = through_mcp(
        files.root,
        ("branch", {"name": "cast_str"}),
        ("search", {"q": "x"}),
        ("show", {"ref": "cast-str:1", "offset": "soon"}),
        ("close_branch", {"branch": "cast-str", "abandon": True}),
        ("show", {"ref": "cast-str:1"}),
        ("context", {"branch": "cast-str", "query": "needle"}),
    )
    hints = "Did you mean 'cast-str'?", "It takes query, branch", "a whole number", "reason"
    assert all(text.startswith("Error") and hint in text for text, hint in zip(results, hints, strict=False))
    assert all(100 < real_tokens(text) <= 2000 for text in results[4:])


def test_the_server_ends_with_its_input(cli, files):
    assert cli("mcp").out == ""


def request(method, revision=None, **params):
    meta = {"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {}}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | ({"_meta": meta} if revision else {})}


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["2024-11-05", "2025-06-18", "2025-11-25", "2999-01-01", "stateless"])
def test_our_answers_on_stdio_are_those_of_the_official_server(revision):
    import anyio
    from mcp import types
    from mcp.shared.message import SessionMessage

    from contexa._mcp import over_http, over_stdio

    named = "2026-07-28" if revision == "stateless" else None
    hello = {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [request("server/discover", named)] if named else [request("initialize", **hello)]
    messages += [] if named else [{"jsonrpc": "2.0", "method": "notifications/initialized"}]
    messages += [request(method, named) for method in ("tools/list", "ping", "resources/list")]
    messages += [request("tools/call", named, name=name, arguments={"query": "x"}) for name in ("search", "nothing")]
    messages += [request("tools/list", "2999-01-01")] if named else []

    async def official():
        server, answers = over_http._protocol(lambda *_: "Found.", over_stdio.INSTRUCTIONS), []
        (send, reading), (writing, receive) = (anyio.create_memory_object_stream(9) for _ in range(2))
        async with anyio.create_task_group() as tasks, send, receive:
            tasks.start_soon(server.run, reading, writing, server.create_initialization_options())
            for message in messages:
                await send.send(SessionMessage(types.jsonrpc_message_adapter.validate_python(message)))
                answer = (await receive.receive()).message if "id" in message else None
                answers.append(answer and answer.model_dump(by_alias=True, exclude_none=True))
        return answers

    ours = [over_stdio.respond(json.dumps(message).encode(), lambda *_: "Found.") for message in messages]
    assert ours == anyio.run(official)


def test_bad_lines_get_errors_and_the_server_goes_on_without_the_slow_import(cli, files):
    calls = [
        request("tools/call", name="nothing"),
        request("tools/call", name="log", arguments=[1]),
        [],
        request("ping"),
    ]
    lines = b"not json\xff\n\n" + b"".join(json.dumps(call).encode() + b"\r\n" for call in calls)
    done = cli("mcp", input=lines, env={"PYTHONPROFILEIMPORTTIME": "1"})
    codes = [json.loads(line).get("error", {}).get("code", 0) for line in done.out.splitlines()]
    assert sorted(codes) == [-32700, -32602, -32602, -32600, 0]
    assert "pydantic" not in done.err


def test_all_schemas_and_instructions_are_under_1200_tokens(files):
    from contexa import Tools
    from contexa._mcp import over_stdio, server

    assert real_tokens(json.dumps(server.listed_tools()) + over_stdio.INSTRUCTIONS) < 1200
    for format in "openai-chat", "openai-responses", "anthropic", "gemini":
        assert real_tokens(json.dumps(Tools(files).schemas(format)) + Tools.prompt) < 1200


def test_a_batch_is_answered_as_revision_2025_03_26_requires(files, cli):
    ping = {"jsonrpc": "2.0", "method": "ping"}
    lines = [ping | {"id": 1}, ping, 7], [ping]
    [answer] = map(json.loads, cli("mcp", input="\n".join(map(json.dumps, lines)).encode()).out.splitlines())
    assert [(each["id"], "error" in each) for each in answer] == [(1, False), (None, True)]
