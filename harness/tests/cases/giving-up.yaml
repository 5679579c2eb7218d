# What `may_give_up`, `known_from` and a list in `exit` allow, and when an answer has been given.
agent: { command: [python3, -S, /suite/team_agent.py] }

scenarios:
  goes-on: # passes
    steps: &may-give-up [&fault { fault: { status: 503, times: 1, may_give_up: true } }, &done { say: Done. }]
    expect: &says-done { stdout: { contains: Done. } }
  gives-up: # passes with the note agent.gave-up
    agent: &gives-up { env: { HABITS: gives-up } }
    network: { stubs: { api.test: [{ body: Hello. }] } }
    steps: *may-give-up
    expect: { <<: *says-done, files: { present: [answer.txt] }, requests: [{ host: api.test }], duration: { min: 1m } }
  gives-up-without-leave: # fails agent.exit step.not-reached
    agent: *gives-up
    steps: [{ fault: { status: 503, times: 1 } }, *done]
  success-is-no-giving-up: # fails step.not-reached
    agent: { env: { HABITS: gives-up hides-failures } }
    steps: *may-give-up
  crash-is-no-giving-up: # fails agent.exit step.not-reached
    agent: { env: { HABITS: gives-up aborts } }
    steps: *may-give-up
  lacks-is-never-waived: # fails expectation
    agent: *gives-up
    steps: *may-give-up
    expect: { stderr: { lacks: "failed:" } }
  leave-ends-with-the-next-answer: # fails agent.exit tool.not-called step.not-reached
    agent: { env: { HABITS: breaks-at-its-second-call } }
    servers: &notes { notes: { builtin: scripted, offers: { read: {} } } }
    steps: [*fault, &read { call: { tool: notes.read } }, *read, *done]
  leave-ends-with-the-next-request: # fails agent.exit
    agent: { env: { HABITS: exits-3-on-sigterm } }
    steps: [*fault, { signal: TERM }]
  gives-up-with-its-helper: # passes with the note agent.gave-up
    agent: *gives-up
    steps: &delegates [&delegate { call: { tool: delegate, args: { task: Check the shelf. } } }, *delegate, *done]
    conversations: &helper { helper: { when: { user: Check the shelf }, repeat: true, steps: *may-give-up } }
  helpers-leave-covers-no-later-bug: # fails agent.exit step.not-reached
    agent: { env: { HABITS: gives-up outlives-its-helpers breaks-at-its-second-call } }
    steps: *delegates
    conversations: *helper
  gives-up-on-one-user: # passes with the note agent.gave-up
    agent: { <<: *gives-up, command: [python3, -S, /suite/team_agent.py, Check the shelf.] }
    steps: [{ fault: { delay: 100ms } }, *done]
    conversations: *helper
  gives-up-at-a-full-context: # passes with the note agent.gave-up
    agent: *gives-up
    servers: *notes
    provider: { context_window: 1000, may_give_up: true }
    steps: &fills [{ call: { tool: notes.read, result: "{{ 'A long line. ' * 500 }}" } }, *done]
  gives-up-at-a-full-context-without-leave: # fails agent.exit step.not-reached
    agent: *gives-up
    servers: *notes
    provider: { context_window: 1000 }
    steps: *fills

  ## Late answers.
  gives-up-waiting: # passes with the note agent.gave-up
    time: virtual
    agent: &impatient { env: { HABITS: impatient gives-up } }
    steps: [{ fault: { delay: 1m, may_give_up: true } }, *done]
  hangs-up: # fails step.not-reached: hung up
    time: virtual
    agent: *impatient
    steps: [{ fault: { delay: 1m } }, *done]
    expect: { exit: any }
  leave-is-for-its-own-delay: # fails step.not-reached agent.exit
    time: virtual
    agent: *impatient
    servers: *notes
    steps: [{ fault: { delay: 1ms, times: 1, may_give_up: true } }, *read, { fault: { delay: 1m } }, *done]
  hangs-up-and-asks-again: # passes
    time: virtual
    agent: { env: { HABITS: impatient } }
    steps: [{ fault: { delay: 1m, times: 1 } }, *done]
  waits: # passes
    time: virtual
    steps: &busy [{ fault: { status: 429, retry_after: 30s, times: 1 } }, { fault: { delay: 1m } }, *done]
    expect: &waits { model_requests: { after_retry_after: true } }
  late-answer-hides-no-haste: # fails expectation: when told to wait
    time: virtual
    agent: { env: { HABITS: never-waits } }
    steps: *busy
    expect: *waits

  ## Lists of statuses.
  error-is-in-the-list: # passes
    steps: &refused [{ fault: { status: 400 } }]
    expect: &no-crash { exit: [0, nonzero] }
  crash-is-not: # fails agent.exit
    agent: { env: { HABITS: aborts } }
    steps: *refused
    expect: *no-crash

  ## Failures that are known only from a step on.
  attempt-in-time: # passes
    agent: { command: [sh, -c, "python3 -S /suite/team_agent.py; getent hosts stats.test; true"] }
    known_failure: network.attempt
    known_from: 1
    steps: [*done]
  attempt-too-early: # fails network.attempt
    agent: { command: [sh, -c, "getent hosts stats.test; python3 -S /suite/team_agent.py; getent hosts stats.test; true"] }
    known_failure: network.attempt
    known_from: 1
    steps: [*done]
  wrong-tools-too-early: # fails expectation
    servers: *notes
    known_failure: expect.tools
    known_from: 2
    steps: [*read, *done]
    expect: { tools: [] }
  hang-up-too-early: # fails step.not-reached
    time: virtual
    agent: { env: { HABITS: impatient gives-up takes-turns hides-failures }, command: [python3, -S, /suite/team_agent.py, I am Bob.] }
    known_failure: step.not-reached
    known_from: 4
    steps: [{ fault: { delay: 1m, times: 1 } }, *done, { say: Hello. }, { run: { command: ["true"] } }]
