"""A call that a framework reports as failed changes no file, whatever its error says."""

import pytest

pytestmark = pytest.mark.slow
WRITE = {"path": "pool.ini", "content": "size = 8"}


def assert_failed(ws):
    [session] = ws.sessions()
    assert (session.task, session.files) == ("Raise the pool size", ())
    assert "(failed)" in ws.brief()


def test_a_retry_that_a_tool_of_pydantic_ai_asks_for(files):
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from contexa.adapters.pydantic_ai import ContexaMemory

    def write_file(path: str, content: str):
        raise ModelRetry("The disk is read-only")

    parts = iter([ToolCallPart("write_file", WRITE), TextPart("I stopped.")])
    model = FunctionModel(lambda messages, info: ModelResponse([next(parts)]))
    Agent(model, tools=[write_file], capabilities=[ContexaMemory(files)]).run_sync("Raise the pool size")
    assert_failed(files)


def test_a_tool_message_of_langchain_with_the_status_of_an_error(files):
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langchain_core.runnables import RunnableLambda
    from langgraph.runtime import Runtime

    from contexa.adapters.langchain import ContexaMiddleware

    messages = [
        HumanMessage("Raise the pool size"),
        AIMessage("", tool_calls=[{"name": "write_file", "args": WRITE, "id": "1"}]),
        ToolMessage("The disk is read-only", tool_call_id="1", status="error"),
    ]
    RunnableLambda(lambda state: ContexaMiddleware(files).after_agent(state, Runtime())).invoke({"messages": messages})
    assert_failed(files)
