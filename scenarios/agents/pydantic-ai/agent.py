"""Runs one prompt through Pydantic AI, with the MCP servers that proof names."""

import asyncio
import atexit
import gc
import json
import os
import sys
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Any

# Collecting garbage during these large imports, and once more at the exit, would take a third of a short run.
gc.set_threshold(2_000_000)
atexit.register(gc.freeze)

from fastmcp.client.transports import StdioTransport
from pydantic_ai import AbstractToolset, Agent, UsageLimits
from pydantic_ai.mcp import MCPToolset

PROVIDERS = {"chat": "openai-chat", "responses": "openai-responses", "messages": "anthropic", "gemini": "google"}


def make_toolset(entry: dict[str, Any]) -> AbstractToolset:
    if "url" in entry:
        toolset = MCPToolset(entry["url"], headers=entry["headers"])
    else:
        toolset = MCPToolset(StdioTransport(entry["command"], entry["args"], env=entry["env"], keep_alive=False))
    return toolset.filtered(lambda _, tool: tool.name in entry["tools"]) if "tools" in entry else toolset


async def drain(_context: object, events: AsyncIterable[object]) -> None:
    async for _ in events:
        pass


async def main(api: str, model: str, max_turns: str) -> None:
    entries = json.loads(Path(os.environ["PROOF_MCP_CONFIG"]).read_text())["mcpServers"]
    async with Agent(f"{PROVIDERS[api]}:{model}", toolsets=[make_toolset(own) for own in entries.values()]) as agent:
        # A handler makes the model stream. `run_stream` would stop at the first text, even beside a call.
        result = await agent.run(
            os.environ["PROOF_PROMPT"],
            event_stream_handler=drain,
            usage_limits=UsageLimits(request_limit=int(max_turns)),
        )
    print(result.output)
    if result.response.finish_reason not in (None, "stop"):
        sys.exit(f"the run ended with the finish reason {result.response.finish_reason}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
