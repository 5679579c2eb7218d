# LangChain's create_agent from PyPI, in a minimal program (vars.version)
vars:
  version: "1.7.1"
  before: ""

image:
  pip:
    - langchain[openai,anthropic,google-genai]=={{ vars.version }}
    # MCP support moved into LangChain itself in 1.4.
    - "{{ 'langchain-mcp-adapters' if vars.version[:4] in ['1.0.', '1.1.', '1.2.', '1.3.'] else 'langchain[mcp]' }}"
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
