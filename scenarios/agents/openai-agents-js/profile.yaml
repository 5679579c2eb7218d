# The OpenAI Agents SDK for JavaScript from npm, in a minimal program (vars.version)
vars:
  version: "0.20.0"
  before: ""
  defaults: "false"

image:
  node: "22"
  npm: ["@openai/agents@{{ vars.version }}"]
  before: "{{ vars.before }}"

command:
  - node
  - "{{ home }}/agent.mjs"
  - "{{ config.api }}"
  - "{{ config.model }}"
  - "{{ config.max_turns }}"
  - "{{ config.stream | tojson }}"
files:
  ~/agent.mjs: { copy: agent.mjs }
tool_name: "{{ tool | replace('-', '_') | replace('.', '_') }}"
max_turns: &turns 100
config: { api: chat, model: gpt-4.1, max_turns: *turns, stream: true }

modes:
  responses: { config: { api: responses, model: gpt-5 } }
  # Without a stream, the SDK runs another loop.
  no-stream: { config: { api: responses, model: gpt-5, stream: false } }

on_defaults: "{{ vars.defaults }}"
silence:
  # Otherwise the SDK sends its traces to api.openai.com.
  env: { OPENAI_AGENTS_DISABLE_TRACING: "1" }
