"""Runs one prompt through the OpenAI Agents SDK, with the MCP servers that proof names."""

import argparse
import asyncio
import json
import os
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from agents import Agent, RunConfig, Runner, set_default_openai_api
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


async def main(model: str, api: str, max_turns: int, stream: bool) -> None:
    set_default_openai_api({"chat": "chat_completions", "responses": "responses"}[api])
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
        prompt = os.environ["PROOF_PROMPT"]
        if stream:
            result = Runner.run_streamed(agent, prompt, max_turns=max_turns, run_config=config)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(agent, prompt, max_turns=max_turns, run_config=config)
        print(result.final_output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("--api", default="responses")
    parser.add_argument("--max-turns", type=int, default=10)
    parser.add_argument("--stream", type=json.loads, default=False)
    asyncio.run(main(**vars(parser.parse_args())))
