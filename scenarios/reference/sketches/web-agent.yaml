# An agent of your own that is a web server and has no MCP. Its program is made up.
image: { dockerfile: Dockerfile, context: ., args: { VERSION: 1.4.0 }, project: ., mounts: [/usr/share/misc] }
agent:
  serve: { command: [uvicorn, "desk:app"], ready: { port: 8000 } }
  command: [curl, -f, -d, "{{ prompt }}", "http://127.0.0.1:8000/ask"]
  probe: { tool: find_order, args: { id: 7 }, contains: shipped }
  final_answer: { tool: final_result, argument: reply, args: { confidence: 1 } }
servers:
  orders: { url: "http://127.0.0.1:9000/mcp" }
without_mcp: { servers: null }
scenarios:
  finds-an-order:
    steps: [{ call: { tool: orders.find } }, { say: It has shipped. }]
    without_mcp: { steps: [{ call: { tool: probe } }, { say: It has shipped. }] }
