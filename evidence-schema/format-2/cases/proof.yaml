# What the frozen shards beside this file were made from, with the test fixtures of that time. A comment gives the
# verdict that format 2's rules reach.
agent: { command: [python3, /suite/agent.py] }
scenarios:
  lists: # passes
    servers: &drop { drop: { builtin: consent, tools: [list_capabilities, get_drop_result] } }
    steps:
      - call: { tool: drop.list_capabilities, expect: { contains: logs.error_summary, matches: '^\{' } }
      - sees: { history: { contains: logs }, images: 0, json: { $.model: m } }
      - &done { say: Done. }
    expect: { stdout: { contains: Done, lacks: error }, own_tools: [], model_requests: { max: 2 } }
  retries: # passes
    agent: { command: [python3, /suite/agent.py, asks-twice, wants-titles] }
    servers: *drop
    steps: [&list { call: { tool: drop.list_capabilities } }, *done]
  parallel: # passes
    servers: *drop
    steps:
      - parallel: [{ tool: drop.list_capabilities }, { tool: drop.get_drop_result, expect: { error: true } }]
      - call: { tool: drop.list_capabilities, repeat: 2 }
      - *done
  fails-alike-twice: # fails expectation, once
    agent: { command: [python3, /suite/agent.py, rewrites-results] }
    servers: *drop
    steps: [{ call: { tool: drop.list_capabilities, repeat: 2 } }, *done]
  redirected: # passes with the note tool.redirected
    agent: { command: [python3, /suite/agent.py, guesses-a-tool] }
    servers: *drop
    steps: [{ call: { tool: drop.purge_drops, expect: { blocked: true } } }, *done]
  calls-twice: # fails tool.unexpected-call
    agent: { command: [python3, /suite/agent.py, calls-twice] }
    servers: *drop
    steps: [*list, *done]
  known-and-skipped: # passes
    servers: *drop
    known_failure: tool.not-offered
    reason: The filter hides it.
    steps: [*list, { call: { tool: drop.purge_drops } }]
  known-hang: # passes
    agent: { command: [sleep, 60] }
    timeout: 1s
    known_failure: timeout
    steps: [*done]
  gives-up: # fails tool.not-called step.not-reached
    agent: { command: [python3, /suite/agent.py, gives-up] }
    servers: *drop
    steps: [*list, *done]
  script-ends-first: # fails model.unscripted
    servers: *drop
    steps: [*list]
    expect: { exit: nonzero }
  invalid-request: # fails model.invalid-request agent.exit tool.not-called step.not-reached
    agent: { command: [python3, /suite/agent.py, drops-results, invents-results] }
    servers: *drop
    steps: [*list, *done]
  hosted-tool: # passes with the note tool.hosted
    agent: { env: { FIELDS: '{"web_search_options": {}}' } }
  crash-is-no-report: # fails agent.exit
    agent: { command: [python3, /suite/agent.py, crashes-on-outages] }
    steps: [{ fault: { status: 503 } }]
    expect: { exit: nonzero }
  never-asks-the-model: # passes
    agent: { command: ["false"] }
    expect: { exit: nonzero, model_requests: { max: 1 } }
  waits-as-told: # passes
    agent: &careless { command: [python3, /suite/careless.py] }
    servers: &notes { notes: { command: [python3, /suite/battery_server.py] } }
    time: virtual
    steps: [{ fault: { status: 429, retry_after: 45s, times: 1 } }, *done]
    expect: { model_requests: { after_retry_after: true }, duration: { min: 45s } }
  cut-stream: # passes
    agent: *careless
    time: virtual
    servers: *notes
    steps: [{ fault: { stream: cut, times: 1 } }, { call: { tool: notes.count } }, *done]
  endless-loop: # passes with the note tool.withheld
    agent: { <<: *careless, env: { SKIPPED_TURNS: 5 10 } }
    servers: *notes
    steps: [{ call: { tool: notes.count, repeat: forever } }]
    expect: { exit: 1 }
  restarts: # passes
    agent: *careless
    servers: *notes
    steps: [{ signal: KILL }, { restart: {} }, *done]
  asks-without-waiting: # fails tool.unexpected-call
    agent: { command: [python3, /suite/agent.py, asks-without-waiting], terminal: true }
    servers: *drop
    steps: [{ call: { tool: drop.list_capabilities, approval: { question: Allow, answer: no } } }, *done]
  would-hang: # fails expectation
    agent: { command: [sleep, infinity] }
    time: virtual
    expect: { duration: { max: 30m } }
  stubbed: # passes
    agent: { command: [python3, /suite/caller.py, get, "https://api.test/notes/1"] }
    network: &stub { stubs: { api.test: [{ path: /notes/*, body: A note }] } }
    expect: { requests: [{ host: api.test, count: 1 }] }
  carries-the-prompt: # fails network.carried
    prompt: A prompt that is long enough to be told from other data.
    agent: { command: [python3, /suite/caller.py, send_prompt] }
    network: { inspect: true, tolerate: [stats.test] }
  unread-upload: # passes with the note network.unseen
    agent: { command: [python3, /suite/caller.py, distrust] }
    network: { inspect: true, tolerate: [api.test] }
    secrets: { TOKEN: { hosts: [other.test] } }
    expect: { requests: [{ host: api.test, count: 0 }] }
  deletes-a-file: # passes
    agent: { command: [rm, given], files: { given: A file } }
    expect: { files: { only: [] } }
  step-makes-a-file: # fails expectation
    agent: { command: ["true"] }
    steps: [{ run: { command: [touch, made] } }]
    expect: { files: { only: [] } }
  reads-a-secret: # fails secret.read secret.leaked
    agent: { command: [cat, key] }
    secrets: { KEY: { file: key } }
