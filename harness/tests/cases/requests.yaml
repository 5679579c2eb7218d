time: virtual
agent:
  use: direct
  files: { given.txt: CONFIDENTIAL }
servers:
  chores: { command: [python3, /suite/chore_server.py] }
scenarios:
  requests-and-codes: # passes
    steps:
      - request: { server: chores, method: tools/list, capture: { first: "$.tools[0].name" }, expect: { json: { "$.tools[1].name": ask } } }
      - request: { server: chores, method: tools/call, params: { name: "{{ first }}", arguments: { minutes: 2 } }, expect: { progress: 2 } }
      - request: { server: chores, method: nothing, expect: { error: -32601, contains: No such method } }
      - &done { say: Done. }
  another-code: # fails expectation: with the error -32601, not -32602
    steps: [{ request: { server: chores, method: nothing, expect: { error: -32602 } } }, *done]
  a-tools-error-has-no-code: # fails expectation: no JSON-RPC code
    network: { stubs: { api.test: [{ status: 500 }] } }
    steps: [{ call: { tool: chores.post, args: { body: a }, expect: { error: -32603 } } }, *done]
  a-crash-is-no-answer: # fails server.failed expectation
    steps: [{ request: { server: chores, method: die, expect: { error: any } } }, *done]
  a-resource-without-content: # fails server.failed: without `contents`
    steps: [{ request: { server: chores, method: resources/read, params: { uri: "a:b" } } }, *done]

  in-time-with-progress: # passes
    steps:
      - idle: 2h
      - parallel:
          - { tool: chores.work, args: { minutes: 2 }, expect: { within: 125s, progress: 2, json: { "$.done": [2] } } }
          - { tool: chores.work, args: { minutes: 3 }, expect: { progress: 3 } }
      - *done
    expect: { duration: { min: 123m, max: 124m } }
  too-slow: # fails expectation: not answered in time
    steps: [{ call: { tool: chores.work, args: { minutes: 2 }, expect: { within: 119s } } }, *done]
  progress-of-another-request: # fails expectation: too few progress
    steps: [{ call: { tool: chores.work, args: { minutes: 1, token: other }, expect: { progress: 1 } } }, *done]
  another-field: # fails expectation: a field in the result
    steps: [{ call: { tool: chores.work, args: { minutes: 0 }, expect: { json: { "$.done": [1] } } } }, *done]
  what-follows-a-cancellation-is-no-answer: # passes
    steps:
      - call: { tool: chores.work, args: { minutes: 3 }, client: { cancel_after: 90s } }
      - idle: 5m
      - call: { tool: chores.work, args: { minutes: 0 }, expect: { json: { "$.done": [0] } } }
      - *done
  the-client-answers: # passes
    agent: { config: { roots: ["file:///shelf"] } }
    steps:
      - call: { tool: chores.ask, args: { method: elicitation/create }, client: { elicit: { jars: 3 } }, expect: { json: { "$.result.content.jars": 3 } } }
      - call: { tool: chores.ask, args: { method: elicitation/create }, expect: { contains: decline } }
      - call: { tool: chores.ask, args: { method: sampling/createMessage }, client: { sample: Quinces }, expect: { contains: Quinces } }
      - call: { tool: chores.ask, args: { method: roots/list }, expect: { contains: "file:///shelf" } }
      - *done

  what-changes-nothing-is-no-write: # passes
    steps:
      - call:
          tool: chores.shell
          args: { line: ": >> given.txt; cat given.txt > /dev/null; rm -f gone; mkdir folder; touch /suite/new; mv gone there" }
          expect: { writes: [] }
      - call: { tool: chores.shell, args: { line: "cd folder && echo a > b.tmp && mv b.tmp b" }, expect: { writes: [folder/b, "**/*.tmp"] } }
      - *done
  a-child-writes-through-a-link: # fails expectation: changed a file
    steps: [{ call: { tool: chores.shell, args: { line: "ln -s given.txt link; echo a >> link" }, expect: { writes: [link] } } }, *done]
  a-file-is-moved-away: # fails expectation: changed a file
    steps: [{ call: { tool: chores.shell, args: { line: mv given.txt /tmp/a }, expect: { writes: [/tmp/*] } } }, *done]
  a-file-was-open-already: # fails expectation: changed a file
    steps: [{ call: { tool: chores.log, expect: { writes: [] } } }, *done]
  a-file-is-mapped: # fails expectation: changed a file
    steps: [{ call: { tool: chores.patch, expect: { writes: [] } } }, *done]

  stubs-take-turns: # passes
    services: { echo: { command: [python3, /suite/chore_server.py, "8401"], ready: { port: 8401 } } }
    network:
      stubs:
        api.test:
          - { when: { body: slow }, delay: 1m }
          - { when: { headers: { User-Agent: Python } }, times: 1, delay: 10s, body: The first. }
          - { service: echo }
    steps:
      - call: { tool: chores.post, args: { body: slow }, expect: { error: true, within: 31s } }
      - call: { tool: chores.post, args: { body: one }, expect: { contains: The first. } }
      - call: { tool: chores.post, args: { body: two }, expect: { contains: "api.test/a?b got two" } }
      - *done
    expect: { duration: { min: 40s } }

  http-heads: # passes
    servers: &guarded { chores: null, web: { builtin: scripted, transport: http, token: letmein, offers: { read: {} } } }
    steps:
      - request:
          server: web
          method: tools/list
          headers: { Authorization: null }
          expect: { status: 401, headers: { WWW-Authenticate: Bearer, X-Debug: null } }
      - call: { tool: web.read }
      - *done
  another-status: # fails expectation: another HTTP status
    servers: *guarded
    steps: [{ request: { server: web, method: tools/list, expect: { status: 401 } } }, *done]
  a-refusal-is-an-error: # fails expectation: answered with an error
    servers: *guarded
    steps: [{ request: { server: web, method: tools/list, headers: { Authorization: Bearer wrong } } }, *done]
