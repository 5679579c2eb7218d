# The model's wire: `direct` copes with all of Chat Completions, and the provider answers in each API's own form.
agent: { use: direct }
servers:
  notes:
    builtin: scripted
    offers:
      read: {}
      save: { inputSchema: { type: object, properties: { title: { type: string }, body: { type: string } } } }

scenarios:
  legal-quirks: # passes
    time: virtual
    provider: { quirks: [fragments, crlf, comments, no-space, data-lines, interleaved, empty-arguments] }
    steps:
      - &both
        parallel:
          - { tool: notes.save, args: { title: Crème fraîche, body: 東京 😀 }, text: CONFIDENTIAL plans. }
          - { tool: notes.save, args: { title: Jalapeños, body: One jar } }
          - { tool: notes.read }
      - sees: { history: { contains: CONFIDENTIAL plans. } }
      - say: Größe ✓
    # No pause lets the clock jump to one of the agent's timeouts.
    expect: { stdout: { matches: "^Größe ✓\n$" }, duration: { max: 100s } }
  dialects: # passes
    steps:
      - { <<: *both, quirks: [stop-after-calls, no-index, thought-signature] }
      - { <<: *both, quirks: [index-zero, interleaved, bare-chunks] }
      - { <<: *both, quirks: [repeated-ids, reasoning-content] }
      - { <<: *both, quirks: [repeated-ids, reasoning-details] }
      - { <<: *both, quirks: [object-arguments, reasoning-field] }
      - { say: { text: Done., reasoning: CONFIDENTIAL thought. }, quirks: [think-tags] }
    expect: &only-done { stdout: { matches: "^Done.\n$" } }
  broken-answers: # passes
    steps:
      - fault: { stream: limit, at: value, times: 1 }
      - fault: { stream: limit, at: start, times: 1 }
      - &save { call: { tool: notes.save, args: { title: Shopping, body: Lentils } } }
      - fault: { stream: limit, at: name, times: 1 }
      - fault: { stream: error, at: member, times: 1 }
      - *save
      - { fault: { stream: end, times: 1 }, quirks: [empty-body] }
      - { fault: { stream: error, at: last, times: 1 }, quirks: [error-chunk] }
      - *save
      - { fault: { stream: limit, at: name, times: 1 }, quirks: [cut-as-calls] }
      - *save
      - fault: { stream: end, at: text, times: 1 }
      - &done { say: Done. }
    expect: *only-done
  always-an-error-event: # passes
    steps: [{ fault: { stream: error } }]
    expect: { exit: 1, stderr: { contains: ended in an error } }
  waits-in-every-form: # passes
    time: virtual
    steps:
      - { fault: { status: 429, retry_after: 90s, delay: 1m, times: 1 }, quirks: [retry-date] }
      - { fault: { status: 429, retry_after: 6m, times: 1 }, quirks: [no-retry-after] }
      - *save
      - { fault: { status: 502, retry_after: 5s, times: 1 }, quirks: [html-error] }
      - *done
    expect: { model_requests: { after_retry_after: true }, duration: { max: 10m } }
  refusal: # passes
    steps: [{ say: { text: I will not., finish: refusal } }]
    expect: { exit: 1, stderr: { contains: "refused: I will not." } }
  empty-answer: # passes
    steps: [*save, { say: "" }]
  full-context: # passes
    provider: { context_window: 1000 }
    steps:
      - &long { call: { tool: notes.read, result: "{% for line in range(400) %}Line {{ line }} of the log. {% endfor %}" } }
      - *long
      - *done
    expect: { <<: *only-done, stderr: { contains: [maximum context length is 1000 tokens, shortened tool results] } }
  no-room-at-all: # fails agent.exit step.not-reached
    provider: { context_window: 10 }
    steps: [*done]
  no-form-for-reasoning: # passes with the note model.left-out
    steps: [{ say: { text: Done., reasoning: CONFIDENTIAL thought. } }]
    expect: *only-done

  half-a-character: # fails model.invalid-request: not valid JSON
    agent:
      command: [python3, /suite/model_request.py, /v1/messages, '{"messages": "CONFIDENTIAL \ud83d"}', invalid_request_error]
  not-a-number: # fails model.invalid-request: not valid JSON
    agent: { command: [python3, /suite/model_request.py, /v1/responses, '{"temperature": NaN}', "400"] }
  off-shape: # passes with the note model.may-refuse
    agent: &off-shape
      command: [python3, /suite/model_request.py, /api/chat, '{"model": "m", "messages": [{"role": "bot"}]}', ""]
  off-shape-and-strict: # fails model.invalid-request: a role must be one that the API has
    provider: { strict: true }
    agent: *off-shape
  anthropics-models: # passes with the note model.never-asked
    provider: { context_window: 777 }
    agent: { command: [python3, /suite/model_request.py, /v1/models, "", '"max_input_tokens":777', anthropic-version] }
  geminis-models: # passes with the note model.never-asked
    provider: { context_window: 777 }
    agent: { command: [python3, /suite/model_request.py, /v1/models, "", '"inputTokenLimit":777', x-goog-api-key] }
  anthropics-404: # passes with the note model.never-asked
    agent: { command: [python3, /suite/model_request.py, /v1/messages/batches, "", not_found_error] }
  geminis-404: # passes with the note model.never-asked
    agent: { command: [python3, /suite/model_request.py, /v1beta/files, "", NOT_FOUND] }
