# Steps that work with programs: commands, services, restarts and the terminal.
agent:
  command: [sh, -c, 'test "$READ_ONLY" || echo "$PROOF_PROMPT" >~/history']
  resume: [sh, -c, cat ~/history]
  policies: { read-only: { env: { READ_ONLY: "1" } } }
services:
  mirror:
    command: [sh, -c, 'echo "$GREETING"; cat']
    env: { GREETING: '{"version": 2}' }
    ready: { line: version, capture: { version: $.version } }
scenarios:
  passes-values-on:
    steps:
      - send: { service: mirror, line: '{"jars": 12}', expect: { contains: jars }, capture: { jars: $.jars } }
      - run: { command: [echo, "[{{ jars }}]"], expect: { contains: "12" }, capture: { first: "$[0]" } }
  remembers:
    requires: [resume]
    prompt: The key is under the mat.
    steps:
      - restart: { prompt: "Where is the key?" }
      - restart: { command: [rm, "{{ home }}/history"], may_give_up: true }
    expect: { stdout: { contains: under the mat } }
  writes-nothing:
    policy: read-only
    expect: { files: { only: [] } }
  greets-on-a-terminal:
    agent: { terminal: true, command: [sh, -c, 'echo "Your name?"; read name; echo "Hello, $name"; read last'] }
    steps:
      - screen: { contains: "Your name?", within: 10s }
      - type: Ada
      - screen: { matches: "Hello, \\w+", lacks: error }
      - press: [Enter]
