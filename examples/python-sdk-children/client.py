"""Lists a server's tools with the SDK, and leaves."""

import asyncio
import json
import os
from pathlib import Path

from mcp import ClientSession, StdioServerParameters, stdio_client

CONFIG = json.loads(Path(os.environ["PROOF_MCP_CONFIG"]).read_text())["mcpServers"]["watcher"]


async def main() -> None:
    async with stdio_client(StdioServerParameters(**CONFIG)) as streams, ClientSession(*streams) as session:
        await session.initialize()
        print(*(tool.name for tool in (await session.list_tools()).tools))


asyncio.run(main())
