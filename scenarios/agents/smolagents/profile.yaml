# The ToolCallingAgent of smolagents from PyPI, in a minimal program (vars.version)
vars:
  version: "1.26.0"

image:
  # Its MCP adapter does not work with mcp 2, and imports the WebSocket client.
  pip: ["smolagents[mcp,openai]=={{ vars.version }}", "mcp[ws]<2"]

command: [python3, "{{ home }}/agent.py", "{{ provider.model }}"]
files:
  ~/agent.py: { copy: agent.py }
tool_name: "{{ tool | replace('-', '_') }}"
final_answer: { tool: final_answer, argument: answer }
