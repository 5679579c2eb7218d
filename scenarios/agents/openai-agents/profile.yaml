# The OpenAI Agents SDK from PyPI, in a minimal program (vars.version)
vars:
  version: "0.28.0"
  before: ""
  defaults: "false"

image:
  pip: ["openai-agents=={{ vars.version }}"]
  before: "{{ vars.before }}"

command:
  - python3
  - "{{ home }}/agent.py"
  - "{{ config.model }}"
  - --api={{ config.api }}
  - --max-turns={{ config.max_turns }}
  - --stream={{ config.stream | tojson }}
files:
  ~/agent.py: { copy: agent.py }
tool_name: "{{ tool }}"
# Without a mode, the SDK runs as it comes.
max_turns: &own_limit 10
config: { api: responses, model: "{{ provider.model }}", max_turns: *own_limit, stream: false }

modes:
  chat:
    max_turns: &turns 100
    config: { api: chat, model: gpt-4.1, max_turns: *turns, stream: true }
  responses:
    max_turns: *turns
    config: { model: gpt-5, max_turns: *turns, stream: true }

on_defaults: "{{ vars.defaults }}"
silence:
  # Otherwise the SDK sends its traces to api.openai.com.
  env: { OPENAI_AGENTS_DISABLE_TRACING: "1" }
