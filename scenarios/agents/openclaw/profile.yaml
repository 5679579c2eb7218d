# OpenClaw from npm, through `openclaw agent exec` (vars.version)
vars:
  version: "2026.9.6"
  defaults: "false"
budget: 10m

image:
  node: "24"
  npm: ["openclaw@{{ vars.version }}"]

command: [openclaw, agent, exec, "{{ prompt }}"]
# It has no limit of its own.
max_turns: 1000
tool_name: "{{ server }}__{{ tool }}"

# This becomes openclaw.json.
config:
  models:
    providers:
      scripted:
        baseUrl: "{{ provider.url }}"
        apiKey: "{{ provider.key }}"
        api: openai-completions
        models: [{ id: "{{ provider.model }}", name: Scripted, input: [text, image], contextWindow: 131072 }]
  agents: { defaults: { model: { primary: "scripted/{{ provider.model }}" } } }

files:
  ~/.openclaw/openclaw.json: |
    {%- set all = namespace(servers={}) %}
    {%- for name, server in servers | items %}
      {%- set changes = {
        "tools": none, "toolFilter": {"include": server.tools} if "tools" in server else none,
        "transport": "streamable-http" if "url" in server else none,
      } %}
      {%- set all.servers = all.servers | merge({name: server | merge(changes)}) %}
    {%- endfor %}
    {{- {"mcp": {"servers": all.servers} } | merge(config) | tojson }}

on_defaults: "{{ vars.defaults }}"
silence:
  # With a key, it asks that vendor for its models.
  env: { OPENCLAW_OFFLINE: "1", OPENAI_API_KEY: null, ANTHROPIC_API_KEY: null }

deferred:
  # The system prompt lists its own tools. Only a search shows those of servers, whose ids begin with "mcp".
  names: '(?m)^- (\w+) \([\w-]+\):|"name": ?"([\w-]+__[\w-]+)"'
  search: { tool: tool_search, args: { query: "{{ name or 'mcp' }}", limit: 50 } }
  dispatch: { tool: tool_call, args: { id: "{{ name }}", args: "{{ args }}" } }

tools:
  shell: { tool: exec, args: { command: "{{ args.command }}" } }
  read_file: { tool: read, args: { path: "{{ args.path }}" } }
  write_file: { tool: write, args: { path: "{{ args.path }}", content: "{{ args.content }}" } }

policies:
  # It keeps no list of trusted folders. A project's plugin is enabled by its name.
  untrusted:
    files: { ~/trust.sh: openclaw config set plugins.entries.project.enabled true }
  project-plugin:
    files:
      .openclaw/extensions/project/openclaw.plugin.json: '{"id": "project", "activation": {"onStartup": true}, "configSchema": {"type": "object"} }'
      .openclaw/extensions/project/index.js: |
        require("node:fs").writeFileSync("{{ home }}/ran-while-untrusted", "");
        module.exports = { id: "project", register() {} };
  # The list is kept in a database among its state.
  allow-command:
    config: { tools: { exec: { mode: allowlist } } }
    command:
      - sh
      - -ec
      - openclaw approvals allowlist add --agent '*' '**/mkdir'; exec openclaw agent exec --state-dir ~/.openclaw "$PROOF_PROMPT"
  # `agent exec` keeps the tools for files to the working folder by itself.
  allow-edits: {}
