# In 2025.11.25, the reference filesystem server's directory_tree gave a result that did not fit its own output schema,
# so every call was an error. 2025.12.18 has the fix. https://github.com/modelcontextprotocol/servers/issues/3106
#
#   proof run --set version=2025.11.25   # FAIL expectation
#   proof run                            # PASS
vars: { version: "2025.12.18" }
image:
  npm: ["@modelcontextprotocol/server-filesystem@{{ vars.version }}"]
agent:
  use: direct
  files: { shared/plans/launch.txt: Tuesday }
servers:
  files: { command: [mcp-server-filesystem, "{{ work }}/shared"] }
scenarios:
  shows-a-tree:
    steps:
      - call: { tool: files.directory_tree, args: { path: "{{ work }}/shared" }, expect: { contains: launch.txt } }
      - say: Done.
