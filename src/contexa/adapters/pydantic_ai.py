"""Pydantic AI: `Agent(model, capabilities=[ContexaMemory(ws)])`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from contexa._off_loop import off_loop
from contexa._operations.memory import Handle
from contexa._text.message_text import as_text
from contexa._window import message_parts
from contexa._window.groups import SERVER_STATE
from contexa._window.histories import History, numbered, rewritten_parts
from contexa._window.message_parts import Message
from contexa.adapters._shared import DEFAULT_BUDGET, Conversations, ScopeOf
from contexa.errors import BadInput, needing_extra

with needing_extra("pydantic-ai"):
    from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
    from pydantic_ai import messages as theirs
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.models import ModelRequestContext
    from pydantic_core import to_jsonable_python

__all__ = ["ContexaMemory"]


class ContexaMemory(AbstractCapability[Any]):
    """Adds the memory tools, records every step, and keeps each request within `budget` tokens.

    `scope` is a function from a run's `deps` to the name of that run's scope.
    """

    def __init__(self, ws: Handle, budget: int = DEFAULT_BUDGET, *, scope: ScopeOf | None = None) -> None:
        super().__init__()
        self._memory = Conversations(ws, budget, scope)

    def get_instructions(self) -> str:
        return self._memory.tools.prompt

    def get_toolset(self) -> FunctionToolset[Any]:
        schemas = self._memory.tools.schemas("openai-chat")
        return FunctionToolset([self._tool(**schema["function"]) for schema in schemas])

    def _tool(self, name: str, description: str, parameters: dict[str, Any]) -> Tool[Any]:
        async def run(ctx: RunContext[Any], /, **arguments: Any) -> str:
            return await off_loop(self._memory.call, ctx.deps, name, arguments)

        return Tool.from_schema(run, name, description, parameters, takes_ctx=True)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        _refuse_server_state(dict(request_context.model_settings or {}))
        history, parameters = list(request_context.messages), request_context.model_request_parameters
        system = [part for part in history[0].parts if isinstance(part, theirs.SystemPromptPart)]
        instructions = getattr(history[-1], "instructions", None)
        tools = [*parameters.function_tools, *parameters.output_tools]
        schemas = [(tool.name, tool.description, tool.parameters_json_schema) for tool in tools]
        if shape := parameters.output_object:
            schemas.append((shape.name or "", shape.description, shape.json_schema))
        beside = [part.content for part in system], instructions, schemas
        messages = await off_loop(self._memory.fit, ctx.deps, _conversation(history), _History(history), *beside)
        # The system prompt lies in the first message, which a fold takes away.
        missing = [part for part in system if part not in messages[0].parts]
        if missing:
            messages[0] = replace(messages[0], parts=[*missing, *messages[0].parts])
        if len(messages) == 1 and isinstance(messages[0], theirs.ModelRequest):
            messages[0] = replace(messages[0], instructions=instructions)
        return replace(request_context, messages=messages)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        history = result.all_messages()
        if history:
            # A structured answer is a call, and the framework's own message follows it.
            is_structured = isinstance(history[-1], theirs.ModelRequest) and not _is_waiting(history)
            answer = as_text(to_jsonable_python(result.output, serialize_unknown=True)) if is_structured else ""
            await off_loop(self._memory.record, ctx.deps, _conversation(history), _History(history), answer)
        return result


def _is_waiting(history: Sequence[theirs.ModelMessage]) -> bool:
    """Whether the run stopped for an approval, or for a result from outside."""
    asked = history[-2].tool_calls if len(history) > 1 and isinstance(history[-2], theirs.ModelResponse) else []
    answered = {getattr(part, "tool_call_id", None) for part in history[-1].parts}
    return any(call.tool_call_id not in answered for call in asked)


def _conversation(history: Sequence[theirs.ModelMessage]) -> str:
    return str(getattr(history[0].parts[-1], "timestamp", "") if history[0].parts else "")


def _refuse_server_state(settings: dict[str, Any]) -> None:
    """Refuse settings with which the provider keeps the conversation.

    `auto` is fine: the framework chains to a response only while all that was sent before it is unchanged.
    """
    if settings.get("openai_conversation_id") or settings.get("openai_previous_response_id") not in (None, "auto"):
        raise BadInput(SERVER_STATE)


class _History(History):
    """Pydantic AI's messages, seen as Anthropic messages with a block for each part."""

    def read(self, index: int) -> Message:
        message = self.messages[index]
        blocks = numbered([_block(part, message) for part in message.parts])
        return {"role": "assistant" if isinstance(message, theirs.ModelResponse) else "user", "content": blocks}

    def rewritten(self, index: int, changed: Message) -> Any:
        message = self.messages[index]
        parts = rewritten_parts(message.parts, self.read(index), changed, _rewritten, theirs.UserPromptPart)
        return replace(message, parts=parts)

    def user_message(self, text: str) -> theirs.ModelRequest:
        return theirs.ModelRequest([theirs.UserPromptPart(text)])


def _block(part: Any, message: theirs.ModelMessage) -> Message | None:
    block = _unsigned_block(part, message)
    signature = (getattr(part, "provider_details", None) or {}).get("thought_signature")  # Gemini's
    return {**block, "thought_signature": signature} if block and signature else block


def _unsigned_block(part: object, message: theirs.ModelMessage) -> Message | None:
    match part:
        case theirs.TextPart():
            return {"type": "text", "text": part.content, "citations": bool(part.citations)}
        case theirs.UserPromptPart():
            items = [item for item in _items(part) if not isinstance(item, theirs.CachePoint)]
            texts = [_text_of(item) for item in items]
            text = "\n".join("[image]" if text is None else text for text in texts)
            return {"type": "text", "text": text, "content": [{"type": "image"}] * texts.count(None)}
        case theirs.ThinkingPart():
            kind = (
                "thinking"
                if message_parts.is_claude(part.provider_name, getattr(message, "model_name", ""))
                else "reasoning"
            )
            return {"type": kind, kind: part.content, "signature": part.signature or ""}
        case theirs.BaseToolCallPart():
            kind = "tool_use" if isinstance(part, theirs.ToolCallPart) else "server_tool_use"
            call = {"id": part.tool_call_id, "name": part.tool_name, "input": part.args_as_dict()}
            return {"type": kind, **call, "is_fixed": bool(part.tool_kind)}
        case theirs.ToolReturnPart():
            text = part.model_response_str(wrap_if_error=False)
            content = [{"type": "text", "text": text}, *[{"type": "image"}] * len(part.files)]
            # A result of one of the framework's own kinds must keep its structure.
            result = {"tool_use_id": part.tool_call_id, "content": content, "is_fixed": bool(part.tool_kind)}
            failure = {} if part.outcome == "success" else {"is_error": True}
            return {"type": "tool_result", **result, **failure}
        case theirs.NativeToolReturnPart():
            result = {"tool_use_id": part.tool_call_id, "content": message_parts.plain(part.content)}
            return {"type": "server_tool_result", **result, "is_fixed": bool(part.tool_kind)}
        case theirs.RetryPromptPart(tool_name=str()):
            result = {"tool_use_id": part.tool_call_id, "content": part.model_response(), "is_error": True}
            return {"type": "tool_result", **result}
        case theirs.RetryPromptPart() | theirs.RetryFeedbackPart():
            # The tag keeps the framework's complaint from being recorded as the user's request.
            text = f"<system-reminder>{part.model_response()}</system-reminder>"
            return {"type": "text", "text": text, "is_fixed": True}
        case theirs.FilePart():
            return {"type": "file"}
        case theirs.CompactionPart():
            return {"type": "compaction", "text": part.content or "", "encrypted_content": part.encrypted_content or ""}
    return None


def _items(part: theirs.UserPromptPart) -> Sequence[Any]:
    return [part.content] if isinstance(part.content, str) else part.content


def _text_of(item: object) -> str | None:
    if isinstance(item, theirs.TextContent):
        return item.content
    return item if isinstance(item, str) else None


def _rewritten(part: Any, block: Message) -> Any:
    match part:
        case theirs.TextPart():
            return replace(part, content=block["text"], citations=None)
        case theirs.UserPromptPart():
            others = [item for item in _items(part) if _text_of(item) is None]
            return replace(part, content=[block["text"], *others] if others else block["text"])
        case theirs.BaseToolCallPart():
            return replace(part, args=block["input"])
        case theirs.ToolReturnPart():
            text = block["content"][0]["text"]
            return replace(part, content=[text, *part.files] if part.files else text)
        case theirs.NativeToolReturnPart() | theirs.RetryPromptPart(tool_name=str()):
            return replace(part, content=block["content"])
    return part
