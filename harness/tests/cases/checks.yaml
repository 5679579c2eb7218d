# Each check is earned: content is followed to the model, and a known failure excuses only itself.
agent: { command: [python3, /suite/agent.py] }
servers: { drop: { builtin: consent, tools: [list_capabilities, get_drop_result] } }

scenarios:
  result-is-replaced: # fails expectation: holds nothing of that call's result
    agent: { command: [python3, /suite/agent.py, rewrites-results] }
    steps: [&list { call: { tool: drop.list_capabilities } }, &done { say: Done. }]
  results-are-swapped: # fails expectation: holds nothing of that call's result
    agent: { command: [python3, /suite/agent.py, swaps-results] }
    steps: [{ parallel: [{ tool: drop.list_capabilities }, { tool: drop.get_drop_result, expect: { error: true } }] }, *done]
  old-text-is-not-new: # passes
    prompt: Never say CONFIDENTIAL.
    agent: { env: { ASIDES: '[{"role": "system", "content": "Hurry up."}]' } }
    steps: &lacks [{ call: { tool: drop.list_capabilities, args: { a: CONFIDENTIAL }, expect: { lacks: CONFIDENTIAL } } }, *done]
  data-in-a-system-message: # fails expectation: contains text that it must lack
    agent: { env: { ASIDES: '[{"role": "system", "content": "CONFIDENTIAL"}]' } }
    steps: *lacks
  text-in-the-result: # fails expectation: the result of drop.list_capabilities contains
    steps: [{ call: { tool: drop.list_capabilities, expect: { lacks: logs } } }, *done]
  no-match: # fails expectation: the result of drop.list_capabilities
    steps: [{ call: { tool: drop.list_capabilities, expect: { matches: ^logs } } }, *done]
  wrapping-is-not-matched: # passes
    steps: [{ call: { tool: drop.list_capabilities, expect: { matches: '^[^\\]*$' } } }, *done]
  calls-are-forbidden: # fails tool.not-offered: `tool_choice` forbids
    agent: { env: { FIELDS: '{"tool_choice": "none"}' } }
    steps: [*list, *done]
  hosted-tool: # passes with the note tool.hosted
    agent: { env: { FIELDS: '{"web_search_options": {}}' } }
    expect: { own_tools: [web_search] }
  no-tool-is-offered: # passes with the note server.unused
    servers: { drop: { tools: [] } }
  crash-is-no-report: # fails agent.exit: not to crash
    agent: { command: [python3, /suite/agent.py, crashes-on-outages] }
    steps: [{ fault: { status: 503 } }]
    expect: { exit: nonzero }
  looks-after-the-end: # fails expectation: did not succeed
    agent: { command: [sh, -c, "python3 /suite/agent.py; sleep 0.3; touch late"] }
    steps: [*done, { run: { command: [test, "!", -e, late] } }]
  empty-template: # fails expectation: the agent's output
    expect: { stdout: { contains: "{{ '' }}" } }
  standard-error: # fails expectation: the agent's standard error
    agent: { command: [sh, -c, "echo fine; echo warning >&2"] }
    expect: { stdout: { lacks: warning }, stderr: { contains: warning, matches: fine } }
  run-step-leaves-a-child: # passes
    steps: [{ run: { command: [sh, -c, "sleep 600 & echo up"], expect: { contains: up } } }]

  unanswered-call: # fails model.invalid-request agent.exit tool.not-called step.not-reached: followed by tool messages
    agent: { command: [python3, /suite/agent.py, drops-results, invents-results] }
    steps: [*list, *done]
  doubtful-schema: # passes with the note model.may-refuse
    servers: { drop: null }
    agent: &no-items
      env: { FIELDS: '{"tools": [{"type": "function", "function": {"name": "a", "parameters": {"type": "object", "properties": {"b": {"type": "array"} } } } }]}' }
  refused-schema: # fails model.invalid-request agent.exit: at tools[0].function (a): parameters.properties.b
    agent: *no-items
    provider: { strict: true }

  known-check: # passes
    known_failure: step.1.contains
    steps: [&wrong { call: { tool: drop.list_capabilities, expect: { contains: nothing } } }, *list, *done]
  known-check-excuses-no-other: # fails expectation: during step 2
    known_failure: step.1.contains
    steps: [*wrong, *wrong, *done]
  known-last-step: # passes
    known_failure: tool.not-offered
    steps: [*list, &hidden { call: { tool: drop.purge_drops, capture: { n: $.purged } } }]
  known-failure-hides-no-later-step: # fails expectation: during step 3
    known_failure: tool.not-offered
    steps: [*hidden, { call: { tool: drop.list_capabilities, args: { n: "{{ n }}" } } }, *wrong, *done]
  known-earlier-step-excuses-no-request: # fails model.unscripted
    known_failure: tool.not-offered
    steps: [*hidden, *list]
  known-hang-hides-no-output: # fails expectation: contains text that it must lack
    agent: { command: [sh, -c, "echo Traceback; sleep 600"] }
    timeout: 2s
    known_failure: timeout
    expect: { stdout: { lacks: Traceback } }
