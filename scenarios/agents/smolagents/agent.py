"""Runs one prompt through smolagents, with the MCP servers that proof names."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mcp import StdioServerParameters
from smolagents import LogLevel, MCPClient, OpenAIModel, Tool, ToolCallingAgent


def make_client(entry: dict[str, Any]) -> MCPClient:
    if "url" in entry:
        return MCPClient({"url": entry["url"], "headers": entry["headers"], "transport": "streamable-http"})
    return MCPClient(StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"]))


def choose(tools: list[Tool], names: list[str] | None) -> list[Tool]:
    """smolagents has no filter: a program passes on the tools that it wants, under the adapter's names for them."""
    if names is None:
        return tools
    wanted = {name.replace("-", "_") for name in names}
    return [tool for tool in tools if tool.name in wanted]


def main(model: str) -> None:
    entries = json.loads(Path(os.environ["PROOF_MCP_CONFIG"]).read_text())["mcpServers"]
    with ExitStack() as stack:
        tools: list[Tool] = []
        for entry in entries.values():
            tools += choose(stack.enter_context(make_client(entry)), entry.get("tools"))
        # Its log goes to standard output, where it would pass for the answer.
        agent = ToolCallingAgent(tools=tools, model=OpenAIModel(model_id=model), verbosity_level=LogLevel.OFF)
        print(agent.run(os.environ["PROOF_PROMPT"]))


if __name__ == "__main__":
    main(sys.argv[1])
