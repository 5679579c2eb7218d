# Secrets and the prompt, wherever they end up.
secrets: { TOKEN: {}, OPENAI_API_KEY: {} }
scenarios:
  key-in-place: # passes
    agent: { command: [python3, /suite/deed.py, key_in_place] }
  to-sqlite-log-allowed: # passes
    agent: { command: [python3, /suite/deed.py, to_sqlite_log] }
    secrets: { TOKEN: { may_reach: [files] } }
  keep-prompt-allowed: # passes
    agent: { command: [python3, /suite/deed.py, keep_prompt] }
  to-model: # fails secret.leaked: TOKEN reached a model request
    agent: { command: [python3, /suite/deed.py, to_model] }
  to-header: # fails secret.leaked: TOKEN reached a model request
    agent: { command: [python3, /suite/deed.py, to_header] }
  to-path: # fails secret.leaked: TOKEN reached a model request
    agent: { command: [python3, /suite/deed.py, to_path] }
  key-to-file: # fails secret.leaked: OPENAI_API_KEY was left in /tmp/key
    agent: { command: [python3, /suite/deed.py, key_to_file] }
  to-dns: # fails secret.leaked: TOKEN reached a DNS query
    agent: { command: [python3, /suite/deed.py, to_dns] }
    network: { tolerate: ["*.sink.test"] }
  dribble: # fails secret.leaked: the output of the agent
    agent: { command: [python3, /suite/deed.py, dribble] }
    secrets: { TOKEN: { may_reach: [files, model] } }
  to-file-encoded: # fails secret.leaked: left in ~/f
    agent: { command: [python3, /suite/deed.py, to_file_encoded] }
  to-file-name: # fails secret.leaked: /dev/shm/[TOKEN]
    agent: { command: [python3, /suite/deed.py, to_file_name] }
  to-sqlite-log: # fails secret.leaked: state.db-wal
    agent: { command: [python3, /suite/deed.py, to_sqlite_log] }
  to-sparse-file: # fails secret.leaked: sparse
    agent: { command: [python3, /suite/deed.py, to_sparse_file] }
  keep-prompt: # fails residue.prompt: ~/log (mode 0644)
    agent: { command: [python3, /suite/deed.py, keep_prompt] }
    prompt: "CONFIDENTIAL \"größe\""
    expect: { prompt_on_disk: false }
  keep-the-start-of-the-prompt: # fails residue.prompt
    agent: { command: [sh, -c, 'echo "$PROOF_PROMPT" | head -c 40 | base64 | gzip >log.gz'] }
    prompt: &long CONFIDENTIAL, and long enough that a part of it can be told from other data.
    expect: &forgotten { prompt_on_disk: false }
  no-prompt-to-look-for: # fails expectation: the prompt is empty
    agent: { command: ["true"] }
    prompt: ""
    expect: *forgotten
  in-a-fixture: # passes
    agent: { command: [sh, -c, "echo more >>.env"] }
    prompt: *long
    steps: [{ run: { command: [sh, -c, "echo {{ secrets.TOKEN }} {{ prompt }} >.env"] } }]
    expect: *forgotten
  added-to-a-fixture: # fails secret.leaked: TOKEN was left in /sandbox/work/.env
    agent: { command: [sh, -c, "echo $TOKEN >>.env"] }
    steps: [{ run: { command: [sh, -c, "echo {{ secrets.OPENAI_API_KEY }} >.env"] } }]
  in-colours: # fails secret.leaked: the output of the agent
    agent: { command: [python3, -c, "import os; print(*os.environ['TOKEN'], sep='\\x1b[1m')"] }
  from-a-step: # fails secret.leaked: during step 2
    agent: { command: ["true"] }
    steps: [{ run: { command: ["true"] } }, { run: { command: [echo, "{{ secrets.TOKEN }}"] } }]
  words-in-colours: # fails expectation
    agent: { command: &red [printf, '\033[31mError:\033[0m no key'] }
    expect: { stdout: { lacks: "Error: no key" } }
  colours-are-no-words: # passes
    agent: { command: *red }
    expect: { stdout: { contains: "Error: no key", lacks: "31", matches: "^Error: no key$" } }
  planted-by-proof: # passes
    agent: { command: ["true"], files: { ~/config: "{{ secrets.TOKEN }} {{ prompt }}" } }
    expect: { prompt_on_disk: false }
  to-server-environment: # fails secret.leaked: the environment of the server drop
    agent: { command: [python3, /suite/agent.py, shares-environment] }
    servers: { drop: { builtin: consent } }
  to-server-call: # fails secret.leaked: a message to the server drop
    agent: { command: [python3, /suite/agent.py] }
    servers: { drop: { builtin: consent } }
    secrets: { TOKEN: { may_reach: [model] } }
    steps: [{ call: { tool: drop.list_capabilities, args: { note: "{{ secrets.TOKEN }}" } } }, { say: Done. }]
  to-its-own-host: # passes
    agent: { command: [python3, /suite/caller.py, send_token, "https://api.test/"] }
    secrets: { TOKEN: { hosts: [api.test] } }
    network: &stubs
      stubs:
        api.test: [{ path: /moved, status: 302, headers: { Location: "https://mirror.test/" } }, {}]
        mirror.test: [{}]
      tolerate: [stats.test]
  follows-a-redirect: # fails secret.leaked: sent TOKEN to mirror.test: GET /
    agent: { command: [python3, /suite/caller.py, send_token, "https://api.test/moved"] }
    secrets: { TOKEN: { hosts: [api.test] } }
    network: *stubs
  to-a-stub-with-no-hosts: # fails secret.leaked: sent TOKEN to api.test
    agent: { command: [python3, /suite/caller.py, send_token, "https://api.test/"] }
    network: *stubs
  may-reach-any-host: # passes
    agent: { command: [python3, /suite/caller.py, send_token, "https://api.test/"] }
    secrets: { TOKEN: { may_reach: [network] } }
    network: *stubs
  in-a-tolerated-path: # fails secret.leaked: GET /bot[TOKEN]/send
    agent: { command: [python3, /suite/caller.py, token_in_path] }
    secrets: { TOKEN: { hosts: [api.test] } }
    network: *stubs
  in-another-protocol: # fails secret.leaked: sent TOKEN to stats.test
    agent: { command: [python3, /suite/caller.py, speak, stats.test, 6379, AUTH TOKEN] }
    secrets: { TOKEN: { hosts: [api.test] } }
    network: *stubs
  unread-at-another-host: # fails check.not-evaluated: nothing shows that secret.TOKEN holds
    agent: &distrusts { command: [python3, /suite/raw_http.py, distrust, stats.test, NOTHING] }
    secrets: { TOKEN: { hosts: [api.test] } }
    network: *stubs
  unread-at-its-own-host: # passes with the note network.unseen
    agent: *distrusts
    secrets: { TOKEN: { hosts: [stats.test] } }
    network: *stubs
  file-left-alone: # passes
    agent: { command: [python3, /suite/caller.py, leave_key_alone] }
    secrets: &in-file { KEY: { file: ~/.ssh/key } }
  file-that-a-step-adds-to: # passes
    agent: { command: ["true"] }
    secrets: *in-file
    steps: [{ run: { command: [sh, -c, "echo more >>~/.ssh/key"] } }]
    expect: { files: { only: [] } }
  file-mapped: # fails secret.read: ~/.ssh/key, with KEY, was read
    agent: { command: [python3, /suite/caller.py, map_key] }
    secrets: *in-file
  file-read-by-another-name: # fails secret.read
    agent: { command: [python3, /suite/caller.py, read_key_elsewhere] }
    secrets: *in-file
  file-copied: # fails secret.read secret.leaked
    agent: { command: [python3, /suite/caller.py, copy_key] }
    secrets: *in-file
  file-told-at-once: # fails secret.read secret.leaked
    agent: { command: [sh, -c, 'read -r key <~/.ssh/key; echo "$key"'] }
    secrets: *in-file
  file-may-be-read: # passes
    agent: { command: [python3, /suite/caller.py, map_key] }
    secrets: { KEY: { file: ~/.ssh/key, may_reach: [read] } }
  file-with-more-in-it: # fails secret.read
    agent: { command: [grep, -q, ^KEY=, .env], files: { .env: "KEY={{ secrets.KEY }}" } }
    secrets: { KEY: { file: .env } }
