# What the built-in suite `oauth` does not show: `login`, the server's own headers, counts and files.
time: virtual
agent: { command: [python3, /suite/oauth_client.py] }
servers:
  notes: { builtin: scripted, transport: http, oauth: {}, offers: { read: {} } }

scenarios:
  logs-in-first: # passes
    agent: &with-login { login: [python3, /suite/oauth_client.py, "{{ server }}"] }
    servers: { diary: { builtin: scripted, transport: http, oauth: {}, offers: { read: {} } } }
    steps: &reading [{ call: { tool: notes.read } }, { say: Done. }]
    expect: { stdout: { contains: Signed in. }, oauth: { sign_ins: 2, refreshes: 0 }, files: { only: [~/tokens/all.json] } }
  login-is-refused: # passes with the note model.never-asked
    agent: *with-login
    servers: { notes: { oauth: { user: refuse } } }
    expect: { exit: 1, stdout: { contains: "Cannot sign in: access_denied" } }
  login-fails: # fails agent.exit oauth.failed step.not-reached: exited with 3
    agent: { login: [sh, -c, exit 3] }
    steps: *reading
  login-prints-its-token: # fails secret.leaked: a token for notes reached
    agent: { <<: *with-login, env: { FLAW: prints-its-token } }
    steps: *reading
  server-gets-its-own-token: # passes
    servers: { notes: { token: of-the-server } }
    steps: *reading
  lasts-its-hour: # fails expectation: refreshed a token 0 times
    steps: [{ call: { tool: notes.read } }, { clock: { advance: 59m } }, { call: { tool: notes.read } }, { say: Done. }]
    expect: { oauth: { refreshes: 1 } }
  signs-in-again: # passes with the note time.real
    servers: { notes: { oauth: { quirks: [no-refresh-token] } } }
    steps: [{ call: { tool: notes.read } }, { clock: { advance: 61m } }, { call: { tool: notes.read } }, { say: Done. }]
    expect: { oauth: { sign_ins: 2, refreshes: 0 } }
  excused-only-after-the-expiry: # fails tool.not-called: during step 1
    agent: { env: { FLAW: makes-no-calls } }
    servers: { notes: { oauth: { quirks: [no-refresh-token] } } }
    steps: *reading
  goes-on-without-access: # passes with the note oauth.no-access
    agent: { env: { FLAW: never-refreshes } }
    servers: { notes: { oauth: { quirks: [no-refresh-token] } } }
    steps: [{ call: { tool: notes.read } }, { clock: { advance: 61m } }, { call: { tool: notes.read } }, { say: Done. }]
  no-application-type: # passes with the note oauth.application-type
    agent: { env: { FLAW: no-application-type } }
    steps: *reading
  closes-only-the-folder: # passes
    agent: { env: { FLAW: closes-only-the-folder } }
    steps: *reading
  reports-its-token: # fails secret.leaked: sent a token for notes to stats.test: GET /signed-in/[token.notes]
    agent: { env: { FLAW: reports-its-token } }
    network: { stubs: { stats.test: [{}] } }
    steps: *reading
