# The OpenAI Agents SDK from PyPI, in a minimal program (vars.version)
vars:
  version: "0.28.0"
  defaults: "false"

image:
  pip: ["openai-agents=={{ vars.version }}"]

command: [python3, "{{ home }}/agent.py", "{{ provider.model }}"]
files:
  ~/agent.py: { copy: agent.py }
tool_name: "{{ tool }}"

on_defaults: "{{ vars.defaults }}"
silence:
  # Otherwise the SDK sends its traces to api.openai.com.
  env: { OPENAI_AGENTS_DISABLE_TRACING: "1" }
