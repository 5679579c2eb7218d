# Strands Agents from PyPI, in a minimal program (vars.version)
vars:
  version: "1.70.0"
  before: ""

image:
  pip: ["strands-agents[openai,anthropic,gemini]=={{ vars.version }}"]
  before: "{{ vars.before }}"

command: [python3, "{{ home }}/agent.py", "{{ config.api }}", "{{ config.model }}", "{{ config.max_turns }}"]
files:
  ~/agent.py: { copy: agent.py }
tool_name: "{{ tool }}"
max_turns: &turns 100
config: { api: chat, model: gpt-4.1, max_turns: *turns }

modes:
  responses: { config: { api: responses, model: gpt-5 } }
  messages: { config: { api: messages, model: claude-sonnet-4-6 } }
  gemini:
    config: { api: gemini, model: gemini-3.5-flash }
    env: { GOOGLE_GEMINI_BASE_URL: "{{ provider.origin }}", GOOGLE_API_KEY: "{{ provider.key }}" }
