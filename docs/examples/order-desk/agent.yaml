# The profile of app.py. docs/own-agent.md explains each key.
image:
  pip: [fastapi, openai, uvicorn]

serve:
  command: [uvicorn, --app-dir=/suite, --port=8000, --timeout-graceful-shutdown=3, "app:app"]
  ready: { port: 8000 }
command: [python3, /suite/ask.py, "{{ prompt }}"]

probe: { tool: get_order, args: { order_id: A-17 }, contains: shipped on Monday }
final_answer: { argument: reply }
max_turns: 40
