# An agent that is a long-lived server, with a client as its `command`.
agent:
  serve: { command: [/usr/bin/python3, -SB, /suite/function_agent.py, serve], ready: { port: 8500 } }
  command: [/usr/bin/python3, -SB, /suite/function_agent.py, ask, "{{ prompt }}"]
  probe: { tool: get_stock, args: { item: jam, shelf: top }, contains: 17 jars }
scenarios:
  answers: # passes
    time: virtual
    steps: &plain [{ call: { tool: probe } }, &done { say: That is all. }]
    expect: { faithful: true, stdout: { contains: That is all., lacks: POST } }
  drops-results: # fails expectation
    agent: { env: { TRAITS: drops-results } }
    steps: *plain
  starts-again: # passes
    steps: [*done, { restart: {} }, *done]
  asks-before-it-is-ready: # passes
    agent: { env: { TRAITS: warms-up } }
    steps: [{ call: { tool: probe } }, { say: Warm. }, *done]
    expect: { stdout: { contains: That is all., lacks: Warm. } }
  reports-an-outage: # passes
    time: virtual
    steps: &outage [{ fault: { status: 503 } }]
    expect: { exit: nonzero }
  crashes-in-an-outage: # fails agent.exit: the agent's server exited with 3
    time: virtual
    agent: { env: { TRAITS: crashes } }
    steps: *outage
    expect: { exit: any }
  ends-at-once: # fails agent.exit: ended before it was ready
    agent: { env: { TRAITS: ends-at-once } }
    expect: { exit: any }
  ignores-sigterm: # fails process.orphaned
    agent: { env: { TRAITS: ignores-sigterm } }
    steps: [*done]
  is-signalled: # passes
    steps: &signalled [{ call: { tool: probe } }, { signal: TERM }]
    expect: { exit: 1, exit_message: RemoteDisconnected }
  hangs-at-a-signal: # fails agent.exit: the agent's server was still running
    agent: { env: { TRAITS: hangs } }
    steps: *signalled
    expect: { exit: 1 }
  drains-in-time: # passes
    time: virtual
    agent: { env: { TRAITS: drains } }
    steps: *signalled
    expect: { exit: 1, exit_within: 1m }
  drains-too-long: # fails agent.exit: expected within
    time: virtual
    agent: { env: { TRAITS: drains } }
    steps: *signalled
    expect: { exit: 1, exit_within: 10s }
  leaves-a-child-at-a-signal: # fails process.orphaned: sleep
    agent: { env: { TRAITS: has-a-child } }
    steps: *signalled
    expect: { exit: 1 }
  crashes-at-a-signal: # fails agent.exit: was killed by signal 11 as it shut down
    agent: { env: { TRAITS: crashes-at-sigterm } }
    steps: *signalled
    expect: { exit: any }
  crashes-at-its-dismissal: # fails agent.exit: was killed by signal 11 as it shut down
    agent: { env: { TRAITS: crashes-at-sigterm } }
    steps: [*done]
  calls-home: # fails network.attempt
    agent: { env: { TRAITS: calls-home } }
    steps: [*done]
