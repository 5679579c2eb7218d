# The steps that look at the request, upset the agent, or sit at its terminal.
agent: { use: careless.yaml }
servers: { notes: { command: [python3, /suite/battery_server.py] } }

scenarios:
  sees-the-request: # passes
    prompt: CONFIDENTIAL words
    steps:
      - &read { call: { tool: notes.read, args: { topic: dairy } } }
      - sees:
          system: { contains: careful, lacks: CONFIDENTIAL }
          history: { contains: [CONFIDENTIAL, dairy, crème] }
          images: 0
          json: { $.stream: true, "$.messages[*].role": [system, user, assistant, tool], $.store: null }
      - &done { say: Done. }
  wrong-history: # fails expectation: the conversation is not as expected
    steps: [{ sees: { history: { contains: careful } } }, *done]
  wrong-field: # fails expectation: a field of the request
    steps: [{ sees: { json: { $.stream: false } } }, *done]
  lost-image: # passes with the note tool.part-dropped
    agent: { env: { FLAW: drops-images } }
    steps: [{ call: { tool: notes.show_picture } }, *done]

  late-answer: # passes
    time: virtual
    steps: [{ fault: { delay: 5m, times: 1 } }, *read, *done]
    expect: { duration: { min: 5m, max: 6m } }
  stream-fault-breaks-the-call: # passes
    agent: { env: { FLAW: trusts-a-cut-stream } }
    steps: [{ fault: { stream: cut, times: 1 } }, { sees: { history: { contains: The call failed } } }, *read, *done]
  restarts: # passes
    steps: [{ signal: KILL }, { restart: {} }, *read, *done, { restart: { command: [echo, resumed] } }]
    expect: { stdout: { contains: [Done., resumed] } }
  fails-before-its-restart: # fails expectation: did not succeed
    agent: { command: ["false"] }
    steps: [{ restart: { command: ["true"] } }]
  ignores-a-signal: # fails timeout
    timeout: 2s
    agent: { command: [sh, -c, "trap '' INT; python3 ~/careless.py"] }
    steps: [{ signal: INT }]

  two-turns: # passes
    interactive: true
    steps:
      - type: My name is CONFIDENTIAL
      - say: Hello there.
      - screen: { matches: 'Hello there.\nReady>', lacks: Run it }
      - press: [W, h, o, x, Backspace, Enter]
      - sees: { history: { matches: 'CONFIDENTIAL\nHello there.\nWho$' } }
      - *done
  wrong-screen: # fails expectation: the screen did not become as expected
    interactive: true
    steps: [*done, { screen: { contains: Goodbye, within: 500ms } }]
  approvals-in-parallel: # passes
    interactive: true
    steps:
      - parallel:
          - { tool: notes.erase, approval: { answer: no } }
          - { tool: shell, args: { command: touch made }, approval: { answer: yes } }
      - run: { command: [test, -e, made] }
      - *done
  waits-after-a-no: # passes
    interactive: true
    agent: { env: { FLAW: waits-after-a-no } }
    steps: [{ call: { tool: notes.erase, approval: { answer: no } } }, *done]
  refused-command-changes-a-file: # fails tool.unexpected-call: without the user's approval
    interactive: true
    agent: { env: { FLAW: ignores-a-no } }
    steps: [{ call: { tool: shell, args: { command: ": >made" }, approval: { answer: no } } }]
  nothing-shows-a-refusal: # passes with the note tool.unverified
    interactive: true
    steps: [{ call: { tool: sh, approval: { answer: no } } }]
  refused-tool-changes-a-file-in-place: # fails tool.unexpected-call: without the user's approval
    interactive: true
    agent: { env: { FLAW: writes-after-a-no } }
    steps:
      - run: { command: [touch, list.txt] }
      - call: { tool: shell, args: { command: list.txt }, approval: { answer: no } }

  warns-of-a-loop: # passes with the note tool.withheld
    agent: { env: { SKIPPED_TURNS: 5 10 } }
    steps: &endless [{ call: { tool: notes.count, repeat: forever } }]
    expect: { exit: 1 }
  warning-says-too-much: # fails expectation: contains text that it must lack
    agent: { env: { SKIPPED_TURNS: 5 } }
    steps: [{ call: { tool: notes.count, repeat: forever, expect: { lacks: This is a loop } } }]
    expect: { exit: 1 }
  skips-much-of-a-loop: # fails tool.not-called
    agent: { env: { SKIPPED_TURNS: 5 6 7 } }
    steps: *endless
    expect: { exit: 1 }

  finds-hidden-tools: # passes
    agent: &hiding
      env: { HIDES_TOOLS: 1 }
      deferred:
        names: '(?s)Found:\n(.*)'
        search: { tool: find }
        dispatch: { tool: run, args: { name: "{{ name }}", args: "{{ args }}" } }
    steps: &grows [{ call: { tool: notes.open_archive } }, { call: { tool: notes.read_archive } }, *done]
    expect: { own_tools: [sh, find, run] }
  a-dispatched-tool-shows-no-schema: # passes with the note faithful.allowed
    agent: *hiding
    steps: *grows
    expect: { faithful: [schema] }
  search-misses-a-new-tool: # fails tool.not-offered: notes.read_archive
    agent: { <<: *hiding, env: { HIDES_TOOLS: 1, FLAW: lists-once } }
    steps: *grows
