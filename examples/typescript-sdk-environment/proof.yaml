# Up to 1.15.0, the TypeScript SDK's stdio client gave a server that has an `env` nothing else, not even PATH or HOME.
# 1.15.1 adds them. https://github.com/modelcontextprotocol/typescript-sdk/issues/216
#
#   proof run --set version=1.15.0   # FAIL expectation
#   proof run                        # PASS
vars: { version: "1.15.1" }
image:
  npm: ["@modelcontextprotocol/sdk@{{ vars.version }}"]
agent:
  command: [node, /suite/client.cjs]
  env: { NODE_PATH: &modules /opt/subject/lib/node_modules }
servers:
  settings: { command: [node, /suite/server.cjs], env: { NODE_PATH: *modules } }
scenarios:
  the-server-has-a-home:
    expect: { stdout: { contains: "settings are in {{ home }}" } }
