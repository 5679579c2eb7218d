"""The floor for Hermes: its `agent-loop` scenario with no tracer and no capture. Run it in a network namespace.

With the argument `server`, this is the MCP server.
"""

import json
import sys

TOOLS = ["list_capabilities", "request_drop", "get_drop_result"]
ANSWER = "An error summary can be asked for."


def serve_tools() -> None:
    results = {
        "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]},
        "tools/call": {"content": [{"type": "text", "text": "logs.error_summary"}]},
    }
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "s", "version": "1"},
    }
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": results.get(request["method"], hello)}
            print(json.dumps(reply), flush=True)


def time_hermes() -> None:
    # The server's start is part of the floor, so it must not pay for these.
    import http.server
    import subprocess
    import threading
    import time
    from pathlib import Path

    class Provider(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_error(404)

        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers["Content-Length"]))
            if not self.path.endswith("/chat/completions"):
                return self.send_error(404)
            call = {"index": 0, "id": "c", "function": {"name": "mcp__drop__list_capabilities", "arguments": "{}"}}
            delta, reason = (
                ({"content": ANSWER}, "stop")
                if b"logs.error_summary" in request
                else ({"tool_calls": [call]}, "tool_calls")
            )
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            chunk = json.dumps({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})
            self.wfile.write(f"data: {chunk}\n\ndata: [DONE]\n\n".encode())

    threading.Thread(
        target=http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Provider).serve_forever, daemon=True
    ).start()
    model = {"provider": "custom", "base_url": "http://127.0.0.1:8000/v1", "default": "scripted", "api_key": "k"}
    server = {
        "command": sys.executable,
        "args": ["-S", __file__, "server"],
        "tools": {"resources": False, "prompts": False},
    }
    config = {
        "model": model | {"context_length": 131072},
        "mcp_discovery_timeout": 30,
        "agent": {"api_max_retries": 1, "environment_probe": False},
        "tools": {"tool_search": {"enabled": "off"}},
        "auxiliary": {"title_generation": {"enabled": False}},
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "mcp_servers": {"drop": server},
    }
    home = Path("/opt/home")
    (home / "config.yaml").write_text(json.dumps(config))
    (home / ".update_check").write_text(json.dumps({"ts": time.time(), "behind": 0, "rev": None, "ver": "0.19.0"}))
    environment = {
        "HOME": str(home),
        "HERMES_HOME": str(home),
        "PATH": "/opt/subject/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
    }
    command = ["hermes", "chat", "-Q", "-q", "Find out which data can be asked for.", "-t", "drop"]
    began = time.perf_counter()
    output = subprocess.check_output(command, env=environment, cwd=home, stdin=subprocess.DEVNULL, text=True)
    print("took", time.perf_counter() - began)
    sys.exit(ANSWER not in output)


if __name__ == "__main__":
    if sys.argv[1:] == ["server"]:
        serve_tools()
    else:
        time_hermes()
