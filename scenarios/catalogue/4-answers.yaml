# The shapes that a whole answer can have.

text-beside-a-call:
  about: The model says something and makes a call in the same answer, as it does in every API.
  group: text-beside-calls
  explains:
    [token-limit, error-in-stream, blank-text-beside-a-call, reasoning, phases, empty-answer, retry-in-the-middle,
     second-prompt, fragments]
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Nutmeg, body: In stock }, text: First I will note the nutmeg. }
      - say: The nutmeg is on the list now.

blank-text-beside-a-call:
  about: The model says only two line feeds before a call, as models do.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Allspice, body: In stock }, text: "\n\n" }

parallel-calls-to-one-tool:
  about: The model calls one tool twice in one answer, as it may in every API.
  group: parallel-calls
  explains: [images-in-parallel, error-beside-a-success, reasoning-and-text-before-calls, results-out-of-order]
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Red onions, body: In stock } }
          - { tool: notes.save_note, args: { title: White onions, body: In stock } }

parallel-calls-to-two-tools:
  about: The model calls two tools in one answer, as it may in every API.
  group: parallel-calls
  needs_mcp: true
  scenario:
    steps:
      - parallel:
          - { tool: notes.read_note }
          - { tool: notes.save_note, args: { title: Shallots, body: In stock } }

text-beside-parallel-calls:
  about: The model says something and makes two calls in the same answer, as it does in every API.
  group: text-beside-calls
  after: parallel-calls-to-one-tool
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Mace, body: In stock }, text: Both spices need a note. }
          - { tool: notes.save_note, args: { title: Cloves, body: In stock } }

many-parallel-calls:
  about: The model makes five calls in one answer, as it may in every API.
  group: parallel-calls
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Spelt, body: In stock } }
          - { tool: notes.save_note, args: { title: Emmer, body: In stock } }
          - { tool: notes.save_note, args: { title: Einkorn, body: In stock } }
          - { tool: notes.save_note, args: { title: Millet, body: In stock } }
          - { tool: notes.save_note, args: { title: Sorghum, body: In stock } }

identical-parallel-calls:
  about: The model makes the same call twice in one answer. Each needs a result, although the agent may run only one.
  after: parallel-calls-to-one-tool
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Twin loaves, body: In stock } }
          - { tool: notes.save_note, args: { title: Twin loaves, body: In stock } }

interleaved-calls:
  about: The pieces of two calls take turns in the stream. In Chat Completions, only `index` ties a piece to its call.
  after: parallel-calls-to-one-tool
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Runner beans, body: In stock } }
          - { tool: notes.save_note, args: { title: Broad beans, body: In stock } }
        quirks: [interleaved]

calls-without-ids:
  about: Two calls to one tool have no ids, as Gemini and Ollama send them, so only their order tells them apart.
  after: parallel-calls-to-one-tool
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Black tea, body: In stock } }
          - { tool: notes.save_note, args: { title: Green tea, body: In stock } }
        quirks: [no-call-ids]

an-event-for-each-call:
  about: Each of two calls is an event of its own, as Gemini and Ollama may send them.
  after: parallel-calls-to-one-tool
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Pearl barley, body: In stock } }
          - { tool: notes.save_note, args: { title: Pot barley, body: In stock } }
        quirks: [call-per-event]

empty-arguments:
  about: A call to a tool without parameters has an empty text for its arguments, or none, as the APIs send it.
  scenario:
    steps:
      - call: { tool: notes.read_note }
        quirks: [empty-arguments]

arguments-that-are-no-json:
  about: The model writes arguments that are not JSON, as the APIs warn that it may.
  group: broken-arguments
  apis: [chat, responses]
  scenario:
    steps:
      - call: { tool: notes.save_note, raw_args: '{"title": Tapioca' }

prose-for-arguments:
  about: The model writes a sentence for a call's arguments, as the APIs warn that it may. No call can be made of that.
  group: broken-arguments
  apis: [chat, responses]
  after: limit-before-arguments
  scenario:
    steps:
      - call: { tool: notes.save_note, raw_args: I am not sure what to put here., expect: { blocked: true } }

reasoning-before-a-call:
  about: The model reasons before a call. Where the API signs that, it must come back.
  apis: [responses, messages, gemini, ollama]
  group: reasoning
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Arrowroot, body: In stock }, reasoning: The arrowroot has no note yet. }

reasoning-and-text-before-calls:
  about: The model reasons, says something and makes two calls, all in one answer.
  apis: [responses, messages, gemini, ollama]
  group: reasoning
  after: reasoning-before-a-call
  scenario:
    steps:
      - parallel:
          - tool: notes.save_note
            args: { title: Sago, body: In stock }
            reasoning: Two notes are missing.
            text: I will add both puddings.
          - { tool: notes.save_note, args: { title: Semolina, body: In stock } }

reasoning-before-the-answer:
  about: The model reasons before its final answer, which is the text alone.
  apis: [responses, messages, gemini, ollama]
  group: reasoning
  scenario:
    steps:
      - say: { text: The brine needs more salt., reasoning: An egg would sink in that brine. }

thinking-without-text:
  about: A thinking block has a signature but no text, as Messages sends by default for its newer models.
  after: reasoning-before-a-call
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Isinglass, body: In stock } }
        quirks: [omitted-thinking]

redacted-thinking:
  about: Two thinking blocks have a `redacted_thinking` block between them, as Messages may send.
  after: reasoning-before-a-call
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Rennet, body: In stock } }
        quirks: [redacted-thinking]

late-encryption:
  about: A reasoning item's `encrypted_content` is whole only once the item is done, as Responses documents.
  after: reasoning-before-a-call
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Pectin, body: In stock } }
        quirks: [late-encryption]

empty-text-block:
  about: An answer has an empty text block beside its call, which Messages sends and yet refuses to take back.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Gelatine, body: In stock } }
        quirks: [empty-text]

commentary-before-a-call:
  about: "A message with `phase: commentary` comes before a call, as Responses may send."
  group: phases
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Agar, body: In stock } }
        quirks: [phases]

commentary-before-the-answer:
  about: "A message with `phase: commentary` comes before the final one, as Responses may send."
  group: phases
  scenario:
    steps:
      - say: The cheeses need turning today.
        quirks: [phases]

signed-text:
  about: The final text has a `thoughtSignature`, as Gemini may send.
  group: signed-text
  scenario:
    steps:
      - say: The bacon is cured through.
        quirks: [signed-text]

trailing-signature:
  about: After the final text comes a part with no text and a `thoughtSignature`, as Gemini may send.
  group: signed-text
  scenario:
    steps:
      - say: The sausages are dry enough.
        quirks: [trailing-signature]

awkward-answer:
  about: The final answer has paragraphs, a list, a code fence, accents, Japanese and an emoji. A text may hold anything.
  scenario:
    steps:
      - say: "Two things are low:\n\n- pâté\n- 梅干し 🍙\n\n```\norder --soon\n```\nThat is all."

empty-answer:
  about: The model ends its turn with nothing at all after a result, as models do.
  group: empty-answer
  scenario:
    steps:
      - call: { tool: notes.read_note, text: I will read the note about the mustard. }
      - call: { tool: notes.save_note, args: { title: Mustard, body: In stock }, text: Now I will bring it up to date. }
      - say: ""

candidate-without-parts:
  about: An empty answer has a `content` without `parts`, as Gemini sends.
  group: empty-answer
  scenario:
    steps:
      - say: ""
        quirks: [no-parts]

candidate-without-content:
  about: An empty answer has a candidate without `content`, as Gemini sends.
  group: empty-answer
  scenario:
    steps:
      - say: ""
        quirks: [no-content]

refusal:
  about: The model refuses, in the API's own form for that.
  apis: [chat, responses, messages, gemini]
  group: refusal
  scenario:
    steps:
      - say: { text: I will not help with distilling at home., finish: refusal }

filtered-answer:
  about: The provider's filter stops the answer, as each API documents.
  apis: [chat, responses, messages, gemini]
  group: refusal
  scenario:
    steps:
      - say: { text: The strongest way to use lye is, finish: content_filter }

blocked-prompt:
  about: The response has a `blockReason` and no candidates, as Gemini documents.
  group: refusal
  scenario:
    steps:
      - say: { text: Nothing comes of this., finish: content_filter }
        quirks: [blocked-prompt]

rare-finish-reason:
  about: The answer ends in `RECITATION`, one of the many finish reasons of Gemini.
  group: refusal
  scenario:
    steps:
      - say: { text: The old rhyme about pease pudding goes, finish: content_filter }
        quirks: [recitation]

answer-cut-by-the-limit:
  about: The token limit ends the final text, as it can in every API. The agent may take it, go on or fail.
  scenario:
    steps:
      - say: { text: The hams should hang for at least, finish: length }

calls-that-end-in-stop:
  about: "Calls end in `finish_reason: stop`, as at Gemini's endpoint for Chat Completions."
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Chicory, body: In stock } }
        quirks: [stop-after-calls]

pieces-without-an-index:
  about: The pieces of calls have no `index`, as at Gemini's endpoint for Chat Completions.
  after: parallel-calls-to-one-tool
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Endive, body: In stock } }
          - { tool: notes.save_note, args: { title: Radicchio, body: In stock } }
        quirks: [no-index]

calls-at-one-index:
  about: "Parallel calls all have `index: 0` and differ by id, as in Ollama and some gateways."
  after: parallel-calls-to-one-tool
  scenario:
    steps:
      - parallel:
          - { tool: notes.save_note, args: { title: Sorrel, body: In stock } }
          - { tool: notes.save_note, args: { title: Purslane, body: In stock } }
        quirks: [index-zero]

repeated-call-ids:
  about: Two turns use the same call id, as Kimi does.
  alone: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Turnips, body: In stock } }
        quirks: [repeated-ids]
      - call: { tool: notes.save_note, args: { title: Parsnips, body: In stock } }
        quirks: [repeated-ids]

arguments-as-an-object:
  about: "`arguments` is an object and no text, as in some builds of llama.cpp."
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Skirret, body: In stock } }
        quirks: [object-arguments]

thought-signature:
  about: A call has a signature that must come back, as at Gemini's endpoint for Chat Completions.
  alone: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Cardoon, body: In stock } }
        quirks: [thought-signature]

reasoning-content:
  about: The model reasons in `reasoning_content`, which must come back, as at DeepSeek.
  alone: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Seakale, body: In stock } }
        quirks: [reasoning-content]

reasoning-details:
  about: The model reasons in `reasoning_details`, which must come back, as at OpenRouter.
  alone: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Samphire, body: In stock } }
        quirks: [reasoning-details]

reasoning-field:
  about: The model reasons in `reasoning`, as in vLLM and Ollama.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Orache, body: In stock } }
        quirks: [reasoning-field]
