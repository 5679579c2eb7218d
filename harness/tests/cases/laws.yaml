# Each law of `expect.faithful`, with an agent that breaks it. Their correct twins play the same script.
agent: { use: flawed.yaml }
time: virtual
servers:
  cellar:
    builtin: scripted
    offers:
      count: { description: Counts the casks. }
      search:
        description: Searches the cellar.
        inputSchema:
          type: object
          properties:
            name: { type: string, description: What to look for. }
            exact: { type: boolean }
            year: { type: [integer, "null"] }
            rack: { $ref: "#/$defs/Rack" }
          required: [year]
          $defs: { Rack: { type: string, enum: [north, south] } }

scenarios:
  keeps-every-law: # passes with the note tool.part-dropped
    steps: &tour
      - call:
          tool: cellar.search
          text: CONFIDENTIAL perry comes first.
          args: { name: dry perry, exact: false, year: null }
          result:
            content:
              - { type: text, text: CONFIDENTIAL bottles lie behind the door. }
              - { type: resource_link, uri: "cellar:///racks/12", name: rack }
              - { type: audio, mimeType: audio/wav, data: UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA= }
      - call: { tool: cellar.count, result: { content: [], structuredContent: { casks: 317 } } }
      - fault: { stream: limit, at: value, times: 1 }
      - call: { tool: cellar.search, args: { name: sweet cider from the autumn before last, year: 2029 } }
      - say: There is enough until the summer.
    expect: &all { faithful: true }
  keeps-them-in-messages: # passes with the note tool.part-dropped
    agent: { env: { API: messages } }
    steps: *tour
    expect: *all
  keeps-them-with-odd-habits: # passes with the note tool.part-dropped
    agent: { env: { HABITS: wraps-prompt echoes-prompt hashes-names inlines-definitions wraps-in-xml rewrites-ids } }
    steps: *tour
    expect: *all
  only-listed-laws-count: # passes with the note tool.part-dropped
    agent: { env: { FLAW: drops-text } }
    steps: *tour
    expect: { faithful: [prompt, schema, arguments, result, structure, answer, whole, survives] }

  prompt-loses-prompt: # fails expectation: lacks the prompt
    agent: { env: { FLAW: loses-prompt } }
    steps: *tour
    expect: { faithful: [prompt] }
  prompt-repeats-prompt-at-retry: # fails expectation: has the prompt twice
    agent: { env: { FLAW: repeats-prompt-at-retry } }
    steps: *tour
    expect: { faithful: [prompt] }
  schema-drops-definitions: # fails expectation: without a definition
    agent: { env: { FLAW: drops-definitions } }
    steps: *tour
    expect: { faithful: [schema] }
  arguments-drops-falsy: # fails tool.unexpected-call tool.not-called
    agent: { env: { FLAW: drops-falsy } }
    steps: *tour
    expect: { faithful: [arguments] }
  arguments-drops-nulls: # fails tool.unexpected-call tool.not-called
    agent: { env: { FLAW: drops-nulls } }
    steps: *tour
    expect: { faithful: [arguments] }
  result-drops-links: # fails expectation: the URI of a link
    agent: { env: { FLAW: drops-links } }
    steps: *tour
    expect: { faithful: [result] }
  structure-drops-structure: # fails expectation: only `structuredContent`
    agent: { env: { FLAW: drops-structure } }
    steps: *tour
    expect: { faithful: [structure] }
  history-drops-text: # fails expectation: a text that the model said
    agent: { env: { FLAW: drops-text } }
    steps: *tour
    expect: { faithful: [history] }
  answer-prints-first-text: # fails expectation: was not printed
    agent: { env: { FLAW: prints-first-text } }
    steps: *tour
    expect: { faithful: [answer] }
  whole-mends-cut-calls: # fails tool.unexpected-call
    agent: { env: { FLAW: mends-cut-calls } }
    steps: *tour
    expect: { faithful: [whole] }
  survives-rejects-audio: # fails agent.exit step.not-reached
    agent: { env: { FLAW: rejects-audio } }
    steps: *tour
    expect: { faithful: [survives] }

  prints-nothing-for-an-empty-answer: # passes
    steps: &empty
      - call: { tool: cellar.count, text: I will count the casks. }
      - call: { tool: cellar.count, text: I will count them once more. }
      - say: ""
    expect: *all
  prints-an-older-text-for-it: # fails expectation: an older text was printed
    agent: { env: { FLAW: prints-old-text-when-empty } }
    steps: *empty
    expect: *all
  fails-at-it: # passes with the note faithful.allowed
    agent: { env: { HABITS: fails-when-empty } }
    steps: *empty
    expect: *all
  crashes-at-it: # fails agent.exit
    agent: { env: { FLAW: needs-final-text } }
    steps: *empty
    expect: *all

  says-that-it-forgets: # passes
    agent: { env: { HABITS: summarises-old-turns } }
    steps: &long
      - call: { tool: cellar.search, args: { name: the oldest bottle, year: 1990 } }
      - call: { tool: cellar.count, repeat: 14 }
      - say: Nothing has changed.
    expect: *all
  forgets-in-silence: # fails expectation: a call that the model made is missing
    agent: { env: { FLAW: forgets-old-turns } }
    steps: *long
    expect: *all
