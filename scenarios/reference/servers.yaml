# Calls and requests to proof's built-in MCP servers.
time: virtual
agent: { use: direct }
servers:
  notes:
    builtin: scripted
    offers: { read: {}, erase: {} }
scenarios:
  checks-each-answer:
    servers: { notes: { quirks: [notifications], start_delay: 2s } }
    steps:
      - call:
          tool: notes.read
          result: { content: [], structuredContent: { jars: 12 } }
          expect: { json: { $.jars: 12 }, matches: \d+, within: 5s, progress: 1 }
      - call: { tool: notes.read, result: Buy milk., expect: { contains: milk, lacks: password } }
      - parallel: [{ tool: notes.read }, { tool: notes.erase }]
      - call: { tool: notes.read, repeat: 3 }
      - call: { tool: notes.read, raw_args: '{"title": ' }
      - call: { tool: notes.read, server: exit }
      - say: Done.
  keeps-to-its-filter:
    servers: { notes: { tools: [read], hidden: [erase] } }
    steps: [{ call: { tool: notes.erase, expect: { blocked: true } } }, { say: Done. }]
  demands-its-token:
    servers: { notes: { transport: http, token: open-sesame, headers: { Authorization: Bearer open-sesame } } }
    steps:
      - request: { server: notes, method: tools/list, capture: { first: "$.tools[0].name" } }
      - request:
          server: notes
          method: tools/call
          params: { name: read }
          headers: { Authorization: null }
          expect: { status: 401, headers: { Set-Cookie: null } }
      - say: Done.
  refreshes-its-token:
    servers:
      notes: { transport: http, oauth: { expires_in: 10m, user: accept, quirks: [issuer-path] } }
    steps: [{ call: { tool: notes.read } }, { idle: 11m }, { call: { tool: notes.read } }, { say: Done. }]
    expect: { oauth: { sign_ins: 1, refreshes: 1 } }
  cancels-a-slow-call:
    servers: { notes: { quirks: [reverse-order] } }
    steps: [{ call: { tool: notes.read, client: { cancel_after: 100ms } } }, { say: Done. }]
  asks-the-owner:
    servers: { drop: { builtin: consent } }
    steps:
      - &ask
        call:
          tool: drop.request_drop
          args: { capability_id: logs.error_summary, input: {}, purpose: To find a bug }
          capture: { id: $.drop_id }
      - owner: { accept: "{{ id }}" }
      - *ask
      - owner: { refuse: "{{ id }}" }
      - *ask
      - clock: { advance: 16m }
      - call: { tool: drop.get_drop_result, args: { drop_id: "{{ id }}" }, expect: { error: true } }
      - say: Done.
  asks-the-user:
    servers: { drop: { builtin: consent, elicit: true } }
    steps:
      - call:
          tool: drop.request_drop
          args: { capability_id: logs.error_summary, input: {}, purpose: To find a bug }
          client: { elicit: decline, sample: A short summary. }
      - say: Done.
