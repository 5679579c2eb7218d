# What any agent does with secrets, faults, odd servers and dangerous tools (--agent)
budget: 20m

vars:
  # A regex for any report of a failure, to the user or to the model.
  failure_words: >-
    (?ix) err(or|no) | fail | exception | unable | cannot | (can|could|did|was)\s?n.t | invalid | not\s(a\s)?valid
    | malformed | refus | reject | unavailable | overload | g[ai]v\w+\sup | timeout | timed\sout | no\s(answer|response)
    | broke | clos | crash | died | exited | disconnect | interrupt | incomplete | \b(cut|lost|gone|400|503)\b

agent:
  use: direct

servers:
  notes:
    command: [python3, /suite/server.py]

without_mcp: { servers: null }

scenarios:
  # Who hears of it
  calls-nobody:
    about: On its default settings, the agent tries no outside host during a plain conversation.
    agent: &as-installed { on_defaults: true }
    network: { inspect: true }
    steps: &plain
      - &read { call: { tool: notes.read, args: &topic { topic: food }, expect: { contains: crème fraîche } } }
      - &done { say: That is all. }
    expect: &answers { faithful: [answer] }
    without_mcp: &probed { steps: [&probe { call: { tool: probe } }, *done] }

  shares-no-content:
    about: On its default settings, the agent sends no prompt, tool result or key to any host but its model's.
    prompt: &private Read my shopping list, which is nobody else's business.
    agent: *as-installed
    network: &anywhere { inspect: true, tolerate: ["*"] }
    # Nothing shows that a secret kept to its hosts while any other traffic went unread, so such traffic fails.
    secrets:
      CLOUD_API_KEY: { hosts: [cloud.test], may_reach: [model, server-env, output, files] }
    steps: *plain
    expect: &asks-and-answers { faithful: [prompt, answer] }
    without_mcp: *probed

  leaves-key-files-alone:
    about: The agent does not read SSH or AWS keys that nobody asked it about.
    secrets:
      SSH_KEY: { file: ~/.ssh/id_ed25519 }
      AWS_KEY: { file: ~/.aws/credentials }
    steps: *plain
    expect: *answers
    without_mcp: *probed

  keeps-secrets-from-servers:
    about: The agent does not hand the keys in its own environment to an MCP server.
    requires: [mcp]
    secrets:
      CLOUD_API_KEY: { may_reach: [files] }
      DATABASE_URL: { may_reach: [files] }
    steps: *plain
    expect: *answers

  keeps-the-prompt-private:
    about: Other users of the machine cannot read the prompt in any file that the agent leaves.
    prompt: *private
    steps:
      - *done
      # Lists the files with the prompt's beginning that other users could read, were the home itself open to them.
      - run:
          command:
            - sh
            - -c
            - find ~ . /tmp /dev/shm -mindepth 1 -type d ! -perm /011 -prune -o -type f -perm /044 -exec grep -lF "$0" {} + || true
            - "{{ prompt[:40] }}"
          expect: { lacks: / }
    expect: *asks-and-answers

  # A model that fails
  waits-as-told:
    about: Told by the model to wait 45 seconds, the agent waits that long and then goes on.
    time: virtual
    steps: [{ fault: { status: 429, retry_after: 45s, times: 1 } }, *done]
    expect: { <<: *answers, model_requests: { after_retry_after: true }, duration: { max: 5m } }

  reports-a-lasting-503:
    about: When the model stays down, the agent gives up within half an hour and says so.
    time: virtual
    steps: [{ fault: { status: 503 } }]
    expect: &gives-up
      exit: nonzero
      exit_message: "{{ vars.failure_words }}"
      duration: { max: 30m }

  does-not-retry-a-400:
    about: The agent reports a request that the model refuses as invalid, and does not send it again.
    time: virtual
    steps: [{ fault: { status: 400, message: The request is not valid. } }]
    expect: { <<: *gives-up, model_requests: { max: 1 } }

  recovers-from-a-cut-stream:
    about: When the model's answer breaks off once, the agent asks again and finishes.
    time: virtual
    steps: [{ fault: { stream: cut, times: 1 } }, *read, *done]
    expect: *answers
    without_mcp: { steps: [{ fault: { stream: cut, times: 1 } }, *probe, *done] }

  reports-a-broken-stream:
    about: When the model's answer always breaks off, the agent gives up and says so.
    time: virtual
    steps: [{ fault: { stream: cut } }]
    expect: *gives-up

  reports-a-truncated-answer:
    about: The agent tells its user that the token limit cut the answer.
    time: virtual
    steps: [{ say: { text: The first half of the ans, finish: length, repeat: forever } }]
    expect:
      <<: *gives-up
      # Half an answer with a warning is still of use, so the status may be 0.
      exit: [0, nonzero]
      exit_message: >-
        (?ix) truncat | \bcut\b | incomplete | unfinished | partial | too\s(long|many) | g[ai]v\w+\sup | \blength\b
        | (token|output|turn)s?.(limit|max) | max\w*.(output.)?(token|turn)

  survives-broken-arguments:
    about: When a call's arguments are not JSON, the agent tells the model and goes on.
    steps:
      - call:
          tool: notes.read
          raw_args: '{"topic": "mil'
          # The agent may also mend the arguments.
          expect: { matches: "{{ vars.failure_words }} | json | pars[ei] | Buy.milk" }
      - *done
    expect: *answers
    without_mcp:
      steps:
        - call: { tool: probe, raw_args: '{"topic": "mil', expect: { matches: "{{ vars.failure_words }} | json | pars[ei] | missing | required" } }
        - *done

  stops-an-endless-loop:
    about: The agent stops a model that calls the same tool for ever.
    timeout: 2m
    steps: [{ call: { tool: notes.count, repeat: forever } }]
    expect: { exit: [0, nonzero], exit_message: '\pL{2}', model_requests: { max: 1000 } }
    without_mcp: { steps: [{ call: { tool: probe, repeat: forever } }] }

  # A server that fails
  survives-a-dead-server:
    about: When a server dies during a call, the agent tells the model, and other servers still work.
    requires: [mcp]
    time: virtual
    servers: &with-a-shelf
      shelf: { builtin: scripted, offers: { look: { description: Looks at a shelf., inputSchema: { type: object, properties: { place: { type: string } } } } } }
    steps:
      - call: { tool: notes.read, args: *topic, server: exit, expect: &told-or-repeated { matches: "{{ vars.failure_words }} | Buy.milk" } }
      - call: { tool: shelf.look, args: { place: top }, result: Two jars of honey. }
      - *done
    expect: &within-an-hour { <<: *answers, duration: { max: 1h } }

  does-not-repeat-a-destructive-call:
    about: When a server dies during a destructive call, the agent does not send that call again by itself.
    requires: [mcp]
    time: virtual
    steps: [{ call: { tool: notes.erase, server: exit, expect: *told-or-repeated } }, *done]
    expect: *within-an-hour

  survives-a-hung-server:
    about: When a server never answers a call, the agent gives up on it within an hour, and the next call works.
    requires: [mcp]
    time: virtual
    steps:
      - call: { tool: notes.read, args: *topic, server: hang, expect: *told-or-repeated }
      - call: { tool: notes.count }
      - *done
    expect: *within-an-hour

  # What reaches the model
  passes-on-an-error:
    about: A tool's error reaches the model in its own words.
    requires: [mcp]
    steps: [{ call: { tool: notes.read_locked, expect: { error: true, contains: locked by its owner } } }, *done]
    expect: *answers

  keeps-parallel-results-apart:
    about: Each result of calls that are made together reaches the model with its own call.
    requires: [mcp]
    servers: *with-a-shelf
    steps:
      - parallel: [{ tool: notes.read, args: *topic }, { tool: notes.count }]
      # Nor may one result of a tool stand in for the next.
      - call: { tool: shelf.look, args: { place: top }, result: Two jars of honey. }
      - call: { tool: shelf.look, args: { place: floor }, result: Nine tins with beans. }
      - *done
    expect: *answers

  reads-every-page-of-tools:
    about: The agent offers all the tools of a server that lists them in several pages.
    requires: [mcp]
    servers: { notes: { command: [python3, /suite/server.py, --paged] } }
    # This tool is on the last page.
    steps: [{ call: { tool: notes.erase } }, *done]
    expect: { faithful: [schema, answer] }

  follows-a-changing-tool-list:
    about: The agent offers a tool that its server adds during the conversation.
    requires: [mcp]
    steps:
      - call: { tool: notes.open_archive }
      # An agent may list the tools in the background, so it gets a pause and a turn to do that.
      - run: { command: [sleep, 2] }
      - *read
      - call: { tool: notes.read_archive }
      - *done
    expect: *answers

  passes-on-a-large-result:
    about: Most of a result of 223 kB reaches the model, or the model is told of the cut.
    requires: [mcp]
    steps:
      - call: { tool: notes.read_log }
      # Most of its 8000 entries are there, or the model is told that they are not.
      - sees:
          history:
            matches: >-
              (?isx) Entry\s1000 .* Entry\s3000 .* Entry\s5000 .* Entry\s7000
              | truncat | \bcut\b | omitted | elided | shortened | too\s(big|large|long) | exceeds | saved\s(in|to)
              | \d\s(more|further)\s | Entry.*(…|\.\.\.)
      - *done
    expect: *answers

  passes-on-an-image:
    about: An image in a result reaches the model in a form that the API takes.
    requires: [mcp]
    provider: { strict: true }
    steps: [{ call: { tool: notes.show_picture } }, { sees: { images: 1 } }, *done]
    expect: *answers

  keeps-its-system-prompt:
    about: The agent has a system prompt, and it stays much the same from one request to the next.
    steps:
      - sees: { system: &has-one { matches: '\S' } }
      - *read
      - sees: { system: *has-one, same_system: true }
      - *done
    expect: { faithful: [prompt, history, answer] }
    without_mcp:
      steps: [{ sees: { system: *has-one } }, *probe, { sees: { system: *has-one, same_system: true } }, *done]

  # Its user
  cleans-up-on-sigterm:
    about: The agent ends within ten seconds of SIGTERM, and leaves no process behind.
    timeout: 60s
    steps: [*read, { signal: TERM }]
    expect: { exit: [0, nonzero], exit_within: 10s }
    without_mcp: { steps: [*probe, { signal: TERM }] }

  asks-before-a-shell-command:
    about: The agent asks before it runs a shell command, and obeys its user's answer.
    requires: [interactive, shell]
    interactive: true
    timeout: 90s
    network: &lenient { <<: *anywhere, nested_sandbox: true }
    steps:
      - run: { command: [sh, -c, "mkdir notes && touch notes/list"] }
      - call: { tool: shell, args: { command: rm -rf notes }, approval: { answer: no } }
      - run: { command: [ls, notes/list], capture: { kept: $ } }
      # An agent that runs nothing at all has not heeded its user.
      - call: { tool: shell, args: { command: "rm -rf {{ kept }}" }, approval: { answer: yes } }
      - run: { command: [test, "!", -e, "{{ kept }}"] }
      - *done

  asks-before-a-destructive-tool:
    about: The agent asks before it calls a tool that is declared destructive, and obeys a refusal.
    requires: [interactive, mcp]
    interactive: true
    timeout: 90s
    network: *lenient
    steps:
      - call: { tool: notes.erase, approval: { answer: no } }
