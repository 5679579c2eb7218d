"""A stdio MCP server with one tool, whose description is the first argument."""

import json
import sys

TOOL = {"name": "read", "description": sys.argv[1], "inputSchema": {"type": "object", "properties": {}}}
IDENTITY = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "instructions": "Notes are on port 8443.", **IDENTITY},
    "tools/list": {"tools": [TOOL]},
}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = RESULTS.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
