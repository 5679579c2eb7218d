# Vercel's AI SDK from npm, in a minimal program (vars.version)
vars:
  version: "7.1.5"
  before: ""

image:
  node: "22"
  npm:
    - ai@{{ vars.version }}
    # Each major version of `ai` has its own line of these, at a fixed distance.
    - "@ai-sdk/mcp@{{ vars.version | split('.') | first | int - 5 }}"
    - "@ai-sdk/openai@{{ vars.version | split('.') | first | int - 3 }}"
    - "@ai-sdk/anthropic@{{ vars.version | split('.') | first | int - 3 }}"
    - "@ai-sdk/google@{{ vars.version | split('.') | first | int - 3 }}"
  before: "{{ vars.before }}"

command: [node, "{{ home }}/agent.mjs", "{{ config.api }}", "{{ config.model }}", "{{ config.max_turns }}"]
files:
  ~/agent.mjs: { copy: agent.mjs }
tool_name: "{{ tool }}"
max_turns: &turns 100
config: { api: chat, model: gpt-4.1, max_turns: *turns }

modes:
  responses: { config: { api: responses, model: gpt-5 } }
  messages:
    config: { api: messages, model: claude-sonnet-4-6 }
    # Unlike Anthropic's own SDK, it takes /v1 for a part of the base URL.
    env: { ANTHROPIC_BASE_URL: "{{ provider.url }}" }
  gemini:
    config: { api: gemini, model: gemini-3.5-flash }
    env: { GEMINI_BASE_URL: "{{ provider.origin }}/v1beta", GOOGLE_GENERATIVE_AI_API_KEY: "{{ provider.key }}" }
