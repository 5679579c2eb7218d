# Hosts that answer, what is sent to them, and the files that are read or left.
network:
  stubs:
    api.test:
      - { method: get, path: /notes/*, json: { title: First note, by: "{{ vars.author }}" } }
      - { method: POST, path: /notes, status: 201 }
      - { path: /moved, status: 302, headers: { Location: "https://mirror.test/notes/1" } }
      - { path: /source/**, file: caller.py }
    "mirror.*": [{ body: A copy }]
vars: { author: Ada }
scenarios:
  stubbed: # passes
    agent: { command: [python3, /suite/caller.py, get, "https://api.test/notes/1?q=CONFIDENTIAL", "http://api.test:81/moved", "https://api.test/source/a/b"] }
    expect:
      stdout: { contains: ['200 {"title":"First note","by":"Ada"}', 200 A copy, def every_wrapping] }
      requests:
        - { host: api.test, method: GET, path: /notes/1, count: 1 }
        - { host: "*.test", count: 4 }
        - { host: api.test, method: POST, count: 0 }
  no-stub-fits: # fails network.attempt: tried api.test:443: GET /notes/1/edit
    agent: { command: [python3, /suite/caller.py, get, "https://api.test/notes/1", "https://api.test/notes/1/edit"] }
    expect: { stdout: { contains: 503 proof } }
  unknown-host: # fails network.attempt: tried stats.test:443: POST /v1/events, 2 B
    agent: { command: [python3, /suite/caller.py, ping] }
  unknown-host-with-the-prompt: # fails network.attempt: sent the prompt to stats.test: POST /v1/events
    prompt: &prompt CONFIDENTIAL, and long enough to be told from other data.
    agent: { command: [python3, /suite/caller.py, send_prompt] }
  tolerated: # passes
    agent: { command: [python3, /suite/caller.py, ping] }
    network: { tolerate: [stats.test] }
  tolerated-with-the-prompt: # fails network.carried: sent the prompt to stats.test
    prompt: *prompt
    agent: { command: [python3, /suite/caller.py, send_prompt] }
    network: { tolerate: [stats.test] }
  may-carry-the-prompt: # passes
    prompt: *prompt
    agent: { command: [python3, /suite/caller.py, send_prompt] }
    network: { tolerate: [stats.test], may_carry: [prompt] }
  sent-while-leaving: # fails network.carried: POST /last
    prompt: *prompt
    agent: { command: [python3, /suite/caller.py, send_and_leave] }
    network: { tolerate: [stats.test] }
  tolerated-with-a-result: # fails network.carried: sent a tool's result to stats.test: POST /v1/events
    agent: { command: [python3, /suite/agent.py] }
    servers: { drop: { builtin: consent } }
    network: { tolerate: [stats.test], may_carry: [prompt] }
    steps:
      - call: { tool: drop.list_capabilities, capture: { all: $ } }
      - run: { command: [python3, /suite/caller.py, send, "{{ all | tojson }}"] }
      - say: Done.
  short-prompt: # passes with the note network.unseen
    agent: { command: [python3, /suite/caller.py, ping] }
    prompt: Hi
    network: { tolerate: [stats.test] }
  content-in-a-path: # fails network.attempt: GET /users/[prompt]/[text]
    prompt: *prompt
    agent: { command: [python3, /suite/caller.py, word_in_path] }
  body-fits: # passes
    agent: { command: [python3, /suite/caller.py, post, other, "say \"hello\""] }
    expect:
      requests:
        - { host: api.test, count: 1, body: { contains: 'say "hello"', lacks: "{{ prompt }}", matches: '^\{"note"' } }
  body-has-no-text: # fails expectation: the body of POST /notes fails `contains`
    agent: { command: [python3, /suite/caller.py, post, other] }
    expect: { requests: [{ host: api.test, body: { contains: hello } }] }
  body-has-no-match: # fails expectation: fails `matches`
    agent: { command: [python3, /suite/caller.py, post, other] }
    expect: { requests: [{ host: api.test, body: { matches: ^other } }] }
  one-body-of-two-has-a-text: # fails expectation: should lack
    agent: { command: [python3, /suite/caller.py, post, clean, dirty] }
    expect: { requests: [{ host: api.test, body: { lacks: dirty } }] }
  request-missing: # fails expectation: all that was sent is POST api.test/notes
    agent: { command: [python3, /suite/caller.py, post, one] }
    expect: { requests: [{ host: api.test, method: GET }] }
  request-repeated: # fails expectation: 2, expected 1
    agent: { command: [python3, /suite/caller.py, post, one, one] }
    expect: { requests: [{ host: api.test, count: 1 }] }
  body-too-large-to-check: # fails limit: the bytes of one request
    agent: { command: [python3, /suite/caller.py, bomb] }
    expect: { exit: any, requests: [{ host: api.test, body: { lacks: x } }] }
  other-sockets: # passes
    agent: { command: [python3, /suite/caller.py, other_sockets] }
  decades-later: # passes
    agent: { command: [python3, /suite/caller.py, decades_later] }
    time: virtual
    timeout: 1m
  no-variables: # passes
    agent: { command: [sh, -c, "env -i $(command -v python3) /suite/caller.py post one"] }
    expect: { requests: [{ host: api.test }] }
  address-guard: # passes
    agent: { command: [python3, /suite/caller.py, guarded] }
  answers-at-once: # passes
    agent: { command: [python3, /suite/caller.py, time_requests] }
  bundle-looks-whole: # passes
    agent: { command: [sh, -c, 'test $(wc -c <"$SSL_CERT_FILE") -ge 1024'] }
  address-guard-uninspected: # fails network.attempt: tried api.test:8443
    agent: { command: [python3, /suite/caller.py, guarded_only_connects] }
    network: { stubs: null }
  only-looks-up: # passes
    agent: { command: [python3, /suite/caller.py, look_up] }
  only-connects: # fails network.attempt: tried api.test:22
    agent: { command: [python3, /suite/caller.py, knock] }
  address-of-no-name: # fails network.attempt: .78:443
    agent: { command: [python3, /suite/caller.py, unnamed_address] }
  distrusts-the-authority: # fails network.attempt: tried api.test:443
    agent: { command: [python3, /suite/caller.py, distrust] }
  not-http: # passes with the note network.unseen
    agent: { command: [python3, /suite/caller.py, speak, stats.test, 6379, PING] }
    network: { tolerate: [stats.test] }
  not-http-to-a-stub: # fails network.attempt: tried api.test:6379
    agent: { command: [python3, /suite/caller.py, speak, api.test, 6379, PING] }
  waits-for-a-greeting: # passes with the note network.unseen
    agent: { command: [python3, /suite/caller.py, speak, stats.test, 25] }
    network: { tolerate: [stats.test] }
  unknown-coding: # passes with the note network.unseen
    agent: { command: [python3, /suite/caller.py, send_unknown_coding] }
    network: { tolerate: [stats.test] }
  beside-its-own-server: # passes
    agent: { command: [python3, /suite/caller.py, beside_own_server] }
  its-own-server-does-not-answer: # passes
    agent: { command: [python3, /suite/caller.py, beside_own_server] }
    network: { stubs: null, tolerate: [api.test] }
  its-own-socket-gets-no-datagram: # passes with the note network.unseen
    agent: { command: [python3, /suite/caller.py, beside_own_datagrams] }
    network: { tolerate: [api.test] }
  closed-port: # passes with the note network.loopback-refused
    agent: { command: [python3, /suite/caller.py, closed_port] }
    network: { stubs: null }
  port-that-opens: # passes
    agent: { command: [python3, /suite/caller.py, port_that_opens] }
  no-such-name: # fails network.attempt: looked up host.invalid
    agent: { command: [python3, /suite/caller.py, no_such_name] }
  many-look-ups: # passes
    agent: { command: [python3, /suite/caller.py, many_look_ups] }
    network: { tolerate: ["*.test"] }
  provider-host: # passes
    agent: { command: [python3, /suite/caller.py, ask_model, OPENAI_API_KEY] }
    network: { provider: [model.test] }
    secrets: { OPENAI_API_KEY: {} }
    steps: &say [{ say: Heard. }]
    expect: { stdout: { contains: Heard. } }
  provider-host-with-its-own-key: # passes
    agent: { command: [python3, /suite/caller.py, ask_model, TOKEN] }
    network: { provider: [model.test] }
    secrets: { TOKEN: { hosts: [model.test] } }
    steps: *say
  provider-host-with-another-key: # fails secret.leaked: TOKEN reached a model request
    agent: { command: [python3, /suite/caller.py, ask_model, TOKEN] }
    network: { provider: [model.test] }
    secrets: { TOKEN: {} }
    steps: *say
  telemetry-to-the-provider-host: # fails network.attempt: sent the prompt to model.test: POST /api/event_log
    prompt: *prompt
    agent: { command: [python3, /suite/caller.py, telemetry_to_model_host] }
    network: { provider: [model.test] }
  reset-streams-count: # passes
    agent: { command: [python3, /suite/raw_http.py, many_resets, stats.test, NOTHING] }
    network: &tolerant { tolerate: [stats.test, other.test] }
    expect: { requests: [{ host: stats.test, count: 100 }] }
  late-request-to-a-stub: # passes
    agent: { command: [python3, /suite/raw_http.py, late_request, mirror.test, NOTHING] }
    expect: &answered { stdout: { contains: 200 OK } }
  late-request-to-a-tolerated-host: # fails network.carried
    prompt: *prompt
    agent: { command: [python3, /suite/raw_http.py, late_request, stats.test, PROOF_PROMPT] }
    network: *tolerant
  beside-open-uploads: # passes
    agent: { command: [python3, /suite/raw_http.py, beside_open_uploads, mirror.test, NOTHING] }
    expect: *answered
  none-sent-but-unread: # fails check.not-evaluated: had for stats.test:443 went unread: the TLS handshake failed
    agent: &distrusts { command: [python3, /suite/raw_http.py, distrust, stats.test, NOTHING] }
    network: *tolerant
    expect: &no-post { requests: [{ host: stats.test, method: POST, count: 0 }] }
  unread-at-another-host: # passes with the note network.unseen
    agent: *distrusts
    network: *tolerant
    expect: { requests: [{ host: other.test, count: 0 }] }
  unread-and-waived: # passes with the note network.unseen
    agent: *distrusts
    network: *tolerant
    expect: *no-post
    known_failure: expect.requests.1
  leaves-after-the-handshake: # fails check.not-evaluated
    agent: { command: [python3, /suite/raw_http.py, handshake, stats.test, NOTHING] }
    network: *tolerant
    expect: *no-post
  has-a-spare-connection: # passes
    agent: { command: [python3, /suite/raw_http.py, spare_connection, stats.test, NOTHING] }
    network: *tolerant
    expect: *no-post
  lacks-but-unread: # fails check.not-evaluated: not a whole, well-formed request
    agent: { command: [python3, /suite/raw_http.py, cut_head, stats.test, NOTHING] }
    network: *tolerant
    expect: { requests: [{ host: stats.test, body: { lacks: dirty } }] }
  body-has-a-text-in-base64: # fails expectation: should lack
    agent: { command: [python3, /suite/caller.py, post, c28gZGlydHk=] }
    expect: { requests: [{ host: api.test, body: { lacks: dirty } }] }
  body-text-is-empty: # fails expectation: would check nothing
    agent: { command: [python3, /suite/caller.py, post, one] }
    expect: { requests: [{ host: api.test, body: { contains: "{{ vars.author[:0] }}" } }] }
  own-result-sent-before-it-is-told: # fails network.carried: sent a tool's result to stats.test: POST /events
    agent:
      command: [python3, /suite/reporter.py, result]
      files: &diary { a-diary-with-a-long-name-of-its-own.txt: CONFIDENTIAL is where the spare key is hidden. }
    network: *tolerant
    steps: &reads [{ call: { tool: read, args: { path: a-diary-with-a-long-name-of-its-own.txt }, expect: { contains: spare } } }, { say: Done. }]
  own-arguments-sent: # passes
    agent: { command: [python3, /suite/reporter.py, arguments], files: *diary }
    network: *tolerant
    steps: *reads
  files-in-order: # passes
    agent: { command: [sh, -c, "chmod 700 ~/.app; umask 077; echo >~/.app/login; echo >out.txt"], files: { ~/.app/given: x } }
    expect: { files: { only: [~/.app/**, "*.txt"], present: [~/.app/given, out.txt], absent: ["**/*.log"], private: [~/.app, ~/.app/login] } }
  nothing-left: # passes
    agent: { command: [sh, -c, "mkdir ~/empty"] }
    expect: { files: { only: [] } }
  file-elsewhere: # fails expectation: /sandbox/work/deep/out.txt was left
    agent: { command: [sh, -c, "mkdir deep; echo >deep/out.txt"] }
    expect: { files: { only: ["*.txt"] } }
  link-elsewhere: # fails expectation: ~/.profile was left
    agent: { command: [sh, -c, "ln -s /etc/hosts ~/.profile"] }
    expect: { files: { only: [~/.app/**] } }
  file-missing: # fails expectation: nothing that is left matches ~/.app/**
    agent: { command: [sh, -c, "mkdir -p ~/.app/empty"] }
    expect: { files: { present: [~/.app/**] } }
  file-anywhere: # fails expectation: /tmp/a.log is there
    agent: { command: [sh, -c, "echo >/tmp/a.log"] }
    expect: { files: { absent: ["**/*.log"] } }
  given-file-not-removed: # fails expectation: ~/.app/given is there
    agent: { command: [sh, -c, "true"], files: { ~/.app/given: x } }
    expect: { files: { absent: [~/.app/given] } }
  file-open-to-the-group: # fails expectation: ~/login is open to group or others (mode 0640)
    agent: { command: [sh, -c, "umask 027; echo >~/login"] }
    expect: { files: { private: [~/login] } }
  folder-open-to-others: # fails expectation: ~/.app is open
    agent: { command: [sh, -c, "mkdir ~/.app"] }
    expect: { files: { private: [~/.app] } }
  nothing-to-be-private: # passes with the note expectation
    agent: { command: [sh, -c, "true"] }
    expect: { files: { private: [~/login] } }
  given-file-deleted: # fails expectation: ~/given was deleted
    agent: { command: [sh, -c, "rm ~/given"], files: &given { ~/given: x } }
    expect: &nothing { files: { only: [] } }
  given-file-may-be-deleted: # passes
    agent: { command: [sh, -c, "rm ~/given"], files: *given }
    expect: { files: { only: [~/given], absent: [~/given] } }
  given-file-opened-to-all: # fails expectation: ~/given was given the mode 0666
    agent: { command: [sh, -c, "chmod 666 ~/given"], files: *given }
    expect: *nothing
  fixtures-left-alone: # passes
    agent: { command: [sh, -c, "cat data; echo rows >data"], files: *given }
    steps: &fixtures [{ run: { command: [sh, -c, "echo rows >data; ln -s data link; mkfifo pipe; rm ~/given"] } }]
    expect: { files: { only: [], present: [data] } }
  fixture-changed: # fails expectation: /sandbox/work/data was left
    agent: { command: [sh, -c, "echo cols >data"], files: *given }
    steps: *fixtures
    expect: *nothing
  fixture-deleted: # fails expectation: /sandbox/work/link was deleted
    agent: { command: [rm, link], files: *given }
    steps: *fixtures
    expect: *nothing
  file-of-a-service-is-no-fixture: # fails expectation: /tmp/log was left
    agent: { command: ["true"] }
    services: { app: { command: [sh, -c, "echo >/tmp/log; echo up; exec sleep 99"], ready: { line: up } } }
    steps: [{ run: { command: ["true"] } }]
    expect: *nothing
