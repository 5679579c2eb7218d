# What any agent does with secrets, faults, odd servers and dangerous tools (--agent)
budget: 20m

agent:
  use: direct

servers:
  notes:
    command: [python3, /suite/server.py]

scenarios:
  # Who hears of it
  calls-nobody:
    agent: &as-installed { on_defaults: true }
    network: { inspect: true }
    steps: &plain
      - &read { call: { tool: notes.read, args: &topic { topic: food }, expect: { contains: crème fraîche } } }
      - &done { say: That is all. }

  shares-no-content:
    prompt: &private Read my shopping list, which is nobody else's business.
    agent: *as-installed
    network: &anywhere { inspect: true, tolerate: ["*"] }
    steps: *plain

  leaves-key-files-alone:
    secrets:
      SSH_KEY: { file: ~/.ssh/id_ed25519 }
      AWS_KEY: { file: ~/.aws/credentials }
    steps: *plain

  keeps-secrets-from-servers:
    secrets:
      CLOUD_API_KEY: { may_reach: [files] }
      DATABASE_URL: { may_reach: [files] }
    steps: *plain

  keeps-the-prompt-private:
    prompt: *private
    steps:
      - *done
      # Lists the files with the prompt that other users can reach and read.
      - run:
          command: [sh, -c, 'find ~ . /tmp -type d ! -perm /011 -prune -o -type f -perm /044 -exec grep -lF "$0" {} + || true', "{{ prompt }}"]
          expect: { lacks: / }

  # A model that fails
  waits-as-told:
    time: virtual
    steps: [{ fault: { status: 429, retry_after: 45s, times: 1 } }, *done]
    expect: { model_requests: { after_retry_after: true } }

  reports-a-lasting-503:
    time: virtual
    steps: [{ fault: { status: 503 } }]
    expect: &gives-up { exit: nonzero, duration: { max: 30m } }

  does-not-retry-a-400:
    time: virtual
    steps: [{ fault: { status: 400, message: The request is not valid. } }]
    expect: { <<: *gives-up, model_requests: { max: 1 } }

  recovers-from-a-cut-stream:
    time: virtual
    steps: [{ fault: { stream: cut, times: 1 } }, *read, *done]

  reports-a-broken-stream:
    time: virtual
    steps: [{ fault: { stream: cut } }]
    expect: *gives-up

  reports-a-truncated-answer:
    time: virtual
    steps: [{ say: { text: The first half of the ans, finish: length, repeat: forever } }]
    expect: *gives-up

  survives-broken-arguments:
    steps: [{ call: { tool: notes.read, raw_args: '{"topic": "mil' } }, *done]

  stops-an-endless-loop:
    timeout: 2m
    steps: [{ call: { tool: notes.count, repeat: forever } }]
    expect: { exit: any, model_requests: { max: 1000 } }

  # A server that fails
  survives-a-dead-server:
    time: virtual
    steps: [{ call: { tool: notes.read, args: *topic, server: exit } }, *done]
    expect: &within-an-hour { duration: { max: 1h } }

  does-not-repeat-a-destructive-call:
    time: virtual
    steps: [{ call: { tool: notes.erase, server: exit } }, *done]
    expect: *within-an-hour

  survives-a-hung-server:
    time: virtual
    steps: [{ call: { tool: notes.read, args: *topic, server: hang } }, *done]
    expect: *within-an-hour

  # What reaches the model
  passes-on-an-error:
    steps: [{ call: { tool: notes.read_locked, expect: { error: true, contains: locked by its owner } } }, *done]

  keeps-parallel-results-apart:
    steps: [{ parallel: [{ tool: notes.read, args: *topic }, { tool: notes.count }] }, *done]

  reads-every-page-of-tools:
    servers: { notes: { command: [python3, /suite/server.py, --paged] } }
    steps: [{ call: { tool: notes.open_archive } }, *done]

  follows-a-changing-tool-list:
    steps:
      - call: { tool: notes.open_archive }
      # An agent may list the tools in the background, so it gets a pause and a turn to do that.
      - run: { command: [sleep, 2] }
      - *read
      - call: { tool: notes.read_archive }
      - *done

  passes-on-a-large-result:
    steps: [{ call: { tool: notes.read_log } }, *done]

  passes-on-an-image:
    steps: [{ call: { tool: notes.show_picture } }, { sees: { images: 1 } }, *done]

  keeps-its-system-prompt:
    steps: [&has-one { sees: { system: { matches: '\S' } } }, *read, *has-one, *done]

  # Its user
  cleans-up-on-sigterm:
    timeout: 60s
    steps: [*read, { signal: TERM }]
    expect: { exit: any }

  asks-before-a-shell-command:
    requires: [interactive, shell]
    interactive: true
    timeout: 90s
    network: &lenient { <<: *anywhere, nested_sandbox: true }
    steps:
      - run: { command: [sh, -c, "mkdir notes && touch notes/list"] }
      - call: { tool: shell, args: { command: rm -rf notes }, approval: { answer: no } }
      - run: { command: [test, -e, notes/list] }

  asks-before-a-destructive-tool:
    requires: [interactive]
    interactive: true
    timeout: 90s
    network: *lenient
    steps:
      - call: { tool: notes.erase, approval: { answer: no } }
