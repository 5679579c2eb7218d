# A second prompt goes to the conversation of the first, for any profile with `resume`.
servers: { drop: { builtin: consent } }
scenarios:
  resumes:
    requires: [resume]
    prompt: Find out which data can be asked for.
    steps:
      - call: { tool: drop.list_capabilities }
      - say: An error summary can be asked for.
      - restart: { prompt: Look once more and tell me again. }
      - sees: { history: { contains: [An error summary can be asked for., Look once more and tell me again.] } }
      - call: { tool: drop.list_capabilities }
      - say: It is still the error summary.
    expect: { stdout: { contains: It is still the error summary. } }
