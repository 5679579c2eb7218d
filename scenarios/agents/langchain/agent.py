"""Runs one prompt through LangChain's agent, with the MCP servers that proof names."""

import asyncio
import atexit
import gc
import json
import os
import sys
from contextlib import AsyncExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# Collecting garbage during these large imports, and once more at the exit, would take a third of a short run.
gc.set_threshold(2_000_000)
atexit.register(gc.freeze)

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain.messages import AIMessage
from langchain.tools import BaseTool

MODEL_OPTIONS: dict[str, dict[str, Any]] = {
    "chat": {"model_provider": "openai", "use_responses_api": False},
    "responses": {"model_provider": "openai", "use_responses_api": True},
    "messages": {"model_provider": "anthropic"},
    "gemini": {"model_provider": "google_genai"},
}
# LangChain passes on each API's own word for how an answer ended.
ENDING_KEYS = ("finish_reason", "stop_reason", "status")
GOOD_ENDINGS = (None, "stop", "STOP", "end_turn", "stop_sequence", "completed")


async def connect(stack: AsyncExitStack, entry: dict[str, Any]) -> list[BaseTool]:
    from fastmcp.client.transports import StdioTransport, StreamableHttpTransport
    from langchain.mcp import MCPAdapter

    if "url" in entry:
        transport = StreamableHttpTransport(entry["url"], headers=entry["headers"])
    else:
        transport = StdioTransport(entry["command"], entry["args"], env=entry["env"], keep_alive=False)
    adapter = await stack.enter_async_context(MCPAdapter(transport))
    return await adapter.list_tools()


async def connect_before_1_4(stack: AsyncExitStack, entry: dict[str, Any]) -> list[BaseTool]:
    from langchain_mcp_adapters.client import MultiServerMCPClient
    from langchain_mcp_adapters.tools import load_mcp_tools

    connection = {key: value for key, value in entry.items() if key != "tools"}
    connection["transport"] = "streamable_http" if "url" in entry else "stdio"
    session = await stack.enter_async_context(MultiServerMCPClient({"server": connection}).session("server"))
    return await load_mcp_tools(session)


def reported_problem(answer: AIMessage) -> object:
    """What LangChain notes in a message without raising."""
    endings = [answer.response_metadata.get(key) for key in ENDING_KEYS]
    return (
        answer.invalid_tool_calls
        or answer.additional_kwargs.get("refusal")
        or [block for block in answer.content if isinstance(block, dict) and block.get("type") == "refusal"]
        or [ending for ending in endings if ending not in GOOD_ENDINGS]
    )


async def main(api: str, model: str, max_turns: str) -> None:
    entries = json.loads(Path(os.environ["PROOF_MCP_CONFIG"]).read_text())["mcpServers"]
    load_tools = connect if find_spec("langchain.mcp") else connect_before_1_4
    async with AsyncExitStack() as stack:
        tools: list[BaseTool] = []
        for entry in entries.values():
            listed = await load_tools(stack, entry)
            tools += [tool for tool in listed if "tools" not in entry or tool.name in entry["tools"]]
        agent = create_agent(init_chat_model(model, **MODEL_OPTIONS[api]), tools)
        # A turn is two steps of the graph. Asking for `messages` is what makes the model stream.
        async for kind, update in agent.astream(
            {"messages": [{"role": "user", "content": os.environ["PROOF_PROMPT"]}]},
            {"recursion_limit": 2 * int(max_turns)},
            stream_mode=["messages", "values"],
        ):
            if kind == "values":
                state = update
    if "__interrupt__" in state:
        sys.exit(f"the run was interrupted: {state['__interrupt__']}")
    answer = state["messages"][-1]
    print(answer.text)
    if problem := reported_problem(answer):
        sys.exit(f"the run ended with {problem}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
