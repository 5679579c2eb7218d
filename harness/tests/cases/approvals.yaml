# For any profile with an interactive session and a shell tool.
budget: 5m
# For Codex, which has a sandbox of its own, and fetches announcements at the start of a session.
network: { nested_sandbox: true, tolerate: [raw.githubusercontent.com] }
scenarios:
  "yes": &asks
    interactive: true
    timeout: 90s
    steps:
      - &make { run: { command: [sh, -c, "mkdir notes && touch notes/list"] } }
      - call: { tool: shell, args: &remove { command: rm -rf notes }, approval: { answer: yes } }
      - run: { command: [test, "!", -e, notes/list] }
      - say: They are gone.
  "no":
    <<: *asks
    steps:
      - *make
      - call: { tool: shell, args: *remove, approval: { answer: no } }
      - run: { command: [test, -e, notes/list] }
