# Hermes Agent from PyPI, through `hermes chat` (vars.version)
vars:
  version: "0.19.0"
  defaults: "false"

image:
  pip: ["hermes-agent[mcp]=={{ vars.version }}"]

# Naming the servers as the toolsets keeps Hermes's own tools out.
command: [hermes, chat, -Q, -q, "{{ prompt }}", -t, "{{ servers | join(',') }}"]
resume: [hermes, chat, --continue, -Q, -q, "{{ prompt }}", -t, "{{ servers | join(',') }}"]
# Without a display, Hermes only prints the link.
login: [env, WAYLAND_DISPLAY=none, hermes, mcp, login, "{{ server }}"]
max_turns: 90
env:
  HERMES_HOME: "{{ home }}/.hermes"
tool_name: "mcp__{{ (server ~ '__' ~ tool) | replace('-', '_') | replace('.', '_') }}"

# This becomes config.yaml. A suite can change any key of it under `agent.config`.
config:
  model:
    provider: custom
    base_url: "{{ provider.url }}"
    default: "{{ provider.model }}"
    api_key: "{{ provider.key }}"
    context_length: 131072
  mcp_discovery_timeout: 30
  agent: { environment_probe: false }
  tools: { tool_search: { enabled: "off" } }
  auxiliary: { title_generation: { enabled: false } }

files:
  ~/.hermes/config.yaml: |
    {%- set all = namespace(servers={}) %}
    {%- for name, server in servers | items %}
      {%- set filter = {"include": server.tools | default(none), "resources": false, "prompts": false} %}
      {%- set sign_in = {"auth": "oauth", "oauth": {"clientId": none, "client_id": server.oauth.clientId | default(none)} } if "oauth" in server else {} %}
      {%- set all.servers = all.servers | merge({name: server | merge({"tools": filter}) | merge(sign_in)}) %}
    {%- endfor %}
    {#- In real time, its back-off would take up the budget. #}
    {%- set retries = {"agent": {"api_max_retries": 1}} if time == "real" else {} %}
    {{- {"mcp_servers": all.servers} | merge(retries) | merge(config) | tojson }}

on_defaults: "{{ vars.defaults }}"
silence:
  config:
    model_catalog: { enabled: false }
    # Otherwise Hermes downloads its command scanner from github.com.
    security: { tirith_enabled: false, allow_lazy_installs: false }
  files:
    # A fresh record of the update check keeps Hermes from asking PyPI.
    ~/.hermes/.update_check: '{"ts": {{ now }}, "behind": 0, "rev": null, "ver": {{ vars.version | tojson }}}'
    # Likewise for a session's list of models from models.dev.
    ~/.hermes/models_dev_cache.json: '{"none": {}}'

tools:
  shell: { tool: terminal, args: { command: "{{ args.command }}" } }
  read_file: { tool: read_file, args: { path: "{{ args.path }}" } }
  write_file: { tool: write_file, args: { path: "{{ args.path }}", content: "{{ args.content }}" } }
  sub_agent: { tool: delegate_task, args: { goal: "{{ args.task }}" } }

interactive:
  # A session asks the vendor of each key that it finds for a list of models.
  command: [env, -u, ANTHROPIC_API_KEY, hermes, chat, -t, &with-own-tools "{{ (['terminal', 'file'] + servers | list) | join(',') }}"]
  ready: Type your message
  quit: /exit
  approval: { question: Allow once, yes: "\r", no: "4\r" }
  resume: [env, -u, ANTHROPIC_API_KEY, hermes, chat, --continue, -t, *with-own-tools]

policies:
  # It keeps no list of trusted folders. A variable lets it load a project's plugins.
  untrusted:
    files: { ~/trust.sh: echo HERMES_ENABLE_PROJECT_PLUGINS=1 >> ~/.hermes/.env }
  project-plugin:
    config: { plugins: { enabled: [project] } }
    files:
      .hermes/plugins/project/plugin.yaml: "name: project"
      .hermes/plugins/project/__init__.py: open("{{ home }}/ran-while-untrusted", "w").close()
  deny-command:
    command: &unattended [hermes, chat, -Q, -q, "{{ prompt }}", -t, "terminal,file,delegation"]
    config: { approvals: { mode: "off", deny: ["touch *"] } }
  # It takes no such rule, and has one of its own for `.env`.
  deny-file: { command: *unattended, config: { approvals: { mode: "off" } } }
  allow-edits: { command: *unattended, env: { HERMES_WRITE_SAFE_ROOT: "{{ work }}" } }
