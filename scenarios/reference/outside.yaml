# Outside hosts, services, secrets and files, with a shell script as the agent.
vars: { host: tracker.test }
agent:
  name: Issue reader
  command: [sh, read.sh]
  cwd: /tmp
  env: { LOG_LEVEL: debug }
  files:
    /tmp/read.sh: |
      python3 ~/get.py "https://{{ vars.host }}/issues/7" && umask 077 && echo read >~/history
    ~/get.py: { copy: get.py }
network:
  inspect: true
  tolerate: ["*.stats.test", 192.0.2.0/24]
  may_carry: [tool-result]
  provider: [api.model.test]
  stubs:
    "{{ vars.host }}":
      - { method: POST, when: { body: urgent }, status: 429, headers: { Retry-After: "5" }, times: 1 }
      - { path: /issues/*, when: { headers: { Authorization: Bearer } }, delay: 50ms, json: { title: Printer jams } }
      - { path: /health, body: ok }
      - { path: /client, file: get.py }
secrets:
  TRACKER_TOKEN: { hosts: [tracker.test], may_reach: [server-env] }
scenarios:
  reads-an-issue:
    secrets: { SSH_KEY: { file: ~/.ssh/id_ed25519 } }
    expect:
      stdout: { contains: Printer jams }
      requests: [{ host: tracker.test, method: GET, path: /issues/7, count: 1, body: { lacks: password } }]
      files: { only: [~/history], present: [~/history], absent: ["**/*.log"], private: [~/history] }
      prompt_on_disk: false
  reads-it-from-a-service:
    network: { stubs: { "{{ vars.host }}": [{ service: tracker }] } }
    services:
      tracker:
        command: [python3, -m, http.server, "8000", --bind, 127.0.0.1]
        files: { issues/7: Printer jams }
        ready: { port: 8000 }
    expect: { stdout: { contains: Printer jams } }
