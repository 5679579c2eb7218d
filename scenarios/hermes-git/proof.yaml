# The hermes suite on a git commit, built in Docker (vars.repo, vars.commit)
extends: hermes

vars:
  repo: https://github.com/NousResearch/hermes-agent
  commit: 73162b00eefde3794bed0afb53d84a19c0eed230
  version: null

image:
  setup: null
  dockerfile: ../../images/hermes/Dockerfile
  sources:
    hermes: { repo: "{{ vars.repo }}", commit: "{{ vars.commit }}" }

agent:
  config:
    # Later commits retry an outage in cycles, and add tools of their own, unless told not to.
    agent: { auto_recovery_cycles: 0 }
    tools: { connectors: { enabled: false } }
  files:
    ~/.hermes/.update_check: null
  # The record of the update check names Hermes's version, which only the checkout knows.
  command:
    - sh
    - -ec
    - |
      python - >"$HERMES_HOME/.update_check" <<'END'
      import hermes_cli, json, time
      print(json.dumps({"ts": time.time(), "behind": 0, "rev": None, "ver": hermes_cli.__version__}))
      END
      exec hermes "$@"
    - sh
    - chat
    - -Q
    - -q
    - "{{ prompt }}"
    - -t
    - "{{ servers | join(',') }}"
