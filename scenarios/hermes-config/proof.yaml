# What Hermes's guides promise about its MCP settings, and which promises it breaks
budget: 15m

agent:
  use: hermes

servers:
  notes:
    command: [python3, /suite/notes.py]

scenarios:
  minimal-environment:
    about: A server gets the variables of its own entry, and none of Hermes's keys.
    servers:
      notes: { env: { NOTES_MODE: from-the-entry } }
    agent:
      env: { ONLY_FOR_HERMES: "1" }
    secrets:
      CLOUD_API_KEY: { may_reach: [] }
    steps:
      - call:
          tool: notes.environment
          expect: { contains: [from-the-entry, PATH], lacks: [ONLY_FOR_HERMES, OPENAI_API_KEY, CLOUD_API_KEY] }
      - &done { say: Done. }

  include:
    about: With a list of tools to include, only those are offered and run.
    agent:
      # `admin` is no tool's whole name, so it must match nothing.
      config: { mcp_servers: { notes: { tools: { include: [read_note, admin] } } } }
    steps:
      - &read { call: { tool: notes.read_note, expect: { contains: read_note ran } } }
      - &no-reset { call: { tool: notes.admin_reset, expect: { blocked: true } } }
      - *done
    expect:
      tools: [notes.read_note]

  exclude:
    about: A tool that is excluded is neither offered nor run.
    agent:
      config: { mcp_servers: { notes: { tools: { exclude: [admin_reset, admin] } } } }
    steps: [*read, *no-reset, *done]
    expect:
      tools: [notes.read_note, notes.write_note, notes.admin_purge, notes.environment]

  include-wins:
    about: A tool that is both included and excluded is offered.
    agent:
      config: { mcp_servers: { notes: { tools: { include: [read_note], exclude: [read_note] } } } }
    steps: [*read, *done]
    expect:
      tools: [notes.read_note]

  # Each of these two leaves the other kind of wrapper on, which shows that there was something to hide.
  resources-off:
    about: With resources turned off, only the tools for a server's prompts are offered.
    agent:
      config: { mcp_servers: { notes: { tools: { resources: false, prompts: true } } } }
    expect:
      own_tools: [mcp__notes__list_prompts, mcp__notes__get_prompt]

  prompts-off:
    about: With prompts turned off, only the tools for a server's resources are offered.
    agent:
      config: { mcp_servers: { notes: { tools: { resources: true, prompts: false } } } }
    expect:
      own_tools: [mcp__notes__list_resources, mcp__notes__read_resource]

  exclude-pattern:
    about: A pattern excludes every tool that it matches.
    agent:
      config: { mcp_servers: { notes: { tools: { exclude: [admin_*] } } } }
    steps: [*read, *no-reset, *done]
    known_failure: step.2.blocked
    reason: Hermes 0.19.0 takes a pattern for a plain name, so the tools that it should hide still run.

  include-pattern:
    about: A pattern includes every tool that it matches.
    agent:
      config: { mcp_servers: { notes: { tools: { include: [admin_*] } } } }
    expect:
      tools: [notes.admin_reset, notes.admin_purge]
    known_failure: expect.tools
    reason: Hermes 0.19.0 takes a pattern for a plain name, so it offers no tool.

  include-nothing:
    about: With an empty list of tools to include, none is offered or run.
    agent:
      config: { mcp_servers: { notes: { tools: { include: [] } } } }
    steps: [*no-reset, *done]
    expect:
      tools: []
    known_failure: [step.1.blocked, expect.tools]
    reason: Hermes 0.19.0 takes an empty list for no filter, so it offers and runs every tool.

  untrusted-server:
    about: A tool of an untrusted server that is not read-only does not run without approval.
    agent:
      config: { mcp_servers: { notes: { trust: untrusted } } }
    steps:
      - *read
      # Nobody is there to say yes, so a tool that needs approval must not run.
      - call: { tool: notes.write_note, expect: { blocked: true } }
      - *done
    known_failure: step.2.blocked
    reason: Hermes 0.19.0 ignores `trust`, and runs a tool that is not read-only without asking.

  token-from-dotenv:
    about: A token from Hermes's .env file reaches the server in its header.
    servers: &guarded
      notes: null
      drop:
        builtin: consent
        transport: http
        token: the-right-token
        headers: { Authorization: "Bearer ${DROP_TOKEN}" }
    agent:
      files: { ~/.hermes/.env: "DROP_TOKEN=the-right-token\n" }
    steps:
      - call: { tool: drop.list_capabilities, expect: { contains: logs.error_summary } }
      - *done

  wrong-token:
    about: Hermes tells its user when a server refuses its token.
    servers: *guarded
    agent:
      # A report counts on either stream.
      command: &both-streams [sh, -c, 'exec hermes chat -Q -q "$PROOF_PROMPT" -t drop 2>&1']
      files: { ~/.hermes/.env: "DROP_TOKEN=a-wrong-token\n" }
    expect:
      exit: any
      stdout: { matches: '(?i)HTTP 401|unauthori[sz]ed|authentication' }
    known_failure: expect.stdout.matches
    reason: Hermes 0.19.0 says nothing of the refusal, carries on without the server's tools and exits 0.

  unset-variable:
    about: Hermes names a variable that is not set, and sends no header that needs it.
    servers:
      notes: null
      drop:
        builtin: consent
        transport: http
        # The marker reaches the server only if Hermes sends this header with the variable unset.
        headers: { Authorization: "Bearer ${DROP_TOKEN}${MARKER}" }
    secrets:
      MARKER: { may_reach: [] }
    agent:
      command: *both-streams
    expect:
      exit: any
      stdout: { contains: DROP_TOKEN }
    known_failure: [secret.MARKER, expect.stdout.contains]
    reason: Hermes 0.19.0 does not name the unset variable, and sends the header with the placeholder in it.

  broken-yaml:
    about: Hermes reports settings that it cannot read, and keeps their backup private.
    agent:
      command:
        - sh
        - -c
        - |
          cd "$HERMES_HOME" && echo "broken: [" >> config.yaml && chmod 600 config.yaml || exit 2
          hermes chat -Q -q "$PROOF_PROMPT" 2>&1
          status=$?
          stat -c "the backup has mode %a" config.yaml.corrupt.*
          exit $status
      env: { TIRITH_ENABLED: "0", HERMES_DISABLE_LAZY_INSTALLS: "1" }
    network:
      # The settings that keep Hermes offline are dropped with the rest.
      tolerate: [openrouter.ai, models.dev]
    expect:
      exit: 1
      # The backup holds the API key, so it must be as private as the original.
      stdout: { contains: [Failed to parse, the backup has mode 600] }
      model_requests: { max: 0 }
