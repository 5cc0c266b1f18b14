"""LangChain and LangGraph: `create_agent(model, tools, middleware=[ContexaMiddleware(ws)])`."""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from contexa._off_loop import off_loop
from contexa._operations.memory import Handle
from contexa._window import message_parts
from contexa._window.groups import SERVER_STATE
from contexa._window.histories import History, numbered, rewritten_parts
from contexa._window.message_parts import Message
from contexa.adapters._shared import DEFAULT_BUDGET, Conversations, ScopeOf
from contexa.errors import BadInput, needing_extra

with needing_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain.agents.structured_output import ToolStrategy
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
    from langchain_core.tools import StructuredTool
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph.config import get_config
    from langgraph.runtime import Runtime, get_runtime

__all__ = ["ContexaMiddleware"]
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")  # copies of `tool_calls`, in some providers' content
_THINKING_BESIDE = ("reasoning_content", "thinking_blocks", "reasoning_details")  # in `additional_kwargs`
_BEFORE_AN_ANSWER = "Returning structured response: "


class ContexaMiddleware(AgentMiddleware[Any, Any]):
    """Adds the memory tools, records every step, and keeps each request within `budget` tokens.

    `scope` is a function from the `context` that a run is invoked with to the name of that run's scope.
    """

    def __init__(self, ws: Handle, budget: int = DEFAULT_BUDGET, *, scope: ScopeOf | None = None) -> None:
        self._memory, self._has_scopes = Conversations(ws, budget, scope), scope is not None
        self.tools = [self._tool(**schema["function"]) for schema in self._memory.tools.schemas("openai-chat")]

    def _tool(self, name: str, description: str, parameters: dict[str, Any]) -> StructuredTool:
        def run(**arguments: Any) -> str:
            return self._memory.call(get_runtime().context if self._has_scopes else None, name, arguments)

        async def arun(**arguments: Any) -> str:
            return await off_loop(run, **arguments)

        return StructuredTool(name=name, description=description, args_schema=parameters, func=run, coroutine=arun)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        response = handler(self._fitted(request))
        if _is_reply(response):
            self._record(request.runtime, [*request.messages, *response.result])
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        response = await handler(await off_loop(self._fitted, request))
        if _is_reply(response):
            await off_loop(self._record, request.runtime, [*request.messages, *response.result])
        return response

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        """A structured answer, or a tool that returns directly, ends a run with no reply."""
        messages = state["messages"]
        if messages and isinstance(messages[-1], ToolMessage):
            self._record(runtime, messages, messages[-1].text.removeprefix(_BEFORE_AN_ANSWER))

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        await off_loop(self.after_agent, state, runtime)

    def _record(self, runtime: Runtime[Any], messages: Sequence[BaseMessage], answer: str = "") -> None:
        self._memory.record(runtime.context, _conversation(messages), _History(messages), answer)

    def _fitted(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        _refuse_server_state(request)
        own, prompt = request.system_message.content if request.system_message else "", self._memory.tools.prompt
        system = SystemMessage(f"{own}\n\n{prompt}".lstrip() if isinstance(own, str) else [*own, prompt])
        tools = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
        if shape := request.response_format:
            tools += [spec.json_schema for spec in ToolStrategy(shape.schema).schema_specs]
        conversation, history = _conversation(request.messages), _History(request.messages)
        messages = self._memory.fit(request.runtime.context, conversation, history, system.content, tools)
        return request.override(messages=messages, system_message=system)


def _conversation(messages: Sequence[BaseMessage]) -> str:
    thread = get_config().get("configurable", {}).get("thread_id")
    return str(thread or (messages[0].id if messages else ""))


def _is_reply(response: ModelResponse[Any]) -> bool:
    return not any(getattr(message, "tool_calls", None) for message in response.result)


def _refuse_server_state(request: ModelRequest[Any]) -> None:
    options = {**(getattr(request.model, "model_kwargs", None) or {}), **request.model_settings}
    is_chained = getattr(request.model, "use_previous_response_id", False)
    if is_chained or options.get("previous_response_id") or options.get("conversation"):
        raise BadInput(SERVER_STATE)


class _History(History):
    """LangChain's messages, seen as OpenAI Chat messages whose content may hold Anthropic's blocks."""

    def read(self, index: int) -> Message:
        message = self.messages[index]
        if isinstance(message, ToolMessage):
            result = {
                "role": "tool",
                "tool_call_id": message.tool_call_id,
                "content": message_parts.plain(message.content),
            }
            return result | {"is_error": True} if message.status == "error" else result
        if not isinstance(message, AIMessage):
            role = "system" if isinstance(message, SystemMessage) else "user"
            return {"role": role, "content": message_parts.plain(message.content)}
        content: Any = message.content
        if isinstance(content, list):
            content = numbered([_block(message_parts.plain(block), message) for block in content])
        thinking = {
            key: message_parts.plain(value)
            for key, value in message.additional_kwargs.items()
            if key in _THINKING_BESIDE
        }
        calls = [_call(call, message) for call in message.tool_calls]
        return {"role": "assistant", "content": content, "tool_calls": calls, **thinking}

    def rewritten(self, index: int, changed: Message) -> BaseMessage:
        message: BaseMessage = self.messages[index]
        if not isinstance(message, AIMessage):
            return message.model_copy(update={"content": changed["content"]})
        pairs = zip(message.tool_calls, changed["tool_calls"], strict=True)
        calls = [{**call, "args": json.loads(cut["function"]["arguments"])} for call, cut in pairs]
        cut = {new["id"]: new["args"] for new, old in zip(calls, message.tool_calls, strict=True) if new != old}
        content = changed["content"]
        if isinstance(message.content, list):
            blocks: list[Any] = rewritten_parts(message.content, self.read(index), changed, _rewritten, str)
            content = [_with_arguments(block, cut) for block in blocks]
        beside = {key: value for key, value in message.additional_kwargs.items() if key not in _THINKING_BESIDE}
        beside |= {key: changed[key] for key in _THINKING_BESIDE if key in changed}
        return message.model_copy(update={"content": content, "tool_calls": calls, "additional_kwargs": beside})

    def user_message(self, text: str) -> HumanMessage:
        return HumanMessage(text)


def _copied_call(block: Any) -> object:
    """The id of the call that this block of content is a copy of."""
    is_copy = isinstance(block, dict) and block.get("type") in _CALL_BLOCKS
    return (block.get("call_id") or block.get("id")) if is_copy else None


def _call(call: Any, message: AIMessage) -> Message:
    copy: Any = next((block for block in message.content if _copied_call(block) == call["id"]), None)
    caller = (copy.get("caller") or copy.get("extras", {}).get("caller")) if isinstance(copy, dict) else None
    arguments = json.dumps(call["args"], ensure_ascii=False)
    return {"id": call["id"], "function": {"name": call["name"], "arguments": arguments}, "caller": caller}


def _block(block: Message | str, message: AIMessage) -> Message | None:
    """A block of the model's content in Anthropic's form, whichever `output_version` it is in."""
    if isinstance(block, str):
        return {"type": "text", "text": block}
    provider, model = (message.response_metadata.get(key) for key in ("model_provider", "model_name"))
    kind, is_claudes = block.get("type"), message_parts.is_claude(provider, model)
    if kind in _CALL_BLOCKS:
        return None
    if kind == "non_standard" and isinstance(block.get("value"), dict):
        return _block(block["value"], message)
    if kind in ("reasoning", "reasoning_content") and is_claudes:  # the second is Bedrock's
        thought = block.get(kind) or ""
        text = thought.get("text", "") if isinstance(thought, dict) else thought
        return {"type": "thinking", "thinking": text, "signature": block.get("extras", {}).get("signature", "")}
    if kind == "thinking" and str(provider).startswith("google") and not is_claudes:
        return {"type": "reasoning", "reasoning": block.get("thinking", "")}
    if kind == "server_tool_call":
        call = {"id": block.get("id"), "name": block.get("name"), "input": block.get("args")}
        return {"type": "server_tool_use", **call}
    if kind == "server_tool_result":
        return {"type": kind, "tool_use_id": block.get("tool_call_id"), "content": block.get("output")}
    return block


def _rewritten(block: Any, changed: Message) -> Any:
    if isinstance(block, str):
        return changed["text"]
    if block.get("type") == "non_standard":
        return {**block, "value": _rewritten(block["value"], changed)}
    if block.get("type") == "server_tool_call":
        return {**block, "args": changed["input"]}
    if block.get("type") == "server_tool_result":
        return {**block, "output": changed["content"]}
    return changed


def _with_arguments(block: Any, cut: dict[Any, Any]) -> Any:
    """A content block with its call's arguments cut.

    A call's copy stays when the call is cut: it has the id that OpenAI pairs with the reasoning before it.
    """
    if (id := _copied_call(block)) not in cut:
        return block
    if block["type"] == "function_call":
        return {**block, "arguments": json.dumps(cut[id], ensure_ascii=False)}
    if block["type"] == "tool_use":
        return {**block, "input": cut[id]}
    extras = {key: value for key, value in block.get("extras", {}).items() if key != "arguments"}
    return {**block, "args": cut[id], "extras": extras}
