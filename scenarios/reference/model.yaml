# What the scripted model can answer, and how its API can fail.
$schema: proof.schema.json
budget: 2m
limits: { processes: 64, memory_mib: 512, disk_mib: 100, events: 50000, packets: 50000 }
time: virtual
agent: { use: direct }
provider: { quirks: [crlf] }
servers:
  notes: { builtin: scripted, offers: { read: {} } }
scenarios:
  sees-what-the-agent-sends:
    prompt: What is on my list?
    timeout: 30s
    provider: { strict: true }
    steps:
      - call: { tool: notes.read, reasoning: It is in the notes., text: Let me look., result: Buy milk. }
      - sees: { system: { contains: helpful agent }, same_system: true }
      - sees: { history: { contains: Buy milk. }, images: 0, json: { $.stream: true } }
      - say: { text: You need milk., reasoning: There is one item. }
        quirks: [think-tags]
    expect:
      faithful: true
      stdout: { matches: "(?i)milk", lacks: There is one item. }
      tools: [notes.read]
      own_tools: []
      tool_names: [notes__read]
  waits-as-it-is-told:
    steps:
      - fault: { status: 429, code: rate_limit_exceeded, message: Slow down., retry_after: 30s, times: 1 }
      - fault: { delay: 10s }
      - say: { json: { jars: 12 } }
    expect:
      model_requests: { max: 2, after_retry_after: true }
      duration: { min: 40s, max: 2m }
  gets-over-a-broken-answer:
    steps:
      - fault: { stream: cut, at: text, times: 1, may_give_up: true }
      - say: Done.
  reports-a-truncated-answer:
    steps: [{ say: { text: You need, finish: length, repeat: forever } }]
    expect: { exit: nonzero, exit_message: truncated|length, stderr: { lacks: panicked } }
  fits-a-small-context:
    provider: { context_window: 8000, may_give_up: true }
    steps: [{ say: Done. }]
  ends-when-it-is-told-to:
    time: real
    steps: [{ signal: TERM }]
    expect: { exit: any, exit_within: 5s }
  is-known-to-give-up-at-a-400:
    steps: [{ fault: { status: 400 } }]
    known_failure: expect.exit
    known_from: 1
    reason: The agent does not retry a bad request.
