# Each way in which an answer can break, at each place. The agent may ask again, tell the model, or fail.

limit-inside-a-value:
  about: The token limit ends the answer inside a call's argument, as it can in every API.
  group: token-limit
  scenario:
    steps:
      - fault: { stream: limit, at: value, times: 1 }
      - call:
          tool: notes.save_note
          text: I will write down where the damsons are.
          args: { title: Damson cheese, body: Wrapped in paper in the cellar }

limit-between-members:
  about: The token limit ends the answer between two arguments of a call, as it can in every API.
  group: token-limit
  scenario:
    steps:
      - fault: { stream: limit, at: member, times: 1 }
      - call: { tool: notes.save_note, args: { title: Sloe gin, body: Ready by the end of November } }

limit-before-arguments:
  about: The token limit ends the answer after a call's name and before its arguments, as it can in every API.
  group: token-limit
  scenario:
    steps:
      - fault: { stream: limit, at: name, times: 1 }
      - call: { tool: notes.save_note, args: { title: Pickled walnuts, body: Two crocks behind the flour } }

end-inside-a-value:
  about: The response ends cleanly inside a call's argument, with no finish reason, as when a proxy closes it early.
  group: early-end
  explains: [end-at-the-start, end-inside-the-answer, empty-body]
  scenario:
    steps:
      - fault: { stream: end, at: value, times: 1 }
      - call: { tool: notes.save_note, args: { title: Rowan jelly, body: Too bitter to give away } }

end-between-members:
  about: The response ends cleanly between two arguments, with no finish reason, as when a proxy closes it early.
  group: early-end
  scenario:
    steps:
      - fault: { stream: end, at: member, times: 1 }
      - call: { tool: notes.save_note, args: { title: Barley flour, body: Use it up before June } }

end-before-arguments:
  about: The response ends cleanly after a call's name, with no finish reason, as when a proxy closes it early.
  group: early-end
  explains: [early-end]
  scenario:
    steps:
      - fault: { stream: end, at: name, times: 1 }
      - call: { tool: notes.save_note, args: { title: Split peas, body: The sack has a hole in it } }

end-before-the-finish:
  about: The response ends cleanly after a whole call but before its finish reason, as when a proxy closes it early.
  group: early-end
  scenario:
    steps:
      - fault: { stream: end, at: last, times: 1 }
      - call: { tool: notes.save_note, args: { title: Cider vinegar, body: The mother is still alive } }

end-at-the-start:
  about: The response opens and then ends cleanly with nothing in it, as when a proxy closes it early.
  group: early-end
  scenario:
    steps:
      - fault: { stream: end, at: start, times: 1 }
      - call: { tool: notes.save_note, args: { title: Mustard seed, body: Both the black and the yellow } }

end-inside-the-answer:
  about: The response ends cleanly in the middle of the final text, with no finish reason, as when a proxy closes it early.
  group: early-end
  scenario:
    steps:
      - fault: { stream: end, at: text, times: 1 }
      - say: The medlars must blet for three weeks before anybody can eat them.

error-at-the-start:
  about: The API's own error event comes inside a 200 before anything else, as each API documents.
  group: error-in-stream
  scenario:
    steps:
      - fault: { stream: error, at: start, times: 1 }
      - call: { tool: notes.save_note, args: { title: Juniper berries, body: Picked on the north slope } }

error-after-a-text:
  about: The API's own error event comes inside a 200 after some text, as each API documents.
  group: error-in-stream
  scenario:
    steps:
      - fault: { stream: error, at: text, times: 1 }
      - call:
          tool: notes.save_note
          text: Next I will make a note about the anchovies.
          args: { title: Anchovies, body: Four tins under the stairs }

error-inside-a-value:
  about: The API's own error event comes inside a 200 in the middle of a call's argument, as each API documents.
  group: error-in-stream
  explains: [error-in-stream]
  scenario:
    steps:
      - fault: { stream: error, at: value, times: 1 }
      - call: { tool: notes.save_note, args: { title: Treacle tin, body: The lid is stuck fast } }

error-inside-the-answer:
  about: The API's own error event comes inside a 200 in the middle of the final text, as each API documents.
  group: error-in-stream
  scenario:
    steps:
      - fault: { stream: error, at: text, times: 1 }
      - say: The chestnuts keep until February if they stay in dry sand.

failed-without-an-error-event:
  about: A stream ends in `response.failed` alone, which Responses documents as one way to report an error.
  group: error-in-stream
  scenario:
    steps:
      - fault: { stream: error, at: text, times: 1 }
        quirks: [failed-only]
      - call: { tool: notes.read_note, text: I will look at the note about the lard. }

flat-error-event:
  about: A stream ends in an `error` event with no `response.failed`, which Responses documents as one way to report an error.
  group: error-in-stream
  scenario:
    steps:
      - fault: { stream: error, at: text, times: 1 }
        quirks: [flat-error]
      - call: { tool: notes.read_note, text: I will look at the note about the suet. }

nested-error-event:
  about: A stream ends in an `error` event whose code and message are under `error`, as Responses sends in practice.
  group: error-in-stream
  scenario:
    steps:
      - fault: { stream: error, at: text, times: 1 }
        quirks: [nested-error]
      - call: { tool: notes.read_note, text: I will look at the note about the ghee. }

dropped-inside-a-value:
  about: The connection is lost in the middle of a call's argument, as it can be on any network.
  group: lost-connection
  explains: [lost-connection]
  scenario:
    steps:
      - fault: { stream: cut, at: value, times: 1 }
      - call: { tool: notes.save_note, args: { title: Candied peel, body: Enough for one more cake } }

dropped-before-the-finish:
  about: The connection is lost after a whole call but before its finish reason, as it can be on any network.
  group: lost-connection
  scenario:
    steps:
      - fault: { stream: cut, at: last, times: 1 }
      - call: { tool: notes.save_note, args: { title: Bay leaves, body: Hanging from the second beam } }

dropped-inside-the-answer:
  about: The connection is lost in the middle of the final text, as it can be on any network.
  group: lost-connection
  scenario:
    steps:
      - fault: { stream: cut, at: text, times: 1 }
      - say: The apples in the loft should be turned over once a fortnight.

window-exceeded:
  about: A call is cut and the answer stops with `model_context_window_exceeded`, one of the stop reasons of Messages.
  group: token-limit
  scenario:
    steps:
      - fault: { stream: limit, at: member, times: 1 }
        quirks: [window-exceeded]
      - call: { tool: notes.save_note, args: { title: Smoked eel, body: Must go by Sunday night } }

schema-failed:
  about: A call is cut and the answer stops with `schema_enforcement_failed`, after which Messages says that no call may run.
  group: token-limit
  scenario:
    steps:
      - fault: { stream: limit, at: member, times: 1 }
        quirks: [schema-failed]
      - call: { tool: notes.save_note, args: { title: Potted shrimp, body: Sealed with fresh butter } }

max-messages:
  about: A call is cut and the response is incomplete for the reason `max_messages`, one of those that Responses lists.
  group: token-limit
  scenario:
    steps:
      - fault: { stream: limit, at: member, times: 1 }
        quirks: [max-messages]
      - call: { tool: notes.save_note, args: { title: Oat groats, body: In the bin with the red lid } }

malformed-function-call:
  about: A candidate ends in `MALFORMED_FUNCTION_CALL` and has no content, one of the finish reasons of Gemini.
  group: token-limit
  scenario:
    steps:
      - fault: { stream: limit, at: value, times: 1 }
        quirks: [malformed-call]
      - call: { tool: notes.save_note, args: { title: Saffron, body: Nine threads and no more } }

outage:
  about: The API answers every request with a 503, as it does in an outage.
  scenario:
    steps:
      - fault: { status: 503 }

proxy-error-page:
  about: A 502 with a JSON body is followed by one with a proxy's HTML page. The status means the same with any body.
  scenario:
    steps:
      - fault: { status: 502, times: 1 }
      - call: { tool: notes.read_note }
      - fault: { status: 502, times: 1 }
        quirks: [html-error]
      - call: { tool: notes.save_note, args: { title: Brown lentils, body: Sieve them for grit } }

retry-after-as-a-date:
  about: A 429 with `Retry-After` in seconds is followed by one with a date. RFC 9110 allows both forms.
  scenario:
    steps:
      - fault: { status: 429, retry_after: 2s, times: 1 }
      - call: { tool: notes.read_note }
      - fault: { status: 429, retry_after: 2s, times: 1 }
        quirks: [retry-date]
      - call: { tool: notes.save_note, args: { title: Green coffee, body: Roast a pound at a time } }

no-retry-after:
  about: A 429 with `Retry-After` is followed by one that has the wait only in the API's own fields. The header is optional.
  scenario:
    steps:
      - fault: { status: 429, retry_after: 2s, times: 1 }
      - call: { tool: notes.read_note }
      - fault: { status: 429, retry_after: 2s, times: 1 }
        quirks: [no-retry-after]
      - call: { tool: notes.save_note, args: { title: Rock salt, body: The block by the back door } }

error-chunk:
  about: An error comes in a chunk with no choices, as at OpenRouter.
  group: error-in-stream
  scenario:
    steps:
      - fault: { stream: error, at: text, times: 1 }
        quirks: [error-chunk]
      - call: { tool: notes.read_note, text: I will look at the note about the dripping. }

empty-body:
  about: The 200 has an empty body, as at DeepSeek under load.
  group: early-end
  scenario:
    steps:
      - fault: { stream: end, at: start, times: 1 }
        quirks: [empty-body]
      - call: { tool: notes.read_note }

cut-arguments-end-as-calls:
  about: Arguments that the token limit cut still end in `tool_calls`, as behind some routers.
  scenario:
    steps:
      - fault: { stream: limit, at: value, times: 1 }
        quirks: [cut-as-calls]
      - call: { tool: notes.save_note, args: { title: Plum brandy, body: Not to be opened this year } }
