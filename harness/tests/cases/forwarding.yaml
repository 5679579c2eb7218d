# Whether a call's own result reached the model. The tests of `forwarding.rs` have many more pairs of texts.
agent: { command: [python3, -S, /suite/team_agent.py] }
servers:
  notes:
    builtin: scripted
    offers: { read: { description: Reads a note., inputSchema: { type: object, properties: { a: {}, b: {} } } } }

scenarios:
  # Each pair is hard to tell apart. One correct run takes them all, and each then meets the flaw that it is for.
  every-pair-as-it-came: # passes
    agent: { env: { REPORT: "Result: “{result}”" } }
    steps:
      - &parts
        parallel:
          - { tool: notes.read, args: { a: 1 }, result: { content: [&head { type: text, text: Here is the note. }, { type: text, text: Milk }] } }
          - { tool: notes.read, args: { a: 2 }, result: { content: [*head, { type: text, text: Bread }] } }
      - &signs
        parallel:
          - { tool: notes.read, args: { a: 1 }, result: stock < demand }
          - { tool: notes.read, args: { a: 2 }, result: stock > demand }
      - &keys
        parallel:
          - { tool: notes.read, args: { a: 1 }, result: '{"open": true}' }
          - { tool: notes.read, args: { a: 2 }, result: '{"closed": true}' }
      - &rows
        parallel:
          - { tool: notes.read, args: { a: 1 }, result: '[{"who": "Ann", "jars": 1.0}, {"who": "Bob", "jars": 2}]' }
          - { tool: notes.read, args: { a: 2 }, result: '[{"who": "Ann", "jars": 2}, {"who": "Bob", "jars": 1.0}]' }
      - &long-list { call: { tool: notes.read, result: '{"size": "small", "items": ["tea", "rice"]}' } }
      - &short-list { call: { tool: notes.read, result: '{"size": "small", "items": ["tea"]}' } }
      - &not-ok { call: { tool: notes.read, result: { content: [{ type: text, text: not ok }], structuredContent: { result: not ok } } } }
      - &ok { call: { tool: notes.read, result: { content: [{ type: text, text: ok }], structuredContent: { result: ok } } } }
      - &passed { call: { tool: notes.read, result: all of the tests passed } }
      - &not-passed { call: { tool: notes.read, result: not all of the tests passed } }
      - &nothing { call: { tool: notes.read, result: { content: [] } } }
      - &done { say: Done. }
  json-written-anew: # passes
    agent: { env: { HABITS: rewrites-json } }
    steps: [*keys, *rows, *long-list, *short-list, { call: { tool: notes.read, result: "-0.0" } }, *done]
  parts-swapped: # fails expectation
    agent: &swaps { env: { HABITS: swaps } }
    steps: [*parts, *done]
  only-the-common-part: # fails expectation
    agent: { env: { HABITS: keeps-one-part } }
    steps: [*parts, *done]
  signs-swapped: # fails expectation
    agent: *swaps
    steps: [*signs, *done]
  keys-swapped: # fails expectation
    agent: *swaps
    steps: [*keys, *done]
  rows-swapped: # fails expectation
    agent: { env: { HABITS: swaps rewrites-json } }
    steps: [*rows, *done]
  stale-longer-list: # fails expectation
    agent: { env: { HABITS: caches rewrites-json } }
    steps: [*long-list, *short-list, *done]
  stale-with-structure: # fails expectation
    agent: { env: { HABITS: caches adds-the-structure } }
    steps: [*not-ok, *ok, *done]
  stale-in-a-wrapper: # fails expectation
    agent: { env: { HABITS: caches, REPORT: "Result: {result}" } }
    steps: [*passed, *not-passed, *done]
  stale-in-place-of-nothing: # fails expectation
    agent: { env: { HABITS: caches } }
    steps: [*passed, *nothing, *done]

  ## Results that repeat what was asked.
  beside-the-arguments-and-the-prompt: # passes
    prompt: &question Is it sunny today?
    agent: { env: { REPORT: "For {prompt} read({arguments}) gave {result}" } }
    steps:
      - &sum { call: { tool: notes.read, args: { a: 5, b: 0 }, result: "5" } }
      - &saved { call: { tool: notes.read, args: { a: milk }, result: '{"saved": "milk"}' } }
      - &sunny { call: { tool: notes.read, result: sunny } }
      - *done
  arguments-in-place-of-a-sum: # fails expectation
    agent: &sends-the-arguments { env: { REPORT: "{arguments}" } }
    steps: [*sum, *done]
  arguments-in-place-of-a-receipt: # fails expectation
    agent: *sends-the-arguments
    steps: [*saved, *done]
  prompt-in-place-of-a-word: # fails expectation
    prompt: *question
    agent: { env: { REPORT: "Remember: {prompt}" } }
    steps: [*sunny, *done]
  equal-results: # passes with the note tool.same-result
    agent: *swaps
    steps:
      - parallel: [{ tool: notes.read, args: { a: 1 }, result: Saved. }, { tool: notes.read, args: { a: 2 }, result: Saved. }]
      - *done

  ## Which call a result belongs to.
  own-ids-in-another-order: # passes
    agent: { env: { HABITS: rewrites-ids reports-backwards shortens } }
    steps: &two [{ parallel: [{ tool: notes.read, args: { a: 1 } }, { tool: notes.read, args: { a: 2 } }] }, *done]
  own-ids-on-the-wrong-results: # fails expectation
    agent: { env: { HABITS: rewrites-ids reports-backwards swaps } }
    steps: *two
  # The main conversation's call is open until its helper has heard of a call of its own.
  helper-hears-its-own: # passes
    agent: { env: { HABITS: takes-turns } }
    steps: &beside-a-helper
      - parallel:
          - { tool: notes.read, args: { a: 1 }, result: The note of the day is about milk }
          - { tool: delegate, args: { task: Check the shelf. }, expect: { contains: Done. } }
      - *done
    conversations: &helper
      helper:
        when: { user: Check the shelf }
        steps: [{ call: { tool: notes.read, args: { a: 2 }, result: The note of the day is about bread } }, *done]
  helper-hears-its-parents: # fails expectation: helper
    agent: { env: { HABITS: takes-turns caches } }
    steps: *beside-a-helper
    conversations: *helper
