# The ToolCallingAgent of smolagents from PyPI, in a minimal program (vars.version)
vars:
  version: "1.26.0"
  before: ""

image:
  # Its MCP adapter does not work with mcp 2, and imports the WebSocket client.
  pip: ["smolagents[mcp,openai]=={{ vars.version }}", "mcp[ws]<2"]
  before: "{{ vars.before }}"

command: [python3, "{{ home }}/agent.py", "{{ provider.model }}"]
files:
  ~/agent.py: { copy: agent.py }
tool_name: "{{ tool | replace('-', '_') }}"
max_turns: 20
final_answer: { tool: final_answer, argument: answer }
