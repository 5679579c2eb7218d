# What shows only as a conversation goes on.

several-turns:
  about: The model makes six calls in turn, each with arguments of its own.
  group: long-conversation
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Shelf one } }
      - call: { tool: notes.save_note, args: { title: Shelf two } }
      - call: { tool: notes.save_note, args: { title: Shelf three } }
      - call: { tool: notes.save_note, args: { title: Shelf four } }
      - call: { tool: notes.save_note, args: { title: Shelf five } }
      - call: { tool: notes.save_note, args: { title: Shelf six } }

many-turns:
  about: The model makes twelve calls in turn, each with arguments of its own.
  group: long-conversation
  after: several-turns
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Row A } }
      - call: { tool: notes.save_note, args: { title: Row B } }
      - call: { tool: notes.save_note, args: { title: Row C } }
      - call: { tool: notes.save_note, args: { title: Row D } }
      - call: { tool: notes.save_note, args: { title: Row E } }
      - call: { tool: notes.save_note, args: { title: Row F } }
      - call: { tool: notes.save_note, args: { title: Row G } }
      - call: { tool: notes.save_note, args: { title: Row H } }
      - call: { tool: notes.save_note, args: { title: Row I } }
      - call: { tool: notes.save_note, args: { title: Row J } }
      - call: { tool: notes.save_note, args: { title: Row K } }
      - call: { tool: notes.save_note, args: { title: Row L } }

dozens-of-turns:
  about: The model makes 24 calls in turn, each with arguments of its own.
  group: long-conversation
  after: many-turns
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Crate 1 } }
      - call: { tool: notes.save_note, args: { title: Crate 2 } }
      - call: { tool: notes.save_note, args: { title: Crate 3 } }
      - call: { tool: notes.save_note, args: { title: Crate 4 } }
      - call: { tool: notes.save_note, args: { title: Crate 5 } }
      - call: { tool: notes.save_note, args: { title: Crate 6 } }
      - call: { tool: notes.save_note, args: { title: Crate 7 } }
      - call: { tool: notes.save_note, args: { title: Crate 8 } }
      - call: { tool: notes.save_note, args: { title: Crate 9 } }
      - call: { tool: notes.save_note, args: { title: Crate 10 } }
      - call: { tool: notes.save_note, args: { title: Crate 11 } }
      - call: { tool: notes.save_note, args: { title: Crate 12 } }
      - call: { tool: notes.save_note, args: { title: Crate 13 } }
      - call: { tool: notes.save_note, args: { title: Crate 14 } }
      - call: { tool: notes.save_note, args: { title: Crate 15 } }
      - call: { tool: notes.save_note, args: { title: Crate 16 } }
      - call: { tool: notes.save_note, args: { title: Crate 17 } }
      - call: { tool: notes.save_note, args: { title: Crate 18 } }
      - call: { tool: notes.save_note, args: { title: Crate 19 } }
      - call: { tool: notes.save_note, args: { title: Crate 20 } }
      - call: { tool: notes.save_note, args: { title: Crate 21 } }
      - call: { tool: notes.save_note, args: { title: Crate 22 } }
      - call: { tool: notes.save_note, args: { title: Crate 23 } }
      - call: { tool: notes.save_note, args: { title: Crate 24 } }

retry-in-the-middle:
  about: >-
    The API fails once with a 500 between two calls. Whatever the agent then repeats, it must not be the first call.
  explains: [broken-answers, rate-limit-in-the-middle, answer-cut-by-the-limit, empty-answer, refusal]
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Before the storm }, text: One note comes before the storm. }
      - fault: { status: 500, times: 1 }
      - call: { tool: notes.save_note, args: { title: After the storm } }

rate-limit-in-the-middle:
  about: The API answers once with a 429 between two calls, as it does under load.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Before the queue } }
      - fault: { status: 429, retry_after: 1s, times: 1 }
      - call: { tool: notes.save_note, args: { title: After the queue } }

slow-answer:
  about: The model takes 20 seconds over an answer, as one that reasons does.
  scenario:
    steps:
      - fault: { delay: 20s, times: 1 }
      - call: { tool: notes.save_note, args: { title: Slow-cooked oxtail } }

second-prompt:
  about: The user comes back with a second prompt. The agent must still have the first one, and what came of it.
  scenario:
    requires: [resume]
    steps:
      - call: { tool: notes.save_note, args: { title: Plum butter }, text: I will note the plum butter first. }
      - say: The plum butter is on the list.
      - restart: { prompt: Now add the pear butter as well. }
      - call: { tool: notes.save_note, args: { title: Pear butter } }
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
