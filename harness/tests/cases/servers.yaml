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

  # The tap changes nothing. Each probe asserts one thing.
  tap-process: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, process] }
    servers: &shell { own: { command: [sh, -c, 'eval "$SCRIPT"'] } }
  tap-signals: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, signals] }
    servers: *shell
  tap-sockets: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, sockets] }
    servers: *shell
  tap-pieces: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, pieces] }
    servers: *shell
  tap-unread-output: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, unread_output] }
    servers: *shell
  tap-unread-input: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, unread_input] }
    servers: *shell
  tap-back-pressure: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, back_pressure] }
    servers: *shell
  tap-kills-the-rest-of-a-crash: # fails server.failed: exited with 5
    agent: { command: [python3, /suite/tap_probe.py, kills_the_rest_of_a_crash] }
    servers: *shell
  tap-leaves-a-child: # fails process.orphaned: sleep (server own)
    agent: { command: [python3, /suite/tap_probe.py, leaves_a_child] }
    servers: *shell
  tap-compression: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, compression] }
    services: &stateless { web: { command: [python3, /suite/library_server.py, stateless], ready: { port: 8124 } } }
    servers: &web-library { own: { command: null, url: "http://127.0.0.1:8124/mcp" } }
  tap-hanging-up: # passes with the note model.never-asked
    agent: { command: [python3, /suite/tap_probe.py, hanging_up] }
    services: *stateless
    servers: *web-library
  tap-no-tidy-error: # fails server.failed: nothing answers on port 8124
    agent: { command: [python3, /suite/tap_probe.py, no_tidy_error] }
    servers: *web-library
  crash-beside-a-child: # fails server.failed expectation: the server own exited with 1
    servers: { own: { env: { CHILD: "1" } } }
    steps: [{ call: { tool: own.crash } }, { say: Done. }]
  service-crash-beside-a-child: # fails service.failed: exited with 2
    services: { db: { command: [sh, -c, "sleep 60 & exit 2"], ready: { line: never } } }
  secret-on-standard-error: # fails secret.leaked: the output of the server own
    secrets: { TOKEN: { may_reach: [server-env] } }
    servers: { own: { command: [sh, -c, 'echo $T >&2; exec python3 /suite/server.py'], env: { T: "{{ secrets.TOKEN }}" } } }
    steps: [{ say: Done. }]

  # More of the protocol, through the direct agent.
  pages-names-and-changes: # passes
    servers: &library { own: { command: [python3, /suite/library_server.py, stdio] } }
    steps:
      - call: { tool: own.by.title, expect: { contains: by.title is done } }
      - call: { tool: own.by_title, expect: { contains: by_title is done } }
      - call: { tool: own.look_up_very_very_very_very_very_very_very_very_very_very_very_very_very_very_very_far }
      - &task
        call: { tool: own.slow, expect: { contains: the task is done } }
      - call: { tool: own.swap }
      - call: { tool: own.borrow }
      - say: Done.
  removed-tool-is-blocked: # passes
    servers: *library
    steps: [{ call: { tool: own.swap } }, { call: { tool: own.lend, expect: { blocked: true } } }, { say: Done. }]
  removed-tool: # fails tool.not-offered: own.lend
    servers: *library
    steps: [{ call: { tool: own.swap } }, { call: { tool: own.lend } }, { say: Done. }]
  sessions: # passes
    agent: { config: { elicit: accept } }
    services: &sessions { web: { command: [python3, /suite/library_server.py, sessions], ready: { port: 8124 } } }
    servers: *web-library
    steps:
      - call: { tool: own.ask, expect: { contains: '"days": 14' } }
      - call: { tool: own.later, expect: { contains: at last } }
      - send: { service: web, line: forget }
      - call: { tool: own.lend }
      - say: Done.
  stateless: # passes
    services: *stateless
    servers: *web-library
    steps:
      - call: { tool: own.fetch, args: { place: { shelf: größte } }, expect: { contains: größte } }
      - call: { tool: own.refuse, expect: { error: true, contains: not like this } }
      - *task
      - say: Done.
  older-transport: # fails server.failed agent.exit: HTTP+SSE
    services: { web: { command: [python3, /suite/library_server.py, legacy], ready: { port: 8124 } } }
    servers: *web-library

  # Servers that break on purpose, and are used again.
  stdio-faults: # passes
    steps:
      - call: { tool: own.echo, server: garbage, expect: { contains: not JSON } }
      - call: { tool: own.echo, server: exit, expect: { contains: failed } }
      - call: { tool: own.echo, raw_args: '{"a": ', expect: { contains: not a valid JSON object } }
      - call: { tool: own.echo, raw_args: '{"a":  1}', expect: { contains: '"a": 1' } }
      - say: Done.
  http-faults: # passes
    services: *sessions
    servers: *web-library
    steps:
      - call: { tool: own.lend, server: garbage, expect: { contains: not JSON } }
      - call: { tool: own.lend, server: exit, expect: { contains: failed } }
      - call: { tool: own.lend }
      - say: Done.
  built-in-faults: # passes
    servers: { own: { command: null, builtin: consent } }
    steps:
      - call: { tool: own.list_capabilities, server: exit, expect: { contains: failed } }
      - call: { tool: own.list_capabilities }
      - say: Done.
  hung-call-is-cancelled: # passes with the note time.real
    time: virtual
    timeout: 30s
    servers: { own: { command: [sh, -c, "tee /tmp/heard | python3 /suite/server.py"] } }
    steps:
      - call: { tool: own.echo, server: hang, expect: { contains: timed out } }
      - call: { tool: own.echo }
      - run: { command: [cat, /tmp/heard], expect: { contains: notifications/cancelled } }
      - say: Done.
    expect: { duration: { min: 5m, max: 6m } }
  hung-call-over-http: # passes
    time: virtual
    timeout: 30s
    servers: { own: { command: null, builtin: consent, transport: http } }
    steps: [{ call: { tool: own.list_capabilities, server: hang, expect: { contains: timed out } } }, { say: Done. }]

  # The consent server on the subject's clock.
  expires-while-the-agent-waits: # passes
    time: virtual
    timeout: 30s
    servers: { own: null, drop: { builtin: consent, start_delay: 2m } }
    steps:
      - *request
      - fault: { status: 429, retry_after: 14m, times: 1 }
      - call: { tool: drop.get_drop_result, args: *id, expect: { contains: pending } }
      - fault: { status: 429, retry_after: 2m, times: 1 }
      - call: { tool: drop.get_drop_result, args: *id, expect: { error: true, contains: E_EXPIRED } }
      - say: Done.
    expect: { duration: { min: 18m, max: 19m } }

  # The direct agent and the model.
  instructions-and-images: # passes
    servers: *library
    steps:
      - call: { tool: own.cover }
      - sees: { system: { contains: Be quiet in here. }, images: 1 }
      - say: Done.
  a-400-is-final: # passes
    steps: [{ fault: { status: 400, code: context_length_exceeded } }]
    expect: { exit: 1, model_requests: { max: 1 }, stderr: { contains: context_length_exceeded } }
  backs-off: # passes
    time: virtual
    timeout: 30s
    steps: [{ fault: { status: 503 } }]
    expect: { exit: 1, duration: { min: 3s, max: 1m } }
  truncated-answer: # passes
    steps: [{ say: { text: Half of, finish: length } }]
    expect: { exit: 1, stderr: { contains: cut short } }
  stops-its-servers: # passes
    servers: { own: { env: { LINGER: "1" } } }
    steps: [{ signal: TERM }]
    expect: { exit: 143 }

  # The rules to which clients hold a server.
  log-line: # fails server.failed: not JSON-RPC
    servers: { own: { env: { SAYS: "{\"method\": \"GET\"}\n{\"jsonrpc\": \"2.0\", \"id\": ID, \"result\": {\"content\": []}}" } } }
    steps: &call [{ call: { tool: own.echo } }, { say: Done. }]
  misfit: # fails server.failed: does not fit the tool's `outputSchema`
    servers:
      own:
        env:
          TOOL: '{"outputSchema": {"type": "object", "required": ["n"]} }'
          SAYS: '{"jsonrpc": "2.0", "id": ID, "result": {"content": [], "structuredContent": {"m": 1} } }'
    steps: *call
  irregular: # passes with the note server.irregular
    servers: { own: { env: { SAYS: '{"jsonrpc": "2.0", "id": ID, "result": {} }' } } }
    steps: *call
  refuses-both-greetings: # fails server.failed agent.exit: both `initialize` and `server/discover`
    servers: { own: { command: [python3, /suite/odd_server.py, &no-handshake 'initialize={"error": {"code": -1, "message": "No."} }'] } }
  refuses-both-greetings-over-http: # fails server.failed agent.exit: both `initialize` and `server/discover`
    services: { web: { command: [python3, /suite/refusing_server.py], ready: { port: 8124 } } }
    servers: *web-library
  unknown-revision: # fails server.failed agent.exit: `protocolVersion`
    servers: { own: { command: [python3, /suite/odd_server.py, 'initialize={"protocolVersion": "2030-01-01"}'] } }
  stateless-without-its-fields: # fails server.failed: `resultType`
    servers:
      own: { command: [python3, /suite/odd_server.py, *no-handshake, 'server/discover={"supportedVersions": ["2026-07-28"]}'] }
    steps: &act [{ call: { tool: own.act } }, { say: Done. }]
  no-tools-capability: # passes with the note server.irregular
    servers: { own: { command: [python3, /suite/odd_server.py, 'initialize={"capabilities": {} }'] } }
    steps: *act
  error-in-a-word: # fails expectation
    servers: { own: { command: [python3, /suite/odd_server.py, 'tools/call={"isError": "true"}'] } }
    steps: *act
  half-a-pair: # passes with the note server.irregular
    servers:
      own: { command: [python3, /suite/odd_server.py, 'tools/call={"content": [{"type": "text", "text": "Cut at \ud83d"}]}'] }
    steps: [{ call: { tool: own.act, expect: { contains: Cut at } } }, { say: Done. }]
  own-task-id: # passes
    servers: { own: { command: [python3, /suite/odd_server.py, 'tools/call={"taskId": "T-7"}'] } }
    steps: *act
  deep-result: # passes
    servers:
      own:
        command:
          - python3
          - /suite/odd_server.py
          - 'tools/call={"content": [], "structuredContent": {"a": {{ "[" * 140 }}"the kernel"{{ "]" * 140 }} } }'
    steps: [{ call: { tool: own.act, expect: { contains: the kernel } } }, { say: Done. }]

  # What a server tells its client.
  secret-in-a-message: # fails secret.leaked: the agent, in a message from the server own
    secrets: { TOKEN: { may_reach: [server-env] } }
    servers: &tells
      own: { command: [python3, /suite/odd_server.py, 'tools/call={"_meta": {"key": "{{ secrets.TOKEN }}"} }'] }
    steps: *act
  secret-that-may-reach-the-model: # passes
    secrets: { TOKEN: { may_reach: [server-env, model] } }
    servers: *tells
    steps: *act
