# The first conversation. Every other entry takes from it the prompt, the last answer and the tools of `notes`.
plain:
  about: A plain conversation, in which the model calls two tools in turn and then answers.
  scenario:
    prompt: Look through my pantry notes, and tell me what the quince label says.
    servers:
      notes:
        builtin: scripted
        offers:
          read_note:
            description: Reads the latest pantry note.
          find_note:
            description: Finds the pantry note on a topic.
            inputSchema: { type: object, properties: { topic: { type: string } }, required: [topic] }
          save_note:
            description: Saves a pantry note.
            # Nothing is required, so a part of a call would do as a call.
            inputSchema:
              type: object
              properties:
                title: { type: string, description: What the note is called. }
                body: { type: string, description: What the note says. }
    steps:
      - call: { tool: notes.read_note }
      - call: { tool: notes.save_note, args: { title: Quince jelly, body: Three jars on the top shelf } }
      - say: The quince label says to eat it before the frost.
