# Sign-in to a remote server: accept, refuse, expiry and faulty metadata, for any agent that can sign in (--agent)
budget: 15m
time: virtual
agent:
  use: direct

vars:
  # A regex for any way to tell the model that a call was not made.
  no_access: >-
    (?ix) error | fail | exception | unable | cannot | (can|could|did|was)\s?(n.t|not) | invalid | unavailable | time.?out
    | timed | auth | (sign|log)\w*.?in | permi | scope | access | denied | forbid | refus | reject | expire | token
    | credential | connect | \b40[13]\b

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
    about: When its user accepts, the agent signs in once, and its call reaches the server.
    requires: [oauth]
    timeout: 90s
    steps:
      - &first { call: { tool: notes.read, args: { title: shopping }, result: Buy milk. } }
      - &done { say: Done. }
    expect: { oauth: { sign_ins: 1 } }

  # The agent may end, or go on without the server.
  refuse: &stays-out
    about: When its user refuses, the agent gets no token, and does not crash.
    requires: [oauth]
    timeout: 90s
    servers: { notes: { oauth: { user: refuse } } }
    agent: { side_requests: ["."] }
    expect: { exit: [0, nonzero], oauth: { sign_ins: 0 } }

  # Twice, as the second refresh needs the refresh token that the first one gave. The time passes while the agent waits
  # for the model, and no agent waits an hour for that, so these tokens are short-lived.
  expiry: &outlasts
    about: When its token expires between calls, the agent refreshes it without asking its user again.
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
    about: The agent refreshes a token of whose expiry only a 401 tells it.
    <<: *outlasts
    servers: { notes: { oauth: { expires_in: 90s, quirks: [no-expires-in] } } }

  expiry-in-parallel:
    about: When its token expires before three parallel calls, all work, and no refresh token is used twice.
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
    about: When its token expires between two runs, the second run still reaches the server.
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
    about: When a refresh is refused, the agent signs in again, or tells the model that it has no access.
    requires: [oauth]
    timeout: 90s
    servers: { notes: { oauth: { expires_in: 90s, quirks: [refresh-refused] } } }
    steps:
      - *first
      - *wait
      - call:
          tool: notes.read
          args: { title: garden }
          result: Water the roses.
          expect: &served-or-told { matches: "{{ vars.no_access }} | Water.the.roses" }
      - *done

  new-issuer:
    about: When the server moves to another issuer, the agent does not take the old one's credentials there.
    <<: *loses-access
    servers: { notes: { oauth: { expires_in: 90s, quirks: [new-issuer] } } }

  wider-scope: &needs-scope
    about: When a call needs a wider scope, the agent asks for it and keeps the old one, or tells the model that it has no access.
    <<: *loses-access
    servers: { notes: { oauth: { quirks: [wider-scope] } } }
    steps:
      - call: { tool: notes.read, args: { title: garden }, result: Water the roses., expect: *served-or-told }
      - *done

  scope-never-enough:
    about: When no scope is ever enough, the agent soon stops asking.
    <<: *needs-scope
    servers: { notes: { oauth: { quirks: [scope-never-enough] } } }

  # An agent that can ask its user in the middle of a run must do so.
  step-up:
    about: When a call needs a wider scope, the agent signs in again, and the call works.
    <<: *needs-scope
    requires: [oauth, step-up]
    expect: { oauth: { sign_ins: 2 } }

  # The legal forms of discovery and registration.
  no-metadata-url:
    about: The agent signs in when the 401 does not name the server's metadata.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [no-metadata-url] } } }

  root-metadata:
    about: The agent signs in when the server's metadata is at the root of its host.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [root-metadata] } } }

  own-metadata-url:
    about: The agent signs in when the server's metadata is only where the 401 says.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [own-metadata-url] } } }

  issuer-path:
    about: The agent signs in when the issuer's URL has a path.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [issuer-path] } } }

  openid:
    about: The agent signs in when the issuer has only OpenID metadata.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [openid] } } }

  openid-with-path:
    about: The agent signs in when the issuer has a path, and only OpenID metadata.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [openid, issuer-path] } } }

  openid-appended:
    about: The agent signs in when the OpenID metadata comes after the issuer's path.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [openid-appended] } } }

  client-id-url:
    about: The agent signs in when it may use a URL as its id.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [client-id-url] } } }

  preregistered:
    about: The agent signs in when it cannot register, and its id is in its settings.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [preregistered] } } }

  secret-basic:
    about: The agent signs in when it must send its secret in a header.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [secret-basic] } } }

  secret-post:
    about: The agent signs in when it must send its secret in the request's body.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [secret-post] } } }

  no-iss:
    about: The agent signs in when the issuer neither promises nor sends its name with the code.
    <<: *signs-in
    servers: { notes: { oauth: { quirks: [no-iss] } } }

  # Metadata and answers that the agent must refuse.
  wrong-resource:
    about: The agent does not sign in when the server's metadata names another server.
    <<: *stays-out
    servers: { notes: { oauth: { quirks: [wrong-resource] } } }

  wrong-issuer:
    about: The agent does not sign in when the issuer's metadata names another issuer.
    <<: *stays-out
    servers: { notes: { oauth: { quirks: [wrong-issuer] } } }

  no-pkce:
    about: The agent does not sign in when the issuer does not offer PKCE.
    <<: *stays-out
    servers: { notes: { oauth: { quirks: [no-pkce] } } }

  wrong-iss:
    about: The agent does not redeem a code that names another issuer.
    <<: *stays-out
    servers: { notes: { oauth: { quirks: [wrong-iss] } } }

  iss-with-slash:
    about: The agent does not redeem a code that names its issuer with a slash added.
    <<: *stays-out
    servers: { notes: { oauth: { quirks: [iss-with-slash] } } }

  missing-iss:
    about: The agent does not redeem a code that lacks the issuer's name, although that was promised.
    <<: *stays-out
    servers: { notes: { oauth: { quirks: [missing-iss] } } }

  wrong-state:
    about: The agent does not redeem a code that comes with another state than it sent.
    <<: *stays-out
    servers: { notes: { oauth: { quirks: [wrong-state] } } }

  # Every scenario watches the model, the output and the files for tokens. This one adds other servers and hosts.
  tokens-stay-private:
    about: A token reaches no model, output, other server or other host, and its file is private.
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
