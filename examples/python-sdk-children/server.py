"""A server with work in the background, which keeps it alive after its input has closed."""

import threading
import time

from mcp.server.fastmcp import FastMCP

server = FastMCP("watcher")


@server.tool()
def count_changes() -> int:
    return 0


threading.Thread(target=time.sleep, args=[3600]).start()
server.run()
