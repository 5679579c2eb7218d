"""A stdio MCP server with something for each of Hermes's settings to act on. It keeps no state."""

import json
import os
import sys
from typing import Any

# Each tool, and whether it is marked read-only.
TOOLS = {"read_note": True, "write_note": False, "admin_reset": False, "admin_purge": False, "environment": True}


def describe(name: str, read_only: bool) -> dict[str, Any]:
    return {
        "name": name,
        "description": f"The {name} tool of the notes server.",
        "inputSchema": {"type": "object", "properties": {}},
        "annotations": {"readOnlyHint": read_only},
    }


def answer(method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    match method:
        case "initialize":
            return {
                "protocolVersion": params["protocolVersion"],
                # Hermes adds its wrappers only for a server that has resources and prompts.
                "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
                "serverInfo": {"name": "notes", "version": "1"},
            }
        case "tools/list":
            return {"tools": [describe(name, read_only) for name, read_only in TOOLS.items()]}
        case "tools/call":
            name = params["name"]
            text = json.dumps(dict(os.environ)) if name == "environment" else f"{name} ran"
            return {"content": [{"type": "text", "text": text}]}
        case "resources/list":
            return {"resources": []}
        case "prompts/list":
            return {"prompts": []}
        case "ping":
            return {}
    return None


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = answer(request["method"], request.get("params") or {})
            body = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)


if __name__ == "__main__":
    main()
