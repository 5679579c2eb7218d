# The OpenAI Agents SDK from PyPI, in a minimal program (vars.version)
vars:
  version: "0.28.0"

image:
  pip: ["openai-agents=={{ vars.version }}"]

command: [python3, "{{ home }}/agent.py", "{{ provider.model }}"]
env:
  # Otherwise the SDK sends its traces to api.openai.com.
  OPENAI_AGENTS_DISABLE_TRACING: "1"
files:
  ~/agent.py: { copy: agent.py }
tool_name: "{{ tool }}"
