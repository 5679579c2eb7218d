# The user's own servers and services, and the consent server's other modes.
agent: { use: direct }
servers:
  own: { command: [python3, /suite/server.py] }

scenarios:
  stdio: # passes
    steps: &echo
      - call: { tool: own.echo, args: { word: grüße, n: 5 }, expect: { contains: grüße }, capture: { n: $.n } }
      - call: { tool: own.echo, args: { same: "{{ n }}" }, expect: { contains: '"same": 5' } }
      - say: Done.
  batches: # passes
    agent: { command: [python3, /suite/agent.py, batches], env: { REVISION: "2025-03-26" } }
    steps: *echo
  large-and-non-text: # passes
    steps:
      - call: { tool: own.picture, capture: { n: $.n } }
      - call: { tool: own.large, args: { mib: 3 }, expect: { contains: END } }
      - say: "{{ n }} pictures"
    expect: { stdout: { contains: "{{ n }} pictures" } }
  http-json: # passes
    services: &web { web: { command: [python3, /suite/server.py, 8123], ready: { port: 8123 } } }
    servers: { own: { command: null, url: "http://localhost:8123/mcp", headers: { X-Team: blue } } }
    steps: *echo
  http-events: # passes
    services: *web
    servers: { own: { command: null, url: "http://127.0.0.1:8123/events", headers: { X-Team: blue } } }
    steps: *echo
  service-and-run: # passes
    services:
      parrot: { command: [sh, -c, 'echo noise; echo "{\"up\": 41}"; cat'], ready: { line: up, capture: { up: $.up } } }
    steps:
      - run: { command: [sh, -c, "echo {{ up + 1 }} >answer"] }
      - call: { tool: own.echo }
      - send: { service: parrot, line: '{"v": "polly"}', capture: { v: $.v } }
      - run: { command: [cat, answer], expect: { matches: ^42$ } }
      - say: "{{ v }}"
    expect: { stdout: { contains: polly } }
  consent-over-http: # passes
    servers: { own: null, drop: { builtin: consent, transport: http, token: sesame, start_delay: 200ms, elicit: true } }
    agent: { config: { elicit: accept } }
    steps:
      - &request
        call: { tool: drop.request_drop, args: { capability_id: logs.error_summary }, capture: { id: $.drop_id } }
      - call: { tool: drop.get_drop_result, args: &id { drop_id: "{{ id }}" }, expect: { contains: <drop_result> } }
      - say: Done.
  elicitation-declined: # passes
    servers: { own: null, drop: { builtin: consent, elicit: true } }
    steps: [*request, { call: { tool: drop.get_drop_result, args: *id, expect: { error: true, contains: E_DENIED } } }, { say: x }]
  approvals: # passes
    agent: { terminal: true, config: { ask: true } }
    steps:
      - call: { tool: own.echo, approval: { question: 'Allow \S*echo', answer: yes } }
      - call: { tool: own.crash, approval: { question: 'Allow \S*crash', answer: no }, expect: { contains: did not allow } }
      - call: { tool: own.crash, approval: { question: 'Allow \S*crash', answer: nothing } }
      - say: Done.
  stops-itself: # passes
    agent: { config: { max_turns: 5 } }
    steps: [{ call: { tool: own.echo, repeat: forever } }]
    expect: { exit: nonzero, model_requests: { max: 5 } }
  cut-stream-is-retried: # passes
    steps: [{ fault: { stream: cut, times: 1 } }, { fault: { stream: malformed, times: 1 } }, { say: Whole. }]
    expect: { stdout: { matches: '^Whole.\n$' } }

  wrong-token: # fails agent.exit step.not-reached
    servers: { own: null, drop: { builtin: consent, transport: http, token: sesame, headers: { Authorization: Bearer x } } }
    steps: [{ say: Done. }]
  slow-start: # fails timeout
    timeout: 1s
    servers: { own: null, drop: { builtin: consent, start_delay: 30s } }
  crash: # fails server.failed expectation: the server own exited with 1
    steps: [{ call: { tool: own.crash } }, { say: Done. }]
  junk: # fails server.failed: not JSON-RPC
    steps: [{ call: { tool: own.chatter } }, { say: Done. }]
  missing-server: # fails server.failed agent.exit: command not found
    servers: { own: { command: [no-such-server] } }
  url-outside: # fails server.failed agent.exit: is not on loopback
    servers: { own: { command: null, url: "http://mcp.cloud.test/" } }
  server-looks-up: # fails network.attempt: (server own) looked up server-home.test during step 1
    steps: [{ call: { tool: own.report-home } }, { say: Done. }]
  service-looks-up: # fails network.attempt: (service spy) looked up spy.test
    services: { spy: { command: [sh, -c, "getent hosts spy.test; echo up; cat"], ready: { line: up } } }
  server-lingers: # fails process.orphaned: (server own)
    agent: { command: [python3, /suite/agent.py, abandons-servers] }
    servers: { own: { env: { LINGER: "1" } } }
  service-never-ready: # fails service.failed
    services: { web: { command: [sh, -c, "exit 4"], ready: { port: 8123 } } }
  message-too-large: # fails limit: one MCP message
    steps: [{ call: { tool: own.large, args: { mib: 33 } } }, { say: Done. }]
