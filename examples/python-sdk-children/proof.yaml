# Up to 1.10.1, the Python SDK's stdio client stopped only the process that it had started, so a server behind a
# launcher such as npx lived on. 1.11.0 stops the whole group. https://github.com/modelcontextprotocol/python-sdk/pull/1078
#
#   proof run --set version=1.10.1   # FAIL process.orphaned
#   proof run                        # PASS
vars: { version: "1.11.0" }
image:
  # These releases do not start with a newer pydantic.
  pip: ["mcp=={{ vars.version }}", pydantic==2.11.7]
agent:
  command: [python3, /suite/client.py]
servers:
  # The shell stands for the launcher.
  watcher: { command: [sh, -c, "python3 /suite/server.py; exit"] }
scenarios:
  leaves-nothing-running:
    expect: { stdout: { contains: count_changes } }
