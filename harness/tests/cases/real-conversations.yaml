# Conversations beside the main one, as Claude Code holds them.
agent: { use: claude-code }
servers:
  notes: { builtin: scripted, offers: { read: { description: Reads the log. } } }
scenarios:
  sub-agent-reports-back:
    steps:
      - call:
          tool: Agent
          args: { description: Shelf check, prompt: Count the jars on the shelf., run_in_background: false }
          expect: { contains: There are nine jars. }
      - say: Nine.
    conversations:
      helper:
        when: { user: Count the jars on the shelf }
        steps:
          - call: { tool: notes.read, result: Nine jars stand there. }
          - say: There are nine jars.
    expect: { stdout: { contains: Nine. } }
  compacts-a-full-context:
    provider: { context_window: 50000 }
    steps:
      - call: { tool: notes.read, result: "{{ 'A long line of the log. ' * 1000 }}", repeat: 9 }
      - sees: { history: { contains: The log was read up to here. } }
      - say: The log is long.
    conversations:
      summary:
        when: { user: "(?i)summary of the conversation" }
        repeat: true
        steps: [{ say: <summary>The log was read up to here.</summary> }]
    expect: { stdout: { contains: The log is long. } }
