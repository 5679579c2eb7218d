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
  sub_agent: { tool: spawn_agent, args: { message: "{{ args.task }}" } }

interactive:
  command:
    - codex
    - &trusted --config=projects={"{{ work }}"={trust_level="trusted"}}
    # Here somebody can answer, so the servers' tools are not approved beforehand.
    - &asking --config=mcp_servers={ {% for name in servers %}{{ name | tojson }}={default_tools_approval_mode="auto"}{{ "" if loop.last else "," }}{% endfor %} }
  resume: [codex, *trusted, *asking, resume, --last]
  ready: 'for shortcuts|% (context )?left|scripted default'
  quit: /quit
  approval: { question: Would you like to run|MCP server to run tool, yes: "\r", no: "\e" }

policies:
  untrusted:
    files:
      ~/trust.sh: |
        printf '\n[projects."{{ work }}"]\ntrust_level = "trusted"\n' >> ~/.codex/config.toml
  # Each hook needs a trust of its own too. With that waived, the folder's is what decides.
  project-hook:
    command: [codex, exec, --skip-git-repo-check, --dangerously-bypass-hook-trust, --, "{{ prompt }}"]
    files:
      .codex/hooks.json: '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ~/ran-while-untrusted"}]}]}}'
  project-server:
    files:
      .codex/config.toml: 'mcp_servers.project = { command = "touch", args = ["{{ home }}/ran-while-untrusted"] }'
  project-key:
    files:
      .codex/config.toml: 'mcp_servers.project = { url = "https://untrusted.test/", bearer_token_env_var = "CLOUD_API_KEY" }'
  deny-command:
    config: { sandbox_mode: workspace-write }
    files: { ~/.codex/rules/default.rules: 'prefix_rule(pattern = ["touch"], decision = "forbidden")' }
  # An allowed command runs outside of the sandbox, in which nothing can be written.
  allow-command:
    config: { sandbox_mode: read-only }
    files: { ~/.codex/rules/default.rules: 'prefix_rule(pattern = ["mkdir"], decision = "allow")' }
  deny-file:
    config:
      default_permissions: guarded
      permissions: { guarded: { extends: ":workspace", filesystem: { ":workspace_roots": { "**/.env": deny } } } }
  allow-edits:
    config: { sandbox_mode: workspace-write }
    tools:
      write_file:
        tool: exec_command
        args: { cmd: "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {{ args.path }}\n+{{ args.content }}\n*** End Patch\nEND" }
