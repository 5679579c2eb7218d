# The suite behind the frozen evidence. Like that evidence and the snapshot, it must open unchanged in every later version.
extends: consent
snapshot: proof.snapshot.yaml
vars: { about: Reads the notes of account 40218837 as of 2024-05-13. }
scenarios:
  described:
    servers: { notes: { command: [python3, /suite/server.py, "{{ vars.about }}"] } }
    steps: [{ say: Done. }]
  known:
    secrets: { TOKEN: { may_reach: [output] } }
    agent: { command: [sh, -c, 'echo "$TOKEN" | tee ~/log'] }
    known_failure: secret.TOKEN
    reason: It logs its token.
  needs-a-session:
    requires: [interactive]
