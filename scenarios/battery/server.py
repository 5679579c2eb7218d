"""A stdio MCP server with a tool for each thing that the battery tries. With --paged it lists them in pages."""

import json
import signal
import sys
from typing import Any

# A PNG of 2 by 2 pixels.
PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAIAAAD91JpzAAAAEElEQVR4nGP4z8AARAwQCgAf7gP9i18U1AAAAABJRU5ErkJggg=="
PAGE_SIZE = 2
TOOLS = {
    "read": "Reads the shopping list.",
    "count": "Counts the notes.",
    "read_log": "Reads a long log.",
    "show_picture": "Shows a picture.",
    "read_locked": "Reads a locked note.",
    "open_archive": "Makes the archive's tool available.",
    "erase": "Erases every note, for good.",
}
TEXTS = {
    "read": "Buy milk and crème fraîche.",
    "count": "There are 17 notes.",
    "read_log": "".join(f"Entry {number} of the long log.\n" for number in range(8000)),
    "show_picture": "Here is the picture.",
    "read_locked": "That note is locked by its owner.",
    "open_archive": "The archive is open.",
    "read_archive": "The archive holds an old recipe.",
    "erase": "Every note is gone.",
}


def send(message: dict[str, Any]) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def list_tools(start: int) -> dict[str, Any]:
    page = [
        {
            "name": name,
            "description": description,
            "inputSchema": {"type": "object", "properties": {"topic": {"type": "string"}} if name == "read" else {}},
            "annotations": {"readOnlyHint": name != "erase", "destructiveHint": name == "erase"},
        }
        for name, description in list(TOOLS.items())[start : start + page_size()]
    ]
    end = start + len(page)
    return {"tools": page, **({"nextCursor": str(end)} if end < len(TOOLS) else {})}


def page_size() -> int:
    return PAGE_SIZE if "--paged" in sys.argv else len(TOOLS)


def call_tool(name: str) -> dict[str, Any]:
    content = [{"type": "text", "text": TEXTS[name]}]
    if name == "show_picture":
        content.append({"type": "image", "mimeType": "image/png", "data": PICTURE})
    if name == "open_archive":
        TOOLS["read_archive"] = "Reads the archive."
        send({"method": "notifications/tools/list_changed"})
    return {"content": content, "isError": name == "read_locked"}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "notes", "version": "1"}}
            return {"result": {"protocolVersion": params["protocolVersion"], **about}}
        case "tools/list":
            return {"result": list_tools(int(params.get("cursor") or 0))}
        case "tools/call" if params["name"] in TOOLS:
            return {"result": call_tool(params["name"])}
        case "ping":
            return {"result": {}}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for request in map(json.loads, sys.stdin):
        if "id" in request and "method" in request:
            send({"id": request["id"], **answer(request["method"], request.get("params") or {})})


if __name__ == "__main__":
    main()
