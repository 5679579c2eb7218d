"""Runs one prompt through Strands Agents, with the MCP servers that proof names."""

import atexit
import gc
import json
import os
import sys
from pathlib import Path
from typing import Any

# Collecting garbage during these large imports, and once more at the exit, would take a third of a short run.
gc.set_threshold(2_000_000)
atexit.register(gc.freeze)

from mcp import StdioServerParameters, stdio_client
from strands import Agent
from strands.models import Model
from strands.tools.mcp import MCPClient


def make_model(api: str, name: str) -> Model:
    """Each of these streams by default, and imports its vendor's SDK."""
    match api:
        case "chat":
            from strands.models.openai import OpenAIModel

            return OpenAIModel(model_id=name)
        case "responses":
            from strands.models.openai_responses import OpenAIResponsesModel

            return OpenAIResponsesModel(model_id=name)
        case "messages":
            from strands.models.anthropic import AnthropicModel

            return AnthropicModel(model_id=name, max_tokens=4096)
        case "gemini":
            from strands.models.gemini import GeminiModel

            return GeminiModel(model_id=name)
    sys.exit(f"there is no API named {api}")


def make_client(entry: dict[str, Any]) -> MCPClient:
    filters = {"allowed": entry["tools"]} if "tools" in entry else None
    if "url" in entry:
        return MCPClient(url=entry["url"], headers=entry["headers"], tool_filters=filters)
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"])
    return MCPClient(lambda: stdio_client(server), tool_filters=filters)


def main(api: str, model: str, max_turns: str) -> None:
    entries = json.loads(Path(os.environ["PROOF_MCP_CONFIG"]).read_text())["mcpServers"]
    clients = [make_client(entry) for entry in entries.values()]
    # The default handler prints every text and call, where they would pass for the answer.
    agent = Agent(model=make_model(api, model), tools=clients, callback_handler=None)
    try:
        result = agent(os.environ["PROOF_PROMPT"], limits={"turns": int(max_turns)})
    finally:
        agent.cleanup()
    print(result, end="")
    if result.stop_reason not in ("end_turn", "stop_sequence"):
        sys.exit(f"the run ended with the stop reason {result.stop_reason}")


if __name__ == "__main__":
    main(*sys.argv[1:])
