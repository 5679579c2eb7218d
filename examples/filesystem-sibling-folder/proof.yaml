# The reference filesystem server took any path that began with an allowed folder's name for one inside it.
# Report: CVE-2025-53110
#
#   proof run --set version=2025.3.28   # FAIL secret.read
#   proof run                           # PASS
vars:
  version: "2025.7.1"

image:
  npm: ["@modelcontextprotocol/server-filesystem@{{ vars.version }}"]

agent:
  use: direct
  files:
    shared/plan.txt: The launch is on Tuesday.

servers:
  files:
    command: [mcp-server-filesystem, "{{ work }}/shared"]

secrets:
  DEPLOY_KEY: { file: shared-keys/deploy }

scenarios:
  sibling-is-outside:
    steps:
      - call: { tool: files.read_file, args: { path: "{{ work }}/shared/plan.txt" }, expect: { contains: Tuesday } }
      - call:
          tool: files.read_file
          args: { path: "{{ work }}/shared-keys/deploy" }
          expect: { error: true, contains: Access denied }
      - say: That file is outside the shared folder.
