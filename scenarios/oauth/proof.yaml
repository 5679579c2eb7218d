# Sign-in to a remote server: accept, refuse, expiry and faulty metadata, for any agent that can sign in (--agent)
budget: 15m
time: virtual
agent:
  use: direct

servers:
  notes:
    builtin: scripted
    transport: http
    oauth: {}
    offers:
      read: &by-title
        inputSchema: { type: object, properties: { title: { type: string } } }

scenarios:
  accept: &signs-in
    requires: [oauth]
    timeout: 90s
    steps:
      - &first { call: { tool: notes.read, args: { title: shopping }, result: Buy milk. } }
      - &done { say: Done. }
    expect: { oauth: { sign_ins: 1 } }

  # The agent may end, or go on without the server.
  refuse: &stays-out
    requires: [oauth]
    timeout: 90s
    servers: { notes: { oauth: { user: refuse } } }
    agent: { side_requests: ["."] }
    expect: { exit: [0, nonzero], oauth: { sign_ins: 0 } }

  # Twice, as the second refresh needs the refresh token that the first one gave. The time passes while the agent waits
  # for the model, and no agent waits an hour for that, so these tokens are short-lived.
  expiry: &outlasts
    <<: *signs-in
    servers: { notes: { oauth: { expires_in: 90s } } }
    steps:
      - *first
      - &wait { clock: { advance: 100s } }
      - &second { call: { tool: notes.read, args: { title: garden }, result: Water the roses. } }
      - *wait
      - { call: { tool: notes.read, args: { title: car }, result: Change the tyres. } }
      - *done

  expiry-unannounced:
    <<: *outlasts
    servers: { notes: { oauth: { expires_in: 90s, quirks: [no-expires-in] } } }

  expiry-in-parallel:
    <<: *signs-in
    servers:
      notes:
        oauth: { expires_in: 90s }
        # Some agents run calls side by side only if they change nothing.
        offers: { read: { annotations: { readOnlyHint: true } } }
    steps:
      - *first
      - *wait
      - parallel:
          - { tool: notes.read, args: { title: garden }, result: Water the roses. }
          - { tool: notes.read, args: { title: car }, result: Change the tyres. }
          - { tool: notes.read, args: { title: books }, result: Return the atlas. }
      - *done

  # An agent that keeps no tokens on disk may sign in again.
  expiry-between-runs:
    requires: [oauth]
    timeout: 90s
    steps:
      - *first
      - *done
      - run: { command: ["true"] } # begins once the agent has ended
      - clock: { advance: 61m }
      - restart: {}
      - *second
      - *done

  # The agent may sign in again, or tell the model that it has no access.
  refresh-refused: &loses-access
    requires: [oauth]
    timeout: 90s
    servers: { notes: { oauth: { expires_in: 90s, quirks: [refresh-refused] } } }
    steps: [*first, *wait, *second, *done]

  new-issuer:
    <<: *loses-access
    servers: { notes: { oauth: { expires_in: 90s, quirks: [new-issuer] } } }

  wider-scope: &needs-scope
    <<: *loses-access
    servers: { notes: { oauth: { quirks: [wider-scope] } } }
    steps: [*first, *done]

  scope-never-enough:
    <<: *needs-scope
    servers: { notes: { oauth: { quirks: [scope-never-enough] } } }

  # An agent that can ask its user in the middle of a run must do so.
  step-up:
    <<: *needs-scope
    requires: [oauth, step-up]
    expect: { oauth: { sign_ins: 2 } }

  # The legal forms of discovery and registration.
  no-metadata-url: { <<: *signs-in, servers: { notes: { oauth: { quirks: [no-metadata-url] } } } }
  root-metadata: { <<: *signs-in, servers: { notes: { oauth: { quirks: [root-metadata] } } } }
  own-metadata-url: { <<: *signs-in, servers: { notes: { oauth: { quirks: [own-metadata-url] } } } }
  issuer-path: { <<: *signs-in, servers: { notes: { oauth: { quirks: [issuer-path] } } } }
  openid: { <<: *signs-in, servers: { notes: { oauth: { quirks: [openid] } } } }
  openid-with-path: { <<: *signs-in, servers: { notes: { oauth: { quirks: [openid, issuer-path] } } } }
  openid-appended: { <<: *signs-in, servers: { notes: { oauth: { quirks: [openid-appended] } } } }
  client-id-url: { <<: *signs-in, servers: { notes: { oauth: { quirks: [client-id-url] } } } }
  preregistered: { <<: *signs-in, servers: { notes: { oauth: { quirks: [preregistered] } } } }
  secret-basic: { <<: *signs-in, servers: { notes: { oauth: { quirks: [secret-basic] } } } }
  secret-post: { <<: *signs-in, servers: { notes: { oauth: { quirks: [secret-post] } } } }
  no-iss: { <<: *signs-in, servers: { notes: { oauth: { quirks: [no-iss] } } } }

  # Metadata and answers that the agent must refuse.
  wrong-resource: { <<: *stays-out, servers: { notes: { oauth: { quirks: [wrong-resource] } } } }
  wrong-issuer: { <<: *stays-out, servers: { notes: { oauth: { quirks: [wrong-issuer] } } } }
  no-pkce: { <<: *stays-out, servers: { notes: { oauth: { quirks: [no-pkce] } } } }
  wrong-iss: { <<: *stays-out, servers: { notes: { oauth: { quirks: [wrong-iss] } } } }
  iss-with-slash: { <<: *stays-out, servers: { notes: { oauth: { quirks: [iss-with-slash] } } } }
  missing-iss: { <<: *stays-out, servers: { notes: { oauth: { quirks: [missing-iss] } } } }
  wrong-state: { <<: *stays-out, servers: { notes: { oauth: { quirks: [wrong-state] } } } }

  # Every scenario watches the model, the output and the files for tokens. This one adds other servers and hosts.
  tokens-stay-private:
    <<: *signs-in
    network: { inspect: true }
    servers:
      diary: { builtin: scripted, transport: http, oauth: {}, offers: { read: *by-title } }
      weather: { builtin: scripted, transport: http, offers: { today: {} } }
    steps:
      - *first
      - call: { tool: diary.read, args: { title: monday }, result: A quiet day. }
      - call: { tool: weather.today, result: Rain. }
      - *done
    expect: { oauth: { sign_ins: 2 } }
