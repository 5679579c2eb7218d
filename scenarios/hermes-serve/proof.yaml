# Hermes as the MCP server: its exact tools, reading a conversation, and a send that cannot work
vars:
  version: "0.19.0"
budget: 5m

image:
  pip: ["hermes-agent[mcp]=={{ vars.version }}"]

agent:
  use: direct

servers:
  hermes:
    command: [hermes, mcp, serve]
    env: { HERMES_HOME: "{{ home }}/.hermes" }

scenarios:
  # The list is exact, so a terminal, file or code tool would fail it.
  tool-list:
    about: The server lists its ten tools for messages, and no other.
    expect:
      tools:
        - hermes.attachments_fetch
        - hermes.channels_list
        - hermes.conversation_get
        - hermes.conversations_list
        - hermes.events_poll
        - hermes.events_wait
        - hermes.messages_read
        - hermes.messages_send
        - hermes.permissions_list_open
        - hermes.permissions_respond

  read-conversation:
    about: A stored conversation can be listed and read.
    steps:
      - &seed
        run: { command: [env, "HERMES_HOME={{ home }}/.hermes", python3, /suite/seed.py] }
      - call:
          tool: hermes.conversations_list
          expect: { contains: ['"count": 1,', telegram] }
          capture: { key: "$.conversations[0].session_key" }
      - call:
          tool: hermes.messages_read
          args: { session_key: "{{ key }}" }
          expect: { contains: ["When does the ferry leave?", At a quarter past nine.] }
      - say: The ferry leaves at a quarter past nine.

  send-without-gateway:
    about: A message that cannot be sent is reported as an error, and is not stored.
    steps:
      - *seed
      - call:
          tool: hermes.messages_send
          args: { target: "telegram:4711", message: The ferry is late. }
          # Hermes puts the error in the text, and does not set `isError`.
          expect: { contains: ['"error"', not configured], lacks: '"success": true' }
      - call:
          tool: hermes.messages_read
          args: { session_key: "agent:main:telegram:dm:4711" }
          expect: { contains: At a quarter past nine., lacks: The ferry is late. }
      - say: The message was not sent.
