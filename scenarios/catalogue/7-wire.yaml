# How an answer is spelt on its way. None of this changes what it says.

fragments:
  about: A text and a call come in dozens of pieces, some empty, with pauses inside characters. A read can end anywhere.
  scenario:
    steps:
      - call:
          tool: notes.save_note
          args: { title: Smörgås 🥪, body: "Żur, 味噌 and a \"pinch\" of ñora" }
          text: Voilà, the smörgås comes next.
        quirks: [fragments]

crlf:
  about: The lines of a stream end in CRLF, as the standard for server-sent events allows.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Water biscuits, body: In stock } }
        quirks: [crlf]

comments:
  about: A comment comes before each event, as the standard for server-sent events allows.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Oatcakes, body: In stock } }
        quirks: [comments]

no-space:
  about: No space follows `data:`, as the standard for server-sent events allows.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Crispbread, body: In stock } }
        quirks: [no-space]

data-lines:
  about: An event takes many `data:` lines, as the standard for server-sent events allows.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Rusks, body: In stock } }
        quirks: [data-lines]

keepalive-events:
  about: Events of the type `keepalive` come between the others, as Responses sends while the model thinks.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Hardtack, body: In stock } }
        quirks: [keepalive-events]

cached-usage:
  about: Most input tokens count as cached, and `message_delta` has no `input_tokens`, as in Messages.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Matzo, body: In stock } }
        quirks: [cached-usage]

bare-chunks:
  about: The first chunk has no choices, and a later one has no `delta`, as at Azure.
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Lavash, body: In stock } }
        quirks: [bare-chunks]

null-usage:
  about: "A whole response has `usage: null`, as behind some gateways."
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Zwieback, body: In stock } }
        quirks: [null-usage]
