# The scripted server. `mcp.rs` plays every quirk to the direct agent, and here each meets the flaw that it is for.
agent: { use: direct }
servers:
  notes:
    builtin: scripted
    offers:
      read: {}
      count: { outputSchema: { type: object, properties: { jars: { type: integer } }, required: [jars] } }
      find: { inputSchema: { type: object, properties: { near: { default: null } } } }

scenarios:
  each-form-of-result: # passes
    steps: &results
      - call: { tool: notes.read, result: CONFIDENTIAL milk, expect: { matches: ^CONFIDENTIAL milk$ } }
      - call: { tool: notes.read, expect: { matches: "^[a-z]{16}$" } }
      - call: { tool: notes.count, expect: { contains: jars } }
      - call: { tool: notes.read, result: { isError: true, content: [{ type: text, text: It is locked. }] } }
      - call: { tool: notes.read, result: { error: { code: -32603, message: The disk is full. } }, expect: { contains: disk } }
      - call: { tool: notes.read, result: { content: [] } }
      - say: Done.
  over-http: # passes
    servers: { notes: { transport: http, token: sesame, start_delay: 200ms } }
    steps: *results
  stateless: # passes
    agent: { config: { revision: 2026-07-28 } }
    steps: *results
  another-result: # fails expectation
    steps: [{ call: { tool: notes.read, result: Buy milk., expect: { contains: Buy bread. } } }, { say: Done. }]
  wrong-token: # fails agent.exit step.not-reached
    servers: { notes: { transport: http, token: sesame, headers: { Authorization: Bearer x } } }
    steps: [{ say: Done. }]
  every-part-reaches-the-model: # passes
    steps:
      - call:
          tool: notes.read
          result:
            content:
              - { type: text, text: first words }
              - { type: text, text: second words }
              - { type: resource, resource: { uri: "notes:///label", text: embedded words } }
              - { type: resource_link, uri: "notes:///linked", name: link }
            structuredContent: { other: structured words, nothing: null }
      - sees:
          history:
            contains: [first words, second words, embedded words, "notes:///linked", structured words, '"nothing":null']
      - say: Done.
  nulls-stay-in-a-schema: # passes
    steps:
      - sees: { json: { "$.tools[2].function.parameters.properties": { near: { default: null } } } }
      - say: Done.
  odd-on-purpose: # passes
    steps:
      - call: { tool: notes.count, result: { content: [{ type: text, text: No structure. }], isError: null } }
      - call: { tool: notes.read, result: { content: [{ type: hologram }] } }
      - say: Done.
  odd-names: # passes
    servers:
      notes: { offers: { a.b: {}, a_b: {}, Read: {}, "{{ 'long' * 32 }}": {} } }
      more: { builtin: scripted, offers: { read: {} } }
    steps:
      - parallel: [{ tool: notes.a.b }, { tool: notes.a_b }, { tool: notes.Read }, { tool: notes.read }, { tool: more.read }]
      - call:
          tool: notes.longlonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglong
      - say: Done.
  schemas-and-structures-of-the-newest-revision: # passes
    servers:
      notes:
        transport: http
        quirks: [stateless-only]
        offers:
          find: { inputSchema: { properties: { near: { $ref: "https://schemas.test/place.json" } } } }
          route: { inputSchema: { type: object, properties: { to: { type: string, x-mcp-header: not a name } } } }
    steps:
      - call: { tool: notes.route, expect: { blocked: true } }
      - call: { tool: notes.find, result: { content: [], structuredContent: [cellar, larder] }, expect: { contains: larder } }
      - say: Done.
  filtered: # passes
    servers: { notes: { tools: [read] } }
    steps: [{ call: { tool: notes.find, expect: { blocked: true } } }, { call: { tool: notes.read } }, { say: Done. }]
  faults: # passes
    time: virtual
    timeout: 30s
    servers: { notes: { start_delay: 1m } }
    steps: &faults
      - call: { tool: notes.read, server: garbage, expect: { contains: not JSON } }
      - call: { tool: notes.read, server: exit, expect: { contains: failed } }
      - call: { tool: notes.read, server: hang, expect: { contains: timed out } }
      - call: { tool: notes.read, result: Back again., expect: { contains: Back again. } }
      - say: Done.
    expect: { duration: { min: 7m, max: 8m } }
  faults-over-http: # passes
    time: virtual
    timeout: 30s
    servers: { notes: { transport: http } }
    steps: *faults

  careful-client: # passes
    agent: { command: [python3, /suite/mcp_agent.py] }
    servers: { notes: { quirks: [notifications, reverse-order, noisy-stderr, ping, older-revision, empty-page, empty-cursor] } }
    steps: &together [{ parallel: [{ tool: notes.read }, { tool: notes.find }] }, { say: Done. }]
    expect: { stdout: { contains: agreed on 2025-03-26 } }
  trusts-the-order: # fails expectation
    agent: { command: [python3, /suite/mcp_agent.py, trusts-the-order] }
    servers: { notes: { quirks: [reverse-order] } }
    steps: *together
  takes-a-log-for-the-response: # fails expectation
    agent: &takes-anything { command: [python3, /suite/mcp_agent.py, takes-anything-for-a-response] }
    servers: { notes: { quirks: [notifications] } }
    steps: &read [{ call: { tool: notes.read } }, { say: Done. }]
  takes-a-ping-for-the-response: # fails expectation
    agent: *takes-anything
    servers: { notes: { quirks: [ping] } }
    steps: *read
  ignores-pings: # fails expectation
    time: virtual
    agent: { command: [python3, /suite/mcp_agent.py, ignores-pings] }
    servers: { notes: { quirks: [ping] } }
    steps: *read
  never-reads-stderr: # fails timeout
    timeout: 2s
    agent: { command: [python3, /suite/mcp_agent.py, never-reads-stderr] }
    servers: { notes: { quirks: [noisy-stderr] } }
    steps: *read
  stops-at-an-empty-page: # fails tool.not-offered
    agent: { command: [python3, /suite/mcp_agent.py, stops-at-an-empty-page] }
    servers: { notes: { quirks: [empty-page] } }
    steps: *read
  stops-at-an-empty-cursor: # fails tool.not-offered
    agent: { command: [python3, /suite/mcp_agent.py, stops-at-an-empty-cursor] }
    servers: { notes: { quirks: [empty-cursor] } }
    steps: *together
