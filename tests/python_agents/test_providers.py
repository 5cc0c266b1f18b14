"""The bytes that each real SDK sends through a window, checked by the providers' rules."""

import asyncio
import copy
import json

import pytest
from helpers import real_tokens
from scripted_model import serving
from strict_providers import STEPS, StrictHandler

from contexa import BadInput, Tools, Window

pytestmark = pytest.mark.slow
BUDGET, TASK = 4000, "Do all the parts"


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    with serving(StrictHandler) as server:
        server.faults, server.searches, server.tool = [], False, "run"
        yield server


def run(command: str) -> str:
    """Run a command."""
    return f"result of {command[:6]} " + "filler " * 1200


def verify(ws, provider):
    assert provider.faults == []
    assert len(provider.requests) == STEPS + 1
    assert "were folded into memory" in provider.requests[-1]
    assert max(map(real_tokens, provider.requests)) < BUDGET * 1.2  # the JSON around the messages is no token
    assert all(f"result of part {number}" in provider.requests[number] for number in range(1, STEPS + 1))
    assert sum(step.observation == run(f"part {n}") for step in ws.steps() for n in range(1, STEPS + 1)) == STEPS
    assert ws.commits()[-1].this_commit_contribution == "All done."
    assert len(ws.sessions()) == 1


@pytest.mark.parametrize("searches", [False, True])
def test_the_anthropic_sdk_with_a_moving_cache_mark(files, provider, searches):
    from anthropic import Anthropic

    client, provider.searches = Anthropic(base_url=provider.url, api_key="dummy"), searches
    window, history = Window(files, BUDGET), [{"role": "user", "content": [{"type": "text", "text": TASK}]}]
    for _ in range(STEPS + 1):
        marked = [*history[:-1], copy.deepcopy(history[-1])]
        marked[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        reply = client.messages.create(model="claude", max_tokens=99, messages=window.fit(marked))
        history.append({"role": "assistant", "content": reply.content})
        if (call := reply.content[-1]).type == "tool_use":
            result = {"type": "tool_result", "tool_use_id": call.id, "content": run(**call.input)}
            history.append({"role": "user", "content": [result]})
    window.record(history)
    verify(files, provider)


def test_the_openai_sdk(files, provider):
    from openai import OpenAI

    client = OpenAI(base_url=provider.url, api_key="dummy")
    window, history = Window(files, BUDGET), [{"role": "user", "content": TASK}]
    for _ in range(STEPS + 1):
        history += client.responses.create(model="mock", input=window.fit(history)).output
        if (call := history[-1]).type == "function_call":
            output = run(**json.loads(call.arguments))
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": output})
    window.record(history)
    verify(files, provider)


def test_the_gemini_sdk(files, provider):
    from google.genai import Client, types

    client = Client(vertexai=False, api_key="dummy", http_options={"base_url": provider.url})
    window, history = Window(files, BUDGET - 1000), [types.UserContent(TASK)]
    for _ in range(STEPS + 1):
        config = {"tools": Tools(files).schemas("gemini")}
        reply = client.models.generate_content(model="mock", contents=window.fit(history), config=config)
        history.append(reply.candidates[0].content)
        if results := [{"output": run(**call.args)} for call in reply.function_calls or ()]:
            parts = [types.Part.from_function_response(name="run", response=result) for result in results]
            history.append(types.Content(role="user", parts=parts))
    window.record(history)
    assert "contexa_search" in provider.requests[0]
    verify(files, provider)


@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.parametrize("maker", ["openai", "anthropic", "anthropic with searches"])
def test_langchain(files, provider, maker, version):
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    from contexa.adapters.langchain import ContexaMiddleware

    options = {"model": "mock", "base_url": provider.url, "api_key": "dummy", "output_version": version}
    model = ChatOpenAI(use_responses_api=True, **options) if maker == "openai" else ChatAnthropic(**options)
    provider.searches = "searches" in maker
    create_agent(model, [run], middleware=[ContexaMiddleware(files, BUDGET)]).invoke({"messages": [("user", TASK)]})
    verify(files, provider)


@pytest.mark.parametrize("maker", ["openai", "anthropic", "anthropic with searches", "google"])
def test_pydantic_ai(files, provider, maker):
    from pydantic_ai import Agent, WebSearchTool
    from pydantic_ai.capabilities import NativeTool
    from pydantic_ai.models import infer_model
    from pydantic_ai.providers import infer_provider_class

    from contexa.adapters.pydantic_ai import ContexaMemory

    name = {"openai": "openai-responses", "google": "google"}.get(maker, "anthropic")
    model = infer_model(f"{name}:mock", lambda it: infer_provider_class(it)(base_url=provider.url, api_key="dummy"))
    provider.searches = "searches" in maker
    searching = [NativeTool(WebSearchTool())] if provider.searches else []
    agent = Agent(
        model, system_prompt="Be careful", tools=[run], capabilities=[*searching, ContexaMemory(files, BUDGET)]
    )
    asyncio.run(agent.run(TASK, model_settings={"max_tokens": 99}))
    assert all(request.count("Be careful") == 1 for request in provider.requests)
    verify(files, provider)


def test_openai_agents(files, provider):
    import agents
    from openai import AsyncOpenAI

    from contexa.adapters.openai_agents import with_memory

    model = agents.OpenAIResponsesModel("mock", AsyncOpenAI(base_url=provider.url, api_key="dummy"))
    agent = agents.Agent("worker", model=model, tools=[agents.function_tool(run)])
    options = with_memory(agent, files, BUDGET, agents.RunConfig(tracing_disabled=True))
    asyncio.run(agents.Runner.run(input=TASK, max_turns=99, **options))
    verify(files, provider)
    provider.requests.clear()

    async def streamed(**more):
        return [event async for event in agents.Runner.run_streamed(**more).stream_events()]

    for kept in {"auto_previous_response_id": True}, {"previous_response_id": "resp_1"}, {"conversation_id": "conv_1"}:
        for start in agents.Runner.run, streamed:
            with pytest.raises(BadInput, match="previous_response_id"):
                asyncio.run(start(input="Again", **kept, **options))
    assert provider.requests == []


def test_a_conversation_that_the_provider_keeps_is_refused_before_any_request(files, provider):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from pydantic_ai import Agent

    from contexa.adapters.langchain import ContexaMiddleware
    from contexa.adapters.pydantic_ai import ContexaMemory

    model = ChatOpenAI(model="mock", base_url=provider.url, api_key="dummy", use_previous_response_id=True)
    with pytest.raises(BadInput, match="previous_response_id"):
        create_agent(model, middleware=[ContexaMiddleware(files)]).invoke({"messages": [("user", TASK)]})
    agent = Agent("test", capabilities=[ContexaMemory(files)], model_settings={"openai_conversation_id": "auto"})
    with pytest.raises(BadInput, match="conversation's id"):
        asyncio.run(agent.run(TASK))
    assert provider.requests == []


def test_mini_swe_agent_through_litellm(files, provider, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("MSWEA_GLOBAL_CONFIG_DIR", str(tmp_path_factory.mktemp("mini")))
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    monkeypatch.setenv("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    from minisweagent.environments.local import LocalEnvironment
    from minisweagent.models.litellm_model import LitellmModel

    from contexa.adapters.mini_swe_agent import ContexaAgent

    class Environment(LocalEnvironment):
        def execute(self, action):
            return {"output": run(action["command"]), "returncode": 0, "exception_info": ""}

    provider.tool, options = "bash", {"api_base": provider.url, "api_key": "dummy"}
    model = LitellmModel(model_name="anthropic/claude-sonnet-4-5", model_kwargs=options, cost_tracking="ignore_errors")
    config = {"system_template": "Be careful", "instance_template": "{{task}}", "step_limit": STEPS}
    agent = ContexaAgent(model, Environment(), ws=files, budget=BUDGET, scope=lambda given: given["user"], **config)
    agent.run(TASK, user="alice")
    assert (provider.faults, len(provider.requests)) == ([], STEPS)
    assert any("were folded into memory" in request and '"signature"' in request for request in provider.requests)
    assert (len(files.steps()), files.scope("alice").sessions()[0].task) == (0, TASK)


def test_pydantic_ai_keeps_the_image_beside_a_text_that_is_cut(files):
    from pydantic_ai import Agent, BinaryContent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from contexa.adapters.pydantic_ai import ContexaMemory

    image, sent = BinaryContent(b"PNG", media_type="image/png"), []

    def look():
        return ["word " * 9000, image]

    def model(messages, info):
        sent.append(messages[-1].parts[0].content)
        return ModelResponse([ToolCallPart("look", {}) if len(sent) == 1 else TextPart("A cat.")])

    asyncio.run(Agent(FunctionModel(model), tools=[look], capabilities=[ContexaMemory(files, BUDGET)]).run("Look"))
    assert ("cut: show" in sent[1][0], sent[1][1].data) == (True, b"PNG")
