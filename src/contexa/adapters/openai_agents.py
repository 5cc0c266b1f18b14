"""The OpenAI Agents SDK: `Runner.run(input=task, **with_memory(agent, ws))`."""

import copy
import dataclasses
import inspect
from contextvars import ContextVar
from typing import Any

from contexa._off_loop import off_loop
from contexa._operations.memory import Handle
from contexa._text.message_text import as_text
from contexa._window import message_parts
from contexa._window.groups import SERVER_STATE
from contexa._window.histories import ProviderHistory
from contexa.adapters._shared import DEFAULT_BUDGET, Conversations, ScopeOf
from contexa.errors import BadInput, needing_extra

with needing_extra("openai-agents"):
    from agents import (
        Agent,
        AgentOutputSchema,
        AgentOutputSchemaBase,
        FunctionTool,
        Handoff,
        ItemHelpers,
        ModelResponse,
        RunConfig,
        RunContextWrapper,
        RunHooks,
        handoff,
    )
    from agents.run import CallModelData, ModelInputData
    from pydantic_core import to_jsonable_python

__all__ = ["with_memory"]


def with_memory(
    agent: Agent[Any],
    ws: Handle,
    budget: int = DEFAULT_BUDGET,
    run_config: RunConfig | None = None,
    *,
    scope: ScopeOf | None = None,
    handoff_tools: bool = False,
) -> dict[str, Any]:
    """Arguments for any of `Runner`'s methods: the agent with the memory tools, the window, and recording.

    They serve any number of runs. `scope` is a function from a run's `context` to the name of that run's scope.
    With `handoff_tools`, each agent that a run is handed off to is replaced by a copy that has the tools too.
    """
    if run_config and run_config.call_model_input_filter:
        raise BadInput("run_config has a call_model_input_filter, which the window needs for itself. Leave it out.")
    hooks = _Hooks(Conversations(ws, budget, scope), handoff_tools)
    return {
        "starting_agent": hooks.with_tools(agent, {}),
        "run_config": dataclasses.replace(run_config or RunConfig(), call_model_input_filter=hooks.fit),
        "hooks": hooks,
    }


@dataclasses.dataclass
class _Turn:
    """One call of the model: the history that it was given, to which hooks add its answer and the results."""

    hooks: "_Hooks"
    context: Any
    items: list[Any]

    @property
    def conversation(self) -> str:
        return as_text(message_parts.plain(self.items[:1]))[:2000]


# The SDK gives the history only to the filter, and nothing there names the run. Hooks run in its task, or a child.
_turn: ContextVar[_Turn] = ContextVar("turn")


def _provider_keeps_history() -> bool:
    """Whether the run leaves its history with the provider.

    The SDK tells no filter or hook of `previous_response_id`, so this looks at the SDK's call that awaits ours.

    Should a release rename that argument, the window still refuses such a run, at its first tool result.
    """
    frame = inspect.currentframe()
    while frame and "server_conversation_tracker" not in frame.f_code.co_varnames + frame.f_code.co_cellvars:
        frame = frame.f_back
    return bool(frame and frame.f_locals.get("server_conversation_tracker"))


async def _schemas(agent: Agent[Any], context: Any) -> list[tuple[str, str, Any]]:
    """What the SDK sends beside the messages: tools, the servers' tools, handoffs and the output's shape."""
    tools = [*agent.tools, *await agent.get_mcp_tools(RunContextWrapper(context))]
    found = [(each.name, each.description, each.params_json_schema) for each in tools if isinstance(each, FunctionTool)]
    handoffs = [each if isinstance(each, Handoff) else handoff(each) for each in agent.handoffs]
    found += [(each.tool_name, each.tool_description, each.input_json_schema) for each in handoffs]
    if (shape := agent.output_type) not in (None, str):
        schema = shape if isinstance(shape, AgentOutputSchemaBase) else AgentOutputSchema(shape, False)
        found.append(("", "", {} if schema.is_plain_text() else schema.json_schema()))
    return found


class _Hooks(RunHooks[Any]):
    def __init__(self, memory: Conversations, handoff_tools: bool) -> None:
        self._memory, self._handoff_tools = memory, handoff_tools
        self._tools = [self._tool(**schema["function"]) for schema in memory.tools.schemas("openai-chat")]

    def _tool(self, name: str, description: str, parameters: dict[str, Any]) -> FunctionTool:
        async def invoke(wrapper: RunContextWrapper[Any], arguments: str) -> str:
            return await off_loop(self._memory.call, wrapper.context, name, arguments)

        return FunctionTool(name, description, parameters, invoke, strict_json_schema=False)

    def with_tools(self, agent: Agent[Any], copies: dict[int, tuple[Agent[Any], Agent[Any]]]) -> Agent[Any]:
        """A copy of the agent that has the tools. `copies` has those that were made, since handoffs can loop."""
        if id(agent) not in copies:
            # An earlier run's `last_agent` has that run's tools, which may be another user's.
            own = [tool for tool in agent.tools if tool.name not in self._memory.tools]
            clone = agent.clone(tools=[*own, *self._tools])
            copies[id(agent)] = agent, clone
            if self._handoff_tools:
                clone.handoffs = [self._handoff(target, copies) for target in agent.handoffs]
        return copies[id(agent)][1]

    def _handoff(self, target: Any, copies: dict[int, tuple[Agent[Any], Agent[Any]]]) -> Any:
        if not isinstance(target, Handoff):
            return self.with_tools(target, copies)
        # Wrapping the first function again keeps a conversation of many runs from piling up wrappers.
        first = getattr(target.on_invoke_handoff, "wrapped", target.on_invoke_handoff)

        async def invoke(wrapper: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            return self.with_tools(await first(wrapper, arguments), dict(copies))

        vars(invoke)["wrapped"] = first
        with_tools = copy.copy(target)
        with_tools.on_invoke_handoff = invoke
        return with_tools

    async def fit(self, data: CallModelData[Any]) -> ModelInputData:
        if _provider_keeps_history():
            raise BadInput(SERVER_STATE)
        turn, tools = _Turn(self, data.context, list(data.model_data.input)), await _schemas(data.agent, data.context)
        _turn.set(turn)
        instructions = data.model_data.instructions
        if any(name in self._memory.tools for name, _, _ in tools):  # an agent that was handed off to may lack them
            instructions = f"{instructions or ''}\n\n{self._memory.tools.prompt}".lstrip()
        history = ProviderHistory(list(turn.items))
        items = await off_loop(self._memory.fit, data.context, turn.conversation, history, instructions, tools)
        return ModelInputData(items, instructions)

    def _current(self, wrapper: RunContextWrapper[Any]) -> _Turn | None:
        turn = _turn.get(None)
        return turn if turn and turn.hooks is self and turn.context is wrapper.context else None

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        if turn := self._current(context):
            turn.items += response.to_input_items()

    async def on_tool_end(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Any, result: Any) -> None:
        call = getattr(context, "tool_call", None)
        if (turn := self._current(context)) and call and isinstance(tool, FunctionTool):
            turn.items.append(ItemHelpers.tool_call_output_item(call, result))

    async def on_agent_end(self, context: RunContextWrapper[Any], agent: Agent[Any], output: Any) -> None:
        if turn := self._current(context):
            is_a_tools = bool(message_parts.results_in(message_parts.plain(turn.items[-1])))
            answer = as_text(to_jsonable_python(output, serialize_unknown=True)) if is_a_tools else ""
            await off_loop(self._memory.record, turn.context, turn.conversation, ProviderHistory(turn.items), answer)
