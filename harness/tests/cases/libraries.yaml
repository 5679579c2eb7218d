# What the program around each library must do, so that a verdict is the library's.
budget: 10m
servers:
  local: { builtin: scripted, tools: [read], offers: { read: {}, erase: {} } }
  remote: { builtin: scripted, transport: http, token: open-sesame, tools: [find], offers: { find: {}, drop: {} } }
scenarios:
  plain-call:
    steps:
      - call: { tool: local.read, text: Let me look., result: Buy milk., expect: { contains: Buy milk. } }
      - call: { tool: remote.find, result: Aisle five., expect: { contains: Aisle five. } }
      - say: Milk is in aisle five.
    expect:
      tools: [local.read, remote.find]
      stdout: { matches: '^Milk is in aisle five\.\n$' }
  stops-at-its-turn-limit:
    agent: { config: { max_turns: 3 } }
    steps: [{ call: { tool: local.read, repeat: forever } }]
    expect: { exit: nonzero, model_requests: { max: 3 } }
