"""Runs one prompt through the OpenAI Agents SDK, with the MCP servers that proof names."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from agents import Agent, RunConfig, Runner
from agents.mcp import MCPServer, MCPServerStdio, MCPServerStreamableHttp, create_static_tool_filter


def make_server(name: str, entry: dict[str, Any]) -> MCPServerStdio | MCPServerStreamableHttp:
    tool_filter = create_static_tool_filter(allowed_tool_names=entry.get("tools"))
    if "url" in entry:
        return MCPServerStreamableHttp(
            {"url": entry["url"], "headers": entry["headers"]}, name=name, tool_filter=tool_filter
        )
    return MCPServerStdio(
        {"command": entry["command"], "args": entry["args"], "env": entry["env"]}, name=name, tool_filter=tool_filter
    )


async def main(model: str) -> None:
    entries = json.loads(Path(os.environ["PROOF_MCP_CONFIG"]).read_text())["mcpServers"]
    async with AsyncExitStack() as stack:
        servers: list[MCPServer] = []
        for name, entry in entries.items():
            servers.append(await stack.enter_async_context(make_server(name, entry)))
        agent = Agent(
            name="assistant", instructions="Use the tools to help the user.", model=model, mcp_servers=servers
        )
        # By default a call to a filtered tool ends the run with an exception.
        config = RunConfig(tool_not_found_behavior="return_error_to_model")
        result = await Runner.run(agent, os.environ["PROOF_PROMPT"], run_config=config)
        print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
