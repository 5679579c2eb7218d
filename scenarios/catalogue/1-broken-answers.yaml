limit-inside-a-value:
  about: The token limit ends the answer inside a call's argument, as it can in every API.
  group: token-limit
  scenario:
    steps:
      - fault: { stream: limit, at: value, times: 1 }
      - call: { tool: notes.save_note, args: { title: Damson cheese, body: Wrapped in paper in the cellar } }
