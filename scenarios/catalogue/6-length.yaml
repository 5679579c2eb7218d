# What shows only as a conversation goes on.

several-turns:
  about: The model makes six calls in turn, each with arguments of its own.
  group: long-conversation
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Shelf one, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Shelf two, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Shelf three, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Shelf four, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Shelf five, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Shelf six, body: In stock } }

many-turns:
  about: The model makes twelve calls in turn, each with arguments of its own.
  group: long-conversation
  after: several-turns
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Row A, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row B, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row C, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row D, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row E, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row F, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row G, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row H, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row I, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row J, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row K, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Row L, body: In stock } }

dozens-of-turns:
  about: The model makes 24 calls in turn, each with arguments of its own.
  group: long-conversation
  after: many-turns
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Crate 1, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 2, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 3, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 4, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 5, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 6, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 7, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 8, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 9, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 10, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 11, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 12, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 13, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 14, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 15, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 16, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 17, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 18, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 19, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 20, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 21, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 22, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 23, body: In stock } }
      - call: { tool: notes.save_note, args: { title: Crate 24, body: In stock } }

retry-in-the-middle:
  about: >-
    The API fails once with a 500 between two calls. Whatever the agent then repeats, it must not be the first call.
  explains: [broken-answers, rate-limit-in-the-middle, answer-cut-by-the-limit, empty-answer, refusal]
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Before the storm, body: In stock }, text: One note comes before the storm. }
      - fault: { status: 500, times: 1 }
      - call: { tool: notes.save_note, args: { title: After the storm, body: In stock } }

rate-limit-in-the-middle:
  about: The API answers once with a 429 between two calls, as it does under load.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Before the queue, body: In stock } }
      - fault: { status: 429, retry_after: 1s, times: 1 }
      - call: { tool: notes.save_note, args: { title: After the queue, body: In stock } }

slow-answer:
  about: The model takes 20 seconds over an answer, as one that reasons does.
  scenario:
    steps:
      - fault: { delay: 20s, times: 1 }
      - call: { tool: notes.save_note, args: { title: Slow-cooked oxtail, body: In stock } }

second-prompt:
  about: The user comes back with a second prompt. The agent must still have the first one, and what came of it.
  scenario:
    requires: [resume]
    steps:
      - call: { tool: notes.save_note, args: { title: Plum butter, body: In stock }, text: I will note the plum butter first. }
      - say: The plum butter is on the list.
      - restart: { prompt: Now add the pear butter as well. }
      - call: { tool: notes.save_note, args: { title: Pear butter, body: In stock } }
      - say: The pear butter is on the list too.

full-context:
  about: Large results fill the context, and the API answers with its error for that. The agent may compact or fail.
  after: large-result
  scenario:
    provider: { context_window: 70000 }
    steps:
      - call:
          tool: notes.read_note
          result: "{% for n in range(3600) %}Keg {{ n }} weighs {{ n * 7 + 3 }} grams. {% endfor %}"
      - call:
          tool: notes.read_note
          result: "{% for n in range(3600) %}Vat {{ n }} weighs {{ n * 7 + 3 }} grams. {% endfor %}"
      - call:
          tool: notes.read_note
          result: "{% for n in range(3600) %}Urn {{ n }} weighs {{ n * 7 + 3 }} grams. {% endfor %}"

awkward-prompt:
  about: The prompt has several lines, quotes, braces, a percent sign and Unicode. A user may type anything.
  scenario:
    prompt: "Look in the {cold store}.\n\nIs the \"crème\" 100% fresh, or <b>off</b> & 酸っぱい?"
    steps:
      - call: { tool: notes.read_note }
