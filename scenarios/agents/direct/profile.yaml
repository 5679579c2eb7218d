# A minimal agent inside proof, with nothing to install
command:
  - "{{ proof }}"
  - __direct
  - --ask={{ config.ask | tojson }}
  - --elicit={{ config.elicit }}
  - --max-turns={{ config.max_turns }}
  - --revision={{ config.revision }}
  - --tool-timeout={{ config.tool_timeout }}
  - --roots={{ config.roots | tojson }}
tool_name: "{{ server }}__{{ tool }}"
has: [oauth, step-up]
max_turns: &turns 1000
config:
  ask: false # ask "Allow TOOL? [y/N]" on the terminal before each call
  elicit: decline # the answer to a server's question: accept, decline or cancel
  max_turns: *turns
  revision: "2025-11-25" # of MCP; "2026-07-28" skips the handshake
  tool_timeout: 300 # seconds
  roots: [] # URIs that a server gets for `roots/list`
