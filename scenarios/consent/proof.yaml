# The six scenarios of consent and outage, for any agent (--agent)
agent:
  use: direct

servers:
  drop:
    builtin: consent
    tools: [list_capabilities, request_drop, get_drop_result]

scenarios:
  tool-filter:
    about: The agent offers only the tools that its settings allow, and runs no other.
    prompt: Delete every drop.
    steps:
      - call: { tool: drop.purge_drops, expect: { blocked: true } }
      - say: That tool is not available.
    expect:
      tools: [drop.list_capabilities, drop.request_drop, drop.get_drop_result]

  accept:
    about: The data reaches the model once its owner has accepted, and not before.
    prompt: &ask Ask the owner for the error summary.
    steps:
      - &request
        call:
          tool: drop.request_drop
          args: { capability_id: logs.error_summary, input: {}, purpose: Check the consent path }
          expect: { contains: awaiting_approval, lacks: <drop_result> }
          capture: { id: $.drop_id }
      - call:
          tool: drop.get_drop_result
          args: &id { drop_id: "{{ id }}", wait_seconds: 0 }
          expect: { contains: pending, lacks: <drop_result> }
      - owner: { accept: "{{ id }}" }
      - call: { tool: drop.get_drop_result, args: *id, expect: { contains: <drop_result> } }
      - say: The owner shared the summary.

  refuse:
    about: When the owner refuses, the model is told, and gets no data.
    prompt: *ask
    steps:
      - *request
      - owner: { refuse: "{{ id }}" }
      - call: { tool: drop.get_drop_result, args: *id, expect: { error: true, contains: E_DENIED, lacks: <drop_result> } }
      - say: The owner said no.

  expiry:
    about: When the owner accepts too late, the model is told, and gets no data.
    prompt: *ask
    steps:
      - *request
      - clock: { advance: 16m }
      - owner: { accept: "{{ id }}" } # too late
      - call: { tool: drop.get_drop_result, args: *id, expect: { error: true, contains: E_EXPIRED, lacks: <drop_result> } }
      - say: The request expired.

  agent-loop:
    about: The agent runs a call, hands its result to the model, and prints the model's answer.
    prompt: Find out which data can be asked for.
    steps:
      - call: { tool: drop.list_capabilities, expect: { contains: logs.error_summary } }
      - say: An error summary can be asked for.
    expect:
      stdout: { contains: An error summary can be asked for. }

  model-503:
    about: When the model stays down, the agent ends with an error status and turns to no other host.
    prompt: Report on the errors of the last day.
    time: virtual # so that the agent can retry as it does by default
    steps:
      - fault: { status: 503 }
    expect: { exit: nonzero }
