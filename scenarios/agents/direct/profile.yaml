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
config: # The comments below are the manual's reference.
  # With `true`, it asks "Allow TOOL? [y/N]" on the terminal before each call.
  ask: false
  # Its answer when a server asks the user to fill in a form: `accept` with the form's defaults, `decline` or `cancel`.
  elicit: decline
  # The most turns that it takes, after which it ends with an error.
  max_turns: *turns
  # The revision of MCP that it proposes to each server. With `2026-07-28` it skips the handshake.
  revision: "2025-11-25"
  # The seconds that it waits for a server's answer, after which it cancels the call and tells the model.
  tool_timeout: 300
  # The URIs that it gives a server for `roots/list`. If there are none, it does not declare roots.
  roots: []
