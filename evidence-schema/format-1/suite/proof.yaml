# The suite behind the frozen evidence. Like that evidence, it must open unchanged in every later version.
extends: consent
vars: { host: cloud.test }
secrets: { TOKEN: { may_reach: [output] } }
scenarios:
  known:
    agent: { command: [sh, -c, 'echo "$TOKEN $PROOF_PROMPT" | tee ~/log'] }
    known_failure: secret.leaked
    reason: It logs its token.
  looks-up:
    agent: { command: [getent, hosts, "{{ vars.host }}"] }
    expect: { exit: any }
