"""A window's budget also covers what a framework sends beside the messages."""

import asyncio
import json

import pytest

pytestmark = pytest.mark.slow


def test_the_tools_of_servers_handoffs_and_the_outputs_shape_count():
    import agents
    from agents.mcp import MCPServer
    from mcp.types import Tool
    from pydantic import BaseModel

    from contexa.adapters import openai_agents

    class Invoice(BaseModel):
        total_in_cents: int

    class Billing(MCPServer):
        name, connect, cleanup, call_tool, list_prompts, get_prompt = "billing", *[None] * 5

        async def list_tools(self, *_, **__):
            return [Tool(name="look_up", description="Finds a bill.", inputSchema={"type": "object"})]

    refunds = agents.Agent("refunds", handoff_description="Pays money back.")
    agent = agents.Agent("desk", mcp_servers=[Billing()], handoffs=[refunds], output_type=Invoice)
    counted = json.dumps(asyncio.run(openai_agents._schemas(agent, None)))
    assert [part in counted for part in ("Finds a bill.", "Pays money back.", "total_in_cents")] == [True] * 3
