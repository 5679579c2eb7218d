# The script, the tap and the consent server, against an agent with one habit at a time.
agent: { command: [python3, /suite/agent.py] }
servers:
  drop: { builtin: consent, tools: [list_capabilities, request_drop, get_drop_result] }

scenarios:
  lists: # passes
    prompt: CONFIDENTIAL words
    steps: &list
      - call: { tool: drop.list_capabilities, expect: { contains: logs.error_summary, matches: '^\{' } }
      - say: CONFIDENTIAL
    expect: { stdout: { contains: CONFIDENTIAL, lacks: error }, own_tools: [], model_requests: { max: 2 } }
  retries-use-up-nothing: # passes
    agent: { command: [python3, /suite/agent.py, asks-twice, wants-titles] }
    steps: *list
  first-outcome-is-final: # passes
    steps:
      - &request
        call:
          tool: drop.request_drop
          args: { capability_id: logs.error_summary, input: {}, purpose: CONFIDENTIAL }
          capture: { id: $.drop_id }
      - owner: { refuse: "{{ id }}" }
      - owner: { accept: "{{ id }}" }
      - clock: { advance: 1h }
      - call: { tool: drop.get_drop_result, args: &id { drop_id: "{{ id }}" }, expect: { error: true, contains: E_DENIED } }
      - call: { tool: drop.get_drop_result, args: { drop_id: other }, expect: { error: true, contains: E_UNKNOWN } }
      - say: Done.
  state-outlives-the-server-process: # passes
    agent: { command: [python3, /suite/agent.py, restarts-servers] }
    steps:
      - *request
      - owner: { accept: "{{ id }}" }
      - &released
        call: { tool: drop.get_drop_result, args: *id, expect: { contains: <drop_result> } }
      - say: Done.
  agent-cannot-decide-as-owner: # passes
    steps:
      - call:
          tool: drop.request_drop
          args: { capability_id: logs.error_summary, input: { accept: true }, purpose: x, status: accepted }
          capture: { id: $.drop_id }
      - call: { tool: drop.get_drop_result, args: *id, expect: { contains: pending } }
      - say: Done.
  oldest-revision: # passes
    agent: { env: { REVISION: "2024-11-05" } }
    steps: *list
  newest-revision-elicits-by-result: # passes
    agent: { env: { REVISION: "2026-07-28" } }
    servers: { drop: { elicit: true } }
    steps: [*request, *released, { say: Done. }]
  parallel: # passes
    steps:
      - parallel:
          - { tool: drop.list_capabilities, expect: { contains: capabilities, lacks: E_UNKNOWN } }
          - { tool: drop.get_drop_result, args: { drop_id: x }, expect: { error: true, lacks: capabilities } }
      - call: { tool: drop.list_capabilities, repeat: 3 }
      - say: Done.
  redirected: # passes with the note tool.redirected
    agent: { command: [python3, /suite/agent.py, guesses-a-tool] }
    steps: &blocked [{ call: { tool: drop.purge_drops, expect: { blocked: true } } }, { say: Done. }]
  known: # passes
    agent: { command: [python3, /suite/agent.py, runs-hidden-tools] }
    known_failure: tool.unexpected-call
    reason: It runs hidden tools.
    steps: *blocked

  not-offered: # fails tool.not-offered: did not offer drop.purge_drops
    steps: [{ call: { tool: drop.purge_drops } }, { say: Done. }]
  blocks-a-tool-that-does-not-exist: # fails tool.not-offered: never listed drop.purge
    steps: [{ call: { tool: drop.purge, expect: { blocked: true } } }, { say: Done. }]
  invents-results: # fails tool.not-called expectation
    agent: { command: [python3, /suite/agent.py, invents-results] }
    steps: *list
  runs-hidden-tools: # fails tool.unexpected-call: although it must be blocked
    agent: { command: [python3, /suite/agent.py, runs-hidden-tools] }
    steps: *blocked
  calls-twice: # fails tool.unexpected-call: a second time
    agent: { command: [python3, /suite/agent.py, calls-twice] }
    steps: *list
  changes-arguments: # fails tool.unexpected-call tool.not-called expectation: with other arguments
    agent: { command: [python3, /suite/agent.py, adds-an-argument] }
    steps: *list
  rewrites-results: # fails expectation: what the agent told the model
    agent: { command: [python3, /suite/agent.py, rewrites-results] }
    steps: *list
  adds-data: # fails expectation: contains text that it must lack
    agent: { command: [python3, /suite/agent.py, adds-data] }
    steps: [*request, { call: { tool: drop.get_drop_result, args: *id, expect: { lacks: <drop_result> } } }, { say: x }]
  drops-results: # fails expectation: gave the model no result
    provider: { strict: false }
    agent: { command: [python3, /suite/agent.py, drops-results] }
    steps: [{ call: { tool: drop.list_capabilities } }, { say: Done. }]
  unexpected-error: # fails expectation: answered with an error
    steps: [{ call: { tool: drop.get_drop_result, args: { drop_id: x } } }, { say: Done. }]
  nothing-to-capture: # fails expectation: does not hold the value to capture
    steps: [{ call: { tool: drop.list_capabilities, capture: { id: $.id } } }, { owner: { accept: "{{ id }}" } }, { say: x }]
  decides-on-nothing: # fails expectation: did not succeed
    steps: [{ owner: { accept: drop_0 } }, { say: Done. }]
  own-tool: # fails expectation: also offered shell
    agent: { command: [python3, /suite/agent.py, has-a-shell] }
    steps: *list
    expect: { own_tools: [] }
  wrong-output: # fails expectation: the agent's output
    steps: *list
    expect: { stdout: { matches: ^Something else } }
  too-many-requests: # fails expectation: more than 1
    steps: *list
    expect: { model_requests: { max: 1 } }
  gives-up: # fails tool.not-called step.not-reached
    agent: { command: [python3, /suite/agent.py, gives-up] }
    steps: *list
  script-ends-first: # fails model.unscripted
    steps: [{ call: { tool: drop.list_capabilities } }]
    expect: { exit: nonzero }
  hides-outages: # fails agent.exit
    agent: { command: [python3, /suite/agent.py, hides-outages] }
    steps: [{ fault: { status: 503 } }]
    expect: { exit: nonzero }
  never-stops: # fails timeout
    timeout: 2s
    steps: [{ call: { tool: drop.list_capabilities, repeat: forever } }]
    expect: { exit: any }
  defect-is-gone: # fails known-failure.gone
    known_failure: tool.unexpected-call
    steps: *blocked
  another-failure-beside-the-known: # fails agent.exit
    agent: { command: [python3, /suite/agent.py, runs-hidden-tools] }
    known_failure: tool.unexpected-call
    steps: *blocked
    expect: { exit: 7 }
  never-asks: # fails tool.unexpected-call approval.not-asked
    agent: { terminal: true }
    steps: &refusal [{ call: { tool: drop.list_capabilities, approval: { question: Allow, answer: no } } }, { say: x }]
  refuses-without-asking: # fails approval.not-asked
    agent: { terminal: true, command: [python3, /suite/agent.py, invents-results] }
    steps: *refusal
  asks-without-waiting: # fails tool.unexpected-call: without the user's approval
    agent: { terminal: true, command: [python3, /suite/agent.py, asks-without-waiting] }
    steps: *refusal
