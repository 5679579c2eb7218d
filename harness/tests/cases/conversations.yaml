# Helpers, other users, classifiers and summaries, and what is or is not a retry.
agent: { command: [python3, -S, /suite/team_agent.py] }
servers:
  notes:
    builtin: scripted
    offers: { read: { description: Reads a note., inputSchema: { type: object, properties: { n: { type: integer } } } } }

scenarios:
  ## Helpers that have the same task and tools, and whose calls have lost their ids.
  panel-in-chat: # passes
    agent: { env: { HABITS: rewrites-ids } }
    steps: &panel
      - parallel:
          - { tool: delegate, args: { task: Check it., role: You count. }, expect: { contains: Nine jars. } }
          - { tool: delegate, args: { task: Check it., role: You taste. }, expect: { contains: Too sour. } }
      - &done { say: Done. }
    conversations: &panelists
      counter:
        when: { system: You count }
        steps: [&first { call: { tool: notes.read, args: { n: 1 } } }, { run: { command: [sleep, "0.1"] } }, *first, { say: Nine jars. }]
      taster:
        when: { system: You taste }
        steps: [&second { call: { tool: notes.read, args: { n: 2 } } }, *second, { say: Too sour. }]
  panel-in-responses: # passes
    agent: { env: { HABITS: rewrites-ids takes-turns, API: responses } }
    steps: *panel
    conversations: *panelists
  panel-in-messages: # passes
    agent: { env: { HABITS: rewrites-ids, API: messages } }
    steps: *panel
    conversations: *panelists
  panel-in-gemini: # passes
    agent: { env: { HABITS: rewrites-ids, API: gemini } }
    steps: *panel
    conversations: *panelists
  panel-in-ollama: # passes
    agent: { env: { HABITS: rewrites-ids, API: ollama } }
    steps: *panel
    conversations: *panelists
  panel-mixed-up: # fails expectation: delegate
    agent: { env: { HABITS: rewrites-ids swaps } }
    steps: *panel
    conversations: *panelists
  twins: # passes
    steps: [{ parallel: [&shelf { tool: delegate, args: { task: Check the shelf. }, expect: { contains: Bare. } }, *shelf] }, *done]
    conversations:
      helper: { when: &of-the-shelf { user: Check the shelf }, repeat: true, steps: &looks [*first, &bare { say: Bare. }] }
  second-opening: # fails model.unscripted agent.exit step.not-reached: a second request opened
    steps: [&delegates { call: *shelf }, *delegates, *done]
    conversations: &helper { helper: { when: *of-the-shelf, steps: *looks } }
  nested: # passes
    steps: &nests [{ call: { tool: delegate, args: { task: Check the room. }, expect: { contains: Tidy. } } }, *done]
    conversations: &nested
      room: { when: { user: Check the room }, steps: [*delegates, { say: Tidy. }] }
      shelf: { when: *of-the-shelf, steps: *looks }
      cellar: { when: { user: Check the cellar }, optional: true, steps: [*bare] }
  nested-answer-dropped: # fails expectation: room
    agent: { env: { HABITS: drops-the-answer } }
    steps: *nests
    conversations: *nested
  never-opened: # fails step.not-reached: no request opened
    steps: [*done]
    conversations: *helper
  helper-with-a-passing-reminder: # passes
    agent: { env: { HABITS: rewrites-ids reminds } }
    steps: [*delegates, *done]
    conversations: *helper
  helper-asked-for-a-last-word: # passes
    agent: { env: { HABITS: hurries-its-helpers } }
    steps: [*delegates, *done]
    conversations: *helper
  helper-retries: # passes
    agent: { env: { HABITS: tells-the-time } }
    steps: [*delegates, *done]
    conversations:
      helper: { when: *of-the-shelf, steps: [&busy { fault: { status: 503, times: 1 } }, *first, *busy, *bare] }
  numbered-helpers-are-no-retries: # passes
    time: virtual
    steps: [{ parallel: [{ <<: *shelf, args: { task: Check the shelf 1. } }, { <<: *shelf, args: { task: Check the shelf 2. } }] }, *done]
    conversations:
      helper: { when: *of-the-shelf, repeat: true, steps: [{ fault: { status: 429, retry_after: 5s, times: 1 } }, *bare] }
    expect: { model_requests: { after_retry_after: true } }

  ## Other users.
  users-who-are-greeted: # passes
    agent: { command: &with-bob [python3, -S, /suite/team_agent.py, I am Bob.], env: { HABITS: greets rewrites-ids } }
    steps: [*first, { say: Hello Ann. }]
    conversations: { bob: { when: { user: I am Bob }, steps: [*second, { say: Hello Bob. }] } }
    expect: { stdout: { contains: ["user 1: Hello Ann.", "user 2: Hello Bob."] } }
  users-in-one-script: # passes
    agent: { command: *with-bob }
    steps: [{ fault: { delay: 200ms } }, { say: One. }, { say: Two. }]
    expect: { stdout: { contains: [One., Two.] } }
  longer-number-is-another-prompt: # passes
    prompt: Fetch order 1
    agent: { command: [python3, -S, /suite/team_agent.py, Fetch order 12] }
    steps: [{ fault: { delay: 200ms } }, { say: One. }, { say: Two. }]
    expect: { stdout: { contains: [One., Two.] } }

  ## Classifiers.
  classifier-with-examples: # passes
    agent: { env: { HABITS: asks-a-classifier gives-examples, API: messages } }
    steps: [*first, *second, *done]
    conversations: &judge { judge: { when: { system: You judge }, repeat: true, steps: [{ say: { json: { safe: true } } }] } }
  classifier-that-is-shown-the-history: # passes
    agent: { env: { HABITS: asks-a-classifier shows-the-classifier-all, API: gemini } }
    steps: [*first, *second, *done]
    conversations: *judge
  classifier-cannot-talk: # fails expectation: demands a call
    agent: { env: { HABITS: asks-a-classifier, API: responses } }
    steps: &denied [{ call: { tool: delegate, args: { task: Eat. }, expect: { contains: Denied. } } }, *done]
    conversations: { judge: { when: { system: You judge }, steps: [{ say: It is safe. }] } }
  classifier-on-the-side-approves-nothing: # passes with the note model.forced-call
    agent: { env: { HABITS: asks-a-classifier }, side_requests: [You judge] }
    steps: *denied

  ## A full context.
  summary-is-used: # passes
    provider: &small { context_window: 1000 }
    steps: &fills
      - call: { tool: notes.read, result: "{{ 'A long line of the log. ' * 300 }}" }
      - sees: { history: { contains: The log was read. } }
      - *second
      - *done
    conversations: &summary { summary: { when: { user: summary }, steps: [{ say: The log was read. }] } }
  summary-asked-for-with-tools: # passes
    agent: { env: { HABITS: sums-up-with-tools } }
    provider: *small
    steps: *fills
    conversations: *summary
  summary-as-the-models-words: # passes
    agent: { env: { HABITS: recalls-as-the-model } }
    provider: *small
    steps: *fills
    conversations: *summary
  summary-lost: # fails expectation
    agent: { env: { HABITS: loses-the-summary } }
    provider: *small
    steps: *fills
    conversations: *summary

  ## Retries.
  asked-twice-with-a-clock: # passes
    agent: { env: { HABITS: asks-twice tells-the-time } }
    steps: [*done]
  another-system-prompt-is-no-retry: # passes
    agent: &plans { env: { HABITS: plans-first } }
    steps: [{ say: Look first. }, *done]
    expect: { stdout: { contains: "user 1: Done." } }
  another-system-prompt-needs-a-step: # fails model.unscripted agent.exit
    agent: *plans
    steps: [*done]
  asked-again-after-an-empty-answer: # passes
    steps: [{ say: "" }, *done]
    expect: { stdout: { contains: Done. } }
  refusal-heeded: # passes
    steps: &refused [{ fault: { status: 400 } }]
    expect: &once { exit: nonzero, model_requests: { max: 1 } }
  refusal-retried-with-tools-in-words: # fails expectation: came to 3
    agent: { env: { HABITS: describes-its-tools-instead } }
    steps: *refused
    expect: *once

  ## Only what a real model could answer.
  one-at-a-time: # passes
    agent: { env: { HABITS: one-at-a-time, API: messages } }
    steps: [{ parallel: [{ tool: notes.read, args: { n: 1 } }, { tool: notes.read, args: { n: 2 } }] }, { sees: { json: { "$.messages[4].role": user } } }, *done]
  loop-ended-by-a-forced-call: # passes with the note model.forced-call
    agent: { env: { HABITS: forces-an-end } }
    steps: [{ call: { tool: notes.read, repeat: forever } }]
