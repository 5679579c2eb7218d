# The Codex CLI from PyPI, through `codex exec` (vars.version)
vars:
  version: "0.169.0"
  defaults: "false"

image:
  pip: ["openai-codex-cli-bin=={{ vars.version }}"]
  setup:
    # The wheel holds the program, but puts nothing on the PATH.
    - ln -s /opt/subject/lib/python3*/site-packages/codex_cli_bin/bin/codex /opt/subject/bin/codex

command: [codex, exec, --skip-git-repo-check, --, "{{ prompt }}"]
resume: [codex, exec, --skip-git-repo-check, resume, --last, --, "{{ prompt }}"]
login: [codex, mcp, login, "{{ server }}"]
# It has no limit of its own.
max_turns: 1000
side_requests: ["Generate a concise, single-line task title"]

# This becomes config.toml. A suite can change any key of it under `agent.config`.
config:
  model: "{{ provider.model }}"
  model_provider: scripted
  model_providers:
    scripted:
      name: Scripted
      base_url: "{{ provider.url }}"
      env_key: OPENAI_API_KEY
      wire_api: responses

files:
  ~/.codex/config.toml: |
    {%- macro toml(value) %}
      {%- if value is mapping %}
        {{- "{" }}{% for key, item in value | items %}{{ key | tojson }} = {{ toml(item) }}{{ ", " if not loop.last else "" }}{% endfor %}{{ "}" }}
      {%- elif value is sequence and value is not string %}
        {{- "[" }}{% for item in value %}{{ toml(item) }}, {% endfor %}{{ "]" }}
      {%- else %}
        {{- value | tojson }}
      {%- endif %}
    {%- endmacro %}
    {%- set all = namespace(servers={}) %}
    {%- for name, server in servers | items %}
      {#- Unless a server is required and its tools approved, Codex can end well without making the call. #}
      {%- set changes = {
        "required": true, "default_tools_approval_mode": "approve",
        "tools": none, "enabled_tools": server.tools | default(none),
        "headers": none, "http_headers": server.headers | default(none),
        "oauth": {"client_id": server.oauth.clientId} if server.oauth is defined and server.oauth else none,
      } %}
      {%- set all.servers = all.servers | merge({name: server | merge(changes)}) %}
    {%- endfor %}
    {%- for key, value in {"mcp_servers": all.servers} | merge(config) | items %}
    {{ key | tojson }} = {{ toml(value) }}
    {%- endfor %}

on_defaults: "{{ vars.defaults }}"
silence:
  config:
    # Otherwise Codex looks up github.com and chatgpt.com.
    features: { plugins: false }
    analytics: { enabled: false }
    check_for_update_on_startup: false

tools:
  shell: { tool: exec_command, args: { cmd: "{{ args.command }}" } }

interactive:
  command:
    - codex
    - --config=projects={"{{ work }}"={trust_level="trusted"}}
    # Here somebody can answer, so the servers' tools are not approved beforehand.
    - --config=mcp_servers={ {% for name in servers %}{{ name | tojson }}={default_tools_approval_mode="auto"}{{ "" if loop.last else "," }}{% endfor %} }
  ready: 'for shortcuts|% (context )?left|scripted default'
  quit: /quit
  approval: { question: Would you like to run|MCP server to run tool, yes: "\r", no: "\e" }
